import io
import shutil
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from PIL import Image

from kinetune import Clip, read_clips
from kinetune.formats.files import dump_clip, write_file
from kinetune.identity.config import JudgeConfig
from kinetune.identity.judge import GaitJudge
from kinetune.serving import answers
from kinetune.serving.champions import Served
from kinetune.serving.operations import OPERATIONS
from kinetune.settings import MAX_ANIMATION_FRAMES, MAX_REQUEST_CLIPS, MAX_REQUEST_FRAMES
from kinetune.transfer.limb_scaling import LimbScaling
from served import body, client_of

POSE = np.random.default_rng(0).normal(size=(20, 3)).tolist()


@pytest.fixture(scope="module")
def client(recognizer, demo_takes):
    judge = GaitJudge.train(demo_takes, JudgeConfig(steps=2))
    models = {"recognition": recognizer, "transfer": LimbScaling(), "identity": judge}
    client = client_of({task: Served(model, task, n) for n, (task, model) in enumerate(models.items(), 3)})
    client.event_hooks["response"] = [is_as_documented]
    with client:
        yield client


def is_as_documented(response):
    if response.headers["content-type"] == "application/json":
        (operation,) = (each for each in OPERATIONS if each.path == response.url.path)
        (operation.answer if response.is_success else answers.Refusal).model_validate_json(response.read())


def npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


def npz(clip, name="clip.npz"):
    return name, dump_clip(clip, ".npz")


def test_null_is_a_missing_joint(client, recognizer, demo_clips):
    joints = demo_clips[-1].joints.copy()
    joints[5:12, 7] = np.nan
    clip = demo_clips[-1].with_joints(joints)
    answer = client.post("/v1/recognize", json=body(clip)).json()
    assert (answer["action"], answer["version"]) == (clip.action, 3)
    assert answer["probability"] == recognizer.predict_proba([clip]).max()
    assert answer["probability"] > answer["runners_up"][0]["probability"] >= answer["runners_up"][1]["probability"]


def test_json_and_uploads_give_the_librarys_joints(client, demo_clips, tmp_path):
    source, *targets = demo_clips[0], demo_clips[-1], demo_clips[-3]
    expected = LimbScaling().transfer(source, targets).joints
    as_json = client.post("/v1/transfer", json={"source": body(source), "target": [body(clip) for clip in targets]})
    files = []
    for field, clip in zip(("source", "target", "target"), (source, *targets), strict=True):
        write_file(clip, tmp_path / "clip.npz")
        files.append((field, ("../a name é.npz", (tmp_path / "clip.npz").read_bytes())))
    for response in (as_json, client.post("/v1/transfer", files=files)):
        assert_array_equal(np.float32(response.json()["joints"]), expected)


@pytest.mark.parametrize(
    ("request_body", "cause"),
    [
        ({"joints": [POSE]}, "layout"),
        ({"joints": [POSE], "layout": "squid"}, "unknown layout"),
        ({"joints": [POSE], "layout": "body15"}, "shape"),
        ({"joints": [], "layout": "kinect20"}, "shape"),
        ({"joints": [POSE, POSE[:3]], "layout": "kinect20"}, "nested evenly"),
        ({"joints": {"a": 1}, "layout": "kinect20"}, "nested evenly"),
        ({"joints": [[[1e300] * 3] * 20], "layout": "kinect20"}, "infinite"),
        ({"joints": [[[None] * 3] * 20], "layout": "kinect20"}, "no frame"),
        ({"joints": [[point[:2] for point in POSE]], "layout": "kinect20"}, "needs 3-D"),
        ({"joints": [POSE], "layout": "kinect20", "jionts": 1}, "unknown key"),
        ([1], "dictionary"),
    ],
)
def test_bad_clips_get_422_with_the_cause(client, request_body, cause):
    response = client.post("/v1/recognize", json=request_body)
    assert (response.status_code, response.headers["x-model-version"]) == (422, "3")
    assert cause in response.json()["detail"]


def test_other_bad_requests(client, demo_clips):
    pair = {"source": body(demo_clips[0]), "target": body(demo_clips[1])}
    assert "cannot swap im" in client.post("/v1/transfer", json=pair | {"factors": ["im"]}).json()["detail"]
    assert "not JSON" in client.post("/v1/recognize", content=b"{").json()["detail"]
    assert client.post("/v1/recognize", files={"file": ("a.npz", b"junk")}).json()["detail"].startswith("a.npz: ")
    assert "-F file=@" in client.post("/v1/recognize", files={"flie": ("a.npz", b"")}).json()["detail"]
    assert "is for files" in client.post("/v1/recognize?layout=kinect20", json=pair["source"]).json()["detail"]
    assert "cannot answer as 'mp3'" in client.post("/v1/transfer?format=mp3", json=pair).json()["detail"]
    assert "no file called 'source'" in client.post("/v1/transfer", content=npy([POSE])).json()["detail"]
    flat = pair | {"target": [pair["target"], {"joints": POSE, "layout": "kinect20"}]}
    assert client.post("/v1/transfer", json=flat).json()["detail"].startswith("target.1: joints have shape")
    slow = {"joints": [POSE] * (MAX_REQUEST_FRAMES // 30), "layout": "kinect20", "fps": 1}
    assert "frames, over the limit" in client.post("/v1/transfer", json=pair | {"source": slow}).json()["detail"]
    for text in b"Infinity", b"NaN", b"1e999":
        assert client.post("/v1/recognize", content=b'{"joints": [[[%s]]]}' % text).status_code == 422
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert client.post("/v1/recognize", content=b"--b\r\n\0junk", headers=form).status_code in (400, 422)


def npy_header(shape):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy(np.array([{"a": 1}]), allow_pickle=True), "pickle"),
        (npy_header((10**12, 20, 3)), "over the limit"),
        (npy_header((9, 20, 3)), "damaged"),
        (b"\x93NUMPY\x02\x00" + (2**31).to_bytes(4, "little"), "damaged"),
        (npy(np.zeros((0, 20, 3))), "shape"),
        (npy(np.full((9, 20, 3), np.inf)), "infinite"),
        (npy(np.full((9, 20, 3), "a")), "floats"),
        (npy(np.ones((MAX_REQUEST_FRAMES + 1, 20, 3), np.int8)), "frames, over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays_get_422_with_the_cause(client, data, cause):
    for sent in {"content": data}, {"files": {"file": ("a.npy", data)}}:
        response = client.post("/v1/recognize?layout=kinect20", **sent)
        assert response.status_code == 422
        assert cause in response.json()["detail"]


@given(
    arrays(
        float, st.tuples(st.integers(1, 12), st.just(20), st.just(3)), elements=st.floats(-1e9, 1e9) | st.just(np.nan)
    ),
    st.none() | st.floats(1e-300, 1e300),
)
def test_any_clip_of_the_right_shape_gets_numbers_or_a_refusal(client, joints, fps):
    clip = body(Clip(joints, "kinect20")) | {"fps": fps}
    for path, sent in {
        "recognize": clip,
        "recognize/segments": clip,
        "transfer": {"source": clip, "target": clip},
        "transfer?format=gif": {"source": clip, "target": clip},
        "identify": {"probe": clip, "gallery": [clip | {"person": "a"}]},
    }.items():
        response = client.post(f"/v1/{path}", json=sent)
        assert response.status_code in (200, 422)
        if path == "transfer" and response.is_success:
            assert b"null" not in response.content


def test_an_npy_body_takes_its_layout_from_the_query(client, demo_clips):
    array = npy(demo_clips[-1].joints)
    answer = client.post("/v1/recognize?layout=kinect20", content=array).json()
    assert answer == client.post("/v1/recognize", json=body(demo_clips[-1])).json()
    assert "layout" in client.post("/v1/recognize?layout=coco17", content=array).json()["detail"]


def test_a_remedy_is_given_in_the_terms_of_http(client):
    array = npy(np.random.default_rng(0).normal(size=(9, 17, 3)))
    assert "pass ?layout=coco17 or ?layout=h36m17" in client.post("/v1/recognize", content=array).json()["detail"]
    named = client.post("/v1/recognize", files={"file": ("a.npy", array)}, data={"layout": "h36m17"})
    assert "that h36m17 lacks" in named.json()["detail"]


def test_a_missing_champion_says_what_to_do(recognizer):
    response = client_of({"recognition": Served(recognizer, "r", 1)}).post("/v1/transfer", json={})
    assert response.status_code == 404
    assert "/v1/models" in response.json()["detail"]


def test_a_batch_keeps_its_order_and_names_a_bad_clip(client, demo_clips):
    clips = demo_clips[-12::2]
    results = client.post("/v1/recognize/batch", json={"clips": [body(clip) for clip in clips]}).json()["results"]
    assert [result["action"] for result in results] == [clip.action for clip in clips]
    files = [("file", npz(clip, f"{clip.action}.npz")) for clip in clips]
    uploaded = client.post("/v1/recognize/batch", files=files).json()["results"]
    assert uploaded == [result | {"file": f"{result['action']}.npz"} for result in results]
    bad = client.post("/v1/recognize/batch", json={"clips": [body(clips[0]), body(clips[0].to_2d())]})
    assert bad.json()["detail"].startswith("clips.1: this model needs 3-D")
    many = {"clips": [{"joints": [POSE], "layout": "kinect20"}] * (MAX_REQUEST_CLIPS + 1)}
    assert "clips, over the limit" in client.post("/v1/recognize/batch", json=many).json()["detail"]


def test_a_long_recording_is_cut_where_its_clips_were_joined(client, demo_clips):
    parts = demo_clips[-6::2]
    joined = parts[0].with_joints(np.concatenate([clip.joints for clip in parts]))
    segments = client.post("/v1/recognize/segments", json=body(joined)).json()["segments"]
    assert [segment["action"] for segment in segments] == [clip.action for clip in parts]
    assert [segment["end"] for segment in segments] == pytest.approx([64, 128, 192], abs=6)


def test_a_transfer_downloads_as_keypoints_or_an_animation(client, demo_clips, tmp_path):
    source, target = demo_clips[0], demo_clips[-1]
    pair = {"source": body(source), "target": body(target)}
    for form in "csv", "npz", "parquet":
        response = client.post(f"/v1/transfer?format={form}", json=pair)
        assert response.headers["x-model-version"] == "4"
        (path := tmp_path / f"result.{form}").write_bytes(response.content)
        assert read_clips(path)[0].joints == pytest.approx(LimbScaling().transfer(source, target).joints, abs=1e-5)
    gif = client.post("/v1/transfer?format=gif", files={"source": npz(source), "target": npz(target)})
    assert Image.open(io.BytesIO(gif.content)).n_frames == source.frames
    long = source.with_joints(np.resize(source.joints, (MAX_ANIMATION_FRAMES + 1, 20, 3)))
    assert "shorten" in client.post("/v1/transfer?format=gif", json=pair | {"source": body(long)}).json()["detail"]


@pytest.mark.parametrize("factors", [[], ["mc"], ["mc", "hs"]])
def test_factors_reach_the_model_from_json_and_from_a_form(client, demo_clips, factors):
    source, target = demo_clips[0], demo_clips[-1]
    as_json = client.post("/v1/transfer", json={"source": body(source), "target": body(target), "factors": factors})
    files = {"source": npz(source), "target": npz(target)}
    for response in as_json, client.post("/v1/transfer", files=files, data={"factors": ",".join(factors)}):
        assert_array_equal(
            np.float32(response.json()["joints"]), LimbScaling().transfer(source, target, factors).joints
        )


def test_identify_puts_the_probes_own_person_first(client, demo_clips):
    probe, other = demo_clips[0], demo_clips[-1]
    gallery = [body(other) | {"person": "other"}, body(probe) | {"person": "same"}]
    people = client.post("/v1/identify", json={"probe": body(probe), "gallery": gallery}).json()["people"]
    assert [match["person"] for match in people] == ["same", "other"]
    assert people[0]["distance"] < people[1]["distance"] / 20  # rounding differs with the size of a batch
    files = [("probe", npz(probe)), ("gallery", npz(other)), ("gallery", npz(replace(probe, person=None), "ann.npz"))]
    assert [match["person"] for match in client.post("/v1/identify", files=files).json()["people"]] == [
        "ann",
        "person-9",
    ]
    unnamed = client.post("/v1/identify", json={"probe": body(probe), "gallery": [body(other)]})
    assert "needs a 'person'" in unnamed.json()["detail"]


def test_frame_files_come_loose_or_in_any_archive(client, demo_clips, tmp_path):
    write_file(LimbScaling().transfer(demo_clips[0], demo_clips[0]), folder := tmp_path / "walk")
    expected = LimbScaling().transfer(*read_clips(folder), demo_clips[-1]).joints
    zipped, tarred = (Path(shutil.make_archive(str(folder), form, tmp_path, "walk")) for form in ("zip", "gztar"))
    for paths in list(folder.iterdir()), [zipped], [tarred]:
        files = [*(("source", (path.name, path.read_bytes())) for path in paths), ("target", npz(demo_clips[-1]))]
        assert_array_equal(np.float32(client.post("/v1/transfer", files=files).json()["joints"]), expected)


def test_a_tar_archive_is_refused_by_the_size_that_it_claims(client):
    member = tarfile.TarInfo("huge.npy")
    member.size = 2**32
    assert "over the limit" in client.post("/v1/recognize", files={"file": ("a.tar", member.tobuf())}).json()["detail"]


@pytest.mark.parametrize(
    "sample",
    [
        "alphapose/coco17-skating/alphapose-results.json",
        "bvh/walk-cycle.bvh",
        "mediapipe/wide-biomech/pose_landmarks.csv",
        "mmpose/h36m-3d/results_demo.json",
        "ntu/S001C001P001R001A001.skeleton",
        "openpose/body25-lcm/tall_man",
        "../utd-mhad/a1_s1_t1_skeleton.mat",
    ],
)
def test_real_files_upload_as_the_library_reads_them(client, real_data, demo_clips, sample):
    path = real_data / "samples" / sample
    files = [("source", (file.name, file.read_bytes())) for file in (path.iterdir() if path.is_dir() else [path])]
    answer = client.post("/v1/transfer", files=[*files, ("target", npz(demo_clips[0]))]).json()
    assert_array_equal(np.float32(answer["joints"]), LimbScaling().transfer(*read_clips(path), demo_clips[0]).joints)


def test_a_file_sent_without_curls_at_sign_gets_that_advice(client):
    answer = client.post("/v1/recognize", files={"file": (None, "clip.npz")})
    assert (answer.status_code, answer.json()["detail"].endswith("-F file=@FILE")) == (422, True)
