import numpy as np
import pytest

from kinetune import Clip, UserError
from kinetune.skeleton.layouts import LAYOUTS
from kinetune.skeleton.naming import joint_named
from sample_files import ORDERS, assert_body, kinect, pixels


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_is_a_symmetric_tree(name):
    layout = LAYOUTS[name]
    joints = np.arange(len(layout.joints))
    assert np.count_nonzero(layout.parents == joints) == 1
    ancestors = joints
    for _ in joints:
        ancestors = layout.parents[ancestors]
    assert (ancestors == layout.root).all()
    assert (layout.parents[layout.opposites] == layout.opposites[layout.parents]).all()


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_papers_joints(name):
    assert_body(Clip(pixels(name), name), pixels("body15"))


@pytest.mark.parametrize(
    ("source", "target"),
    [("kinect25", "kinect20"), ("body25", "coco17"), ("coco17", "coco18"), ("wholebody133", "body25"),
     ("mediapipe33", "coco17"), ("wholebody133", "kinect20"), ("halpe136", "halpe26")],
)  # fmt: skip
def test_conversion_finds_each_joint(source, target):
    converted = Clip(kinect(source), source).to_layout(target)
    np.testing.assert_allclose(converted.joints, kinect(target), atol=1e-5)


def test_conversion_names_what_is_lacking():
    with pytest.raises(UserError, match=r"coco17 lacks joints that kinect20 needs .left_hand"):
        Clip(kinect("coco17"), "coco17").to_layout("kinect20")


def test_a_midpoint_is_missing_when_one_end_is():
    joints = pixels("coco17")
    joints[3, ORDERS["coco17"].split().index("Lhip")] = np.nan
    missing = np.isnan(Clip(joints, "coco17").to_layout("body15").joints[..., 0])
    assert np.argwhere(missing).tolist() == [[3, 8], [3, 12]]


def test_projection_is_the_cameras_view_of_everyone():
    joints = kinect("kinect20")
    flat = (
        Clip(joints, "kinect20", partner=joints + 1, confidence=np.ones(joints.shape[:2])).to_2d().to_layout("body15")
    )
    np.testing.assert_allclose(flat.joints * 300 + (600, 380), pixels("body15"), atol=1e-3)
    np.testing.assert_allclose(flat.partner, flat.joints - 1, atol=1e-6)
    assert flat.confidence.shape == (24, 15)


@pytest.mark.parametrize("name", ["LWrist", "WristLeft", "PoseLandmark.LEFT_WRIST", "left wrist", "wrist_l"])
def test_spellings_of_a_joint(name):
    assert joint_named(name) == "left_wrist"
