from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kinetune import ActionRecognizer, UserError, load_model, read_clips
from kinetune.skeleton.geometry import scale_bones
from kinetune.skeleton.layouts import KINECT20


@pytest.fixture
def unseen(demo_clips):
    return [clip for clip in demo_clips if clip.person == "person-9"]


def test_recognises_an_unseen_person(recognizer, unseen):
    assert recognizer.predict(unseen).tolist() == [clip.action for clip in unseen]
    assert_allclose(recognizer.predict_proba(unseen).sum(axis=1), 1)


def test_place_units_and_build_change_nothing(recognizer, unseen):
    clip = unseen[0]
    moved = clip.with_joints(1000 * clip.joints + 500)
    assert_allclose(recognizer.decision_function([moved]), recognizer.decision_function([clip]), rtol=1e-3)
    rebuilt = clip.with_joints(scale_bones(clip.joints, np.random.default_rng(0).uniform(0.7, 1.4, 20), KINECT20))
    assert recognizer.predict([rebuilt]) == [clip.action]


def test_gaps_and_a_joint_that_is_never_seen_are_bridged(recognizer, unseen):
    for clip in unseen:
        joints = clip.joints.copy()
        joints[20:27] = joints[:, KINECT20.index("left_foot")] = np.nan
        assert recognizer.predict([clip.with_joints(joints)]) == [clip.action]


def test_a_saved_model_gives_the_same_scores(recognizer, unseen, tmp_path):
    recognizer.save(tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").decision_function(unseen), recognizer.decision_function(unseen))


def test_a_model_from_a_newer_release_is_refused(recognizer, tmp_path):
    recognizer.save(tmp_path)
    description = tmp_path / "model.json"
    description.write_text(description.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(UserError, match="newer kinetune"):
        load_model(tmp_path)


def test_a_3d_model_refuses_2d_clips_and_a_2d_model_projects(recognizer, demo_clips, unseen):
    with pytest.raises(UserError, match="needs 3-D"):
        recognizer.predict([unseen[0].to_2d()])
    flat = ActionRecognizer().fit([clip.to_layout("body15").to_2d() for clip in demo_clips[:48]])
    assert flat.score(unseen) == 1


def test_unlabelled_clips_are_refused(demo_clips):
    with pytest.raises(UserError, match="needs an action"):
        ActionRecognizer().fit([replace(clip, action=None) for clip in demo_clips])


def test_the_untuned_recogniser_on_utd_mhad(real_data):
    clips = [clip for clip in read_clips(real_data / "utd-mhad") if clip.split == "train"]
    model = ActionRecognizer().fit([clip for clip in clips if clip.person != "7"])
    assert np.diff(model.elbo_history_).min() >= 0
    assert model.score([clip for clip in clips if clip.person == "7"]) > 0.9
