"""What every file that kinetune writes carries beside the joints, so that it reads back unchanged."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, PositiveFloat

from kinetune.errors import UserError
from kinetune.formats.options import Pixels
from kinetune.schema import Schema
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import Floats

FORMAT_VERSION = 1
VERSION_KEY = "kinetune_format"


class Labels(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    layout: str
    units: str | None = None
    fps: PositiveFloat | None = None
    person: str | None = None
    action: str | None = None
    take: str | None = None
    split: Literal["train", "validation", "test"] | None = None
    camera: str | None = None
    width: Pixels | None = None
    height: Pixels | None = None


LABELS = tuple(Labels.model_fields)


def describe(clip: Clip) -> dict[str, Any]:
    """The format version and the labels that are known."""
    labels = {name: getattr(clip, name) for name in LABELS}
    return {VERSION_KEY: FORMAT_VERSION} | {name: value for name, value in labels.items() if value is not None}


def restore(
    kind: str,
    stored: Mapping[str, Any],
    joints: Floats,
    confidence: Floats | None = None,
    partner: Floats | None = None,
) -> Clip:
    check_version(stored.get(VERSION_KEY, FORMAT_VERSION))
    labels = Labels.check({name: stored[name] for name in LABELS if name in stored}, "a label is wrong")
    return Clip(joints, confidence=confidence, partner=partner, history=History(kind), **dict(labels))


def check_version(version: Any) -> None:
    if float(version) > FORMAT_VERSION:
        raise UserError(f"has format version {version}, from a newer kinetune; upgrade to read it")
