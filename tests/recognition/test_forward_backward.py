"""The recursions against a sum over every path."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kinetune.recognition.forward_backward import WEIGHT_FLOOR, Chains, Forward, smooth
from kinetune.recognition.insight import viterbi


def random_chains(rng, states, lags):
    # Rows need not sum to 1: exp E[log p] never does.
    shapes = [(lags,), (lags, lags), (states,), (lags, states, states)]
    return Chains(*(rng.uniform(0.01, 1, shape) for shape in shapes))


def all_paths(chains, likelihoods):
    """Each path's weight, states, lags, and the parameters that it uses."""
    frames, states = likelihoods.shape
    for x, z in product(product(range(states), repeat=frames), product(range(len(chains.lag_start)), repeat=frames)):
        used = [("lag_start", z[0]), ("state_start", x[0])]
        for t in range(1, frames):
            used += [
                ("lag_transitions", (z[t - 1], z[t])),
                ("state_transitions", (z[t], x[max(t - z[t] - 1, 0)], x[t])),
            ]
        yield (
            np.prod([getattr(chains, name)[at] for name, at in used]) * likelihoods[range(frames), x].prod(),
            x,
            z,
            used,
        )


def enumerate_paths(chains, likelihoods):
    total, occupancy, counts = 0.0, np.zeros(likelihoods.shape), Chains(*map(np.zeros_like, chains))
    for weight, x, _, used in all_paths(chains, likelihoods):
        total += weight
        occupancy[range(len(x)), x] += weight
        for name, at in used:
            getattr(counts, name)[at] += weight
    return np.log(total), occupancy / total, [count / total for count in counts]


@given(st.integers(1, 3), st.integers(1, 3), st.integers(1, 4), st.integers(0, 2**32 - 1))
def test_matches_enumeration(states, lags, frames, seed):
    rng = np.random.default_rng(seed)
    chains, likelihoods = random_chains(rng, states, lags), rng.uniform(0.01, 1, (frames, states))
    evidence, occupancy, counts = enumerate_paths(chains, likelihoods)
    posterior = smooth(chains, likelihoods, np.array([0, frames]))
    assert_allclose(posterior.log_evidence, [evidence], atol=1e-11)
    assert_allclose(Forward(chains).advance(likelihoods), evidence, atol=1e-11)
    assert_allclose(posterior.states, occupancy, atol=1e-11)
    for ours, truth in zip(posterior.counts, counts, strict=True):
        assert_allclose(ours, truth, atol=1e-11)
    _, best_states, best_lags, _ = max(all_paths(chains, likelihoods))
    path = viterbi(chains, likelihoods)
    assert (tuple(path.states), tuple(path.lags - 1)) == (best_states, best_lags)
    live = Forward(chains)
    assert_allclose(sum(live.advance(frame[None]) for frame in likelihoods), evidence, atol=1e-11)
    assert_allclose(live.belief.sum(axis=0), occupancy[-1], atol=1e-11)


def test_matches_enumeration_when_the_data_forces_unseen_transitions():
    chains = random_chains(np.random.default_rng(0), 2, 2)
    chains.state_transitions[:, 0, 1] = WEIGHT_FLOOR
    likelihoods = np.array([[1, 0], [1, 0], [0, 1], [1e-30, 1], [1, 0.5]])
    evidence, occupancy, counts = enumerate_paths(chains, likelihoods)
    posterior = smooth(chains, likelihoods, np.array([0, 5]))
    assert_allclose(posterior.log_evidence, [evidence])
    assert_allclose(posterior.states, occupancy, atol=1e-11)
    assert_allclose(posterior.counts.state_transitions, counts[3], atol=1e-11)


def test_a_ragged_batch_is_the_sum_of_its_sequences():
    rng = np.random.default_rng(1)
    chains, likelihoods, bounds = random_chains(rng, 2, 2), rng.uniform(size=(10, 2)), np.array([0, 5, 6, 10])
    alone = [enumerate_paths(chains, part) for part in np.split(likelihoods, bounds[1:-1])]
    posterior = smooth(chains, likelihoods, bounds)
    assert_allclose(posterior.log_evidence, [evidence for evidence, _, _ in alone])
    assert_allclose(posterior.counts.state_transitions, sum(counts[3] for _, _, counts in alone))
