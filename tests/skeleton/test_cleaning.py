import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinetune import Clip, UserError
from kinetune.skeleton.cleaning import clean, interpolate_gaps
from sample_files import FRAMES, kinect, pixels

OTHER_SIDE = [0, 1, 5, 6, 7, 2, 3, 4, 8, 12, 13, 14, 9, 10, 11]
KNEES_AND_ANKLES = [*range(10), 13, 14, 12, 10, 11]


def cleaned(joints, layout="body15"):
    return clean(Clip(joints, layout))


def test_a_clean_clip_comes_back_itself():
    clip = Clip(pixels("body15"), "body15")
    assert clean(clip) is clip


@pytest.mark.parametrize("mark", [0, np.nan])
def test_a_short_gap_takes_the_mean_of_its_window(mark):
    true = pixels("body15") + np.random.default_rng(0).normal(0, 1, (FRAMES, 15, 2))
    joints = true.copy()
    joints[[0, 10, 11], 4] = mark
    clip = cleaned(joints)
    expected = [true[[1, 2], 4].mean(0), true[[8, 9, 12], 4].mean(0), true[[9, 12, 13], 4].mean(0)]
    np.testing.assert_allclose(clip.joints[[0, 10, 11], 4], expected, rtol=1e-6)
    assert clip.history.repairs["joints filled from neighbouring frames"] == 3


def test_a_long_gap_stays_until_it_is_interpolated():
    joints = pixels("body15")
    joints[8:13, 4] = 0
    result = cleaned(joints).joints
    assert np.argwhere(np.isnan(result[..., 0])).tolist() == [[frame, 4] for frame in range(8, 13)]
    np.testing.assert_allclose(interpolate_gaps(result), pixels("body15"), atol=1e-3)


@pytest.mark.parametrize(("lost", "dropped"), [(5, False), (6, True)])
def test_over_a_third_of_the_body_spoils_a_frame(lost, dropped):
    joints = pixels("body25")
    joints[8:14, :lost] = joints[8:14, 15:] = 0  # face and toes do not count
    result = cleaned(joints, "body25").joints
    assert len(result) == FRAMES
    assert np.isnan(result[8:14]).all() == dropped


def test_legs_out_of_the_picture_spoil_nothing():
    joints = pixels("body15")
    joints[1:, 8:] = 0
    np.testing.assert_allclose(cleaned(joints).joints[:, :8], joints[:, :8])


@pytest.mark.parametrize("points", [pixels("body15"), kinect("body15")])
def test_a_root_at_the_origin_is_not_lost(points):
    centred = points - points[:, 8:9]
    np.testing.assert_allclose(cleaned(centred).joints, centred, atol=1e-4)


def test_a_joint_never_seen_is_not_taken_for_the_origin():
    joints = pixels("body15")
    joints[:, 8] = 0
    assert np.isnan(cleaned(joints).joints[:, 8]).all()


def test_nobody_is_an_error():
    with pytest.raises(UserError, match="no frame holds a usable skeleton"):
        cleaned(np.zeros((9, 15, 2)))


@pytest.mark.parametrize("order", [OTHER_SIDE, KNEES_AND_ANKLES])
@pytest.mark.parametrize("frames", [[9], [9, 10, 11, 12], [0], [22, 23], [4, 6, 8, 15, 16]])
def test_flicker_is_undone(order, frames):
    true = (pixels("body15") + np.random.default_rng(0).normal(0, 1, (FRAMES, 15, 2))).astype(np.float32)
    joints = true.copy()
    joints[frames] = true[frames][:, order]
    clip = cleaned(joints)
    np.testing.assert_array_equal(clip.joints, true)
    assert clip.history.repairs == {"frames with left and right swapped back": len(frames)}


@pytest.mark.parametrize("frames_a_stride", [8, 11, 20])
def test_legs_that_pass_each_other_are_no_flicker(frames_a_stride):
    joints = pixels("body15", 200)
    swing = np.zeros(200)
    swing[80:120] = 120 * np.cos(np.arange(40) * 2 * np.pi / frames_a_stride + 0.3) * np.hanning(40)
    joints[:, 11, 0], joints[:, 14, 0] = 600 + swing, 600 - swing
    assert not cleaned(joints).history.repairs


@given(st.integers(0, 2**32), st.floats(0, 0.5), st.integers(1, 40))
def test_cleaning_twice_is_cleaning_once(seed, share, frames):
    rng = np.random.default_rng(seed)
    joints = pixels("body15", frames) + rng.normal(0, 2, (frames, 15, 2))
    swapped = rng.random(frames) < share / 2
    joints[swapped] = joints[swapped][:, OTHER_SIDE]
    joints[1:][rng.random((frames - 1, 15)) < share] = 0
    once = cleaned(joints)
    np.testing.assert_array_equal(clean(once).joints, once.joints)
