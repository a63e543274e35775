import numpy as np
import pytest
from hmmlearn.vhmm import VariationalGaussianHMM
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from kinetune import CDHMM, UserError
from kinetune.recognition import conjugate, moments
from kinetune.recognition.moments import Frames


def wandering(rng, count=5, features=3, longest=40):
    return [rng.normal(size=(rng.integers(1, longest), features)).cumsum(axis=0) for _ in range(count)]


def textbook_posterior(prior, values, weights):
    """Bishop's Eqs. 10.60-10.63: mean strength, mean, degrees of freedom and inverse scale."""
    count, mean = weights.sum(), np.average(values, axis=0, weights=weights)
    scatter, shift = (weights[:, None] * (values - mean)).T @ (values - mean), mean - prior.centre
    scale, degrees, strength = prior.gaussian
    inverse_scale = np.diag(scale) + scatter + strength * count / (strength + count) * np.outer(shift, shift)
    return strength + count, prior.centre + count * shift / (strength + count), degrees + count, inverse_scale


@given(
    st.integers(1, 6),
    st.integers(1, 3),
    st.integers(1, 3),
    st.sampled_from(["kmeans", "slices"]),
    st.sampled_from([1e-3, 1.0]),
    st.integers(0, 2**32 - 1),
)
def test_the_elbo_never_falls(states, mixtures, lags, init, concentration, seed):
    model = CDHMM(states, mixtures, lags, 25, 0, seed, init=init, concentration=concentration)
    history = model.fit(wandering(np.random.default_rng(seed))).elbo_history_
    assert len(history) == 25
    assert np.diff(history).min() > -1e-9 * np.abs(history).max()


def test_one_gaussian_has_an_elbo_equal_to_its_exact_evidence():
    values = np.random.default_rng(0).normal(5, 2, (30, 3))
    model = CDHMM(1, 1, 1, prior_mean=[1, 2, 3], prior_variance=[1, 2, 0.5], variance_strength=4).fit([values])
    prior, evidence = model.posterior_.prior, 0.0
    for seen, frame in enumerate(values):  # the chain rule, with Student's t as each predictive
        weights = np.where(np.arange(len(values)) < seen, 1, 1e-300)
        strength, mean, degrees, inverse_scale = textbook_posterior(prior, values, weights)
        shape = inverse_scale * (strength + 1) / (strength * (degrees - 2))
        evidence += stats.multivariate_t(mean, shape, degrees - 2).logpdf(frame)
    assert model.elbo_history_[-1] == pytest.approx(evidence, abs=1e-8)


def test_one_round_of_em_matches_hmmlearn_at_lag_one():
    sequences = wandering(np.random.default_rng(3), count=8)
    values, lengths = np.concatenate(sequences), list(map(len, sequences))
    posterior = CDHMM(3, 1, 1, 2, 0, 0, concentration=0.5).fit(sequences).posterior_
    prior, peer = posterior.prior, VariationalGaussianHMM(3, "full", n_iter=1, init_params="")

    def unpacked(posterior):
        matrices = np.zeros((3, 4, 4))
        rows, columns = np.triu_indices(4)
        matrices[:, rows, columns] = matrices[:, columns, rows] = posterior.moments[:, 0]
        strength = prior.gaussian.mean_strength + matrices[:, 3, 3]
        means = matrices[:, 3, :3] / strength[:, None]
        scales = np.diag(prior.gaussian.scale) + matrices[:, :3, :3] - means[:, :, None] * matrices[:, None, 3, :3]
        return strength, means + prior.centre, prior.gaussian.degrees + matrices[:, 3, 3], scales

    peer.startprob_prior_, peer.transmat_prior_ = np.full(3, 0.5), np.full((3, 3), 0.5)
    peer.startprob_posterior_ = 0.5 + posterior.counts.state_start
    peer.transmat_posterior_ = 0.5 + posterior.counts.state_transitions[0]
    peer.means_prior_, peer.scale_prior_ = (
        np.tile(prior.centre, (3, 1)),
        np.tile(np.diag(prior.gaussian.scale), (3, 1, 1)),
    )
    peer.beta_prior_, peer.dof_prior_ = np.full(3, prior.gaussian.mean_strength), np.full(3, prior.gaussian.degrees)
    peer.beta_posterior_, peer.means_posterior_, peer.dof_posterior_, peer.scale_posterior_ = unpacked(posterior)
    peer._covars_ = peer.scale_posterior_ / peer.dof_posterior_[:, None, None]
    peer.fit(values, lengths)

    elbo, updated = posterior.update(Frames(sequences, prior.centre))
    # hmmlearn leaves the Gaussians' constant out of its bound.
    assert elbo == pytest.approx(peer.monitor_.history[0] - values.size * np.log(2 * np.pi) / 2, abs=1e-6)
    assert_allclose(0.5 + updated.counts.state_transitions[0], peer.transmat_posterior_)
    theirs = (peer.beta_posterior_, peer.means_posterior_, peer.dof_posterior_, peer.scale_posterior_)
    for ours, expected in zip(unpacked(updated), theirs, strict=True):
        assert_allclose(ours, expected)


def test_dirichlet_terms_match_scipy():
    counts, prior = np.array([3.0, 0.5, 7.0]), 0.7
    draws = stats.dirichlet(counts + prior).rvs(200_000, random_state=0)
    log_terms, divergence = conjugate.dirichlet(counts, prior)
    assert_allclose(log_terms, np.log(draws).mean(axis=0), atol=0.01)
    cross_entropy = -stats.dirichlet([prior] * 3).logpdf(draws.T).mean()
    assert divergence == pytest.approx(cross_entropy - stats.dirichlet(counts + prior).entropy(), abs=0.005)


def test_a_one_state_mixture_scores_as_the_variational_mixture_formula():
    rng = np.random.default_rng(0)
    clusters = [rng.normal(centre, 1, (size, 2)) for centre, size in ((-30, 100), (30, 300))]
    model = CDHMM(1, 2, 1, 30, 0, 0, prior_variance=1, mean_strength=1e-3).fit([np.concatenate(clusters)])
    probe, terms = np.array([[29.0, 31.0], [-30.5, -29.0]]), []
    for cluster in clusters:
        strength, mean, degrees, scale = textbook_posterior(model.posterior_.prior, cluster, np.ones(len(cluster)))
        precisions = stats.wishart(degrees, np.linalg.inv(scale)).rvs(100_000, random_state=0)
        distances = np.einsum("fi,ij,fj->f", probe - mean, degrees * np.linalg.inv(scale), probe - mean) + 2 / strength
        log_share = np.log(stats.beta(len(cluster), 400 - len(cluster)).rvs(100_000, random_state=0)).mean()
        terms.append(log_share + (np.linalg.slogdet(precisions)[1].mean() - distances) / 2 - np.log(2 * np.pi))
    assert model.score_samples([probe])[0] == pytest.approx(logsumexp(terms, axis=0).sum(), abs=0.005)


def test_finds_a_true_second_lag():
    rng = np.random.default_rng(0)

    def sample():
        states = [rng.integers(3)] * 2
        for _ in range(60):  # two interleaved cycles: the state before says nothing about the next
            states.append((states[-2] + 1) % 3 if rng.random() < 0.9 else rng.integers(3))
        return 4 * np.eye(3)[states] + rng.normal(0, 0.5, (len(states), 3))

    train, held_out = [sample() for _ in range(20)], [sample() for _ in range(10)]
    first, second = (CDHMM(3, 1, lag, 60, random_state=0).fit(train) for lag in (1, 2))
    lag_use = second.posterior_.counts.lag_transitions.sum(axis=0)
    assert lag_use[1] > 0.85 * lag_use.sum()  # either lag can explain the tenth of the steps that are random
    assert second.score(held_out) > first.score(held_out) + 20
    assert second.lag_transitions_[1, 1] > 0.85

    drawn = second.sample(2000, random_state=0)
    corners = drawn.frames.argmax(axis=1)
    assert np.mean(corners[2:] == (corners[:-2] + 1) % 3) == pytest.approx(0.9 + 0.1 / 3, abs=0.04)
    assert np.std(drawn.frames - 4 * np.eye(3)[corners]) == pytest.approx(0.5, abs=0.03)
    assert np.mean(second.decode(drawn.frames).states == drawn.states) > 0.99


def test_a_filter_equals_the_batch_score_on_every_prefix():
    sequences = wandering(np.random.default_rng(0))
    model, longest = CDHMM(3, 2, 3, random_state=0).fit(sequences), max(sequences, key=len)
    longest[3], longest[7, 1] = np.nan, np.nan
    live, prefixes = model.filter(), [longest[: end + 1] for end in range(len(longest))]
    assert_allclose([live.update(frame) for frame in longest], model.score_samples(prefixes), rtol=1e-12)


def test_products_on_a_torch_device_give_the_same_fit():
    sequences = wandering(np.random.default_rng(0))
    plain = CDHMM(3, 2, random_state=0).fit(sequences)
    assert_allclose(clone(plain).set_params(device="cpu").fit(sequences).elbo_history_, plain.elbo_history_)


def test_scikit_learn_can_search_it():
    rng = np.random.default_rng(0)
    sequences = [np.repeat([[0.0], [8.0], [16.0]], 10, axis=0) + rng.normal(size=(30, 1)) for _ in range(9)]
    search = GridSearchCV(CDHMM(random_state=0), {"n_states": [1, 2, 3]}, cv=3).fit(sequences)
    assert search.best_params_ == {"n_states": 3}


def test_blocks_give_the_same_fit_as_one_product(monkeypatch):
    sequences = wandering(np.random.default_rng(0))
    whole = CDHMM(3, 2, random_state=0).fit(sequences)
    monkeypatch.setattr(moments, "KEPT_BYTES", 0)
    monkeypatch.setattr(moments, "BLOCK_BYTES", 1000)
    assert_allclose(clone(whole).fit(sequences).elbo_history_, whole.elbo_history_)


def test_ragged_batches_score_as_single_sequences():
    sequences = wandering(np.random.default_rng(0), count=9, longest=700)
    model = CDHMM(3, 2, random_state=0).fit(sequences)
    assert model.score_samples(sequences).tolist() == [model.score_samples([one])[0] for one in sequences]


def test_units_and_offsets_shift_the_elbo_by_the_jacobian_alone():
    sequences = wandering(np.random.default_rng(0))
    plain = CDHMM(3, random_state=0).fit(sequences)
    moved = clone(plain).fit([1000 * one + 1e7 for one in sequences])
    assert_allclose(moved.elbo_history_, plain.elbo_history_ - sum(one.size for one in sequences) * np.log(1000))


def test_stopping_at_the_cap_is_not_convergence():
    sequences = wandering(np.random.default_rng(0))
    assert not CDHMM(3, max_iter=2, random_state=0).fit(sequences).converged_
    assert CDHMM(3, max_iter=500, random_state=0).fit(sequences).converged_


@pytest.mark.parametrize("init", ["kmeans", "slices"])
@pytest.mark.parametrize(
    "sequences",
    [
        [np.ones((20, 3))],
        [np.array([[1.0, 2.0]])],
        [np.column_stack([np.arange(30.0), np.full(30, 0.1)])],
        [np.random.default_rng(0).normal(size=(3, 40))],
        [np.random.default_rng(0).normal(size=(100_000, 2))],
    ],
    ids=["identical frames", "one frame", "constant feature", "more features than frames", "100,000 frames"],
)
def test_degenerate_data_gives_finite_results(sequences, init):
    model = CDHMM(8, 2, max_iter=3, random_state=0, init=init).fit(sequences)
    assert np.isfinite(model.elbo_history_).all()
    assert np.isfinite(model.score_samples([sequences[0], sequences[0] + 1000])).all()


@pytest.mark.parametrize(
    ("model", "sequences", "cause"),
    [
        (CDHMM(), [], "no sequences"),
        (CDHMM(), np.zeros((10, 3)), r"shape \(3,\)"),
        (CDHMM(), [np.zeros((5, 3)), np.zeros((5, 2))], "2 features, not 3"),
        (CDHMM(), [np.full((5, 3), np.inf)], "infinity"),
        (CDHMM(n_states=0), [np.zeros((5, 3))], "n_states"),
        (CDHMM(n_states=100, max_lag=9), [np.zeros((5, 3))], "lower either"),
    ],
)
def test_bad_input_is_named(model, sequences, cause):
    with pytest.raises(UserError, match=cause):
        model.fit(sequences)
