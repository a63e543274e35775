from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter1d
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score

from kinetune import ActionRecognizer, Clip, UserError, load_model, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.recognition.features import _smoothed
from kinetune.skeleton.geometry import mirror, resample, scale_bones, turn
from kinetune.skeleton.layouts import KINECT20


@pytest.fixture
def unseen(demo_clips):
    return [clip for clip in demo_clips if clip.person == "person-9"]


def test_recognises_an_unseen_person(recognizer, unseen):
    assert recognizer.predict(unseen).tolist() == [clip.action for clip in unseen]
    assert_allclose(recognizer.predict_proba(unseen).sum(axis=1), 1)


def test_place_units_camera_angle_and_build_do_not_matter(recognizer, unseen):
    clip = unseen[0]
    moved = clip.with_joints(1000 * clip.joints + 500)
    turned = clip.with_joints(turn(clip.joints, 2.0))
    assert_allclose(recognizer.action_scores([moved, turned]), recognizer.action_scores([clip] * 2), atol=1e-3)
    rebuilt = clip.with_joints(scale_bones(clip.joints, np.random.default_rng(0).uniform(0.7, 1.4, 20), KINECT20))
    assert recognizer.predict([rebuilt]) == [clip.action]


def test_gaps_and_a_joint_that_is_never_seen_are_bridged(recognizer, unseen):
    for clip in unseen:
        joints = clip.joints.copy()
        joints[20:27] = joints[:, KINECT20.index("left_foot")] = np.nan
        assert recognizer.predict([clip.with_joints(joints)]) == [clip.action]


def test_a_saved_model_gives_the_same_scores(recognizer, unseen, tmp_path):
    recognizer.save(tmp_path / "model")
    assert_array_equal(load_model(tmp_path / "model").action_scores(unseen), recognizer.action_scores(unseen))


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


def test_project_2d_labels_a_pose_estimators_layout_from_the_side(demo_clips, unseen):
    model = ActionRecognizer(project_2d=True).fit(demo_clips[:72])
    for clip in unseen:
        seen = clip.with_joints(turn(clip.joints, 0.5)).to_2d().to_layout("body15")
        pixels = np.full((clip.frames, 25, 2), np.nan)
        pixels[:, :15] = 300 * seen.joints + 900  # BODY_25 starts with these joints
        assert model.predict([Clip(pixels, "body25", "px")]) == [clip.action]


def test_hidden_joints_are_put_where_they_likely_are(recognizer, unseen):
    body, hidden = recognizer.front_end_.body, [KINECT20.index(name) for name in ("hip_center", "left_wrist")]
    for clip in unseen:
        joints = clip.joints.copy()
        joints[:, hidden] = np.nan
        error = np.linalg.norm(body.poses(clip.with_joints(joints), False) - body.poses(clip, False), axis=-1)
        assert error[:, hidden].mean() < 0.3 * body.bone_lengths[hidden[1]]


def test_training_with_a_third_of_the_joints_hidden(demo_clips):
    rng = np.random.default_rng(0)
    clips = [clip.with_joints(np.where(rng.random((20, 1)) < 0.33, np.nan, clip.joints)) for clip in demo_clips]
    assert ActionRecognizer().fit(clips[:-12]).score(clips[-12:]) == 1


def test_mirror_teaches_the_other_side(demo_clips, unseen):
    other_side = [clip.with_joints(mirror(clip.joints, KINECT20)) for clip in unseen]
    plain, mirrored = (ActionRecognizer(mirror=flag).fit(demo_clips[:48]).score(other_side) for flag in (False, True))
    assert (plain < 0.7, mirrored) == (True, 1)


def test_a_partner_counts_whoever_is_listed_first():
    def duet(person, motion, swapped=False):
        pair = [
            DemoSet().perform(0, person, person),
            DemoSet().perform(motion, person + 1, person + 1) + np.array([1, 0, 0]),
        ]
        return Clip(pair[swapped], "kinect20", action=str(motion), partner=pair[not swapped])

    model = ActionRecognizer().fit([duet(person, motion) for person in range(5) for motion in (1, 2, 3)])
    assert model.score([duet(7, motion, swapped) for motion in (1, 2, 3) for swapped in (False, True)]) == 1


@pytest.mark.parametrize(
    "settings", [{}, {"recipe": "paper", "init": "kmeans", "prior_variance": None}], ids=["ours", "paper"]
)
def test_the_quick_label_is_the_most_probable_one_for_any_clip(demo_clips, settings):
    model, rng = ActionRecognizer(n_mixtures=2, **settings).fit(demo_clips[:24]), np.random.default_rng(0)
    odd = [Clip(rng.normal(size=(frames, 20, 3)), "kinect20") for frames in (1, 2, 3, 500)]
    clips = [*demo_clips[-12:], *odd, Clip(np.ones((9, 20, 3)), "kinect20")]
    probabilities = model.predict_proba(clips)
    assert np.isfinite(probabilities).all()
    assert_array_equal(model.predict(clips), model.classes_[probabilities.argmax(axis=1)])
    assert_array_equal(probabilities[3], model.predict_proba([clips[3]])[0])


def test_a_class_of_one_single_frame_clip(demo_clips):
    clips = [demo_clips[0].with_joints(resample(demo_clips[0].joints, 1)), demo_clips[2]]
    assert ActionRecognizer().fit(clips).score(clips) == 1


def test_an_unseen_dance_is_unknown_after_calibration(demo_clips, unseen, tmp_path):
    known = [clip for clip in demo_clips[:-12] if clip.action != "dance-6"]
    folds = [range(start, start + 20) for start in range(0, len(known), 20)]
    ActionRecognizer().fit(known).calibrate(known, folds).save(tmp_path)
    assert load_model(tmp_path).is_unknown(unseen).tolist() == [clip.action == "dance-6" for clip in unseen]
    noise = [Clip(joints, "kinect20") for joints in np.random.default_rng(0).normal(size=(10, 50, 20, 3))]
    assert load_model(tmp_path).is_unknown(noise).all()


def test_scikit_learn_can_validate_and_search_it(demo_clips):
    clips = demo_clips[:36]
    labels, by_person = (
        [clip.action for clip in clips],
        list(GroupKFold(3).split(clips, groups=[c.person for c in clips])),
    )
    assert cross_val_score(ActionRecognizer(n_states=4), clips, labels, cv=by_person).min() == 1
    search = GridSearchCV(ActionRecognizer(), {"n_states": [2, 3]}, cv=by_person).fit(clips, labels)
    assert search.best_estimator_.bank_.actions[0].moments.shape[0] == search.best_params_["n_states"]
    with pytest.raises(ValueError, match="n_stats"):
        ActionRecognizer(n_stats=3)


def test_mixed_layouts_train_on_the_joints_that_all_have(demo_clips):
    clips = [*demo_clips[:23], demo_clips[23].to_layout("body15")]
    model = ActionRecognizer().fit(clips)
    assert (model.layout_, model.axes_, model.score(demo_clips[-12:])) == ("body15", 3, 1)
    with pytest.raises(UserError, match="project_2d"):
        ActionRecognizer().fit([*clips, clips[0].to_2d()])


def test_an_uncalibrated_model_does_not_guess_at_unknown(recognizer, unseen):
    with pytest.raises(UserError, match="calibrate first"):
        recognizer.is_unknown(unseen)


def test_one_clip_none_and_arrays(recognizer, unseen):
    assert recognizer.predict(unseen[0]) == [unseen[0].action]
    assert recognizer.predict_proba([]).shape == (0, 6)
    with pytest.raises(UserError, match=r"Clip\(joints, layout\)"):
        recognizer.predict([unseen[0].joints])


def test_folds_come_as_positions_or_from_a_splitter(demo_clips):
    clips = [clip for clip in demo_clips[:24] if clip.action in ("dance-1", "dance-2")]
    pairs, model = list(GroupKFold(2).split(clips, groups=[clip.person for clip in clips])), ActionRecognizer()
    for folds in [p[1] for p in pairs], GroupKFold(2), 2:
        assert_array_equal(model.held_out_scores(clips, pairs)[0], model.held_out_scores(clips, folds)[0])
    assert cross_val_score(model, clips, [clip.action for clip in clips], cv=pairs, scoring="roc_auc").min() == 1
    with pytest.raises(UserError, match="some, but not all"):
        model.calibrate(clips, [range(len(clips))])


def test_unlabelled_clips_are_refused(demo_clips):
    with pytest.raises(UserError, match="needs an action"):
        ActionRecognizer().fit([replace(clip, action=None) for clip in demo_clips])


def test_the_untuned_recogniser_on_utd_mhad(real_data):
    clips = [clip for clip in read_clips(real_data / "utd-mhad") if clip.split == "train"]
    model = ActionRecognizer().fit([clip for clip in clips if clip.person != "7"])
    assert np.diff(model.elbo_history_).min() >= 0
    assert model.score([clip for clip in clips if clip.person == "7"]) > 0.9


@pytest.mark.parametrize("frames", [400, 1013])
def test_long_clips_are_smoothed_as_short_ones_are(frames):
    poses = np.random.default_rng(0).normal(size=(frames, 6)).cumsum(axis=0)
    direct = gaussian_filter1d(poses, frames / 40, axis=0, mode="nearest", truncate=8)
    np.testing.assert_allclose(_smoothed(poses, frames / 40), direct, atol=1e-4 * np.ptp(poses))
