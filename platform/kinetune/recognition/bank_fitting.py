"""Fitting a bank's HMMs."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from kinetune.recognition.bank import Bank
from kinetune.recognition.cdhmm import CDHMM
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.layouts import Floats

Example = TypeVar("Example")
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # like the built-in map
BACKGROUND_EXAMPLES = 200


def fit_bank(
    groups: Sequence[Sequence[Example]],
    to_sequences: Callable[[Example], list[Floats]],
    config: RecognizerConfig,
    mapper: Mapper = map,
    device: str | None = None,
) -> Bank:
    """`groups` holds each action's examples. Only one action's features exist at a time in any one process."""
    models = list(mapper(partial(_fit_one, to_sequences=to_sequences, config=config, device=device), groups))
    share = -(-BACKGROUND_EXAMPLES // len(groups))
    mixed = [example for group in groups for example in group[:: -(-len(group) // share)]]
    simple = config.model_copy(update={"n_states": 1, "n_mixtures": 1, "max_lag": 1, "max_iter": 1})
    longest = max(len(model.elbo_history_) for model in models)
    histories = [np.pad(model.elbo_history_, (0, longest - len(model.elbo_history_)), "edge") for model in models]
    background = _fit_one(mixed, to_sequences, simple)
    return Bank([model.posterior_ for model in models], background.posterior_, np.sum(histories, axis=0))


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
