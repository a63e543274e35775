"""Exact inference in the CD-HMM's two chains, as pure functions of weights and log-likelihoods.

The joint state at frame t is (lag z_t, history), where history = (x_{t-K+1}, ..., x_t) is one number in base N with the
oldest state as its highest digit. Before the sequence starts, x_1 stands for every earlier state.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kinetune.skeleton.layouts import Floats

# exp E[log p] of a transition that was never seen is about e^-1000, which is zero in float64 and would make some
# sequences impossible. The floor's square, and the smallest path kept, both stay far inside float64's range.
WEIGHT_FLOOR = 1e-75
_SMALLEST_PATH = 1e-150
# Posteriors are sparse, and the backward pass skips what could not change a count.
_SMALLEST_POSTERIOR = 1e-25


class Chains(NamedTuple):
    """One array per parameter of the two chains: weights, counts or Dirichlet concentrations."""

    lag_start: Floats  # (K,)
    lag_transitions: Floats  # (K, K)
    state_start: Floats  # (N,)
    state_transitions: Floats  # (K, N, N): lag - 1, the state that many frames ago, the next state


class Posterior(NamedTuple):
    log_evidence: Floats  # (sequences,)
    states: Floats  # (frames, N)
    counts: Chains


def log_evidence(chains: Chains, likelihoods: Floats, bounds: NDArray[np.intp]) -> Floats:
    """Per sequence, the log of the weight of all paths. `likelihoods` is (frames, N); `bounds` cuts it up."""
    return _forward_only(*chains, likelihoods, bounds)


def smooth(chains: Chains, likelihoods: Floats, bounds: NDArray[np.intp]) -> Posterior:
    """The evidence, each frame's state probabilities, and the expected counts summed over sequences."""
    evidence, states, counts = _forward_backward(*chains, likelihoods, bounds)
    return Posterior(evidence, states, Chains(*counts))


@njit(cache=True, fastmath=True, error_model="numpy")
def _forward(
    lag_start: Floats,
    lag_transitions: Floats,
    state_start: Floats,
    state_transitions: Floats,
    likelihoods: Floats,
    alphas: Floats,
    scales: Floats,
) -> float:
    """Fills `alphas` (kept frames, K, N^K) as a ring, and `scales` with each frame's normaliser."""
    lags, states = state_transitions.shape[:2]
    histories = states**lags
    tails = histories // states  # histories without their oldest state
    mixed, total_log = np.empty(histories), 0.0
    for frame in range(len(likelihoods)):
        now, before = frame % len(alphas), (frame - 1) % len(alphas)
        for lag in range(lags):
            for history in range(histories):
                alphas[now, lag, history] = 0.0
            if frame == 0:
                for state in range(states):
                    alphas[now, lag, state * _repeated_digit(states, lags)] = lag_start[lag] * state_start[state]
                continue
            for history in range(histories):
                mixed[history] = 0.0
            for previous in range(lags):
                weight = lag_transitions[previous, lag]
                for history in range(histories):
                    mixed[history] += alphas[before, previous, history] * weight
            # Only the longest lag looks at the oldest state; the others can sum it out first.
            looks_at_oldest = lag == lags - 1
            if not looks_at_oldest:
                for oldest in range(1, states):
                    for tail in range(tails):
                        mixed[tail] += mixed[oldest * tails + tail]
            for oldest in range(states if looks_at_oldest else 1):
                for tail in range(tails):
                    weight = mixed[oldest * tails + tail]
                    if weight > 0.0:
                        origin = oldest if looks_at_oldest else tail // states**lag % states
                        for state in range(states):
                            alphas[now, lag, tail * states + state] += weight * state_transitions[lag, origin, state]
        total = 0.0
        for lag in range(lags):
            for tail in range(tails):
                for state in range(states):
                    alphas[now, lag, tail * states + state] *= likelihoods[frame, state]
                    total += alphas[now, lag, tail * states + state]
        for lag in range(lags):
            for history in range(histories):
                share = alphas[now, lag, history] / total
                alphas[now, lag, history] = share if share > _SMALLEST_PATH else 0.0
        scales[frame % len(scales)] = total
        total_log += np.log(total)
    return total_log


@njit(cache=True)
def _repeated_digit(states: int, lags: int) -> int:
    """11...1 in base N: times a state, it is the history that holds only that state."""
    return sum([states**place for place in range(lags)])


@njit(cache=True)
def _forward_only(
    lag_start: Floats,
    lag_transitions: Floats,
    state_start: Floats,
    state_transitions: Floats,
    likelihoods: Floats,
    bounds: NDArray[np.intp],
) -> Floats:
    lags, states = state_transitions.shape[:2]
    alphas, scales, evidence = np.empty((2, lags, states**lags)), np.empty(1), np.empty(len(bounds) - 1)
    for sequence in range(len(evidence)):
        frames = likelihoods[bounds[sequence] : bounds[sequence + 1]]
        evidence[sequence] = _forward(
            lag_start, lag_transitions, state_start, state_transitions, frames, alphas, scales
        )
    return evidence


@njit(cache=True, fastmath=True, error_model="numpy")
def _forward_backward(
    lag_start: Floats,
    lag_transitions: Floats,
    state_start: Floats,
    state_transitions: Floats,
    likelihoods: Floats,
    bounds: NDArray[np.intp],
) -> tuple[Floats, Floats, tuple[Floats, Floats, Floats, Floats]]:
    lags, states = state_transitions.shape[:2]
    histories = states**lags
    tails = histories // states
    longest = max(2, (bounds[1:] - bounds[:-1]).max())
    alphas, scales = np.empty((longest, lags, histories)), np.empty(longest)
    beta, earlier_beta = np.empty((lags, histories)), np.empty((lags, histories))
    evidence, occupancy = np.empty(len(bounds) - 1), np.zeros(likelihoods.shape)
    lag_starts, lag_counts = np.zeros(lags), np.zeros((lags, lags))
    state_starts, state_counts = np.zeros(states), np.zeros((lags, states, states))
    for sequence in range(len(evidence)):
        first = bounds[sequence]
        frames = likelihoods[first : bounds[sequence + 1]]
        evidence[sequence] = _forward(
            lag_start, lag_transitions, state_start, state_transitions, frames, alphas, scales
        )
        beta[:] = 1.0
        for frame in range(len(frames) - 1, -1, -1):
            earlier_beta[:] = 0.0
            for lag in range(lags):
                for history in range(histories):
                    posterior = alphas[frame, lag, history] * beta[lag, history]
                    if posterior < _SMALLEST_POSTERIOR:
                        continue
                    tail, state = divmod(history, states)
                    occupancy[first + frame, state] += posterior
                    if frame == 0:
                        lag_starts[lag] += posterior
                        state_starts[state] += posterior
                        continue
                    onward = beta[lag, history] * frames[frame, state] / scales[frame]
                    recent = tail // states**lag % states
                    for oldest in range(states):
                        earlier, origin = oldest * tails + tail, oldest if lag == lags - 1 else recent
                        through_state = onward * state_transitions[lag, origin, state]
                        for previous in range(lags):
                            if alphas[frame - 1, previous, earlier] > 0.0:
                                step = through_state * lag_transitions[previous, lag]
                                count = step * alphas[frame - 1, previous, earlier]
                                earlier_beta[previous, earlier] += step
                                lag_counts[previous, lag] += count
                                state_counts[lag, origin, state] += count
            beta, earlier_beta = earlier_beta, beta
    return evidence, occupancy, (lag_starts, lag_counts, state_starts, state_counts)
