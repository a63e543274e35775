"""UTD-MHAD's skeleton files: `a{action}_s{person}_t{take}_skeleton.mat`."""

import re
from typing import Any

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History

NAME = "utd-mhad"
VARIABLE = "d_skel"
_FILE_NAME = re.compile(r"a(\d+)_s(\d+)_t(\d+)_skeleton\.mat", re.IGNORECASE)
ACTIONS = (
    "swipe left", "swipe right", "wave", "clap", "throw", "arm cross", "basketball shoot", "draw x",
    "draw circle clockwise", "draw circle counterclockwise", "draw triangle", "bowling", "boxing", "baseball swing",
    "tennis swing", "arm curl", "tennis serve", "push", "knock", "catch", "pick up and throw", "jog", "walk",
    "sit to stand", "stand to sit", "lunge", "squat",
)  # fmt: skip
# The files list the trunk from the head down; Kinect's own order is from the hips up.
_KINECT_ORDER = [3, 2, 1, 0, *range(4, 20)]


def labels(file_name: str) -> dict[str, Any]:
    name = _FILE_NAME.fullmatch(file_name)
    if not name or not 1 <= int(name[1]) <= len(ACTIONS):
        return {}
    action, person, take = map(int, name.groups())
    return odd_people_train(person, ACTIONS[action - 1], take)


def odd_people_train(person: int, action: str, take: int) -> dict[str, Any]:
    """The labels under the cross-subject protocol, which MSR Action3D shares."""
    return {"person": str(person), "action": action, "take": str(take), "split": "train" if person % 2 else "test"}


def read(variables: dict[str, Any], file_name: str) -> Clip:
    skeleton = variables[VARIABLE]
    if np.ndim(skeleton) != 3 or skeleton.shape[:2] != (20, 3):
        raise UserError("holds no 'd_skel' of shape (20, 3, frames); use UTD-MHAD's skeleton files")
    joints = skeleton.transpose(2, 0, 1)[:, _KINECT_ORDER]
    return Clip(joints, "kinect20", "m", 30, history=History(NAME), **labels(file_name))
