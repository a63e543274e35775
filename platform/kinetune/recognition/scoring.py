"""Predictive log densities: of whole sequences under several models, and of a live one frame by frame."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kinetune.errors import UserError
from kinetune.recognition.forward_backward import Forward
from kinetune.recognition.moments import Frames
from kinetune.recognition.posterior import ParameterPosterior, state_likelihoods
from kinetune.recognition.screening import Screen
from kinetune.skeleton.layouts import Floats


class Scorer:
    """For models of one size and one prior mean, whose emissions are then a single product.

    Each sequence is scored by itself, so its score does not depend on its company, to the last bit.
    """

    def __init__(self, posteriors: Sequence[ParameterPosterior], dtype: DTypeLike = float) -> None:
        self._centre, self._size, self._dtype = posteriors[0].prior.centre, posteriors[0].moments.shape[:2], dtype
        self._chains = [posterior.expected.chains for posterior in posteriors]
        self._posteriors = posteriors
        self._emissions = np.concatenate([posterior.expected.emissions for posterior in posteriors], dtype=dtype)

    def scores(self, sequences: Iterable[Floats]) -> Floats:
        """(sequences, models)."""
        rows = [self._score(Frames([each], self._centre, self._dtype), 0, len(self._chains)) for each in sequences]
        return np.array(rows).reshape(-1, len(self._chains))

    def best(self, sequence: Floats) -> tuple[int, float]:
        """The model with the highest score, and that score. Models are scored only until none left can be higher."""
        frames = Frames([sequence], self._centre, self._dtype)
        screened = frames.complete and len(self._chains) > 1
        ceilings = self._screen.ceilings(frames.values) if screened else np.full(len(self._chains), np.inf)
        best, highest = 0, -np.inf
        for model in np.argsort(-ceilings).tolist():
            if ceilings[model] < highest:
                break
            if (score := self._score(frames, model, model + 1)[0]) > highest:
                best, highest = model, score
        return best, highest

    @cached_property
    def _screen(self) -> Screen:
        emissions = np.concatenate([posterior.expected.emissions for posterior in self._posteriors])
        return Screen(emissions, len(self._chains), self._size[1], self._dtype)

    def _score(self, frames: Frames, first: int, end: int) -> Floats:
        each = self._size[0] * self._size[1]
        likelihoods, offsets, _ = state_likelihoods(frames, self._emissions[first * each : end * each], *self._size)
        pairs = zip(self._chains[first:end], likelihoods, strict=True)
        return offsets.sum(axis=1) + [Forward(chains).advance(rows) for chains, rows in pairs]


class Filter:
    """Scores a sequence as it arrives, at a constant cost per frame."""

    def __init__(self, posterior: ParameterPosterior) -> None:
        self._posterior, self._forward = posterior, Forward(posterior.expected.chains)
        self.log_density = 0.0

    def update(self, frames: ArrayLike) -> float:
        """Takes one frame or several, and returns the log density of everything so far."""
        centre = self._posterior.prior.centre
        arrived = Frames(check_sequences([np.atleast_2d(frames)], len(centre)), centre)
        likelihoods, offsets, _ = self._posterior.likelihoods(arrived)
        self.log_density += self._forward.advance(likelihoods) + float(offsets.sum())
        return self.log_density

    @property
    def belief(self) -> Floats:
        """(K, N): the probability of each lag and state at the latest frame."""
        if not self._forward.frames:
            raise UserError("the filter has seen no frame yet; call update first")
        return self._forward.belief


def check_sequences(sequences: Sequence[ArrayLike], features: int | None = None) -> list[Floats]:
    arrays = [np.asarray(sequence, float) for sequence in sequences]
    if not arrays:
        raise UserError("there are no sequences; pass a list of (frames, features) arrays")
    for number, array in enumerate(arrays):
        if array.ndim != 2 or not array.size:
            raise UserError(f"sequence {number} has shape {array.shape}; pass a list of (frames, features) arrays")
        if array.shape[1] != (features := features or array.shape[1]):
            raise UserError(f"sequence {number} has {array.shape[1]} features, not {features}")
        if (np.abs(array) > 1e100).any():
            raise UserError(f"sequence {number} holds infinity or a value over 1e100; mark missing values as NaN")
    return arrays
