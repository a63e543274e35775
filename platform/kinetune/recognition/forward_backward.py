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


class Forward:
    """The forward recursion over one sequence, which may arrive in pieces. Its memory does not grow."""

    def __init__(self, chains: Chains) -> None:
        lags, states, _ = chains.state_transitions.shape
        self._chains, self._alphas, self._scales = chains, np.empty((2, lags, states**lags)), np.empty(1)
        self.frames = 0

    def advance(self, likelihoods: Floats) -> float:
        """What these (frames, N) add to the log of the weight of all paths."""
        gain = _forward(*self._chains, likelihoods, self._alphas, self._scales, self.frames)
        self.frames += len(likelihoods)
        return gain

    @property
    def belief(self) -> Floats:
        """(K, N): the last frame's lag and state, given the frames so far."""
        lags, states, _ = self._chains.state_transitions.shape
        return self._alphas[(self.frames - 1) % 2].reshape(lags, -1, states).sum(axis=1)


def smooth(chains: Chains, likelihoods: Floats, bounds: NDArray[np.intp]) -> Posterior:
    """The evidence, each frame's state probabilities, and the expected counts summed over sequences.

    `likelihoods` is (frames, N), and `bounds` cuts it into sequences.
    """
    evidence, states, counts = _forward_backward(*chains, likelihoods, bounds)
    return Posterior(evidence, states, Chains(*counts))


@njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
def _forward(
    lag_start: Floats,
    lag_transitions: Floats,
    state_start: Floats,
    state_transitions: Floats,
    likelihoods: Floats,
    alphas: Floats,
    scales: Floats,
    seen: int,
) -> float:
    """Goes on after `seen` frames. Fills two rings: `alphas` (kept, K, N^K), and `scales` with the normalisers."""
    lags, states = state_transitions.shape[:2]
    histories = states**lags
    tails = histories // states  # histories without their oldest state
    mixed, spread, total_log = np.empty(histories), np.empty(histories), 0.0
    # Views with an axis per digit, so that the inner loops run over whole rows and vectorise.
    by_oldest, by_newest = mixed.reshape(states, tails), alphas.reshape(len(alphas), lags, tails, states)
    spread_by_newest = spread.reshape(tails, states)
    for frame in range(len(likelihoods)):
        now, before = (seen + frame) % len(alphas), (seen + frame - 1) % len(alphas)
        for lag in range(lags):
            if seen + frame == 0:
                alphas[now, lag] = 0.0
                for state in range(states):
                    only_this_state = state * ((histories - 1) // max(states - 1, 1))
                    alphas[now, lag, only_this_state] = lag_start[lag] * state_start[state]
                continue
            for history in range(histories):
                mixed[history] = alphas[before, 0, history] * lag_transitions[0, lag]
            for previous in range(1, lags):
                weight = lag_transitions[previous, lag]
                for history in range(histories):
                    mixed[history] += alphas[before, previous, history] * weight
            if lag == lags - 1:
                # Only the longest lag looks at the oldest state.
                np.dot(by_oldest.T, state_transitions[lag], by_newest[now, lag])
                continue
            for oldest in range(1, states):
                for tail in range(tails):
                    by_oldest[0, tail] += by_oldest[oldest, tail]
            place = states**lag
            for tail in range(tails):
                weight, origin = mixed[tail], tail // place % states
                for state in range(states):
                    by_newest[now, lag, tail, state] = weight * state_transitions[lag, origin, state]
        for tail in range(tails):
            for state in range(states):
                spread_by_newest[tail, state] = likelihoods[frame, state]
        total = 0.0
        for lag in range(lags):
            for history in range(histories):
                total += alphas[now, lag, history] * spread[history]
        for lag in range(lags):
            for history in range(histories):
                share = alphas[now, lag, history] * (spread[history] / total)
                alphas[now, lag, history] = share if share > _SMALLEST_PATH else 0.0
        scales[frame % len(scales)] = total
        total_log += np.log(total)
    return total_log


@njit(cache=True, fastmath=True, error_model="numpy", nogil=True)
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
            lag_start, lag_transitions, state_start, state_transitions, frames, alphas, scales, 0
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
