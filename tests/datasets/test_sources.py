import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

import sample_files as files
from kinetune import UserError, read_clips
from kinetune.datasets.sources import discover
from kinetune.datasets.uploads import read_uploads
from kinetune.formats.files import write_file
from kinetune.formats.options import ReadOptions
from sample_files import FRAMES, assert_body, kinect, pixels, save, save_openpose, scored

TABLE = files.wide_table(pixels("coco17"))
BODY = pixels("body15")


def fill(folder, names):
    """A table for a `.csv` name, AlphaPose's results for a `.json` one, and else a folder of OpenPose frames."""
    for name in names:
        if name.endswith((".csv", ".json")):
            save(folder / name, TABLE if name.endswith(".csv") else files.coco_results(pixels("coco17")))
        else:
            save_openpose(folder / name, [[pose] for pose in scored(pixels("body25", 3))])
    return folder


def labels(clips):
    return {(clip.split, clip.person, clip.action) for clip in clips}


PEOPLE, ACTIONS = ("Zoë M", "bo"), ("wave", "sit down")


@pytest.mark.parametrize(
    "pattern",
    ["{person}/{action}/take{take}.csv", "{person}/{action}/{take}.json", "{person}/{action}/take{take}",
     "{person}/{action}/{take}/alphapose-results.json", "study/raw/{person}/{action}/{take}.csv",
     "{person}/{action}.csv"],
)  # fmt: skip
@pytest.mark.parametrize("takes", [1, 2])
def test_person_and_action_from_folders(tmp_path, pattern, takes):
    names = {pattern.format(person=p, action=a, take=t) for p in PEOPLE for a in ACTIONS for t in range(takes)}
    clips = read_clips(fill(tmp_path, [unicodedata.normalize("NFD", name) for name in names]))
    assert len(clips) == len(names)
    assert labels(clips) == {(None, person, action) for person in PEOPLE for action in ACTIONS}


@pytest.mark.parametrize("take", ["take{}.csv", "{}", "clip_{}/alphapose-results.json"])
@pytest.mark.parametrize("splits", [[None], ["train", "test"]])
def test_folders_without_people(tmp_path, take, splits):
    fill(tmp_path, [f"{s or '.'}/{action}/{take.format(n)}" for s in splits for action in ACTIONS for n in (1, 2)])
    assert labels(read_clips(tmp_path)) == {(split, None, action) for split in splits for action in ACTIONS}


def test_strays_are_left_out_and_takes_are_in_natural_order(tmp_path):
    fill(tmp_path, ["ana/wave/take10.csv", "ana/wave/take2.csv", "ana/wave/.~lock.take2.csv", "__MACOSX/ana/x.csv"])
    for name in "notes.csv", "ana/wave/camera.json", "ana/README.txt", "model.pkl":
        save(tmp_path / name, '{"lens": 35}')
    (tmp_path / "ana" / "loop").symlink_to(tmp_path)
    assert [clip.take for clip in read_clips(tmp_path)] == ["take2", "take10"]


def test_a_few_broken_files_are_skipped_and_many_fail(tmp_path):
    fill(tmp_path, [f"ana/wave/{take}.csv" for take in range(10)])
    save(tmp_path / "ana/wave/3.csv", "")
    with pytest.warns(UserWarning, match="skipped ana/wave/3.csv: is empty"):
        assert len(read_clips(tmp_path)) == 9
    save(tmp_path / "ana/wave/4.csv", "a,b\n1,2\n")
    with pytest.raises(UserError, match="2 of 10 recordings are unreadable, over the limit of 10%"):
        read_clips(tmp_path)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_reads_like_its_folder(tmp_path, kind):
    folder = fill(tmp_path / "study", [f"{person}/{action}/1" for person in PEOPLE for action in ACTIONS])
    archive = shutil.make_archive(tmp_path / "download" / "study", kind, tmp_path, "study")
    for path in archive, tmp_path / "download":
        for packed, plain in zip(read_clips(path), read_clips(folder), strict=True):
            assert (packed.source, packed.person, packed.action) == (plain.source, plain.person, plain.action)
            np.testing.assert_array_equal(packed.joints, plain.joints)


def test_a_benchmarks_own_lists_are_honoured(tmp_path):
    for person in 1, 2, 3:
        save(tmp_path / f"msr/data/a01_s0{person}_e01_skeleton3D.txt", files.msr_text(kinect(files.MSR_ORDER)))
        save(tmp_path / f"ntu/S001C001P00{person}R001A001.skeleton", files.ntu_text([{1: kinect("kinect25")[0]}]))
    save(tmp_path / "msr/files_used_in_cvpr12_paper.txt", "a01_s01_e01\r\na01_s03_e01\r\n")
    save(tmp_path / "ntu/NTU_RGBD_samples_with_missing_skeletons.txt", "Ignore these:\n\nS001C001P002R001A001\n")
    for name in "msr", "ntu":
        assert [clip.person for clip in read_clips(tmp_path / name)] == ["1", "3"]
    assert discover(tmp_path / "msr").name == "msr-action3d"


MANIFEST = """path,person,action,split,start,end,offset,fps,width,height
long/vidéo,007,wave,train,0,10,,29.97,,
long/vidéo,007,nod,train,2,8,12,29.97,,
phone.csv,bo,wave,test,,,,,1280,720
"""


@pytest.fixture
def study(tmp_path):
    save_openpose(tmp_path / "study/long", [[pose] for pose in scored(pixels("body25"))], "vidéo_{:012}_keypoints.json")
    save(tmp_path / "study/phone.csv", files.wide_table(pixels("mediapipe33") / (1280, 720), "mediapipe33"))
    return tmp_path / "study"


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        MANIFEST.replace("long/vidéo", "long"),
        "\ufeffMy study\r\n" + MANIFEST.replace(",", ";").replace("29.97", "29,97").replace("\n", "\r\n;;\r\n"),
        MANIFEST.replace("path,person", "File , Subject").replace("long/", ".\\long\\").replace("train", "Train "),
    ],
    ids=["clean", "folder", "spreadsheet", "typed"],
)
def test_manifest(study, text, tmp_path_factory):
    path = save(study / "manifest.csv", text)
    for place in study.parent, study, path, shutil.make_archive(tmp_path_factory.mktemp("zip") / "study", "zip", study):
        first, second, phone = read_clips(place)
        assert_body(first, BODY[:10])
        assert_body(second, BODY[14:20])
        assert_body(phone, BODY, tolerance=0.01)
        assert (second.person, second.action, second.split, second.fps) == ("007", "nod", "train", 29.97)
        assert first.take != second.take


def test_segments_count_frames_that_the_file_leaves_out(tmp_path):
    save(tmp_path / "late.json", files.coco_results(pixels("coco17"))[6:])
    early, late = read_clips(save(tmp_path / "labels.csv", "path,start,end\nlate.json,1,10\nlate.json,10,15\n"))
    assert_body(early, np.concatenate([BODY[1:6] * np.nan, BODY[6:10]]))
    assert_body(late, BODY[10:15])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("path", "where", "has no column 'path'"),
        ("person", "persn", "unknown column 'persn'; call it 'person'"),
        ("test", "holdout", "line 4: the split 'holdout' is unknown"),
        ("0,10", "0.5,10", "line 2: start is 0.5, but counts frames"),
        ("0,10", "10,10", "line 2: end is not after start"),
        ("2,8,12", "0,10,0", "line 3: names the same frames"),
        ("bo,wave", "bo,Wave", "the action 'Wave' is also written 'wave'"),
        ("1280,720", "1280,", "line 4: has only one of width and height"),
        ("0,10", "0,99", f"the recording has frames 0 to {FRAMES - 1} only"),
        ("phone.csv", "gone.csv", "gone.csv: cannot be opened"),
    ],
)
def test_manifest_mistakes(study, old, new, message):
    save(study / "manifest.csv", MANIFEST.replace(old, new))
    with pytest.raises(UserError, match=message):
        read_clips(study)


def test_an_upload_reads_nothing_but_itself(study, tmp_path):
    [clip], _ = read_uploads([("../../joints.csv", TABLE.encode())], ReadOptions())
    assert_body(clip, BODY)
    manifest = save(tmp_path / "upload/manifest.csv", f"path\n{study / 'phone.csv'}\n")
    with pytest.raises(UserError, match=r"^manifest\.csv: has no header that names joints"):
        read_uploads([("manifest.csv", manifest.read_bytes())], ReadOptions())
    shutil.make_archive(tmp_path / "upload", "zip", manifest.parent)
    with pytest.raises(UserError, match="is not in the archive"):
        read_uploads([("set.zip", (tmp_path / "upload.zip").read_bytes())], ReadOptions())
    with pytest.raises(UserError, match="is not in the archive"):
        read_uploads([("set/manifest.csv", manifest.read_bytes()), ("set/other.csv", TABLE.encode())], ReadOptions())


def test_a_folder_named_after_its_files_action_is_no_person(tmp_path, demo_clips):
    for action in "wave", "bow":
        for name in "first", "second":
            write_file(replace(demo_clips[0], person=None, action=action), tmp_path / action / f"{name}.npz")
    assert {(clip.person, clip.action) for clip in read_clips(tmp_path)} == {(None, "wave"), (None, "bow")}
