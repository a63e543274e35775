"""Clips of 64 frames or more as overlapping 64-frame windows, and back."""

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats
from kinetune.skeleton.motion import FRAMES

_FADE = np.minimum(np.arange(1, FRAMES + 1), np.arange(FRAMES, 0, -1)).astype(np.float32)[:, None, None]


def cut(joints: Floats) -> Floats:
    """(frames, 15, 2) -> (windows, 64, 15, 2)."""
    return joints[_starts(len(joints))[:, None] + np.arange(FRAMES)]


def join(windows: Floats, frames: int) -> Floats:
    """The inverse of `cut`. Where windows overlap, one fades into the next."""
    joints, weights = np.zeros((frames, *windows.shape[2:]), np.float32), np.zeros((frames, 1, 1), np.float32)
    for start, window in zip(_starts(frames), windows, strict=True):
        joints[start : start + FRAMES] += window * _FADE
        weights[start : start + FRAMES] += _FADE
    return joints / weights


def _starts(frames: int) -> NDArray[np.intp]:
    gaps = -(-(frames - FRAMES) // (FRAMES // 2))
    return np.arange(gaps + 1) * (frames - FRAMES) // max(gaps, 1)
