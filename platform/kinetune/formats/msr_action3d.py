"""MSR Action3D: 20 rows a frame, in metres (`_skeleton3D.txt`) or in screen coordinates (`_skeleton.txt`)."""

import re
from typing import Any

from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.formats.text import decode, to_floats
from kinetune.formats.utd_mhad import odd_people_train
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History

NAME = "msr-action3d"
_FILE_NAME = re.compile(r"a(\d+)_s(\d+)_e(\d+)_skeleton(3D)?\.txt", re.IGNORECASE)
ACTIONS = (
    "high arm wave", "horizontal arm wave", "hammer", "hand catch", "forward punch", "high throw", "draw x",
    "draw tick", "draw circle", "hand clap", "two hand wave", "side boxing", "bend", "forward kick", "side kick",
    "jogging", "tennis swing", "tennis serve", "golf swing", "pick up and throw",
)  # fmt: skip
_KINECT_ORDER = [6, 3, 2, 19, 0, 7, 9, 11, 1, 8, 10, 12, 4, 13, 15, 17, 5, 14, 16, 18]
_LEFT_SHOULDER, _RIGHT_SHOULDER = 4, 8
FPS = 15
_MAX_METRES = 20
# Kinect's nominal depth camera at 320 x 240.
_CENTRE, _FOCAL_LENGTH = (160, 120), 285.63


def is_named_like(file_name: str) -> bool:
    return file_name.lower().endswith(("skeleton.txt", "skeleton3d.txt"))


def labels(file_name: str) -> dict[str, Any]:
    name = _FILE_NAME.fullmatch(file_name)
    if not name or not 1 <= int(name[1]) <= len(ACTIONS):
        return {}
    action, person, take = map(int, name.groups()[:3])
    return odd_people_train(person, ACTIONS[action - 1], take)


def read(file: File, options: ReadOptions) -> list[Clip]:
    words = decode(file.read()).split()
    if not words or len(words) % 80:
        raise UserError(f"holds {len(words)} numbers, but a frame is 20 rows of 4; download it again")
    # The fourth column is a confidence that is often 0 on good joints, so it marks nothing as missing.
    joints = to_floats(words).reshape(-1, 20, 4)[:, _KINECT_ORDER, :3]
    history = History(NAME)
    if on_screen := (joints[..., 2] > _MAX_METRES).mean() > (joints[..., 2] > 0).mean() / 2:
        # Undoing the projection gives a true shape in the unit of depth, whichever that is.
        joints[..., :2] = (joints[..., :2] - _CENTRE) * (1, -1) * joints[..., 2:] / _FOCAL_LENGTH
        # Everyone faces the camera, so the shoulders show whether the screen is a mirror image.
        joints[..., 0] *= -1 if (joints[:, _LEFT_SHOULDER, 0] - joints[:, _RIGHT_SHOULDER, 0]).sum() > 0 else 1
        history = history.noted("screen coordinates were turned into 3-D with a nominal 320x240 Kinect camera")
    return [Clip(joints, "kinect20", None if on_screen else "m", FPS, history=history, **labels(file.name))]
