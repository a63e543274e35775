import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from kinetune import read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.sources import discover
from kinetune.skeleton.geometry import bone_vectors
from kinetune.skeleton.layouts import KINECT20


def lengths_and_directions(motion, style, body):
    bones = bone_vectors(DemoSet().perform(motion, style, body), KINECT20)[:, 1:]
    lengths = np.linalg.norm(bones, axis=-1, keepdims=True)
    return lengths, bones / lengths


def test_the_body_sets_lengths_and_the_style_sets_angles():
    lengths, directions = lengths_and_directions(0, 0, 0)
    restyled, rebuilt = lengths_and_directions(0, 1, 0), lengths_and_directions(0, 0, 1)
    assert_allclose(restyled[0], lengths)
    assert_allclose(rebuilt[1], directions, atol=1e-9)
    assert np.abs(restyled[1] - directions).mean() > 0.02
    assert np.abs(rebuilt[0] - lengths).mean() > 0.005


def test_people_stand_upright_with_their_left_at_minus_x():
    pose = DemoSet().perform(0, 0, 0).mean(axis=0)
    assert pose[KINECT20.index("head"), 1] > pose[KINECT20.index("left_foot"), 1] + 1
    assert pose[KINECT20.index("left_hip"), 0] < pose[KINECT20.index("right_hip"), 0]


def test_a_written_set_reads_back_and_is_called_generated(tmp_path):
    demo = DemoSet(people=2, motions=3, takes=1)
    demo.write(tmp_path / "set")
    for read, made in zip(read_clips(tmp_path / "set"), demo.clips(), strict=True):
        assert (read.person, read.action) == (made.person, made.action)
        assert_array_equal(read.joints, made.joints)
    assert discover(tmp_path / "set").generated
