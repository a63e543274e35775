"""One HMM per action, and one of motion in general that their scores are measured against."""

from typing import Self

import numpy as np

from kinetune.model_folder import Arrays, nest, unnest
from kinetune.recognition.posterior import ParameterPosterior
from kinetune.recognition.scoring import Scorer
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.layouts import Floats


class Bank:
    @one_thread  # or a loaded model would differ from the fitted one in the last bit
    def __init__(self, actions: list[ParameterPosterior], background: ParameterPosterior, elbo_history: Floats) -> None:
        self.actions, self.background, self.elbo_history = actions, background, elbo_history
        # Features are of order 1, so single precision loses nothing that matters, and halves the time.
        self._scorer, self._background_scorer = Scorer(actions, np.float32), Scorer([background], np.float32)
        self._peak = max(posterior.peak() for posterior in (*actions, background))

    def scores(self, sequence: Floats) -> Floats:
        """Per action, the log of how many times closer its model fits than the background's."""
        return self._closeness(sequence, self._scorer.scores([sequence])[0])

    def best(self, sequence: Floats) -> tuple[int, float]:
        """The best action and its log density."""
        return self._scorer.best(sequence)

    def best_score(self, sequence: Floats) -> float:
        """The largest of `scores`, in a fraction of the time."""
        return float(self._closeness(sequence, np.array([self.best(sequence)[1]]))[0])

    def _closeness(self, sequence: Floats, log_densities: Floats) -> Floats:
        # A misfit is how far a density falls short of the highest possible. A noisy clip fits every model worse and
        # widens every gap between them, so differences of misfits would look surest where they are least so.
        perfect = self._peak * len(sequence)
        misfits = np.maximum(perfect - np.append(log_densities, self._background_scorer.best(sequence)[1]), 1e-6)
        return np.log(misfits[-1] / misfits[:-1])

    def to_arrays(self) -> Arrays:
        arrays = {"elbo_history": self.elbo_history} | nest("background", self.background.to_arrays())
        for number, posterior in enumerate(self.actions):
            arrays |= nest(str(number), posterior.to_arrays())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, actions: int) -> Self:
        names = [*map(str, range(actions)), "background"]
        *posteriors, background = (ParameterPosterior.from_arrays(unnest(name, arrays)) for name in names)
        return cls(posteriors, background, arrays["elbo_history"])
