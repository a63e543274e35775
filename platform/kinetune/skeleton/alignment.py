"""Putting two performances of one motion in step, by dynamic time warping or by a shift."""

import numpy as np
from numba import njit
from scipy.ndimage import uniform_filter1d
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


def find_lag(joints: Floats, reference: Floats, layout: Layout) -> tuple[int, float]:
    """How many frames later than `reference` the same movement comes in `joints`, and how well they then correlate."""
    from scipy.signal import fftconvolve  # slow to import

    # Posture, and slow drift, would match at any lag.
    own, wanted = (
        each - uniform_filter1d(each, 64, axis=0) for each in (_movement(j, layout) for j in (joints, reference))
    )
    products = fftconvolve(own, wanted[::-1], axes=0).sum(axis=1)
    best = int(products.argmax())
    lag = best - len(wanted) + 1
    own, wanted = own[max(lag, 0) :], wanted[max(-lag, 0) :]
    # Over at least half of the shorter one: any two recordings agree for a moment somewhere.
    frames = max(min(len(own), len(wanted)), min(len(joints), len(reference)) // 2)
    energies = (np.square(each[:frames]).sum(axis=1).mean() * frames for each in (own, wanted))
    return lag, float(products[best] / max(np.sqrt(np.prod(list(energies))), 1e-12))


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
