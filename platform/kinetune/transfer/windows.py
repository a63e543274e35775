"""Clips of any length as overlapping 64-frame windows, and back."""

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats
from kinetune.skeleton.motion import FRAMES

_FADE = np.minimum(np.arange(1, FRAMES + 1), np.arange(FRAMES, 0, -1)).astype(np.float32)


def cut(joints: Floats) -> Floats:
    """(frames, ...) -> (windows, 64, ...)."""
    return joints[_frames_of_windows(len(joints))]


def join(windows: Floats, frames: int) -> Floats:
    """The inverse of `cut`. Where windows overlap, one fades into the next."""
    where = _frames_of_windows(frames)
    joints = np.zeros((frames, *windows.shape[2:]), np.float32)
    np.add.at(joints, where, windows * _FADE[:, None, None])
    weights = np.bincount(where.ravel(), np.tile(_FADE, len(where))).astype(np.float32)
    return joints / weights[:, None, None]


def _frames_of_windows(frames: int) -> NDArray[np.intp]:
    if frames < FRAMES:
        # Played forwards and backwards to fill a window, so that every frame survives exactly.
        return np.pad(np.arange(frames), (0, FRAMES - frames), "symmetric")[None]
    count = -(-(frames - FRAMES) // (FRAMES // 2)) + 1
    return np.linspace(0, frames - FRAMES, count).round().astype(np.intp)[:, None] + np.arange(FRAMES)
