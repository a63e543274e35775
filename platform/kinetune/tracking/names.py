"""The names of experiments and registered models."""

import re
from collections.abc import Iterable

from kinetune.errors import UserError
from kinetune.settings import DEFAULT_NAME

CHAMPION = "champion"


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UserError(f"'{name}' cannot be a name; use up to 100 letters, digits, '.', '_' and '-'")
    return name


def model_name(project: str, task: str) -> str:
    """`task` is "recognition", "transfer", "identity" or "renderer"."""
    return f"{check_name(project)}-{task}"


def no_champion(project: str, task: str | None, crowned: Iterable[str]) -> UserError:
    """`crowned` are the registered models that have one. With no `task`, any would have done."""
    parts = [model.rpartition("-") for model in crowned]
    lead = f"{model_name(project, task)} has no champion" if task else f"'{project}' has no champions"
    sweep = "`kinetune sweep`" if project == DEFAULT_NAME else f"`kinetune sweep --name {project}`"
    if others := sorted({name for name, _, own in parts if name and name != project and task in (None, own)}):
        return UserError(f"{lead}; pass --name {' or '.join(others[:5])}, or run {sweep}")
    return UserError(f"{lead}; run {sweep} first")
