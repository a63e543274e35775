"""One HMM per action, and one of motion in general that their scores are measured against."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np

from kinetune.model_folder import Arrays, nest, unnest
from kinetune.recognition.cdhmm import CDHMM
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.posterior import ParameterPosterior
from kinetune.recognition.scoring import Scorer
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.layouts import Floats

Example = TypeVar("Example")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # like the built-in map
BACKGROUND_EXAMPLES = 200


class Bank:
    @one_thread  # or a loaded model would differ from the fitted one in the last bit
    def __init__(self, actions: list[ParameterPosterior], background: ParameterPosterior, elbo_history: Floats) -> None:
        self.actions, self.background, self.elbo_history = actions, background, elbo_history
        # Features are of order 1, so single precision loses nothing that matters, and halves the time.
        self._scorer, self._background_scorer = Scorer(actions, np.float32), Scorer([background], np.float32)
        self._peak = max(posterior.peak() for posterior in (*actions, background))

    @classmethod
    def fit(
        cls,
        groups: Sequence[Sequence[Example]],
        to_sequences: Callable[[Example], list[Floats]],
        config: RecognizerConfig,
        mapper: Mapper = map,
        device: str | None = None,
    ) -> Self:
        """`groups` holds each action's examples. Only one action's features exist at a time in any one process."""
        models = list(mapper(partial(_fit_one, to_sequences=to_sequences, config=config, device=device), groups))
        share = -(-BACKGROUND_EXAMPLES // len(groups))
        mixed = [example for group in groups for example in group[:: -(-len(group) // share)]]
        simple = config.model_copy(update={"n_states": 1, "n_mixtures": 1, "max_lag": 1, "max_iter": 1})
        longest = max(len(model.elbo_history_) for model in models)
        histories = [np.pad(model.elbo_history_, (0, longest - len(model.elbo_history_)), "edge") for model in models]
        background = _fit_one(mixed, to_sequences, simple)
        return cls([model.posterior_ for model in models], background.posterior_, np.sum(histories, axis=0))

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


def action_model(config: RecognizerConfig, copies: float = 1) -> CDHMM:
    """Features have mean 0 and a variance near 1, so all actions share one prior."""
    shared = {"n_states", "n_mixtures", "max_lag", "max_iter", "tol", "init", "concentration", "prior_variance"}
    # Copies of a clip are no new evidence, so the prior grows with them.
    strength = config.variance_strength * copies
    return CDHMM(
        **config.model_dump(include=shared), variance_strength=strength, prior_mean=0, random_state=config.seed
    )


@one_thread
def _fit_one(
    examples: Sequence[Example],
    to_sequences: Callable[[Example], list[Floats]],
    config: RecognizerConfig,
    device: str | None = None,
) -> CDHMM:
    sequences = [sequence for example in examples for sequence in to_sequences(example)]
    return action_model(config, len(sequences) / len(examples)).set_params(device=device).fit(sequences)
