import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from kinetune.evaluation.distances import angle_errors, frechet_distance


@given(st.integers(0, 1000))
def test_the_frechet_distance_is_the_textbooks(seed):
    rng = np.random.default_rng(seed)
    first, second = (rng.normal(size=(clips, 4)) @ rng.normal(size=(4, 4)) + rng.normal(size=4) for clips in (30, 50))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = np.square(first.mean(axis=0) - second.mean(axis=0)).sum() + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert frechet_distance(first, second) == pytest.approx(expected, rel=1e-5)


def test_a_set_is_no_distance_from_itself_even_with_fewer_clips_than_features():
    features = np.random.default_rng(0).normal(size=(5, 128))
    assert frechet_distance(features, features) == pytest.approx(0, abs=1e-9)


def test_a_turned_and_enlarged_body_differs_by_the_turn(demo_takes):
    cosine, sine = np.cos(np.radians(20)), np.sin(np.radians(20))
    turned = 2 * demo_takes.joints[:2] @ np.array([[cosine, sine], [-sine, cosine]])
    assert angle_errors(turned, demo_takes.joints[:2]) == pytest.approx([20, 20], abs=1e-3)
