"""Looking inside a fitted model: its best path through a sequence, its lags, and samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinetune.recognition.forward_backward import Chains
from kinetune.recognition.moments import Frames, unpack
from kinetune.recognition.posterior import ParameterPosterior
from kinetune.skeleton.layouts import Floats


class Path(NamedTuple):
    states: NDArray[np.intp]  # from 0
    lags: NDArray[np.intp]  # from 1: how many frames back each state looked


class Sample(NamedTuple):
    frames: Floats
    states: NDArray[np.intp]
    lags: NDArray[np.intp]


def best_path(posterior: ParameterPosterior, sequence: Floats) -> Path:
    likelihoods, _, _ = posterior.likelihoods(Frames([sequence], posterior.prior.centre))
    return viterbi(posterior.expected.chains, likelihoods)


def viterbi(chains: Chains, likelihoods: Floats) -> Path:
    """Over the same joint states (lag, history) as the forward recursion."""
    lag_start, lag_transitions, state_start, state_transitions = map(np.log, chains)
    lags, states, _ = state_transitions.shape
    with np.errstate(divide="ignore"):
        emissions = np.log(likelihoods)
    digits = np.indices((states,) * lags).reshape(lags, -1)  # per history, its states from oldest to newest
    steps = np.stack([state_transitions[lag, digits[-1 - lag]] for lag in range(lags)])  # (lag, history, next state)
    steps = steps.reshape(lags, states, -1, states)
    best = np.where(
        (digits == digits[0]).all(axis=0), lag_start[:, None] + (state_start + emissions[0])[digits[0]], -np.inf
    )
    pointers = []
    for emission in emissions[1:]:
        mixed = best[:, None, :] + lag_transitions[:, :, None]  # (previous lag, lag, history)
        onward = mixed.max(axis=0).reshape(lags, states, -1, 1) + steps  # (lag, oldest, tail, next state)
        pointers.append(
            (mixed.argmax(axis=0).astype(np.uint8), onward.argmax(axis=1).astype(np.min_scalar_type(states)))
        )
        best = (onward.max(axis=1) + emission).reshape(lags, -1)
    lag, history = map(int, np.unravel_index(best.argmax(), best.shape))
    path = [(history % states, lag + 1)]
    for previous_lag, oldest in reversed(pointers):
        tail, state = divmod(history, states)
        history = int(oldest[lag, tail, state]) * oldest.shape[1] + tail
        lag = int(previous_lag[lag, history])
        path.append((history % states, lag + 1))
    return Path(*np.array(path[::-1]).T)


def lag_probabilities(posterior: ParameterPosterior) -> Floats:
    return _mean(posterior, posterior.counts.lag_transitions)


def sample(posterior: ParameterPosterior, count: int, rng: np.random.RandomState) -> Sample:
    chains = Chains(*(_mean(posterior, counts) for counts in posterior.counts))
    shares, (scale, degrees, mean_strength) = _mean(posterior, posterior.moments[..., -1]), posterior.prior.gaussian
    upper = unpack(posterior.moments)
    sums = upper + np.triu(upper, 1).swapaxes(-1, -2) + np.diag(np.append(scale, mean_strength))
    means = sums[..., :-1, -1] / sums[..., -1:, -1]
    scatter = sums[..., :-1, :-1] - means[..., :, None] * sums[..., None, :-1, -1]
    roots = np.linalg.cholesky(scatter / (degrees + upper[..., -1:, -1:]))

    def draw(probabilities: Floats) -> int:
        return int(rng.choice(len(probabilities), p=probabilities))

    frames, states, lags = np.empty((count, len(scale))), np.empty(count, np.intp), np.empty(count, np.intp)
    for now in range(count):
        lags[now] = lag = draw(chains.lag_transitions[lags[now - 1]] if now else chains.lag_start)
        states[now] = state = draw(
            chains.state_transitions[lag, states[max(now - lag - 1, 0)]] if now else chains.state_start
        )
        component = state, draw(shares[state])
        frames[now] = means[component] + roots[component] @ rng.standard_normal(len(scale))
    return Sample(frames + posterior.prior.centre, states, lags + 1)


def _mean(posterior: ParameterPosterior, counts: Floats) -> Floats:
    concentrations = counts + posterior.prior.concentration
    return concentrations / concentrations.sum(axis=-1, keepdims=True)
