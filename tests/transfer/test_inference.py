import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kinetune import Clip, UserError, load_model
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.performances import Performances
from kinetune.evaluation.distances import angle_errors
from kinetune.skeleton.geometry import resample, root_relative, turn
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.training import train
from kinetune.transfer.windows import cut, join


def performance(motion, style, body):
    return Clip(DemoSet().perform(motion, style, body), "kinect20", "m").to_layout("body15").to_2d()


def pose_error(first, second):
    return np.linalg.norm(root_relative(first.joints - second.joints, BODY15), axis=-1).mean()


@pytest.fixture(params=["idpres", "limb scaling"])
def model(request):
    return request.getfixturevalue("idpres") if request.param == "idpres" else LimbScaling()


@given(st.integers(64, 400))
def test_windows_join_back_exactly(frames):
    joints = np.random.default_rng(frames).normal(size=(frames, 15, 2)).astype(np.float32)
    assert cut(joints).shape[1] == 64
    assert_allclose(join(cut(joints), frames), joints, atol=1e-5)


def test_limb_scaling_approaches_the_known_truth():
    source, truth = performance(0, style=0, body=0), performance(0, style=0, body=3)
    result = LimbScaling().transfer(source, [performance(motion, 3, 3) for motion in (1, 2, 3)])
    assert pose_error(result, truth) < 0.25 * pose_error(source, truth)


@pytest.mark.parametrize("frames", [1, 40, 64, 203])
def test_the_result_has_the_sources_length_and_path(model, frames):
    source = performance(0, 0, 0)
    source = source.with_joints(resample(source.joints, frames) + np.linspace(0, 2, frames)[:, None, None])
    result = model.transfer(source, performance(1, 1, 1))
    assert result.joints.shape == (frames, 15, 2)
    shift = (result.joints - source.joints)[:, BODY15.root]
    assert_allclose(shift, np.tile([0, shift[0, 1]], (frames, 1)), atol=1e-5)


def test_taking_nothing_from_the_target_returns_the_source(model):
    source = performance(0, 0, 0)
    assert_allclose(model.transfer(source, performance(1, 1, 1), factors=[]).joints, source.joints, atol=1e-4)


def test_taking_everything_from_the_target_returns_its_pose(model):
    target = performance(1, 1, 1)
    assert pose_error(model.transfer(performance(0, 0, 0), target, model.factors), target) < 1e-4


def test_resolution_and_position_change_only_the_frame(model):
    def in_pixels(clip, scale, offset):
        return Clip(clip.joints * scale + offset, "body15", "px")

    source, target = performance(0, 0, 0), performance(1, 1, 1)
    small = model.transfer(in_pixels(source, 100, 200), in_pixels(target, 100, 200))
    large = model.transfer(in_pixels(source, 400, 900), in_pixels(target, 37, 80))
    assert_allclose((large.joints - 900) / 400, (small.joints - 200) / 100, atol=1e-3)


def test_a_saved_model_gives_the_same_joints(model, tmp_path):
    model.save(tmp_path)
    pair = performance(0, 0, 0), performance(1, 1, 1)
    assert_array_equal(load_model(tmp_path).transfer(*pair).joints, model.transfer(*pair).joints)


def test_what_cannot_be_done_is_named():
    source = performance(0, 0, 0)
    with pytest.raises(UserError, match="cannot swap im"):
        LimbScaling().transfer(source, source, ["im"])
    joints = source.joints.copy()
    joints[:, BODY15.index("left_ankle")] = np.nan
    with pytest.raises(UserError, match="never seen: left_ankle"):
        LimbScaling().transfer(source.with_joints(joints), source)


def test_an_encoded_person_gives_what_their_clips_give(model):
    source, clips = performance(0, 0, 0), [performance(motion, 1, 1) for motion in (1, 2)]
    for each in source, Clip(source.joints * 200, "body15", "px"):
        assert_allclose(model.transfer(each, model.person(clips)).joints, model.transfer(each, clips).joints, atol=1e-5)
    with pytest.raises(UserError, match="only the model that made it"):
        model.transfer(source, LimbScaling().person(clips))


def test_a_blend_goes_from_one_person_to_the_other(model):
    source, (first, second) = performance(0, 0, 0), (model.person(performance(1, n, n)) for n in (1, 2))
    start, middle, end = (model.transfer(source, first.blend(second, share)) for share in (0, 0.5, 1))
    assert pose_error(start, model.transfer(source, first)) < 1e-6
    assert pose_error(end, model.transfer(source, second)) < 1e-6
    assert pose_error(start, middle) == pytest.approx(pose_error(start, end) / 2, rel=0.1)


@pytest.fixture(scope="module")
def trained():
    return train(Performances.of(list(DemoSet(people=16, motions=10, takes=1).clips())), IDPresConfig(steps=250))


def unseen(motion, style, body):
    """By people, and of motions, that `trained` has never met."""
    return performance(20 + motion, 20 + style, 20 + body)


def test_im_moves_the_style_and_hs_the_body(trained):
    """Against the generated truth: the source's motion in the target's style alone, or on the target's body alone."""
    changes = []
    for motion, own, other in (0, 0, 1), (1, 2, 3), (2, 4, 5), (3, 6, 7), (4, 8, 9):
        source, target = unseen(motion, own, own), [unseen(n, other, other) for n in range(5, 11)]
        styled, embodied = (trained.transfer(source, target, [factor]) for factor in ("im", "hs"))
        style, body = unseen(motion, other, own), unseen(motion, own, other)
        changes.append(
            [
                [pose_error(styled, style), pose_error(source, style)],
                [pose_error(embodied, body), pose_error(source, body)],
                [np.abs(bone_lengths(each.joints) - bone_lengths(source.joints)).mean() for each in (styled, embodied)],
            ]
        )
        assert angle_errors(embodied.joints[None], source.joints[None]) < 0.01
    style_left, body_left, bones_moved = np.divide(*np.mean(changes, axis=0).T)
    assert style_left < 0.85
    assert body_left < 0.3
    assert bones_moved < 0.3


def test_a_long_clip_has_no_seams_and_keeps_a_held_pose(trained):
    dance = resample(unseen(0, 0, 0).joints, 150)
    joints = np.concatenate([dance, np.repeat(dance[-1:], 300, axis=0), dance[::-1]])
    result = trained.transfer(Clip(joints, "body15", "m"), unseen(1, 1, 1)).joints
    steps, original = (np.linalg.norm(np.diff(each, axis=0), axis=-1) for each in (result, joints))
    assert steps.max() < 1.3 * original.max()
    assert np.ptp(result[220:380], axis=0).max() < 0.003  # metres


def test_a_view_that_training_never_showed_keeps_its_motion(trained):
    turned = Clip(turn(DemoSet().perform(20, 20, 20), np.pi), "kinect20", "m").to_layout("body15").to_2d()
    assert angle_errors(trained.transfer(turned, unseen(1, 1, 1)).joints[None], turned.joints[None]) < 8


def test_the_frame_rate_changes_only_the_frames(trained):
    slow, target = resample(unseen(0, 0, 0).joints, 129), unseen(1, 1, 1)
    usual = trained.transfer(Clip(slow, "body15", "m", 30), target)
    quick = trained.transfer(Clip(resample(slow, 513), "body15", "m", 120), target)
    assert quick.fps == 120
    assert pose_error(usual, quick.with_joints(quick.joints[::4])) < 0.002
