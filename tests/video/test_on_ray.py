"""From videos to shards, a registered renderer and a served one, on real Ray and MLflow."""

import io
import json

import httpx
import numpy as np
import pytest

import filming
from commands import PATIENCE, User
from kinetune import read_clips
from kinetune.cluster.session import ray_session
from kinetune.datasets.sources import discover
from kinetune.processes import free_port
from kinetune.progress import Bar
from kinetune.rendering.config import RendererConfig
from kinetune.sweep.renderer_job import Job, train_renderer
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.weights import FOLDER_VARIABLE, weights_folder
from served import eventually, register

pytestmark = pytest.mark.ray
TINY = {"size": 32, "widths": [8, 16], "codes": 64, "discriminator_width": 4, "steps": 12, "checkpoint_every": 5}


@pytest.fixture(scope="module")
def cluster(samples):
    with ray_session():
        yield


def test_prepare_leaves_videos_to_actors_and_skips_a_damaged_one(cluster, kinetune, tmp_path, tai_chi, monkeypatch):
    for take in range(10):
        filming.write(tmp_path / f"data/{'ab'[take % 2]}/tai-chi/{take}.mp4", tai_chi[take:][:3])
    (tmp_path / "data/a/tai-chi/10.mp4").write_bytes(b"not a video")
    with monkeypatch.context() as patch:
        patch.setattr("kinetune.pose.sightings.watch", None)  # so that this process can estimate nothing
        report = json.loads(kinetune("prepare", "data", "--out", "shards", "--json"))
    assert report["clips"] == 10
    assert [reason[:36] for reason in report["skipped"]] == ["a/tai-chi/10.mp4: is a damaged video"]
    (stored,) = (clip for clip in read_clips("shards") if clip.take == "3")
    assert (stored.person, stored.action) == ("b", "tai-chi")
    monkeypatch.setenv("KINETUNE_HOME", str(tmp_path / "fresh"))
    np.testing.assert_array_equal(stored.joints, read_clips("data/b/tai-chi/3.mp4")[0].joints)


@pytest.mark.slow
def test_a_renderer_is_resumed_registered_used_and_served(cluster, kinetune, tmp_path, tai_chi, monkeypatch):
    user = User(tmp_path / "user")
    user.environment[FOLDER_VARIABLE] = str(weights_folder())
    monkeypatch.setenv("KINETUNE_HOME", str(user.folder / ".kinetune"))
    me = filming.write(tmp_path / "me.mp4", tai_chi[:12])
    dancer = filming.write(tmp_path / "dancer.mp4", tai_chi[12:], sound=filming.tune(0, 1))

    def press_ctrl_c(*progress):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Bar, "show", press_ctrl_c)
        patch.setattr("kinetune.progress.screen", None)
        with pytest.raises(KeyboardInterrupt):
            train_renderer(Job(discover(me).entries, RendererConfig(**TINY), "kinetune", "ana", False, 1))
    assert [run.info.status for run in user.runs()] == ["KILLED"]
    (tmp_path / "tiny.yaml").write_text(json.dumps(TINY))
    command = ["train-renderer", me, "--config", "tiny.yaml", "--cpus", 1, "--json"]
    assert "stopped at step 5; add --resume" in kinetune(*command, status=2)
    summary = json.loads(kinetune(*command, "--resume"))
    (run,) = user.runs()
    assert (run.info.status, summary["resumed_from_step"]) == ("FINISHED", 5)
    assert [point.step for point in user.mlflow().get_metric_history(run.info.run_id, "l1")] == [5, 10, 12]
    assert run.data.metrics["renderer_ssim"] == summary["held_out"]["renderer"]["ssim"]
    assert user.aliases() == {"kinetune-renderer": {"champion": 1}}

    register(LimbScaling(), "transfer")
    assert json.loads(kinetune("transfer", dancer, me, "--out", "me-dancing.mp4", "--json"))["renderer"] == "champion"
    assert json.loads(kinetune("transfer", me, dancer, "--out", "not-me.mp4", "--json"))["renderer"] is None

    port = free_port()
    user.mlflow().delete_registered_model_alias("kinetune-renderer", "champion")  # it comes while the server runs
    files = {"source": ("a.mp4", dancer.read_bytes()), "target": ("b.mp4", me.read_bytes())}
    with (
        user.running("serve", "--port", port),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE) as http,
    ):
        moved = http.post("/v1/transfer", files=files).json()
        assert http.post("/v1/render", json={}).status_code == 404
        kinetune("promote", "kinetune-renderer", 1)
        eventually(lambda: http.post("/v1/render", json={}).status_code == 422)
        rendered = http.post("/v1/render", json={"joints": moved["joints"], "layout": "body15"})
        figure = http.post("/v1/transfer?format=mp4", files=files)
        assert http.get("/v1/models").json()["renderer"]["version"] == 1
    assert rendered.headers["content-type"] == "video/mp4"
    local = filming.pictures_of("me-dancing.mp4").astype(int)
    assert np.abs(filming.pictures_of(io.BytesIO(rendered.content)) - local).mean() < 1
    assert np.abs(filming.pictures_of(io.BytesIO(figure.content)) - local).mean() > 30
    assert filming.sound_of(io.BytesIO(figure.content)).std() > 0.05
