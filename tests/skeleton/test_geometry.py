import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from kinetune.skeleton.geometry import bone_vectors, mirror, resample, scale_bones
from kinetune.skeleton.layouts import BODY15, KINECT20


@given(st.sampled_from([BODY15, KINECT20]), st.integers(0, 1000))
def test_scaling_multiplies_each_bone_and_keeps_the_root(layout, seed):
    rng = np.random.default_rng(seed)
    joints, factors = rng.normal(size=(4, len(layout.joints), 3)), rng.uniform(0.5, 2, len(layout.joints))
    scaled = scale_bones(joints, factors, layout)
    assert_allclose(bone_vectors(scaled, layout), bone_vectors(joints, layout) * factors[:, None], atol=1e-12)
    assert_allclose(scaled[:, layout.root], joints[:, layout.root])


@given(st.integers(1, 50), st.integers(2, 50))
def test_resampling_matches_numpy(before, after):
    values = np.random.default_rng(before).normal(size=before)
    assert_allclose(resample(values, after), np.interp(np.linspace(0, before - 1, after), range(before), values))


def test_a_mirror_image_raises_the_other_hand():
    joints = np.zeros((1, 15, 2))
    joints[0, BODY15.index("left_wrist")] = 3, -5
    assert mirror(joints, BODY15)[0, BODY15.index("right_wrist")].tolist() == [-3, -5]
