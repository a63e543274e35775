"""The names of experiments and registered models."""

import re

from kinetune.errors import UserError

CHAMPION = "champion"


def check_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UserError(f"'{name}' cannot be a name; use up to 100 letters, digits, '.', '_' and '-'")
    return name


def model_name(project: str, task: str) -> str:
    """`task` is "recognition", "transfer", "identity" or "renderer"."""
    return f"{check_name(project)}-{task}"
