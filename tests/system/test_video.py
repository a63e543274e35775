"""From videos to shards, a registered renderer and a served one, on real Ray and MLflow."""

import io
import json
import socket
import sys

import av
import httpx
import numpy as np
import pytest

import filming
from commands import KINETUNE, PATIENCE, REPOSITORY, User
from kinetune import read_clips
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.weights import FOLDER_VARIABLE, weights_folder
from served import eventually, register

pytestmark = pytest.mark.ray
TINY = "{size: 32, widths: [8, 16], codes: 64, discriminator_width: 4, batch: 2, checkpoint_every: 5}"


@pytest.fixture
def user(tmp_path, real_data, weights, monkeypatch):
    user = User(tmp_path / "user")
    user.environment[FOLDER_VARIABLE] = str(weights_folder())
    monkeypatch.setenv("KINETUNE_HOME", str(user.folder / ".kinetune"))
    return user


@pytest.fixture(scope="module")
def pictures(real_data):
    return filming.pictures_of(real_data / "samples" / "video" / "ta_chi.mp4")


def test_prepare_spreads_videos_over_actors_and_skips_a_damaged_one(user, pictures):
    for take in range(10):
        filming.write(user.folder / f"data/{'ab'[take % 2]}/tai-chi/{take}.mp4", pictures[200 + 4 * take :][:4])
    (user.folder / "data/a/tai-chi/10.mp4").write_bytes(b"not a video")
    report = user.json("prepare", "data", "--out", "shards")
    assert report["clips"] == 10
    assert [reason[:36] for reason in report["skipped"]] == ["a/tai-chi/10.mp4: is a damaged video"]
    cached = {path: path.stat().st_mtime_ns for path in (user.folder / ".kinetune/keypoints").iterdir()}
    assert len(cached) == 10
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINETUNE_HOME", str(user.folder / "fresh"))
        (direct,) = read_clips(user.folder / "data/b/tai-chi/3.mp4")
    (stored,) = (clip for clip in read_clips(user.folder / "shards") if clip.take == "3")
    assert (stored.person, stored.action) == ("b", "tai-chi")
    np.testing.assert_array_equal(stored.joints, direct.joints)


def test_a_renderer_is_resumed_registered_used_and_served(user, pictures):
    filming.write(user.folder / "me.mp4", pictures[200:220])
    dancer = filming.write(user.folder / "dancer.mp4", pictures[220:230], sound=filming.tune(0, 1))
    (user.folder / "tiny.yaml").write_text(TINY)
    options = ["me.mp4", "--config", "tiny.yaml", "--cpus", 1]
    with user.started([*KINETUNE, "train-renderer", *options, "--steps", 10**6], log := user.folder / "log") as first:
        eventually(lambda: "Step 5 of" in log.read_text() or first.poll() is not None)
        first.terminate()
        first.wait(PATIENCE)
    step = int(max(user.folder.glob(".kinetune/renderers/*/step-*")).name.removeprefix("step-"))
    job = [sys.executable, REPOSITORY / "pipelines/train_renderer.py", *options, "--steps", step + 7, "--json"]
    assert f"stopped at step {step}; add --resume" in user.call(job).stderr
    result = user.call([*job, "--resume"])
    assert result.returncode == 0, result.stderr
    summary, client = json.loads(result.stdout), user.mlflow()
    assert [point.step for point in client.get_metric_history(summary["run"], "l1")] == [step + 5, step + 7]
    assert sorted(run.info.status for run in user.runs()) == ["FINISHED", "KILLED"]
    assert client.get_run(summary["run"]).data.metrics["renderer_ssim"] == summary["held_out"]["renderer"]["ssim"]
    assert user.aliases() == {"kinetune-renderer": {"champion": 1}}

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    register(LimbScaling(), "transfer")
    assert user.json("transfer", "dancer.mp4", "me.mp4", "--out", "me-dancing.mp4")["renderer"] == "champion"
    with (
        user.running("serve", "--port", port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE) as http,
    ):
        files = {"source": ("a.mp4", dancer.read_bytes()), "target": ("b.mp4", (user.folder / "me.mp4").read_bytes())}
        moved = http.post("/v1/transfer", files=files).json()
        answer = http.post("/v1/render", json={"joints": moved["joints"], "layout": "body15"})
        figure = http.post("/v1/transfer?format=mp4", files=files)
        assert http.get("/v1/models").json()["renderer"]["version"] == 1
    assert answer.headers["content-type"] == "video/mp4"
    served, drawn, local = map(
        filming.pictures_of, (io.BytesIO(answer.content), io.BytesIO(figure.content), user.folder / "me-dancing.mp4")
    )
    assert np.abs(served.astype(int) - local).mean() < 1
    assert np.abs(drawn.astype(int) - local).mean() > 30
    with av.open(io.BytesIO(figure.content)) as file:
        assert file.streams.audio
