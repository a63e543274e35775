"""The conjugate families: expected log densities, and divergences from the prior."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri
from scipy.special import digamma, gammaln

from kinetune.errors import UserError
from kinetune.recognition.moments import packed_indices
from kinetune.skeleton.layouts import Floats


class Expectation(NamedTuple):
    log_terms: Floats
    divergence: float  # KL(posterior || prior), summed


def dirichlet(counts: Floats, prior: float) -> Expectation:
    """E[log p] under Dirichlet(prior + counts), one distribution along the last axis."""
    posterior, size = counts + prior, counts.shape[-1]
    total = posterior.sum(axis=-1, keepdims=True)
    log_terms = digamma(posterior) - digamma(total)
    normalisers = (gammaln(total) - gammaln(size * prior)).sum() - (gammaln(posterior) - gammaln(prior)).sum()
    return Expectation(log_terms, normalisers + np.vdot(counts, log_terms))


class NormalWishart(NamedTuple):
    """A prior on a Gaussian's mean and precision, for data centred on the prior's mean.

    With u = (y, 1), a posterior is the single matrix M = diag(scale, mean_strength) + sum of u u'. Its corner is the
    posterior mean strength s, det M = s det Psi, and u' M^-1 u = (y - m)' Psi^-1 (y - m) + 1 / s.
    """

    scale: Floats  # (D,): the diagonal of the Wishart's inverse scale, Psi_0
    degrees: float
    mean_strength: float

    def expect(self, moments: Floats) -> Expectation:
        """From packed moments (components, P), the weights W for which E[log N(y)] = W . pack(u u')."""
        size = len(self.scale)
        rows, columns = packed_indices(size)
        on_diagonal = rows == columns
        prior_diagonal = np.append(self.scale, self.mean_strength)
        posterior = moments.copy()
        posterior[:, on_diagonal] += prior_diagonal
        inverse, log_determinant = _invert(posterior, size)

        counts, strength = moments[:, -1], posterior[:, -1]
        degrees = self.degrees + counts
        log_scale = log_determinant - np.log(strength)
        halves = np.arange(size) / 2
        digammas = digamma(degrees[:, None] / 2 - halves).sum(axis=1)
        weights = inverse * np.where(on_diagonal, -0.5, -1.0) * degrees[:, None]
        weights[:, -1] += (digammas - log_scale - size * np.log(np.pi) + (degrees - size) / strength) / 2

        shrinkage = self.mean_strength / strength
        trace = inverse[:, on_diagonal] @ prior_diagonal - shrinkage
        divergence = (
            size * (shrinkage - 1 - np.log(shrinkage)) / 2
            + self.degrees * (log_scale - np.log(self.scale).sum()) / 2
            + degrees * (trace - size) / 2
            + (gammaln(self.degrees / 2 - halves) - gammaln(degrees[:, None] / 2 - halves)).sum(axis=1)
            + counts * digammas / 2
        )
        return Expectation(weights, divergence.sum())


def _invert(packed: Floats, size: int) -> tuple[Floats, Floats]:
    """Packed inverses and log determinants of packed positive definite matrices."""
    rows, columns = packed_indices(size)
    flat = rows * (size + 1) + columns
    matrices = np.zeros((len(packed), (size + 1) ** 2))
    matrices[:, flat] = packed
    pivots = np.empty((len(packed), size + 1))
    # Transposed views are in Fortran order, so LAPACK works in place.
    for matrix, pivot in zip(matrices.reshape(-1, size + 1, size + 1).transpose(0, 2, 1), pivots, strict=True):
        if dpotrf(matrix, lower=True, clean=False, overwrite_a=True)[1]:
            raise UserError("a covariance is singular; raise prior_variance or rescale the features")
        pivot[:] = matrix.diagonal()
        dpotri(matrix, lower=True, overwrite_c=True)
    return matrices[:, flat], 2 * np.log(pivots).sum(axis=1)
