import numpy as np
import pytest
from scipy.special import softmax

from kinetune.recognition.calibration import Calibration, calibration_error


def test_a_known_temperature_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.5, (5000, 6))
    truth = rng.multinomial(1, softmax(scores / 0.2, axis=1)).argmax(axis=1)
    calibration = Calibration.fit(scores, truth)
    assert calibration.temperature == pytest.approx(0.2, rel=0.05)
    assert calibration.is_unknown(scores).mean() == pytest.approx(0.02, abs=0.001)


def test_an_action_that_a_fold_never_trained_on_does_no_harm():
    scores = np.array([[1.0, 0.0, -np.inf], [0.0, 1.0, 0.0], [0.5, 0.4, -np.inf]])
    assert np.isfinite(Calibration.fit(scores, np.array([0, 1, 2]))).all()


def test_the_calibration_error_by_hand():
    confidence, right = np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, True, False, False])
    assert calibration_error(confidence, right) == pytest.approx((0.05 + 0.55) / 2)
