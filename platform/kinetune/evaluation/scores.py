"""What a transfer model did on each probe, and the measures that follow."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats

Hits = NDArray[np.bool_]

RESAMPLES = 2000
INTERVAL = (0.025, 0.975)


class TransferScores(NamedTuple):
    """One entry per probe. Two models scored on one bench can be compared probe by probe."""

    performance: NDArray[np.intp]  # takes of one motion by one person share a number
    chance: Floats
    raw: Hits  # the real probe is identified
    reconstructed: Hits  # the probe transferred to itself is identified
    crossed: Hits  # the probe transferred to an outsider is still identified as its source
    target: Hits  # the probe transferred to another gallery person is identified as that person
    real_content: Hits  # the real probe's motion is recognised
    content: Hits  # and so is the transferred probe's
    paired_error: Floats  # metres from the target's own performance
    angle_error: Floats  # degrees from the source's bones

    def only(self, probes: Hits) -> Self:
        return self._replace(**{name: column[probes] for name, column in self._asdict().items()})

    def summary(self) -> dict[str, float]:
        weights = np.full(len(self.raw), 1 / len(self.raw))
        return {name: float(value) for name, value in self._measures(weights).items()}

    def resampled(self) -> dict[str, Floats]:
        """Each measure in bootstrap samples, which are the same for every model on a bench.

        Takes of one performance are near copies, so they are drawn together.
        """
        distinct, groups = np.unique(self.performance, return_inverse=True)
        draws = np.random.default_rng(0).multinomial(
            len(distinct), np.full(len(distinct), 1 / len(distinct)), RESAMPLES
        )
        weights = draws[:, groups]
        return self._measures(weights / weights.sum(axis=1, keepdims=True))

    def intervals(self) -> dict[str, list[float]]:
        return {name: np.quantile(values, INTERVAL).tolist() for name, values in self.resampled().items()}

    def _measures(self, weights: Floats) -> dict[str, Floats]:
        def mean(values: Hits | Floats) -> Floats:
            return np.round(weights @ values, 12)  # so that all hits make exactly 1

        recognised = mean(self.real_content)
        return {
            "id_score": mean(self.reconstructed.astype(float) - self.crossed),  # Eq. 14
            "id_score_ceiling": mean(self.raw - self.chance),
            "rank1_raw": mean(self.raw),
            "rank1_rec": mean(self.reconstructed),
            "rank1_cross": mean(self.crossed),
            "target_rank1": mean(self.target),
            "content_retention": mean(self.content) / np.where(recognised > 0, recognised, np.inf),
            "paired_error": mean(self.paired_error),
            "angle_error": mean(self.angle_error),
        }
