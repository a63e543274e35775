"""`.npz` files: an array `joints`, a string `layout`, and any of the clip's other fields."""

from dataclasses import fields
from pathlib import Path

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip

_FIELDS = [field.name for field in fields(Clip) if field.name != "source"]


def read(path: Path) -> list[Clip]:
    with np.load(path, allow_pickle=False) as stored:
        if not {"joints", "layout"} <= set(stored):
            raise UserError("needs an array 'joints' and a string 'layout'")
        labels = {name: stored[name].item() for name in _FIELDS if name in stored and name != "joints"}
        return [Clip(stored["joints"], **labels)]


def write(clip: Clip, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, **{name: getattr(clip, name) for name in _FIELDS if getattr(clip, name) is not None})
