import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import digamma

from kinetune import CDHMM
from kinetune.recognition.moments import Frames, unpack

COVARIANCE = np.array([[2.0, 1.5, -0.5, 0.2], [1.5, 2.0, 0.1, 0.0], [-0.5, 0.1, 1.0, 0.3], [0.2, 0.0, 0.3, 0.5]])


def with_holes(values, share, rng):
    return np.where(rng.random(values.shape) < share, np.nan, values)


@pytest.fixture(scope="module")
def gaussian():
    """A one-Gaussian model, and its posterior worked out by hand."""
    values = np.random.default_rng(0).multivariate_normal([1, 2, 3, 4], COVARIANCE, 50)
    model = CDHMM(1, 1, 1, prior_variance=0.5).fit([values])
    degrees, scale = 4 + 2 + 50, 0.5 * np.eye(4) + 49 * np.cov(values.T)
    return model, values.mean(axis=0), scale / degrees, degrees


@given(st.lists(st.booleans(), min_size=4, max_size=4).filter(any))
def test_the_score_is_the_marginal_of_the_observed_features(gaussian, seen):
    model, mean, covariance, degrees = gaussian
    frame = np.where(seen, [0.5, 3.0, 2.0, 5.0], np.nan)
    marginal = stats.multivariate_normal(mean[seen], covariance[np.ix_(seen, seen)]).logpdf(frame[seen])
    uncertainty = (digamma((degrees - np.arange(4)) / 2).sum() - 4 * np.log(degrees / 2)) / 2 - 4 / (2 * 50.25)
    assert model.score_samples([[frame]])[0] == pytest.approx(marginal + uncertainty, abs=1e-9)


def test_moments_use_the_conditional_mean_and_covariance(gaussian):
    model, mean, covariance, _ = gaussian
    frame, seen, hidden = np.array([np.nan, 3.0, np.nan, 5.0]), [1, 3], [0, 2]
    gain = covariance[np.ix_(hidden, seen)] @ np.linalg.inv(covariance[np.ix_(seen, seen)])
    expected = np.append(frame - mean, 1)
    expected[hidden] = gain @ expected[seen]
    second = np.outer(expected, expected)
    second[np.ix_(hidden, hidden)] += covariance[np.ix_(hidden, hidden)] - gain @ covariance[np.ix_(seen, hidden)]
    moments = Frames([frame[None]], mean).moments(np.array([[0.7]]), model.posterior_.expected.emissions)
    assert_allclose(unpack(moments[0]), 0.7 * np.triu(second), atol=1e-10)


def test_an_empty_frame_has_likelihood_one_and_teaches_nothing(gaussian):
    model, nothing = gaussian[0], np.full((3, 4), np.nan)
    assert model.score_samples([nothing])[0] == 0
    values = np.random.default_rng(1).normal(size=(20, 4))
    plain, padded = (CDHMM(1, 1, 1).fit([each]) for each in (values, np.vstack([nothing, values])))
    assert_allclose(padded.posterior_.moments, plain.posterior_.moments, atol=1e-10)


@given(st.integers(1, 4), st.integers(1, 2), st.sampled_from([0.1, 0.5, 0.9]), st.integers(0, 2**32 - 1))
def test_the_elbo_never_falls_with_holes(states, mixtures, share, seed):
    rng = np.random.default_rng(seed)
    sequences = [with_holes(rng.normal(size=(25, 4)).cumsum(axis=0), share, rng) for _ in range(4)]
    history = CDHMM(states, mixtures, 2, 20, 0, seed).fit(sequences).elbo_history_
    assert np.diff(history).min() > -1e-9 * np.abs(history).max()


def test_a_covariance_is_recovered_from_half_of_the_values():
    rng = np.random.default_rng(0)
    values = with_holes(rng.multivariate_normal(np.zeros(4), COVARIANCE, 8000), 0.5, rng)
    drawn = CDHMM(1, 1, 1, 100, 1e-8).fit([values]).sample(8000, 0).frames
    assert_allclose(np.cov(drawn.T), COVARIANCE, atol=0.15)


def test_a_feature_that_is_never_seen_does_no_harm():
    values = np.random.default_rng(0).normal(size=(30, 3))
    values[:, 1] = np.nan
    assert np.isfinite(CDHMM(2, random_state=0).fit([values]).elbo_history_).all()
