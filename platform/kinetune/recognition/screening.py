"""A cheap upper bound on each model's score, which spares most models from being scored at all."""

import numpy as np
from numpy.typing import DTypeLike

from kinetune.recognition.moments import packed_indices, quadratic_terms, quadratics
from kinetune.skeleton.layouts import Floats

DIRECTIONS = 16
_ROUNDING = 1e-3  # nats a frame


class Screen:
    """Looks along the directions in which the components' means differ most, and grants a perfect fit elsewhere."""

    def __init__(self, emissions: Floats, models: int, mixtures: int, dtype: DTypeLike) -> None:
        full = quadratics(emissions)
        covariances, slopes = np.linalg.inv(-2 * full[:, :-1, :-1]), full[:, :-1, -1]
        means = 2 * np.matvec(covariances, slopes)
        peaks = full[:, -1, -1] + np.vecdot(slopes, means)
        self._directions = np.linalg.eigh(means.T @ means)[1][:, -DIRECTIONS:]
        precisions = np.linalg.inv(self._directions.T @ covariances @ self._directions)
        means = means @ self._directions
        size = means.shape[1]
        bound = np.zeros((len(full), size + 1, size + 1))
        bound[:, :-1, :-1] = -precisions * (1 - np.eye(size) / 2)
        bound[:, :-1, -1] = np.matvec(precisions, means)
        # Path weights add up to at most 1, so a frame counts for no more than M times its best component.
        bound[:, -1, -1] = peaks - np.vecdot(bound[:, :-1, -1], means) / 2 + np.log(mixtures) + _ROUNDING
        self._weights, self._models = np.ascontiguousarray(bound[:, *packed_indices(size)], dtype), models

    def ceilings(self, centred: Floats) -> Floats:
        """(models,) for a sequence without missing values."""
        by_component = self._weights @ quadratic_terms((centred @ self._directions).astype(self._weights.dtype)).T
        return by_component.reshape(self._models, -1, len(centred)).max(axis=1).sum(axis=1, dtype=float)
