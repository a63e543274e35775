"""The pose estimator on real videos, and videos where keypoint files go."""

import json
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import filming
from kinetune import ActionRecognizer, Clip, UserError, read_clips
from kinetune.datasets.uploads import read_uploads
from kinetune.formats.files import write_file
from kinetune.formats.options import ReadOptions
from kinetune.pose.sightings import Sightings
from kinetune.settings import MAX_REQUEST_VIDEO_FRAMES, home
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import height


def body(path, **options):
    (clip,) = read_clips(path, **options)
    return clip.to_layout("body15").joints


def apart(joints, other):
    return np.linalg.norm(joints - other, axis=-1).mean() / height(other)


@pytest.fixture(scope="module")
def upright(tai_chi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("upright")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINETUNE_HOME", str(folder))
        return body(filming.write(folder / "clip.mp4", tai_chi))


def test_joints_are_where_kinect_recorded_them(samples):
    (clip,) = read_clips(samples / "S001C001P001R001A001_rgb.avi")
    recorded = filming.recorded_joints(samples.parent / "ntu" / "S001C001P001R001A001.skeleton")
    assert (clip.frames, clip.fps, clip.width, clip.height) == (len(recorded), 30, 1920, 1080)
    # Kinect's colour picture is a mirror image, in which the person's left looks like their right.
    truth = Clip(recorded, "kinect25").to_layout("body15").joints[:, BODY15.opposites]
    assert apart(clip.to_layout("body15").joints, truth) < 0.05


def test_a_turned_portrait_video_at_an_uneven_rate_gives_the_same_motion(tmp_path, tai_chi, upright):
    portrait = np.pad(tai_chi[:, :, 40:296], ((0, 0), (200, 0), (0, 0), (0, 0)))
    kept = np.r_[0:10, 11:20:2]
    filming.write(path := tmp_path / "phone.mov", np.rot90(portrait[kept], axes=(1, 2)), kept / 30, rotation=-90)
    (clip,) = read_clips(path)
    assert (clip.frames, clip.fps, clip.width, clip.height) == (20, 30, 256, 456)
    assert apart(body(path) - (-40, 200), upright) < 0.03


def test_the_main_person_is_followed_past_a_bystander(tmp_path, tai_chi, upright):
    smaller = [np.asarray(Image.fromarray(each).resize((272, 204))) for each in tai_chi[::-1]]
    crowd = np.concatenate([np.pad(smaller, ((0, 0), (52, 0), (0, 0), (0, 0))), tai_chi], axis=2)
    crowd[:3, :, :272] = 0  # the bystander comes later
    path = filming.write(tmp_path / "two.mp4", crowd.repeat(2, axis=0))
    assert "followed person 1 of 2" in read_clips(path)[0].history.notes[0]
    assert apart(body(path)[::2] - (272, 0), upright) < 0.03
    bystander = (body(path, follow="left")[::2] - (0, 52)) / 0.8
    assert np.isnan(bystander[:3]).all()
    assert apart(bystander[8:], upright[::-1][8:]) < 0.04


def test_an_empty_room_shows_nobody(tmp_path, samples):
    room = filming.pictures_of(samples / "S001C001P001R001A001_rgb.avi", 10, width=960, height=540)[:, :, :460]
    with pytest.raises(UserError, match=r"room\.mp4: shows nobody; film"):
        read_clips(filming.write(tmp_path / "room.mp4", room))


def test_a_video_is_looked_at_once_under_any_name(tmp_path, tai_chi):
    first = body(path := filming.write(tmp_path / "a.mp4", tai_chi[:4]))
    (cached,) = (home() / "keypoints").iterdir()
    seen = Sightings.load(cached.read_bytes())
    cached.write_bytes(seen._replace(joints=seen.joints + 7).dump())
    assert_allclose(body(shutil.copy(path, tmp_path / "b.mp4")), first + 7, atol=1e-3)
    assert_allclose(body(shutil.make_archive(tmp_path / "set", "zip", tmp_path, "a.mp4")), first + 7, atol=1e-3)
    cached.write_bytes(b"half a file")
    assert_array_equal(body(path), first)


def test_uploads_are_limited_and_not_kept(tmp_path, tai_chi):
    (clip,), _ = read_uploads([("a.mp4", filming.write(tmp_path / "a.mp4", tai_chi[:4]).read_bytes())], ReadOptions())
    assert clip.frames == 4
    assert not home().exists()
    long = filming.write(tmp_path / "long.mp4", filming.greys(MAX_REQUEST_VIDEO_FRAMES + 1, (16, 16)))
    with pytest.raises(UserError, match="over the limit of 1,800 video frames"):
        read_uploads([("long.mp4", long.read_bytes())], ReadOptions())


def test_recognize_and_transfer_take_videos_as_they_take_their_keypoints(
    kinetune, tmp_path, tai_chi, demo_clips, idpres
):
    filming.write(tmp_path / "dancer.mp4", tai_chi, sound=filming.tune(0, 1))
    write_file(read_clips("dancer.mp4")[0], tmp_path / "dancer.npz")
    ActionRecognizer().fit([clip.to_2d() for clip in demo_clips[:36]]).save("recognizer")
    results = json.loads(kinetune("recognize", "dancer.mp4", "dancer.npz", "--model", "recognizer", "--json"))[
        "results"
    ]
    assert results[0] | {"file": "dancer.npz"} == results[1]
    idpres.save("idpres")
    kinetune("transfer", "dancer.mp4", "dancer.npz", "--model", "idpres", "--view", "beside", "--out", "result.mp4")
    result = filming.pictures_of("result.mp4")
    assert result.shape == (20, 512, 680 + 512, 3)
    assert np.abs(result[:, ::2, :680:2] - tai_chi.astype(int)).mean() < 6
    assert filming.sound_of("result.mp4").std() > 0.05
