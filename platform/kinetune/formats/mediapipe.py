"""MediaPipe's landmarks. It has no file format of its own, so these are the shapes that people's scripts give them."""

from dataclasses import replace
from typing import Any

import numpy as np

from kinetune.errors import UserError
from kinetune.formats.detections import NOBODY, follow_person, in_picture
from kinetune.formats.options import ReadOptions
from kinetune.formats.text import as_numbers
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import convert_joints
from kinetune.skeleton.layouts import BODY15, MEDIAPIPE33
from kinetune.skeleton.orientation import turn_upright

_LANDMARK_KEYS = ("landmarks", "pose_landmarks", "pose_world_landmarks", "world_landmarks", "keypoints")
# World landmarks are metres from the midpoint of the hips.
_MAX_HIP_OFFSET, _MAX_REACH = 0.05, 3


def interpret(clip: Clip, options: ReadOptions) -> Clip:
    """World landmarks are 3-D. The others are a picture's, and their z, a rough guess at another scale, is dropped."""
    hips = convert_joints(clip.joints, MEDIAPIPE33, BODY15)[:, BODY15.index("mid_hip")]
    hips = hips[~np.isnan(hips).any(axis=1)]
    if len(hips) and np.median(np.abs(hips[:, :2])) < _MAX_HIP_OFFSET and np.nanmax(np.abs(clip.joints)) < _MAX_REACH:
        return replace(clip, joints=turn_upright(clip.joints, "-y") if clip.axes == 3 else clip.joints, units="m")
    return in_picture(replace(clip, joints=clip.joints[..., :2]), options)


def matches(document: Any) -> bool:
    first = next(filter(None, map(_landmarks, _frames(document))), None)
    return first is not None and isinstance(first[0], dict) and {"x", "y"} <= first[0].keys()


def read(document: Any, options: ReadOptions) -> list[Clip]:
    """JSON: a list of frames, each a list of 33 `{"x", "y", "z", "visibility"}` or an object that holds one."""
    frames = _frames(document)
    written = [int(f.get("frame", index)) if isinstance(f, dict) else index for index, f in enumerate(frames)]
    found = [(number, marks) for number, marks in zip(written, map(_landmarks, frames), strict=True) if marks]
    if not found:
        raise UserError(NOBODY)
    if wrong := {len(marks) for _, marks in found} - {len(MEDIAPIPE33.joints)}:
        raise UserError(f"has frames with {min(wrong)} landmarks, not MediaPipe's 33; export them all")
    ordered = [sorted(marks, key=lambda mark: mark.get("id", 0)) for _, marks in found]
    keys = ["x", "y", "z"] if "z" in ordered[0][0] else ["x", "y"]
    values = as_numbers([[[m.get(k) for k in (*keys, "visibility")] for m in marks] for marks in ordered], "landmarks")
    numbers = [number for number, _ in found]
    clip = follow_person("mediapipe", MEDIAPIPE33, values[..., :-1], values[..., -1], options, numbers, written)
    return [interpret(clip, options)]


def _frames(document: Any) -> list[Any]:
    frames = document.get("frames") if isinstance(document, dict) else document
    return frames if isinstance(frames, list) else []


def _landmarks(frame: Any) -> list[Any]:
    if isinstance(frame, dict):
        frame = next((frame[key] for key in _LANDMARK_KEYS if key in frame), None)
    return frame if isinstance(frame, list) else []
