import numpy as np
import pytest

from kinetune import ActionRecognizer, Clip, UserError
from kinetune.datasets.demo import DemoSet
from kinetune.skeleton.geometry import resample

DANCES = [3, 0, 0, 5]


@pytest.fixture(scope="module")
def recording():
    """Four dances of 64 frames by a new person, with 40 frames of standing still and 40 of nobody after the second."""
    dances = [DemoSet().perform(motion, 20, 20) for motion in DANCES]
    pause = np.repeat(dances[1][-1:], 80, axis=0)
    pause[40:] = np.nan
    joints = np.concatenate([*dances[:2], pause, *dances[2:]])
    return joints + np.random.default_rng(0).normal(0, 0.004, joints.shape)


@pytest.mark.parametrize("fps", [30, 60])
def test_a_recording_is_cut_at_the_true_boundaries(recognizer, recording, fps):
    clip = Clip(resample(recording, len(recording) * fps // 30), "kinect20", fps=fps)
    segments = recognizer.segment(clip)
    assert [segment.action for segment in segments] == [f"dance-{motion + 1}" for motion in DANCES]
    found = np.array([segment[:2] for segment in segments]) * 30 / fps
    assert np.abs(found - [[0, 64], [64, 128], [208, 272], [272, 336]]).max() <= 8


def test_live_frames_give_the_same_segments_and_name_an_action_as_it_ends(recognizer, recording):
    stream = recognizer.stream()
    readings = [stream.push(frame) for frame in recording]
    assert stream.finish() == recognizer.segment(Clip(recording, "kinect20"))
    assert readings[10] is None
    assert [readings[end + 5].action for end in (64, 128, 272)] == ["dance-4", "dance-1", "dance-1"]
    assert stream.probabilities.max() == readings[-1].probability


def test_frames_that_the_model_cannot_take_are_refused_at_once(recognizer, recording):
    with pytest.raises(UserError, match="needs 3-D"):
        recognizer.stream().push(recording[0, :, :2])
    with pytest.raises(UserError, match="lacks"):
        recognizer.stream("body15").push(recording[0, :15])


def test_a_model_calibrated_on_neat_clips_of_one_length_misses_no_action(demo_clips):
    clips = [clip for clip in demo_clips if clip.action in ("dance-1", "dance-2", "dance-3")]
    model, joined = ActionRecognizer().fit(clips).calibrate(clips), np.concatenate([c.joints for c in clips[:6]])
    assert [segment.action for segment in model.segment(Clip(joined, "kinect20"))] == [c.action for c in clips[:6]]
