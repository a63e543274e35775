"""The variational posterior over a CD-HMM's parameters, and the E-step that updates it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numba import njit

from kinetune.recognition import conjugate
from kinetune.recognition.forward_backward import WEIGHT_FLOOR, Chains, log_evidence, smooth
from kinetune.recognition.moments import Frames
from kinetune.skeleton.layouts import Floats

_SCORED_FRAMES = 2048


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

    def update(self, frames: Frames) -> tuple[float, Self]:
        """This posterior's ELBO, and the posterior after one round of variational EM."""
        states, mixtures, _ = self.moments.shape
        shares = frames.project(self.expected.emissions).reshape(-1, states, mixtures)
        likelihoods, offsets = _mix(shares)
        evidence, occupancy, counts = smooth(self.expected.chains, likelihoods, frames.bounds)
        shares *= occupancy[..., None]
        moments = frames.moments(shares.reshape(len(shares), -1)).reshape(self.moments.shape)
        elbo = float(evidence.sum() + offsets.sum() - self.expected.divergence)
        return elbo, type(self)(self.prior, counts, moments)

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


class Scorer:
    """Predictive log densities under models of one size and one prior mean, whose emissions share a product."""

    def __init__(self, posteriors: Sequence[ParameterPosterior]) -> None:
        self._centre, self._size = posteriors[0].prior.centre, posteriors[0].moments.shape[:2]
        self._chains = [posterior.expected.chains for posterior in posteriors]
        self._emissions = np.concatenate([posterior.expected.emissions for posterior in posteriors])

    def __call__(self, sequences: Sequence[Floats]) -> Floats:
        """(sequences, models)."""
        step = max(1, _SCORED_FRAMES // max(map(len, sequences)))
        return np.concatenate([self._score(sequences[at : at + step]) for at in range(0, len(sequences), step)])

    def _score(self, sequences: Sequence[Floats]) -> Floats:
        frames = Frames(sequences, self._centre)
        emissions = frames.project(self._emissions).reshape(len(frames.values), len(self._chains), *self._size)
        scores = np.empty((len(sequences), len(self._chains)))
        for model, chains in enumerate(self._chains):
            likelihoods, offsets = _mix(np.ascontiguousarray(emissions[:, model]))
            scores[:, model] = log_evidence(chains, likelihoods, frames.bounds)
            scores[:, model] += np.add.reduceat(offsets, frames.bounds[:-1])
        return scores


@njit(cache=True, fastmath=True, error_model="numpy")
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
