import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from kinetune import Clip, UserError, load_model
from kinetune.datasets.demo import DemoSet
from kinetune.skeleton.geometry import resample, root_relative
from kinetune.skeleton.layouts import BODY15
from kinetune.transfer.limb_scaling import LimbScaling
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
