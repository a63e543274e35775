import pytest
from numpy.testing import assert_array_equal

from kinetune.datasets.demo import DemoSet
from kinetune.datasets.sources import discover
from kinetune.recognition.config import RecognizerConfig
from kinetune.sweep.config import RecognitionSweep
from kinetune.sweep.prepare import prepare
from kinetune.sweep.recognition_task import RecognitionTask
from kinetune.sweep.recognition_trials import HeldOut


@pytest.fixture
def store(tmp_path):
    """Three people train, so each action has six takes of 40 frames."""
    DemoSet(people=4, motions=2, takes=2).write(tmp_path / "data")
    return prepare(discover(tmp_path / "data"), tmp_path / "shards")


@pytest.mark.parametrize(
    ("settings", "gpus"),
    [({"gpu_from_frames": 240}, 0.25), ({"gpu_from_frames": 241}, 0), ({"gpu_from_frames": 0, "cpus_per_trial": 2}, 0)],
)
def test_only_a_large_fit_in_one_process_asks_for_a_gpu(store, settings, gpus):
    assert RecognitionTask(store, RecognitionSweep(**settings)).request.gpus == gpus


def test_a_trial_leaves_the_scores_that_calibration_needs(store, tmp_path, monkeypatch):
    monkeypatch.setattr("kinetune.sweep.recognition_trials.reserved_gpus", list)  # which would start Ray
    trials = RecognitionTask(store, RecognitionSweep())._trials
    (report,) = trials.validate(RecognizerConfig(), None)
    report.save(tmp_path / "trial")
    for stored, again in zip(HeldOut.read(tmp_path / "trial"), trials.held_out(RecognizerConfig()), strict=True):
        assert_array_equal(stored, again)
