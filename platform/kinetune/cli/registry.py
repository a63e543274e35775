"""Commands on registered models, and finding the model that another command should use."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kinetune.cli.output import AsJson, out, print_json
from kinetune.errors import UserError
from kinetune.tracking.names import CHAMPION, check_name, model_name, no_champion

if TYPE_CHECKING:
    from kinetune.model_folder import SavedModel

Registered = Annotated[str, typer.Argument(help="A registered model, such as kinetune-recognition.")]


def promote(
    model: Registered,
    version: Annotated[int, typer.Argument(help="Its version's number.")],
    alias: Annotated[str, typer.Option(help="The alias to move.")] = CHAMPION,
    as_json: AsJson = False,
) -> None:
    """Make a registered version the champion."""
    from kinetune.models import build_model
    from kinetune.tracking.registry import Registry
    from kinetune.transfer.config import TITLES

    registry = Registry()
    chosen = registry.version(check_name(model), version)
    kind = build_model(registry.read(chosen)).kind  # a version that does not load must not displace one that does
    if alias in TITLES and alias != kind:
        raise UserError(f"@{alias} is for models of that kind, and version {version} is of kind {kind}; choose another")
    previous = holder.number if (holder := registry.holder(model, alias)) else None
    registry.set_alias(chosen, alias)
    if as_json:
        print_json({"model": model, "version": version, "alias": alias, "previous": previous})
    else:
        displaced = "" if previous in (None, version) else f", in place of version {previous}"
        out.print(f"{model} version {version} is now @{alias}{displaced}")


def export(
    model: Registered,
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    alias: Annotated[str, typer.Option(help="Whose holder to take.")] = CHAMPION,
) -> None:
    """Copy a champion to a folder, for --model and load_model."""
    from kinetune.formats.staging import new_folder
    from kinetune.tracking.registry import Registry

    registry = Registry()
    if (holder := registry.holder(model, alias)) is None:
        registry.require(model)
        raise UserError(f"there is no {model}@{alias}; its aliases are: {', '.join(registry.holders(model)) or 'none'}")
    with new_folder(folder) as staging:
        registry.read(holder).write(staging)
    out.print(f"{model} version {holder.number} is in {folder}")


def chosen_model(task: str, folder: Path | None, project: str, alias: str = CHAMPION) -> Any:
    """The one in `folder`, or else the holder of the project's alias."""
    from kinetune.formats.locations import as_location
    from kinetune.model_folder import read_model
    from kinetune.models import build_model, task_of

    saved = read_model(as_location(folder)) if folder else _registered(task, project, alias)
    if task_of(saved.kind) != task:
        where = folder or f"{model_name(project, task)}@{alias}"
        raise UserError(f"{where}: holds a model of kind {saved.kind}; pass a {task} model")
    return build_model(saved)


def _registered(task: str, project: str, alias: str) -> "SavedModel":
    from kinetune.model_folder import read_model
    from kinetune.tracking.embedded import local_holder, require_store

    if folder := local_holder(model := model_name(project, task), alias):
        return read_model(folder)
    if task != "renderer":
        require_store(project, task)
    from kinetune.tracking.registry import Registry

    registry = Registry()
    if holder := registry.holder(model, alias):
        return registry.read(holder)
    if task == "renderer":
        raise UserError(f"there is no {model}@{alias}; run `kinetune train-renderer VIDEO --alias {alias}`")
    raise no_champion(project, task, registry.crowned())
