"""The variational posterior over a CD-HMM's parameters, and the E-step that updates it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from kinetune.recognition import conjugate
from kinetune.recognition.forward_backward import WEIGHT_FLOOR, Chains, smooth
from kinetune.recognition.moments import Frames, packed_indices
from kinetune.skeleton.layouts import Floats


class Prior(NamedTuple):
    centre: Floats  # (D,): the mean of every Gaussian's mean
    gaussian: conjugate.NormalWishart
    concentration: float  # of every Dirichlet


class Expectations(NamedTuple):
    chains: Chains  # exp E[log p]
    emissions: Floats  # (N * M, P): E[log c + log N(y)] as weights on a frame's quadratic terms
    divergence: float


@dataclass(frozen=True)
class ParameterPosterior:
    """A prior plus expected statistics. Conjugacy makes that sum the whole M-step."""

    prior: Prior
    counts: Chains
    moments: Floats  # (N, M, P)

    @cached_property
    def expected(self) -> Expectations:
        chains = [conjugate.dirichlet(counts, self.prior.concentration) for counts in self.counts]
        mixture = conjugate.dirichlet(self.moments[..., -1], self.prior.concentration)
        gaussians = self.prior.gaussian.expect(self.moments.reshape(-1, self.moments.shape[-1]))
        gaussians.log_terms[:, -1] += mixture.log_terms.ravel()
        return Expectations(
            Chains(*(np.maximum(np.exp(chain.log_terms), WEIGHT_FLOOR) for chain in chains)),
            gaussians.log_terms,
            sum(part.divergence for part in (*chains, mixture, gaussians)),
        )

    def likelihoods(self, frames: Frames) -> tuple[Floats, Floats, Floats]:
        """`state_likelihoods` for this model alone."""
        likelihoods, offsets, shares = state_likelihoods(frames, self.expected.emissions, *self.moments.shape[:2])
        return likelihoods[0], offsets[0], shares[0]

    def update(self, frames: Frames) -> tuple[float, Self]:
        """This posterior's ELBO, and the posterior after one round of variational EM."""
        likelihoods, offsets, shares = self.likelihoods(frames)
        evidence, occupancy, counts = smooth(self.expected.chains, likelihoods, frames.bounds)
        shares *= occupancy[..., None]
        moments = frames.moments(shares.reshape(len(shares), -1), self.expected.emissions).reshape(self.moments.shape)
        elbo = float(evidence.sum() + offsets.sum() - self.expected.divergence)
        return elbo, type(self)(self.prior, counts, moments)

    def peak(self) -> float:
        """The highest log density that any component gives any frame, which it does at its own mean."""
        size = len(self.prior.centre)
        sums = self.moments[..., packed_indices(size)[1] == size].reshape(-1, size + 1)
        means = sums[:, :-1] / (sums[:, -1:] + self.prior.gaussian.mean_strength)
        return float(Frames([means], np.zeros(size)).project(self.expected.emissions).max())

    def to_arrays(self) -> dict[str, Floats]:
        centre, (scale, degrees, mean_strength), concentration = self.prior
        strengths = np.array([degrees, mean_strength, concentration])
        return {
            "centre": centre,
            "scale": scale,
            "strengths": strengths,
            "moments": self.moments,
        } | self.counts._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Floats]) -> Self:
        degrees, mean_strength, concentration = arrays["strengths"]
        prior = Prior(arrays["centre"], conjugate.NormalWishart(arrays["scale"], degrees, mean_strength), concentration)
        return cls(prior, Chains(*(arrays[name] for name in Chains._fields)), arrays["moments"])


def state_likelihoods(frames: Frames, emissions: Floats, states: int, mixtures: int) -> tuple[Floats, Floats, Floats]:
    """For the stacked emission weights of several models: likelihoods, their log scales, and the mixtures' shares.

    Their shapes are (models, frames, N), (models, frames) and (models, frames, N, M).
    """
    log_weights = frames.project(emissions)
    if not frames.complete:
        log_weights[frames.empty] = -np.log(mixtures)  # a frame with nothing observed has likelihood 1
    shares = np.ascontiguousarray(log_weights.reshape(len(log_weights), -1, states, mixtures).swapaxes(0, 1))
    likelihoods, offsets = _mix(shares.reshape(-1, states, mixtures))
    return likelihoods.reshape(shares.shape[:3]), offsets.reshape(shares.shape[:2]), shares


@njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
def _mix(components: Floats) -> tuple[Floats, Floats]:
    """Sums out the mixtures of log weights (frames, N, M), and leaves each component's share of its state in place.

    Returns each state's likelihood relative to the frame's best component, and that component's log weight.
    """
    frames, states, mixtures = components.shape
    likelihoods, offsets = np.empty((frames, states)), np.empty(frames)
    for frame in range(frames):
        best = components[frame, 0, 0]
        for state in range(states):
            for mixture in range(mixtures):
                best = max(best, components[frame, state, mixture])
        for state in range(states):
            total = 0.0
            for mixture in range(mixtures):
                below = components[frame, state, mixture] - best
                components[frame, state, mixture] = np.exp(below) if below > -680 else 0.0
                total += components[frame, state, mixture]
            for mixture in range(mixtures if total > 0 else 0):
                components[frame, state, mixture] /= total
            likelihoods[frame, state] = total
        offsets[frame] = best
    return likelihoods, offsets
