"""Turning scores into probabilities that can be trusted, and knowing when no action fits."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from kinetune.errors import UserError
from kinetune.skeleton.layouts import Floats

FALSE_UNKNOWN_RATE = 0.02
RIVALS = 3
BINS = 10


class Calibration(NamedTuple):
    """For a bank's scores, (clips, actions). The defaults are rough values for a model that was not calibrated."""

    temperature: float = 0.05
    least_familiarity: float | None = None  # below it, a clip is unknown; no value suits all data
    least_score: float = -0.2  # below it, a stretch of a stream is no action

    @classmethod
    def fit(cls, scores: Floats, truth: NDArray[np.intp]) -> Self:
        """From clips of people whom the scoring models never saw."""
        from scipy.optimize import minimize_scalar  # slow to import, and labelling does without

        def cost(log_temperature: float) -> float:
            right = softmax(scores / np.exp(log_temperature), axis=1)[np.arange(len(truth)), truth]
            # The floor keeps one mislabelled clip from flattening all; the prior keeps flawless folds from certainty.
            prior = (log_temperature - np.log(cls().temperature)) ** 2 / 2
            return prior - np.log(right + 1 / (len(truth) * scores.shape[1])).sum()

        temperature = np.exp(minimize_scalar(cost, bounds=(-7, 2)).x)
        lowest = np.quantile([familiarity(scores), scores.max(axis=1)], FALSE_UNKNOWN_RATE, axis=1, method="lower")
        return cls(float(temperature), *lowest.tolist())

    def is_unknown(self, scores: Floats) -> NDArray[np.bool_]:
        if self.least_familiarity is None:
            raise UserError("only a calibrated model can tell what is unknown; call calibrate first")
        return familiarity(scores) < self.least_familiarity

    def probabilities(self, scores: Floats) -> Floats:
        return softmax(scores / self.temperature, axis=-1)


def familiarity(scores: Floats) -> Floats:
    """How far the best action stands out: half from the background, whose score is 0, and half from its rivals."""
    ranked = -np.sort(-scores, axis=-1)
    rivals = ranked[..., 1 : 1 + RIVALS]
    scored = np.isfinite(rivals)  # a fold may lack an action
    return ranked[..., 0] - rivals.sum(axis=-1, where=scored) / np.maximum(scored.sum(axis=-1), 1) / 2


def calibration_error(confidence: Floats, right: NDArray[np.bool_]) -> float:
    """The expected calibration error: over ten bins of confidence, the mean gap between confidence and accuracy."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(np.intp)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
