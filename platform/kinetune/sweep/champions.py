"""Registering a sweep's winners, and deciding which of them take an alias from its holder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kinetune.datasets.origin import Origin
from kinetune.errors import UserError
from kinetune.formats.locations import Location
from kinetune.models import build_model
from kinetune.tracking.connection import store_lock
from kinetune.tracking.names import model_name
from kinetune.tracking.outages import TrackingUnavailable
from kinetune.tracking.registry import Registry, Version
from kinetune.tracking.runs import Run


@dataclass(frozen=True)
class Contender:
    task: str  # "recognition", "transfer" or "identity"
    folder: Location
    run: Run
    validation: str  # who validates, and on what input; scores compare only where this and the data are the same
    # Per alias: whether this model does better than the given one, both scored now on the same validation people.
    aliases: Mapping[str, Callable[[Any], bool]]
    tags: dict[str, str]


def crown(contenders: list[Contender], data: Origin, project: str) -> list[dict[str, Any]]:
    """What became of each claim to an alias. Aliases move last, so an error on the way leaves them as they were."""
    registry = Registry()
    origin = data.tags | {"generated": str(data.generated)}
    versions = [
        registry.register(model_name(project, c.task), c.folder, c.run, origin | {"validation": c.validation} | c.tags)
        for c in contenders
    ]
    with store_lock():
        claims = [
            (version, alias, *_verdict(registry, version, alias, beats))
            for contender, version in zip(contenders, versions, strict=True)
            for alias, beats in contender.aliases.items()
        ]
        for version, alias, promoted, _ in claims:
            if promoted:
                registry.set_alias(version, alias)
    return [
        {"model": version.model, "version": version.number, "alias": alias, "promoted": promoted, "reason": reason}
        for version, alias, promoted, reason in claims
    ]


def _verdict(registry: Registry, new: Version, alias: str, beats: Callable[[Any], bool]) -> tuple[bool, str]:
    holder = registry.holder(new.model, alias)
    if holder is None:
        return True, "no version had this alias"
    if holder.number == new.number:
        return True, "it took this alias before the sweep was interrupted"
    if holder.tags.get("generated") == "True" and new.tags["generated"] == "False":
        return True, f"real data displaces version {holder.number}, which was trained on generated demo data"
    option = "" if alias == "champion" else f" --alias {alias}"
    remedy = f"sweep with --name to keep both, or switch with `kinetune promote {new.model} {new.number}{option}`"
    if any(holder.tags.get(tag) != new.tags[tag] for tag in ("data_fingerprint", "validation")):
        basis = f"{holder.tags.get('data')}; {holder.tags.get('validation')}"
        return False, f"version {holder.number} was chosen on other data or input ({basis}); {remedy}"
    try:
        better = beats(build_model(registry.read(holder)))
    except TrackingUnavailable:
        raise
    except UserError as error:
        return False, f"version {holder.number} could not be compared ({error}); {remedy}"
    if better:
        return True, f"it beats version {holder.number} on the same validation people"
    return False, f"it does not beat version {holder.number} on the same validation people"
