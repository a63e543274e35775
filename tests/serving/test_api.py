import io
import json

import numpy as np
import pytest
from fastapi.testclient import TestClient
from numpy.testing import assert_array_equal

from kinetune.formats.files import write_file
from kinetune.serving import bodies
from kinetune.serving.api import Served, create_api
from kinetune.transfer.limb_scaling import LimbScaling

POSE = np.random.default_rng(0).normal(size=(20, 3)).tolist()


@pytest.fixture(scope="module")
def client(recognizer):
    return TestClient(
        create_api({"recognition": Served(recognizer, "r", 3), "transfer": Served(LimbScaling(), "t", 4)})
    )


def body(clip):
    return {"joints": np.where(np.isnan(clip.joints), None, clip.joints).tolist(), "layout": clip.layout}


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
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_other_bad_requests(client, demo_clips, monkeypatch):
    pair = {"source": body(demo_clips[0]), "target": body(demo_clips[1])}
    assert "cannot swap im" in client.post("/v1/transfer", json=pair | {"factors": ["im"]}).json()["detail"]
    assert "not JSON" in client.post("/v1/recognize", content=b"{").json()["detail"]
    assert client.post("/v1/recognize", files={"file": ("a.npz", b"junk")}).json()["detail"].startswith("a.npz: ")
    assert "-F file=@" in client.post("/v1/recognize", files={"flie": ("a.npz", b"")}).json()["detail"]
    monkeypatch.setattr(bodies, "MAX_BODY_BYTES", 100)
    assert client.post("/v1/transfer", json=pair).status_code == 413
    assert client.post("/v1/transfer", content=iter([json.dumps(pair).encode()])).status_code == 413


def test_an_npy_body_takes_its_layout_from_the_query(client, demo_clips):
    np.save(array := io.BytesIO(), demo_clips[-1].joints)
    answer = client.post("/v1/recognize?layout=kinect20", content=array.getvalue()).json()
    assert answer == client.post("/v1/recognize", json=body(demo_clips[-1])).json()
    assert "layout" in client.post("/v1/recognize?layout=coco17", content=array.getvalue()).json()["detail"]


def test_a_remedy_is_given_in_the_terms_of_http(client):
    np.save(array := io.BytesIO(), np.random.default_rng(0).normal(size=(9, 17, 3)))
    assert (
        "pass ?layout=coco17 or ?layout=h36m17"
        in client.post("/v1/recognize", content=array.getvalue()).json()["detail"]
    )
    named = client.post("/v1/recognize", files={"file": ("a.npy", array.getvalue())}, data={"layout": "h36m17"})
    assert "that h36m17 lacks" in named.json()["detail"]


def test_a_missing_champion_says_what_to_do(recognizer):
    response = TestClient(create_api({"recognition": Served(recognizer, "r", 1)})).post("/v1/transfer", json={})
    assert response.status_code == 404
    assert "kinetune sweep" in response.json()["detail"]
