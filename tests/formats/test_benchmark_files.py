import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.io import savemat

import sample_files as files
from kinetune import UserError, read_clips
from kinetune.formats import matlab
from kinetune.formats.ntu_scanner import scan
from sample_files import FRAMES, assert_body, kinect, pixels, save

BODY = kinect("body15")


def labels(clip):
    return clip.person, clip.action, clip.split, clip.units


def test_utd_mhad(tmp_path):
    savemat(tmp_path / "a4_s2_t3_skeleton.mat", {"d_skel": kinect(files.UTD_ORDER).transpose(1, 2, 0)})
    [clip] = read_clips(tmp_path)
    np.testing.assert_allclose(clip.joints, kinect("kinect20"), atol=1e-6)
    assert labels(clip) == ("2", "clap", "test", "m")


@pytest.mark.parametrize("mirror", [1, -1])
def test_msr_action3d_in_metres_and_on_screen(tmp_path, mirror):
    x, y, z = np.moveaxis(kinect(files.MSR_ORDER), 2, 0)
    screen = np.stack([160 + mirror * 285.63 * x / z, 120 - 285.63 * y / z, 250 * z], axis=2)
    [real] = read_clips(save(tmp_path / "a03_s05_e01_skeleton3D.txt", files.msr_text(kinect(files.MSR_ORDER))))
    [seen] = read_clips(save(tmp_path / "a03_s05_e01_skeleton.txt", files.msr_text(screen)))
    np.testing.assert_allclose(real.joints, kinect("kinect20"), atol=1e-5)
    np.testing.assert_allclose(seen.joints / 250, kinect("kinect20"), atol=1e-5)
    assert (labels(real), seen.units) == (("5", "hammer", "train", "m"), None)
    assert [clip.units for clip in read_clips(tmp_path)] == ["m"]


def test_penn_action(tmp_path):
    x, y = np.moveaxis(pixels("penn13").round().astype(np.uint16), 2, 0)
    visibility = np.ones(x.shape, np.uint8)
    visibility[:, 3] = visibility[8, 5] = 0  # a usable guess, and a joint parked in the corner
    x[8, 5] = y[8, 5] = 1
    stored = {
        "x": x,
        "y": y,
        "visibility": visibility,
        "action": "squat",
        "train": -1,
        "dimensions": [720, 1280, FRAMES],
    }
    savemat(tmp_path / "0007.mat", stored)
    [clip] = read_clips(tmp_path)
    assert_body(clip, pixels("body15"), tolerance=0.6)
    assert (*labels(clip), clip.width) == (None, "squat", "test", "px", 1280)


@given(
    arrays(st.sampled_from(["f8", "f4", "u1", "i2", "u2", "i8"]), array_shapes(min_dims=2)),
    st.text("aé b", min_size=1),
    st.booleans(),
)
def test_the_matlab_reader_reads_what_scipy_writes(array, text, compressed):
    savemat(stream := io.BytesIO(), {"cells": {"a": 1}, "array": array, "text": text}, do_compression=compressed)
    np.testing.assert_equal(matlab.load(stream.getvalue()), {"array": array, "text": text})


def test_kinder_gator(tmp_path):
    joints = ["HipCenter", "Spine", "ShoulderCenter", "Head"]
    for parts in "Shoulder Elbow Wrist Hand", "Hip Knee Ankle Foot":
        joints += [part + side for side in ("Left", "Right") for part in parts.split()]
    header = ["Timestamp", *(joint + axis for joint in joints for axis in "XYZ"), "User-ID", "Action", ""]
    rows = [[36794471.6 + 1000 * n / 30, *pose.ravel(), 290, "Throw", ""] for n, pose in enumerate(kinect("kinect20"))]
    [clip] = read_clips(save(tmp_path / "POSE-p290_41-Throw-a-ball--1469182402284.csv", files.table(header, rows)))
    np.testing.assert_allclose(clip.joints, kinect("kinect20"), atol=1e-6)
    assert (*labels(clip), clip.fps) == ("290", "Throw-a-ball", "test", "m", 30)


@pytest.mark.parametrize(("action", "has_partner"), [(50, True), (7, False)])
def test_ntu_follows_the_body_that_moves(tmp_path, action, has_partner):
    mover = kinect("kinect25")
    still = mover[0] + (1.5, 0, 0)
    # The mover is lost for six frames, and comes back under a new id.
    frames = [
        {1: still, 2: mover[n]} if n < 8 else {1: still} if n < 14 else {3: mover[n], 1: still} for n in range(FRAMES)
    ]
    [clip] = read_clips(save(tmp_path / f"S001C002P003R001A{action:03}.skeleton", files.ntu_text(frames)))
    expected = BODY.copy()
    expected[8:14] = np.nan
    assert_body(clip, expected)
    assert (*labels(clip), clip.camera) == ("3", f"A{action:03}", "test", "m", "2")
    assert (clip.partner is not None and np.allclose(clip.partner, still)) == has_partner


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2].rpartition("\n")[0], "ends before its 24 frames"),
        (lambda text: text.replace("-0.05 3", "-0,05 3", 1), "line 5 is not"),
        (lambda text: text + "1\n", "is not what an NTU"),
        (lambda text: "2\n0\n0\n", "shows nobody"),
    ],
)
def test_damaged_ntu_files(tmp_path, damage, message):
    text = files.ntu_text([{1: pose} for pose in kinect("kinect25")])
    with pytest.raises(UserError, match=message):
        read_clips(save(tmp_path / "clip.skeleton", damage(text)))


@given(st.lists(st.floats(-1e8, 1e8), min_size=75, max_size=75), st.sampled_from(["{}", "{:.7g}", "{:+.25f}", "{:E}"]))
def test_the_ntu_scanner_agrees_with_float(numbers, style):
    words = [style.format(number) for number in numbers]
    text = "1\n1\n7 0\n25\n" + "\n".join(" ".join(words[start : start + 3]) for start in range(0, 75, 3))
    np.testing.assert_allclose(scan(text.encode())[3].ravel(), np.array(words, float), rtol=2e-7, atol=1e-16)
