"""What a transfer model did on each probe, and the measures that follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats

Hits = NDArray[np.bool_]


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

    @property
    def id_gain(self) -> Floats:
        """Eq. 14, probe by probe."""
        return self.reconstructed.astype(float) - self.crossed

    def summary(self) -> dict[str, float]:
        return {
            "id_score": float(self.id_gain.mean()),
            "id_score_ceiling": float(self.raw.mean() - self.chance.mean()),
            "rank1_raw": float(self.raw.mean()),
            "rank1_rec": float(self.reconstructed.mean()),
            "rank1_cross": float(self.crossed.mean()),
            "target_rank1": float(self.target.mean()),
            "content_retention": float(self.content.sum() / self.real_content.sum())
            if self.real_content.any()
            else 0.0,
            "paired_error": float(self.paired_error.mean()),
        }
