"""Both steps of fitting Gaussians as matrix products: log densities from quadratic terms, and weighted moments."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from math import isqrt
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import DTypeLike, NDArray

from kinetune.recognition.missing import marginalise, missing_moments
from kinetune.skeleton.layouts import Floats

# Terms that do not fit in a CPU's cache are quicker to make again than to fetch.
BLOCK_BYTES = 2**21
KEPT_BYTES = 16 * 2**20
KEPT_BYTES_ON_DEVICE = 4 * 2**30
# Most frames belong to one or two components. Smaller shares are lost in the sums' rounding.
SMALLEST_SHARE = 1e-13


@cache
def packed_indices(features: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns of the upper triangle of u u', for u = (y, 1). The last entry is the constant."""
    rows, columns = np.triu_indices(features + 1)
    return rows, columns


def unpack(packed: Floats) -> Floats:
    """(..., P) -> upper triangles (..., D + 1, D + 1)."""
    side = isqrt(2 * packed.shape[-1])
    rows, columns = packed_indices(side - 1)
    matrices = np.zeros((*packed.shape[:-1], side, side))
    matrices[..., rows, columns] = packed
    return matrices


class Frames:
    """Sequences end to end, centred. Their quadratic terms are kept while small, and otherwise remade in blocks.

    With a PyTorch `device`, the terms live there and so do the products.
    """

    def __init__(
        self, sequences: Sequence[Floats], centre: Floats, dtype: DTypeLike = float, device: str | None = None
    ) -> None:
        self.values = np.concatenate(sequences) - centre
        self.bounds = np.cumsum([0, *map(len, sequences)])
        self._missing = np.isnan(self.values)
        self.complete = not self._missing.any()
        if not self.complete:
            self.values[self._missing] = 0
            self.empty = np.asarray(self._missing.all(axis=1))
        self._dtype, self._device = np.dtype(dtype), device
        frame_bytes = self._dtype.itemsize * len(packed_indices(len(centre))[0])
        self._block_frames = max(1, BLOCK_BYTES // frame_bytes)
        kept = frame_bytes * len(self.values) <= (KEPT_BYTES_ON_DEVICE if device else KEPT_BYTES)
        self._kept = self._terms(slice(None)) if kept else None

    def project(self, weights: Floats) -> Floats:
        """Log densities (frames, components) of what is observed, from their weights (components, P)."""
        placed = self._place(weights).T
        result = np.concatenate([self._fetch(terms @ placed) for terms in self._blocks()], dtype=float)
        if not self.complete:
            marginalise(self.values, self._missing, quadratics(weights), result)
        return result

    def moments(self, responsibilities: Floats, weights: Floats | None = None) -> Floats:
        """(frames, components) -> (components, P). Moments of separate data add up.

        Missing features take their expectation under the components' `weights`; without those, they sit at the centre.
        """
        if not self.complete:
            responsibilities = np.where(self.empty[:, None], 0, responsibilities)
        rows, columns = packed_indices(self.values.shape[1])
        moments = np.array([self._scatter(shares) for shares in responsibilities.T])[:, rows, columns]
        if not self.complete and weights is not None:
            halves = missing_moments(self.values, self._missing, quadratics(weights), responsibilities)
            moments += halves[:, rows, columns] + halves[:, columns, rows]
        return moments

    def _scatter(self, shares: Floats) -> Floats:
        """The sum of u u' over frames, weighted by one component's shares."""
        members = np.flatnonzero(shares > SMALLEST_SHARE)
        weighted = self._extended[self._place(members)]
        weighted *= self._place(np.sqrt(shares[members, None]))
        return self._fetch(weighted.T @ weighted)

    @cached_property
    def _extended(self) -> Any:
        return self._place(np.column_stack([self.values, np.ones(len(self.values))]))

    def _blocks(self) -> Iterator[Any]:
        if self._kept is not None:
            yield self._kept
            return
        for start in range(0, len(self.values), self._block_frames):
            yield self._terms(slice(start, start + self._block_frames))

    def _terms(self, rows: slice) -> Any:
        return self._place(quadratic_terms(self.values[rows].astype(self._dtype, copy=False)))

    def _place(self, array: NDArray[Any]) -> Any:
        if self._device is None:
            return array
        import torch  # takes seconds, which a fit on the CPU does without

        return torch.as_tensor(array, device=self._device)

    def _fetch(self, array: Any) -> Floats:
        return array if self._device is None else array.cpu().numpy()


def quadratics(weights: Floats) -> Floats:
    """The symmetric Q for which u' Q u = weights . pack(u u')."""
    upper = unpack(weights)
    return (upper + upper.swapaxes(-1, -2)) / 2


@njit(cache=True, fastmath=True)
def quadratic_terms(values: Floats) -> Floats:
    frames, size = values.shape
    terms = np.empty((frames, (size + 1) * (size + 2) // 2), values.dtype)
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
