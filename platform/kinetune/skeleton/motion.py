"""The form in which transfer models and judges see a clip: 2-D body15 joints without gaps, at a human size."""

from typing import NamedTuple

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.cleaning import clean, interpolate_gaps
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import bone_vectors, resample, scale_bones
from kinetune.skeleton.layouts import BODY15, Floats

FRAMES = 64
USUAL_FPS = 30.0  # for clips that do not say
# A bone that points at the camera throughout looks tiny; stretching it to full length would only magnify noise.
MAX_FACTOR = 3.0
# Head, spine, thigh and shin of an adult, in metres. Clips in other units are scaled to it.
STANDARD_HEIGHT = 1.5
_HUMAN_HEIGHTS = (0.4, 2.5)
_UPRIGHT_BONES = [BODY15.index(joint) for joint in ("head", "neck", "left_knee", "left_ankle")]


class Motion(NamedTuple):
    joints: Floats  # (frames, 15, 2)
    scale: float  # what the clip's coordinates were multiplied by
    metric: bool  # whether its size is the person's true size
    fps: float

    def standardised(self) -> "Motion":
        factor = STANDARD_HEIGHT / height(self.joints)
        return Motion(self.joints * np.float32(factor), self.scale * factor, False, self.fps)


def to_motion(clip: Clip) -> Motion:
    joints = interpolate_gaps(clean(clip).to_layout(BODY15.name).to_2d().joints)
    if unseen := [name for name, lost in zip(BODY15.joints, np.isnan(joints[0, :, 0]), strict=True) if lost]:
        raise UserError(f"transfer needs the whole body, but these joints are never seen: {', '.join(unseen)}")
    size = height(joints)
    if size < 1e-6:
        raise UserError("the skeleton has no height; check the coordinates")
    # Depth sensors report metres, and requests seldom say so.
    in_metres = clip.units == "m" or (clip.units is None and clip.axes == 3)
    motion = Motion(joints, 1.0, True, max(clip.fps or USUAL_FPS, 1))
    return motion if in_metres and _HUMAN_HEIGHTS[0] < size < _HUMAN_HEIGHTS[1] else motion.standardised()


def to_window(clip: Clip) -> Floats:
    """A whole take as (64, 15, 2), as models are trained and judged on it."""
    return resample(to_motion(clip).joints, FRAMES)


def bone_lengths(joints: Floats) -> Floats:
    """(..., frames, 15, 2) -> (..., 15). A projection only shortens bones, so take the longer side at its longest."""
    squares = np.square(bone_vectors(joints, BODY15), dtype=np.float32)
    ordered = np.sort(squares[..., 0] + squares[..., 1], axis=-2)
    lengths = np.sqrt(ordered[..., round(0.9 * (joints.shape[-3] - 1)), :])
    return np.maximum(lengths, lengths[..., BODY15.opposites])


def rescale(joints: Floats, own_bones: Floats, wanted_bones: Floats) -> Floats:
    factors = np.clip(wanted_bones / np.maximum(own_bones, 1e-9), 1 / MAX_FACTOR, MAX_FACTOR)
    return scale_bones(joints, factors, BODY15)


def height(joints: Floats) -> float:
    return float(bone_lengths(joints)[_UPRIGHT_BONES].sum())
