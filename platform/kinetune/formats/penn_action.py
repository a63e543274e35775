"""Penn Action's `labels/NNNN.mat`: 13 joints in pixels, with an action and a split but no person."""

import re
from typing import Any

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import PENN13

NAME = "penn-action"
VARIABLE = "x"
# Invisible joints are either usable guesses or parked within this many pixels of the corner.
_CORNER = 2
# A few files spell this action differently from the rest.
_SPELLINGS = {"strumming_guitar": "strum_guitar"}


def labels(file_name: str) -> dict[str, Any]:
    return {"take": name[1]} if (name := re.fullmatch(r"(\d{4})\.mat", file_name)) else {}


def read(variables: dict[str, Any], file_name: str) -> Clip:
    x, y = variables.get("x"), variables.get("y")
    if x is None or y is None or x.shape != y.shape or x.shape[1:] != (len(PENN13.joints),):
        raise UserError("holds no 'x' and 'y' of shape (frames, 13); use Penn Action's label files")
    joints = np.dstack([x, y]).astype(np.float64)
    parked = (np.abs(joints) <= _CORNER).all(axis=2) & (variables.get("visibility", 0) == 0)
    joints[parked] = np.nan
    known = labels(file_name)
    if "action" in variables:
        action = str(variables["action"])
        known["action"] = _SPELLINGS.get(action, action)
    if "train" in variables:
        known["split"] = "train" if variables["train"].item() == 1 else "test"
    if "dimensions" in variables:
        known["height"], known["width"] = map(int, variables["dimensions"].ravel()[:2])
    history = History(NAME).repaired({"joints at zero taken as missing": parked.sum()})
    return Clip(joints, PENN13.name, "px", history=history, **known)
