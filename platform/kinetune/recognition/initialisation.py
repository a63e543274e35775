"""The assignment of frames to states and components that fitting starts from."""

import warnings
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from kinetune.recognition.forward_backward import Chains
from kinetune.recognition.moments import Frames
from kinetune.skeleton.layouts import Floats

Start = Literal["kmeans", "slices"]
Labels = NDArray[np.intp]
POWER_ITERATIONS = 5


def first_states(frames: Frames, states: int, start: Start, rng: np.random.RandomState) -> Labels:
    if start == "slices":
        return np.concatenate([np.arange(length) * states // length for length in np.diff(frames.bounds)])
    with warnings.catch_warnings():
        # Fewer distinct frames than states is fine: the spare states keep their prior.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(min(states, len(frames.values)), n_init=1, random_state=rng).fit_predict(frames.values)


def first_components(frames: Frames, labels: Labels, mixtures: int, rng: np.random.RandomState) -> Labels:
    """Cuts each state's frames into equal parts along the direction in which they vary most."""
    components = np.zeros_like(labels)
    for state in np.unique(labels) if mixtures > 1 else ():
        members = np.flatnonzero(labels == state)
        centred = frames.values[members] - frames.values[members].mean(axis=0)
        position = rng.standard_normal(len(members))
        for _ in range(POWER_ITERATIONS):
            position = centred @ (position @ centred)
            position /= max(np.abs(position).max(), np.finfo(float).tiny)
        components[members[np.argsort(position)]] = np.arange(len(members)) * mixtures // len(members)
    return components


def first_counts(frames: Frames, labels: Labels, states: int, lags: int, rng: np.random.RandomState) -> Chains:
    """The labels' own transitions, and a random lag chain as in the paper.

    Every count starts at one or more: under a Dirichlet of 1e-3, a transition that starts at zero never recovers.
    """
    starts = frames.bounds[:-1]
    earliest, now = np.repeat(starts, np.diff(frames.bounds)), np.arange(len(labels))
    transitions = np.ones((lags, states, states))
    for lag in range(lags):
        pairs = labels[np.maximum(now - lag - 1, earliest)] * states + labels
        transitions[lag] += np.bincount(pairs[now > earliest], minlength=states**2).reshape(states, states) / lags
    lag_chain: Floats = rng.uniform(1, 2, (lags + 1, lags))
    return Chains(lag_chain[0], lag_chain[1:], 1.0 + np.bincount(labels[starts], minlength=states), transitions)
