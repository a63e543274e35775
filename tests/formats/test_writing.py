import csv
import json
from dataclasses import fields, replace

import numpy as np
import pytest

from kinetune import Clip, UserError, read_clips
from kinetune.formats.files import write_file
from sample_files import FRAMES, assert_body, kinect, pixels, save

TARGETS = ["clip.json", "clip.csv", "clip.npz", "clip.parquet", "frames"]


def noisy(points):
    points = points + np.random.default_rng(0).normal(0, np.ptp(points) / 1000, points.shape)
    points[8:15, 4] = points[16:21] = np.nan
    return points


CLIPS = {
    "bare": Clip(noisy(pixels("body15")), "body15", take="1"),
    "estimated": Clip(
        noisy(pixels("coco17")), "coco17", "px", 29.97, "007", '=SUM(1;"é"),', "'1", "test",
        width=1280, height=720, confidence=np.random.default_rng(1).random((FRAMES, 17)),
    ),
    "two people": Clip(
        noisy(kinect("kinect25")), "kinect25", "m", 30, take="-1", camera="2", partner=kinect("kinect25") + 1
    ),
    "upside down": Clip(-noisy(kinect("h36m17")), "h36m17", take="1,5"),
}  # fmt: skip


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", CLIPS)
def test_a_clip_reads_back_unchanged(tmp_path, name, target):
    write_file(CLIPS[name], tmp_path / target)
    [back] = read_clips(tmp_path / target)
    for field in {field.name for field in fields(Clip)} - {"source", "history"}:
        np.testing.assert_equal(getattr(back, field), getattr(CLIPS[name], field), err_msg=field)


def test_other_tools_find_body25_in_openpose_files(tmp_path):
    write_file(Clip(pixels("coco17"), "coco17"), tmp_path / "out")
    frame = json.loads((tmp_path / "out" / "out_000000000005_keypoints.json").read_text())
    points = np.reshape(frame["people"][0]["pose_keypoints_2d"], (25, 3))
    np.testing.assert_allclose(points[:19, :2], pixels("body25")[5, :19], atol=1e-3)
    assert points[:, 2].tolist() == [1] * 19 + [0] * 6


def test_labels_are_no_formulas_in_a_spreadsheet(tmp_path):
    write_file(replace(CLIPS["bare"], person="=1+1", action=" @cmd", take="+1"), tmp_path / "clip.csv")
    row = next(csv.DictReader((tmp_path / "clip.csv").read_text().splitlines()))
    assert (row["person"], row["action"], row["take"]) == ("'=1+1", "' @cmd", "'+1")


def test_our_csv_after_a_spreadsheet_saved_it(tmp_path):
    write_file(Clip(kinect("kinect20"), "kinect20", "m", 29.97), tmp_path / "clip.csv")
    text = (tmp_path / "clip.csv").read_text().replace(",", ";").replace(".", ",")
    [clip] = read_clips(save(tmp_path / "clip.csv", "\ufeff" + text))
    assert_body(clip, kinect("body15"))
    assert clip.fps == 29.97


def test_old_frames_never_mix_with_new_ones(tmp_path):
    write_file(CLIPS["bare"], tmp_path / "frames")
    with pytest.raises(UserError, match="not an empty folder"):
        write_file(CLIPS["bare"].cut(0, 5), tmp_path / "frames")


@pytest.mark.parametrize("target", TARGETS)
def test_a_newer_format_is_refused(tmp_path, target, monkeypatch):
    write_file(CLIPS["bare"], tmp_path / target)
    monkeypatch.setattr("kinetune.formats.native.FORMAT_VERSION", 0)
    with pytest.raises(UserError, match="newer kinetune"):
        read_clips(tmp_path / target)
