"""Frames as their quadratic terms, which turn both steps of fitting Gaussians into one matrix product each."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats

BLOCK_BYTES = 4 * 2**20
KEPT_BYTES = 128 * 2**20


@cache
def packed_indices(features: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns of the upper triangle of u u', for u = (y, 1). The last entry is the constant."""
    rows, columns = np.triu_indices(features + 1)
    return rows, columns


class Frames:
    """Sequences end to end, centred. Their quadratic terms are kept while small, and otherwise remade in blocks."""

    def __init__(self, sequences: Sequence[Floats], centre: Floats) -> None:
        self.values = np.concatenate(sequences) - centre
        self.bounds = np.cumsum([0, *map(len, sequences)])
        frame_bytes = 8 * len(packed_indices(len(centre))[0])
        self._block_frames = max(1, BLOCK_BYTES // frame_bytes)
        self._kept = None
        if frame_bytes * len(self.values) <= KEPT_BYTES:
            self._kept = _quadratic_terms(self.values)

    def project(self, weights: Floats) -> Floats:
        """(components, P) -> (frames, components)."""
        result = np.empty((len(self.values), len(weights)))
        for rows, terms in self._blocks():
            np.matmul(terms, weights.T, out=result[rows])
        return result

    def moments(self, responsibilities: Floats) -> Floats:
        """(frames, components) -> (components, P). Moments of separate data add up."""
        return sum(responsibilities[rows].T @ terms for rows, terms in self._blocks())  # type: ignore[return-value]

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        if self._kept is not None:
            yield slice(None), self._kept
            return
        for start in range(0, len(self.values), self._block_frames):
            rows = slice(start, start + self._block_frames)
            yield rows, _quadratic_terms(self.values[rows])


@njit(cache=True, fastmath=True)
def _quadratic_terms(values: Floats) -> Floats:
    frames, size = values.shape
    terms = np.empty((frames, (size + 1) * (size + 2) // 2))
    for frame in range(frames):
        start = 0
        for row in range(size):
            factor, rest, target = values[frame, row], values[frame, row:], terms[frame, start:]
            for column in range(size - row):
                target[column] = factor * rest[column]
            target[size - row] = factor
            start += size - row + 1
        terms[frame, start] = 1.0
    return terms
