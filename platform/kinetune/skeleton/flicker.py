"""Undoing left/right flicker: a few frames in which a pose estimator exchanged the two sides."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.conversion import core_joints
from kinetune.skeleton.layouts import Floats, Layout

MAX_SWAPPED_FRAMES = 15
# At either end of a clip only one jump bears witness, so the run must be shorter.
MAX_SWAPPED_AT_END = 3
# A jump is this many times longer than the same step with the sides exchanged, and than the steps around it.
CONTRAST = 3
MIN_JUMP = 0.05  # of the body's size


def unswap(joints: Floats, layout: Layout) -> NDArray[np.intp] | None:
    """(frames, joints): which joint each one really is, or None if nothing flickers."""
    left, right, witnesses = _sides(layout)
    frames = np.flatnonzero(~np.isnan(joints[..., 0]).all(axis=1))
    seen = joints if len(frames) == len(joints) else joints[frames]
    # A quick way out for nearly every clip: in a jump, the line from left to right reverses.
    across = seen.take(left[witnesses], axis=1) - seen.take(right[witnesses], axis=1)
    if len(frames) <= 2 * MAX_SWAPPED_AT_END or not (np.einsum("fpa,fpa->fp", across[1:], across[:-1]) < 0).any():
        return None
    kept, crossed = _steps(seen[:, left], seen[:, right])
    jumps = (kept > CONTRAST * crossed) & witnesses
    if not jumps.any():
        return None
    # Limbs that truly pass each other move as fast just before and after; a swap comes out of nowhere.
    least = np.nan_to_num(np.minimum(kept, crossed))
    around = np.pad(least, ((1, 1), (0, 0)))
    size = np.nanmedian(np.fmax.reduce(np.fmax.reduce(seen, axis=1) - np.fmin.reduce(seen, axis=1), axis=1))
    usual = np.maximum(np.maximum(around[:-2], around[2:]), np.median(least, axis=0))
    jumps &= (kept > CONTRAST * usual) & (kept > 2 * MIN_JUMP * size)

    # What exchanging a pair on one side of a step saves; step i leads into frame i, and the clip's ends cost nothing.
    saving = np.pad(np.nan_to_num(kept - crossed), ((1, 1), (0, 0)))
    swapped = np.zeros((len(seen), len(left)), bool)
    for start, end, pair in _runs(jumps):
        if (saving[[start, end], pair] >= 0).all():
            # One clear pair is evidence for the frames; every pair that gets smoother goes with it.
            pairs = saving[start] + saving[end] > 0
            swapped[start:end] ^= pairs
            saving[start, pairs] *= -1
            saving[end, pairs] *= -1
    if not swapped.any():
        return None
    order = np.tile(np.arange(joints.shape[1]), (len(joints), 1))
    order[frames[:, None], left] = np.where(swapped, right, left)
    order[frames[:, None], right] = np.where(swapped, left, right)
    return order


def _steps(left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """(frames - 1, pairs): how far each pair moves as labelled, and with its sides exchanged."""

    def distance(to: Floats, start: Floats) -> Floats:
        step = to[1:] - start[:-1]
        return np.sqrt(np.einsum("fpa,fpa->fp", step, step))

    return distance(left, left) + distance(right, right), distance(left, right) + distance(right, left)


def _runs(jumps: NDArray[np.bool_]) -> list[tuple[int, int, int]]:
    """(start, end, pair) for the short stretches of frames between jumps."""
    count, runs = len(jumps) + 1, []
    for pair in np.flatnonzero(jumps.any(axis=0)).tolist():
        edges = [0, *(np.flatnonzero(jumps[:, pair]) + 1).tolist(), count]
        stretches = list(pairwise(edges))
        # Stretches alternate between right and wrong, and the longest is taken as right.
        longest = max(range(len(stretches)), key=lambda index: stretches[index][1] - stretches[index][0])
        for side in stretches[longest + 1 :], stretches[:longest][::-1]:
            wrong = True
            for start, end in side:
                limit = MAX_SWAPPED_AT_END if start == 0 or end == count else MAX_SWAPPED_FRAMES
                if wrong and end - start <= limit:
                    runs.append((start, end, pair))
                    wrong = False
                else:
                    wrong = True
    return runs


@cache
def _sides(layout: Layout) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
    """The left joints, their twins, and which of these pairs are on the limbs and so steady enough as evidence."""
    left = np.flatnonzero([joint.startswith("left_") for joint in layout.joints])
    return left, layout.opposites[left], np.isin(left, core_joints(layout))
