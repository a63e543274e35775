"""Whatever is done to a file, reading it gives clips or a UserError that names it: no other exception, no warning."""

import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import sample_files as files
from kinetune import Clip, UserError, read_clips
from kinetune.formats import npz, openpose, own_csv, parquet
from kinetune.formats.yaml_file import read_yaml
from sample_files import kinect, pixels, save, scored

pytestmark = pytest.mark.filterwarnings("error", "ignore:skipped")
CLIP = Clip(pixels("body15", 8), "body15", "px", 30, "ana")


def _npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def _mat(compressed):
    joints = kinect(files.UTD_ORDER, 2).transpose(1, 2, 0)
    savemat(stream := io.BytesIO(), {"d_skel": joints}, do_compression=compressed)
    return b" " * 116 + stream.getvalue()[116:]  # without the date


def _zip(name, data, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        archive.writestr(zipfile.ZipInfo(name), data, compression)
    return stream.getvalue()


DOCUMENTS = {
    "openpose.json": [files.openpose_frame(pose, pose / 2) for pose in scored(pixels("coco18", 3))],
    "alphapose.json": files.coco_results(pixels("coco17", 3)),
    "mmpose.json": files.mmpose_frames(kinect("h36m17", 3)),
    "mediapipe.json": [[{"x": x, "y": y} for x, y in pose.tolist()] for pose in pixels("mediapipe33", 2) / 1280],
    "own.json": json.loads(openpose.dump(CLIP.cut(0, 2))),
}
_LONG_ROWS = [[f, j, *pixels("body15")[f, j]] for f in range(3) for j in range(15)]
SOUND = {name: json.dumps(document) for name, document in DOCUMENTS.items()} | {
    "wide.csv": files.wide_table(pixels("coco17", 8), first=("time", np.arange(8) / 30)),
    "long.csv": files.table(["frame", "joint", "x", "y"], _LONG_ROWS),
    "own.csv": own_csv.dump(CLIP),
    "manifest.csv": "path,person,action,start,end,fps,split\nsound.npz,a,wave,0,4,30,train\nsound.npz,b,nod,4,8,,\n",
    "a01_s01_e01_skeleton3D.txt": files.msr_text(kinect(files.MSR_ORDER, 2)),
    "clip.skeleton": files.ntu_text([{1: pose, 2: pose + 1} for pose in kinect("kinect25", 2)]),
    "motion.bvh": files.bvh_text(),
    "plain.mat": _mat(False),
    "compressed.mat": _mat(True),
    "bare.npy": _npy(pixels("body25", 8)),
    "own.npz": npz.dump(CLIP),
    "own.parquet": parquet.dump(CLIP),
    "set.zip": _zip("ana/wave/1.csv", own_csv.dump(CLIP)),
}
_SPLINTERS = [
    b"",
    b"\n",
    b",",
    b";",
    b'"',
    b"-",
    b"0",
    b"9" * 12,
    b"e999",
    b"nan",
    b"inf",
    b"null",
    b"{",
    b"]",
    b"\0",
    b":",
]
edits = st.lists(
    st.tuples(
        st.floats(0, 1), st.sampled_from([0, 1, 3, 40, 10**6]), st.sampled_from(_SPLINTERS) | st.binary(max_size=3)
    ),
    min_size=1,
    max_size=3,
)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["people", "x", "keypoints"]), inner),
    max_leaves=4,
)


def edited(sound, changes):
    data = sound.encode() if isinstance(sound, str) else sound
    for place, length, splinter in changes:
        start = int(place * len(data))
        data = data[:start] + splinter + data[start + length :]
    return data


def assert_clips_or_clear_error(path):
    try:
        clips = read_clips(path)
    except UserError as error:
        message = str(error)
    else:
        assert clips
        assert all(np.isfinite(clip.joints).any() and not np.isinf(clip.joints).any() for clip in clips)
        return
    assert ": " in message
    assert path.name in message or path.name in ("manifest.csv", "set.zip")  # these name the file within


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("damage") / "sound.npz", npz.dump(CLIP)).parent


@pytest.mark.parametrize("name", SOUND)
def test_the_files_are_sound_to_begin_with(folder, name):
    assert read_clips(save(folder / name, SOUND[name]))[0].frames >= 2


@pytest.mark.parametrize("name", SOUND)
@settings(max_examples=60)
@given(changes=edits)
def test_damaged_bytes(folder, name, changes):
    assert_clips_or_clear_error(save(folder / name, edited(SOUND[name], changes)))


@pytest.mark.parametrize("name", DOCUMENTS)
@given(steps=st.lists(st.integers(0, 60), max_size=6), value=json_values)
def test_valid_json_of_the_wrong_shape(folder, name, steps, value):
    def replaced(node, steps):
        if not steps or not isinstance(node, list | dict) or not node:
            return value
        key = list(node if isinstance(node, dict) else range(len(node)))[steps[0] % len(node)]
        copy = node.copy()
        copy[key] = replaced(node[key], steps[1:])
        return copy

    assert_clips_or_clear_error(save(folder / name, json.dumps(replaced(DOCUMENTS[name], steps))))


@given(changes=edits)
def test_damaged_yaml(folder, changes):
    path = save(folder / "config.yaml", edited("a: &x {b: [1, 2.5e-3], c: !!int 4}\nd:\n  - *x\n  - 'text'\n", changes))
    try:
        outcome = read_yaml(path)
    except UserError as error:
        outcome = str(error).startswith(str(path)) or error
    assert not isinstance(outcome, Exception)


@pytest.mark.parametrize("name", ["plain.mat", "own.parquet"])
def test_no_single_byte_of_metadata_ends_the_process(folder, name):
    """SciPy's and Arrow's readers both abort on some of these."""
    sound = SOUND[name]
    start = 128 if name.endswith("mat") else len(sound) - 8 - int.from_bytes(sound[-8:-4], "little")
    for at in range(start, start + 400):
        assert_clips_or_clear_error(save(folder / name, sound[:at] + bytes([sound[at] ^ 0x30]) + sound[at + 1 :]))


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(UserError, match="over the limit of 256 MB"):
        read_clips(tmp_path / "huge.json")


def test_deep_json_is_refused(tmp_path):
    with pytest.raises(UserError, match="nested more than 32 levels"):
        read_clips(save(tmp_path / "deep.json", "[" * 100_000))


def test_an_array_that_only_claims_to_be_huge(tmp_path):
    with (tmp_path / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 25, 3)})
    with pytest.raises(UserError, match="over the limit of 256 MB"):
        read_clips(tmp_path / "huge.npy")


def test_archives_that_unpack_too_far(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("joints.npy", bytes(257 * 2**20))
    with pytest.raises(UserError, match="unpacks to 257 MB"):
        read_clips(tmp_path / "big.zip")
    with pytest.raises(UserError, match="holds 257 MB, over the limit"):
        read_clips((tmp_path / "big.zip").rename(tmp_path / "big.npz"))
