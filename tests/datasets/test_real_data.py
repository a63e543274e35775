"""Real downloads, against their published counts and against anatomy."""

import numpy as np
import pytest

from kinetune import UserError, read_clips
from kinetune.datasets.sources import discover
from kinetune.skeleton.layouts import BODY15


def joint(clips, name):
    return np.concatenate([clip.to_2d().to_layout("body15").joints[:, BODY15.index(name)] for clip in clips])


def assert_upright_and_facing_the_camera(clips):
    assert np.nanmedian((joint(clips, "mid_hip") - joint(clips, "neck"))[:, 1]) > 0
    assert np.nanmedian((joint(clips, "left_shoulder") - joint(clips, "right_shoulder"))[:, 0]) > 0


@pytest.mark.parametrize(
    ("name", "train", "test", "people", "actions"),
    [("utd-mhad", 431, 430, 8, 27), ("msr-action3d", 284, 273, 10, 20), ("penn-action", 1258, 1068, 0, 15),
     ("kinder-gator", 812, 347, 20, 58)],
)  # fmt: skip
def test_benchmarks(real_data, name, train, test, people, actions):
    clips = read_clips(real_data / name)
    assert discover(real_data / name).name == name
    assert [sum(clip.split == split for clip in clips) for split in ("train", "test")] == [train, test]
    assert (len({clip.person for clip in clips} - {None}), len({clip.action for clip in clips})) == (people, actions)
    assert not any(clip.history.notes for clip in clips)
    assert_upright_and_facing_the_camera([clip for clip in clips if people or clip.action == "strum_guitar"])


@pytest.mark.parametrize(
    ("name", "layout", "frames"),
    [
        ("openpose/body25-3people-raga", "body25", [125]),
        ("openpose/coco18-nonverbal", "coco18", [90]),
        ("openpose/coco18-v1.0-stills", "coco18", [1] * 6),
        ("alphapose/coco17-old-format-fengru", "coco17", [338]),
        ("mmpose/inferencer", "wholebody133", [91]),
        ("mediapipe/wide-biomech", "mediapipe33", [176]),
        ("mediapipe/long-xy-fencer", "mediapipe33", [300]),
        ("ntu/S001C001P001R001A001.skeleton", "kinect25", [103]),
        ("bvh/walk-cycle.bvh", "kinect20", [42]),
        ("bvh/mixamo", "kinect20", [70] * 6),
        ("npy/video2bvh/2d_pose.npy", "body25", [900]),
        ("npy/video2bvh/3d_pose.npy", "h36m17", [900]),
    ],
)
def test_samples(real_data, name, layout, frames):
    clips = read_clips(real_data / "samples" / name, layout="h36m17" if "3d_pose" in name else None)
    assert ({clip.layout for clip in clips}, [clip.frames for clip in clips]) == ({layout}, frames)
    assert_upright_and_facing_the_camera(clips)


@pytest.mark.parametrize("follow", [1, 2, 3])
def test_three_seated_musicians_stay_apart(real_data, follow):
    heads = joint(read_clips(real_data / "samples/openpose/body25-3people-raga", follow=follow), "head")
    assert np.nanmax(heads[:, 0]) - np.nanmin(heads[:, 0]) < 140  # they sit 280 pixels apart


def test_empty_frames_and_three_videos_in_a_folder(real_data):
    clips = read_clips(real_data / "samples/openpose/body25-empty-and-multi-soccer")
    assert [(clip.take, clip.frames) for clip in clips] == [("Kick_10", 90), ("Kick_11", 90), ("Kick_12", 90)]
    assert np.isfinite(joint(clips[:1], "neck")[[30, 85]]).all()  # before and after the kicker is out of view


@pytest.mark.parametrize(
    ("name", "cause"), [("world-ragged-karate", "header names 7 columns"), ("json-subset", "6 landmarks")]
)
def test_home_made_exports_that_are_refused(real_data, name, cause):
    with pytest.raises(UserError, match=cause):
        read_clips(real_data / "samples/mediapipe" / name)
