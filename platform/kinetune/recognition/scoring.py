"""Predictive log densities: of whole sequences under several models, and of a live one frame by frame."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from kinetune.errors import UserError
from kinetune.recognition.forward_backward import Forward
from kinetune.recognition.moments import Frames
from kinetune.recognition.posterior import ParameterPosterior, state_likelihoods
from kinetune.skeleton.layouts import Floats


class Scorer:
    """For models of one size and one prior mean, whose emissions are then a single product.

    Each sequence is scored by itself, so its score does not depend on its company, to the last bit.
    """

    def __init__(self, posteriors: Sequence[ParameterPosterior], dtype: DTypeLike = float) -> None:
        self._centre, self._size, self._dtype = posteriors[0].prior.centre, posteriors[0].moments.shape[:2], dtype
        self._chains = [posterior.expected.chains for posterior in posteriors]
        emissions = np.concatenate([posterior.expected.emissions for posterior in posteriors])
        self._emissions = np.asfortranarray(emissions, dtype)

    def scores(self, sequences: Iterable[Floats]) -> Floats:
        """(sequences, models)."""
        rows = []
        for likelihoods, offsets in map(self._likelihoods, sequences):
            rows.append(offsets + [Forward(c).advance(each) for c, each in zip(self._chains, likelihoods, strict=True)])
        return np.array(rows).reshape(-1, len(self._chains))

    def best(self, sequence: Floats) -> tuple[int, float]:
        """The model with the highest score, and that score, found without running most of the recursions."""
        likelihoods, offsets = self._likelihoods(sequence)
        # Path weights add up to at most 1, so no model beats its best component in every frame.
        ceilings = offsets + len(sequence) * np.log(self._size[1])
        best, highest = 0, -np.inf
        for model in np.argsort(-ceilings).tolist():
            if ceilings[model] < highest:
                break
            score = offsets[model] + Forward(self._chains[model]).advance(likelihoods[model])
            if score > highest:
                best, highest = model, score
        return best, highest

    def _likelihoods(self, sequence: Floats) -> tuple[Floats, Floats]:
        frames = Frames([sequence], self._centre, self._dtype)
        likelihoods, offsets, _ = state_likelihoods(frames, self._emissions, *self._size)
        return likelihoods, offsets.sum(axis=1)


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
