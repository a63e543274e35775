import pickle

import bvhio
import numpy as np
import pytest

from kinetune import UserError, read_clips
from sample_files import FRAMES, assert_body, bvh_text, kinect, pixels, save, scored, staged

FACING_CAMERA = staged("body15") * (-1, 1, -1)


def npy(folder, array, name="pose.npy"):
    np.save(folder / name, array)
    return folder / name


@pytest.mark.parametrize("layout", ["coco17", "h36m17"])
def test_seventeen_joints_need_a_layout(tmp_path, layout):
    path = npy(tmp_path, pixels(layout))
    with pytest.raises(UserError, match=r"pose\.npy: has 17 joints.*--layout coco17 or --layout h36m17"):
        read_clips(path)
    assert_body(read_clips(path, layout=layout)[0], pixels("body15"))
    with pytest.raises(UserError, match="layout body25 has 25"):
        read_clips(path, layout="body25")


def test_twenty_five_joints_are_checked_against_the_bones(tmp_path):
    assert read_clips(npy(tmp_path, pixels("body25")))[0].layout == "body25"
    assert_body(read_clips(npy(tmp_path, kinect("kinect25")))[0], kinect("body15"))
    with pytest.raises(UserError, match="--layout body25 or --layout kinect25"):
        read_clips(npy(tmp_path, pixels("kinect25")))


def test_a_third_value_beside_pixels_is_a_score(tmp_path):
    [clip] = read_clips(npy(tmp_path, scored(pixels("body25"))[None]))
    assert_body(clip, pixels("body15"))
    np.testing.assert_allclose(clip.confidence, 0.9)


@pytest.mark.parametrize(
    ("order", "signs"),
    [([0, 1, 2], (-1, 1, -1)), ([0, 1, 2], (1, -1, -1)), ([0, 2, 1], (1, -1, 1)), ([0, 2, 1], (-1, -1, 1))],
    ids=["kinect", "camera", "z up", "z up, left-handed"],
)
def test_3d_axes_are_told_from_the_body(tmp_path, order, signs):
    [clip] = read_clips(npy(tmp_path, staged("h36m17")[..., order] * signs), layout="h36m17")
    assert_body(clip, FACING_CAMERA)


def test_a_plot_with_y_up_is_turned_over(tmp_path):
    [clip] = read_clips(npy(tmp_path, pixels("body15") * (1, -1)))
    assert_body(clip, pixels("body15"))


def test_someone_lying_down_does_not_turn_one_file_of_a_set(tmp_path):
    lying = kinect("body15")[..., [0, 2, 1]] * (1, -1, 1)
    npy(tmp_path, kinect("body15"), "stand.npy")
    npy(tmp_path, lying, "lie.npy")
    with pytest.raises(UserError, match=r"bodies disagree.*--up"):
        read_clips(tmp_path)
    assert_body(read_clips(tmp_path, up="y")[0], lying)


def test_kinect_joints_in_other_axes(tmp_path):
    assert_body(read_clips(npy(tmp_path, staged("kinect20")[..., [0, 2, 1]] * (1, -1, 1)))[0], FACING_CAMERA)
    assert_body(read_clips(npy(tmp_path, kinect("kinect20") * (-1, -1, 1)))[0], kinect("body15"))
    lying = kinect("kinect20")[..., [0, 2, 1]] * (1, -1, 1) + (0, 2, 3)
    np.testing.assert_allclose(read_clips(npy(tmp_path, lying))[0].joints, lying, atol=1e-5)


def test_anyones_npz(tmp_path):
    np.savez(tmp_path / "pose.npz", keypoints=pixels("body25"), scores=np.full((FRAMES, 25), 0.8), fps=30)
    assert_body(read_clips(tmp_path / "pose.npz")[0], pixels("body15"))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_pickles_are_refused_unopened(tmp_path):
    trap = Trap(tmp_path / "opened")
    np.savez(tmp_path / "a.npz", joints=np.array([trap]), layout="body15")
    paths = [tmp_path / "a.npz", npy(tmp_path, np.array([trap])), save(tmp_path / "b.npy", pickle.dumps(trap))]
    for path in [*paths, save(tmp_path / "set" / "c.pkl", pickle.dumps(trap)), tmp_path / "set"]:
        with pytest.raises(UserError, match=r"holds a pickle.*numpy\.save"):
            read_clips(path)
    assert not trap.path.exists()


@pytest.mark.parametrize(
    ("arm", "leg"),
    [
        (("LeftArm", "LeftForeArm", "LeftHand"), ("LeftUpLeg", "LeftLeg", "LeftFoot")),
        (("mixamorig:LeftArm", "mixamorig:LeftForeArm", "mixamorig:LeftHand"), ("LeftHip", "LeftKnee", "LeftAnkle")),
        (("L_Shoulder", "L_Elbow", "L_Wrist"), ("L_Hip", "L_Knee", "L_Ankle")),
        (("lShldr", "lForeArm", "lHand"), ("lThigh", "lShin", "lFoot")),
        (("lhumerus", "lradius", "lwrist"), ("lfemur", "ltibia", "lfoot")),
        (("Bip01 L UpperArm", "Bip01 L Forearm", "Bip01 L Hand"), ("Bip01 L Thigh", "Bip01 L Calf", "Bip01 L Foot")),
        (("upper_arm.L", "forearm.L", "hand.L"), ("thigh.L", "shin.L", "foot.L")),
    ],
)
@pytest.mark.parametrize("up", ["y", "z"])
def test_bvh_rigs(tmp_path, arm, leg, up):
    [clip] = read_clips(save(tmp_path / "motion.bvh", bvh_text(arm, leg, up)))
    assert_body(clip, FACING_CAMERA)
    assert (clip.layout, clip.fps, clip.units) == ("kinect20", 30, None)


def test_bvh_poses_agree_with_bvhios_own_kinematics(tmp_path):
    turns = np.linspace(0, 1, FRAMES)[:, None, None] * np.random.default_rng(0).uniform(-50, 50, (16, 3))
    path = save(tmp_path / "motion.bvh", bvh_text(turns=turns))
    [clip], root = read_clips(path), bvhio.readAsHierarchy(str(path))
    root.loadPose(FRAMES - 1)
    posed = {joint.Name: joint.PositionWorld for joint, *_ in root.layout()}
    expected = np.array([posed[name] for name in ("Head", "LeftForeArm", "RightHand", "LeftFoot")]) * (-1, 1, -1)
    np.testing.assert_allclose(clip.joints[-1, [3, 5, 10, 14]], expected, atol=1e-4)


def test_a_bvh_cut_short_is_refused(tmp_path):
    with pytest.raises(UserError, match="declares 24 frames of 51 channels"):
        read_clips(save(tmp_path / "motion.bvh", bvh_text()[:-300]))
