"""Putting two performances of one motion in step, by dynamic time warping."""

import numpy as np
from numba import njit
from scipy.spatial.distance import cdist

from kinetune.skeleton.geometry import bone_vectors, mirror, sample_at
from kinetune.skeleton.layouts import Floats, Layout

# People choose either side of the body, but only a far better fit shows that they did.
MIRROR_COST_RATIO = 0.6


def align(joints: Floats, reference: Floats, layout: Layout) -> Floats:
    """`joints` retimed, and mirrored where that fits far better, to follow `reference` frame by frame."""
    wanted = _movement(reference, layout)
    mirrored = mirror(joints, layout)
    cost, times = _warp(cdist(wanted, _movement(joints, layout), "sqeuclidean"))
    mirrored_cost, mirrored_times = _warp(cdist(wanted, _movement(mirrored, layout), "sqeuclidean"))
    if mirrored_cost < MIRROR_COST_RATIO * cost:
        return sample_at(mirrored, mirrored_times)
    return sample_at(joints, times)


def _movement(joints: Floats, layout: Layout) -> Floats:
    """Joints of a body with bones of equal length, so that build does not count as a difference in timing."""
    bones = bone_vectors(joints, layout)
    longest = np.linalg.norm(bones, axis=-1, keepdims=True).max(axis=0)
    return (layout.chains @ (bones / np.maximum(longest, 1e-9))).reshape(len(joints), -1)


@njit(cache=True)
def _warp(distances: Floats) -> tuple[float, Floats]:
    """The cheapest monotone path's cost, and for each row the mean of the columns matched with it."""
    rows, columns = distances.shape
    total = np.full((rows + 1, columns + 1), np.inf)
    total[0, 0] = 0
    for row in range(rows):
        for column in range(columns):
            best = min(total[row, column], total[row, column + 1], total[row + 1, column])
            total[row + 1, column + 1] = distances[row, column] + best
    sums, counts = np.zeros(rows), np.zeros(rows)
    row, column = rows - 1, columns - 1
    while row >= 0 and column >= 0:
        sums[row] += column
        counts[row] += 1
        diagonal, up, left = total[row, column], total[row, column + 1], total[row + 1, column]
        if diagonal <= min(up, left):
            row, column = row - 1, column - 1
        elif up <= left:
            row -= 1
        else:
            column -= 1
    return float(total[rows, columns]), sums / counts
