"""Missing features, marginalised exactly.

A component's expected log density is a quadratic u' Q u in u = (y, 1). Given the observed features it is a Gaussian in
the missing ones, with precision L = -2 Q[missing, missing] and mean L^-1 g, where g is its gradient at zero.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats

_SMALLEST_RESPONSIBILITY = 1e-14


@njit(cache=True, fastmath=True, error_model="numpy")
def marginalise(values: Floats, missing: NDArray[np.bool_], quadratics: Floats, log_densities: Floats) -> None:
    """Turns log densities (frames, components) at zero-filled `values` into integrals over the missing features."""
    size = values.shape[1]
    factor, whitened = np.empty((size, size)), np.empty(size)
    for frame in range(len(values)):
        hidden = np.flatnonzero(missing[frame])
        for component in range(len(quadratics) if len(hidden) else 0):
            _condition(values[frame], hidden, quadratics[component], factor, whitened)
            gain = len(hidden) * np.log(2 * np.pi) / 2
            for row in range(len(hidden)):
                gain += whitened[row] ** 2 / 2 - np.log(factor[row, row])
            log_densities[frame, component] += gain


@njit(cache=True, fastmath=True, error_model="numpy")
def missing_moments(values: Floats, missing: NDArray[np.bool_], quadratics: Floats, responsibilities: Floats) -> Floats:
    """What E[u u'] adds to the moments of the zero-filled values. The result plus its transpose is the full matrix."""
    size = values.shape[1]
    factor, whitened, inverse = np.empty((size, size)), np.empty(size), np.empty((size, size))
    mean, halves = np.empty(size), np.zeros(quadratics.shape)
    for frame in range(len(values)):
        hidden = np.flatnonzero(missing[frame])
        count = len(hidden)
        for component in range(len(quadratics) if count else 0):
            weight = responsibilities[frame, component]
            if weight < _SMALLEST_RESPONSIBILITY:
                continue
            _condition(values[frame], hidden, quadratics[component], factor, whitened)
            # Row r of `inverse` is column r of factor^-1, so the covariance is inverse @ inverse.T.
            for row in range(count):
                inverse[row, :row] = 0.0
                for column in range(row, count):
                    rest = (column == row) - _dot(factor[column], inverse[row], column)
                    inverse[row, column] = rest / factor[column, column]
                mean[row] = _dot(inverse[row], whitened, count)
            for row in range(count):
                target = halves[component, hidden[row]]
                for column in range(size):
                    target[column] += weight * mean[row] * values[frame, column]
                target[size] += weight * mean[row]
                for column in range(count):
                    second = mean[row] * mean[column] + _dot(inverse[row], inverse[column], count)
                    target[hidden[column]] += weight * second / 2
    return halves


@njit(cache=True, fastmath=True, error_model="numpy")
def _condition(value: Floats, hidden: NDArray[np.intp], quadratic: Floats, factor: Floats, whitened: Floats) -> None:
    """Fills `factor` with the Cholesky factor of L, and `whitened` with factor^-1 g."""
    for row in range(len(hidden)):
        weights = quadratic[hidden[row]]
        for column in range(row + 1):
            rest = -2 * weights[hidden[column]] - _dot(factor[row], factor[column], column)
            factor[row, column] = np.sqrt(rest) if column == row else rest / factor[column, column]
        gradient = 2 * (_dot(weights, value, len(value)) + weights[len(value)])
        whitened[row] = (gradient - _dot(factor[row], whitened, row)) / factor[row, row]


@njit(cache=True, fastmath=True, inline="always")
def _dot(first: Floats, second: Floats, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += first[index] * second[index]
    return total
