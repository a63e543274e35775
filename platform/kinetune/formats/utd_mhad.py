"""UTD-MHAD's skeleton files: `a{action}_s{person}_t{take}_skeleton.mat`."""

import re
from pathlib import Path

from scipy.io import loadmat

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip

FILE_NAME = re.compile(r"a(\d+)_s(\d+)_t(\d+)_skeleton\.mat")
ACTIONS = (
    "swipe left", "swipe right", "wave", "clap", "throw", "arm cross", "basketball shoot", "draw x",
    "draw circle clockwise", "draw circle counterclockwise", "draw triangle", "bowling", "boxing", "baseball swing",
    "tennis swing", "arm curl", "tennis serve", "push", "knock", "catch", "pick up and throw", "jog", "walk",
    "sit to stand", "stand to sit", "lunge", "squat",
)  # fmt: skip
# The files list the trunk from the head down; Kinect's own order is from the hips up.
_KINECT_ORDER = [3, 2, 1, 0, *range(4, 20)]


def read(path: Path) -> list[Clip]:
    skeleton = loadmat(path, variable_names=["d_skel"]).get("d_skel")
    if skeleton is None or skeleton.ndim != 3 or skeleton.shape[:2] != (20, 3):
        raise UserError("holds no 'd_skel' of shape (20, 3, frames); use UTD-MHAD's skeleton files")
    joints = skeleton.transpose(2, 0, 1)[:, _KINECT_ORDER]
    name = FILE_NAME.fullmatch(path.name)
    if not name or not 1 <= int(name[1]) <= len(ACTIONS):
        return [Clip(joints, "kinect20", units="m", fps=30)]
    action, person, take = map(int, name.groups())
    split = "train" if person % 2 else "test"
    return [Clip(joints, "kinect20", "m", 30, str(person), ACTIONS[action - 1], str(take), split)]
