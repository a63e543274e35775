"""Fitting and scoring time beside other HMM libraries: one thread each, the same features, states and iterations.

kinetune runs at lag 2; the peers are first-order. Nobody's first call, which compiles, is timed.
"""

import logging
import os
import sys
import warnings

import numpy as np
from hmmlearn.hmm import GMMHMM
from hmmlearn.vhmm import VariationalGaussianHMM
from threadpoolctl import threadpool_limits

from common import actions, by_action, load, row, seconds
from kinetune import ActionRecognizer
from kinetune.recognition.bank_fitting import action_model
from kinetune.recognition.config import RecognizerConfig

STATES, ITERATIONS = 8, 10


def ours(group: np.ndarray, mixtures: int = 1) -> object:
    return action_model(RecognizerConfig(n_states=STATES, n_mixtures=mixtures, max_iter=ITERATIONS, tol=0)).fit(group)


def hmmlearn_variational(group: np.ndarray, states: int = STATES) -> VariationalGaussianHMM:
    # From its own start it gives NaN, as a state has fewer frames than features. So it gets kinetune's start and prior.
    size = group.shape[2]
    slices = [part.reshape(-1, size) for part in np.array_split(group, states, axis=1)]
    model = VariationalGaussianHMM(states, "full", n_iter=ITERATIONS, tol=-np.inf, init_params="")
    model.startprob_prior_, model.startprob_posterior_ = np.full(states, 1 / states), np.ones(states)
    model.transmat_prior_, model.transmat_posterior_ = np.full((states, states), 1 / states), np.ones((states, states))
    model.means_prior_, model.means_posterior_ = np.zeros((states, size)), np.array([x.mean(axis=0) for x in slices])
    model.beta_prior_, model.dof_prior_ = np.full(states, 0.25), np.full(states, size + 301.0)
    model.beta_posterior_, model.dof_posterior_ = (
        prior + len(slices[0]) for prior in (model.beta_prior_, model.dof_prior_)
    )
    model.scale_prior_ = np.tile(60 * np.eye(size), (states, 1, 1))
    model.scale_posterior_ = model.scale_prior_ + [len(x) * np.cov(x.T) for x in slices]
    return model.fit(np.concatenate(group), list(map(len, group)))


def hmmlearn_mixtures(group: np.ndarray, states: int = STATES, mixtures: int = 2) -> GMMHMM:
    size = group.shape[2]
    prior = {"covars_prior": 60 * np.eye(size), "covars_weight": 300, "weights_prior": 1.001, "transmat_prior": 1.001}
    model = GMMHMM(states, mixtures, covariance_type="full", n_iter=ITERATIONS, tol=-np.inf, random_state=0, **prior)
    return model.fit(np.concatenate(group), list(map(len, group)))


def pomegranate(group: np.ndarray) -> object:
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.hmm import DenseHMM

    torch.set_num_threads(1)
    slices = [part.reshape(-1, group.shape[2]) for part in np.array_split(group.astype(np.float32), STATES, axis=1)]
    # It has no prior, and its covariances go singular unless they move slowly from a sound start.
    states = [Normal(part.mean(axis=0), np.eye(part.shape[1], dtype=np.float32), inertia=0.8) for part in slices]
    model = DenseHMM(states, max_iter=ITERATIONS)
    model.tol = -np.inf  # or it stops as soon as its likelihood falls
    return model.fit(torch.tensor(group, dtype=torch.float32))


def dynamax(group: np.ndarray, compiled: dict = {}) -> object:  # noqa: B006
    import jax
    from dynamax.hidden_markov_model import GaussianHMM

    if not compiled:
        # Its own fit_em compiles again on every call; compiling once per shape is its best case.
        def fit(batch: jax.Array) -> jax.Array:
            model = GaussianHMM(STATES, batch.shape[2], emission_prior_scale=60.0, emission_prior_extra_df=300.0)
            means = batch[0, :: batch.shape[1] // STATES]
            covariances = jax.numpy.tile(jax.numpy.eye(batch.shape[2]), (STATES, 1, 1))
            start = model.initialize(jax.random.key(0), emission_means=means, emission_covariances=covariances)
            return model.fit_em(*start, batch, num_iters=ITERATIONS, verbose=False)[1]

        compiled["fit"] = jax.jit(fit)
    return compiled["fit"](group.astype(np.float32)).block_until_ready()


def compare_fits(title: str, groups: list[np.ndarray], peers: dict) -> None:
    own = {}
    for mixtures in (1, 2):
        own[mixtures] = seconds(lambda m=mixtures: [ours(group, m) for group in groups], 3)
    for name, (fit, mixtures) in peers.items():
        # Only compiling libraries need to meet each shape first.
        for group in {group.shape: group for group in groups}.values() if fit is dynamax else [groups[0][:4]]:
            fit(group)
        theirs = seconds(lambda fit=fit: [fit(group) for group in groups])
        row(title, name, f"{theirs:.1f} s", f"{own[mixtures]:.2f} s", f"{theirs / own[mixtures]:.1f}x")


def main() -> None:
    train, test, _ = load("utd-mhad")
    model = ActionRecognizer(n_states=STATES).fit(train)
    groups = [np.array(group) for group in by_action([model.features(clip) for clip in train], actions(train))]
    peers = {
        "hmmlearn VariationalGaussianHMM": (hmmlearn_variational, 1),
        "hmmlearn GMMHMM, 2 mixtures": (hmmlearn_mixtures, 2),
    }
    if "--hmmlearn-only" not in sys.argv:
        peers |= {"pomegranate": (pomegranate, 1), "dynamax, compiled beforehand": (dynamax, 1)}
    print(f"{groups[0].shape[2]} features, {STATES} states, {ITERATIONS} iterations")
    row("Work", "Peer", "Peer's time", "kinetune", "Ratio")
    compare_fits(f"Fit UTD-MHAD's {len(groups)} models", groups, peers)
    large = np.concatenate(groups)[:400]
    compare_fits(f"Fit one model to {len(large)} sequences", [large], peers)

    theirs, features = [hmmlearn_variational(group) for group in groups], [model.features(clip) for clip in test]
    peer = seconds(lambda: [[each.score(sequence) for each in theirs] for sequence in features])
    for title, work in ("Label", model.predict), ("Give probabilities for", model.predict_proba):
        own = seconds(lambda work=work: work(test), 3)
        row(
            f"{title} {len(test)} clips",
            "hmmlearn, given features",
            f"{peer:.1f} s",
            f"{own:.2f} s",
            f"{peer / own:.0f}x",
        )
    single = np.median([seconds(lambda clip=clip: model.predict([clip])) for clip in test])
    print(f"One clip, from raw joints to label: {1000 * single:.2f} ms")


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # XLA has no setting for its threads
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    main()
