"""From a folder to answers over HTTP, through real Ray, MLflow and Serve."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import httpx
import mlflow
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect

import browsing
from commands import QUICK, User
from kinetune import load_model, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.formats.files import write_file
from kinetune.processes import free_port
from kinetune.skeleton.digests import digests
from served import eventually

pytestmark = pytest.mark.ray
MEASURES = {"id_score", "id_score_ceiling", "target_rank1", "content_retention", "paired_error"}


@pytest.fixture(scope="module")
def user(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("user"))
    DemoSet(people=6, motions=5, takes=2).write(user.folder / "dances")
    sweep = user.run("sweep", "--data", "dances", "--config", QUICK, "--json")
    assert sweep.returncode == 0, sweep.stderr
    user.summary, user.commentary = json.loads(sweep.stdout), sweep.stderr.splitlines()
    user.source, user.target = (user.folder / f"dances/person-{n}/dance-{n - 3}/take-1.npz" for n in (5, 6))
    return user


def body(path):
    (clip,) = read_clips(path)
    return {"joints": clip.joints.tolist(), "layout": clip.layout}


def test_the_summary(user):
    assert user.summary["data"] | {"generated": True, "clips": 60, "shards_reused": False} == user.summary["data"]
    assert user.summary["recognition"]["test_accuracy"] > 0.9
    transfer = user.summary["transfer"]
    winner = transfer[transfer["winner"]]  # after sixteen steps IDPres is near limb scaling, so either may win
    assert {name: transfer[name] for name in MEASURES} == {name: winner[name] for name in MEASURES}
    assert transfer["idpres"]["paired_error"] != transfer["limb_scaling"]["paired_error"]
    assert transfer["people"]["test"] == ["person-5", "person-6"]


def test_a_first_sweep_shows_its_progress_and_no_librarys_chatter(user):
    ours = re.compile(r"(Sweeping|Starting Ray|Prepared|Calibrating|Testing|Registering)\b|[a-z ]+: \d/\d trials done")
    assert [line for line in user.commentary if not ours.match(line)] == []
    assert sum(line.startswith("transfer: 3/3 trials done, best merit") for line in user.commentary) == 1


def test_mlflow_has_one_parent_and_a_child_per_trial(user):
    runs, client = user.runs(), user.mlflow()
    stages = Counter(run.data.tags["stage"] for run in runs)
    assert stages == {"sweep": 1, "recognition features": 3, "recognition size": 2, "judge": 1, "transfer": 3 + 1}
    parent = user.summary["run_id"]
    for run in runs:
        assert run.info.status == "FINISHED"
        assert run.data.tags["data_fingerprint"] == user.summary["data"]["fingerprint"]
        assert "generated" in run.data.tags["data"]
        assert run.data.tags.get("mlflow.parentRunId") == (None if run.info.run_id == parent else parent)

    sizes = [run for run in runs if run.data.tags["stage"] == "recognition size"]
    best = max(sizes, key=lambda run: run.data.metrics["elbo"])
    assert int(best.data.params["n_states"]) == user.summary["recognition"]["settings"]["n_states"]
    curve = [point.value for point in sorted(client.get_metric_history(best.info.run_id, "elbo"), key=lambda p: p.step)]
    assert len(curve) > 2
    assert curve == sorted(curve)
    assert [run.info.run_id for run in sizes if "test_accuracy" in run.data.metrics] == [best.info.run_id]

    trial = next(run for run in runs if run.info.run_name == "transfer 1")
    assert MEASURES | {"rank1_raw", "rank1_rec", "rank1_cross", "loss_paired"} <= set(trial.data.metrics)
    assert trial.data.params["tpp_scales"] == "[1, 2, 4]"
    assert Image.open(client.download_artifacts(parent, "transfer.gif")).n_frames == 64
    assert Image.open(client.download_artifacts(parent, "confusion_matrix.png")).format == "PNG"
    assert Image.open(client.download_artifacts(parent, "lag_posteriors.png")).format == "PNG"


@pytest.mark.slow
def test_the_links_of_the_ui_sort_and_compare_trials_and_lead_to_plots_and_champions(user):
    runs = {run.info.run_name: run for run in user.runs()}
    with user.running("ui", "--port", free_port()), browsing.browser() as page:
        links = dict(re.findall(r"^ *(.+): (http\S+)$", (user.folder / "ui.log").read_text(), re.MULTILINE))
        page.set_viewport_size({"width": 1800, "height": 1000})
        for title, metric, trials in [
            ("Recognition sizes by ELBO", "elbo", 2),
            ("Transfer trials by ID-Score", "id_score", 4),
        ]:
            page.goto("about:blank")
            page.goto(links[title])
            names = page.get_by_role("link", name=re.compile(r"^(transfer \d|limb scaling|recognition size \d)$"))
            expect(page.get_by_text(f"{trials} matching runs")).to_be_visible()
            expect(page.get_by_role("columnheader", name=metric).first).to_be_visible()
            expect(names).to_have_count(trials)
            shown = sorted(names.all(), key=lambda link: link.bounding_box()["y"])
            scores = [runs[link.inner_text()].data.metrics[metric] for link in shown]
            assert scores == sorted(scores, reverse=True)
        page.locator(".ag-header-select-all:visible input").check()
        page.get_by_role("button", name="Compare", exact=True).click()
        expect(page.get_by_text("Comparing 4 Runs").first).to_be_visible()

        page.goto("about:blank")
        page.goto(links["Sweeps, with their plots"])
        page.get_by_role("link", name="sweep of dances").click()
        page.get_by_role("tab", name="Artifacts").click()
        expect(page.get_by_text("confusion_matrix.png").first).to_be_visible()
        page.goto(links["The champions"])
        expect(page.get_by_text("champion").first).to_be_visible()
        for task in "recognition", "transfer", "identity":  # the list shows only one alias of each model
            page.goto("about:blank")
            page.goto(f"{links['The champions']}/kinetune-{task}")
            expect(page.get_by_role("row").filter(has_text="Version").filter(has_text="champion")).to_have_count(1)


@pytest.mark.slow
def test_a_server_that_is_starting_says_so(user):
    port, statuses = free_port(), []
    with user.running("serve", "--port", port, until="Loading"):

        def is_ready():
            with suppress(httpx.TransportError):
                answer = httpx.get(f"http://127.0.0.1:{port}/healthz", timeout=60)
                statuses.append((answer.status_code, answer.headers.get("retry-after")))
                return answer.is_success

        eventually(is_ready)
    assert set(statuses) == {(503, "1"), (200, None)}


def test_http_pyfunc_and_the_command_line_agree(user, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", user.tracking_uri)
    clip, pair, port = body(user.source), {"source": body(user.source), "target": body(user.target)}, free_port()
    with user.running("serve", "--port", port), httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as http:
        recognised = http.post("/v1/recognize", json=clip).json()
        assert (
            http.post("/v1/recognize", files={"file": (user.source.name, user.source.read_bytes())}).json()
            == recognised
        )
        transferred = http.post("/v1/transfer", json=pair).json()
        assert http.get("/v1/models").json()["transfer"]["kind"] == user.summary["transfer"]["winner"]
        assert http.post("/v1/recognize", json={}).status_code == 422
    assert (recognised["action"], recognised["version"]) == ("dance-2", 1)
    assert np.shape(transferred["joints"]) == (64, 15, 2)

    def pyfunc(name):
        return mlflow.pyfunc.load_model(f"models:/kinetune-{name}")

    assert pyfunc("recognition@champion").predict(clip)["probability"] == pytest.approx(recognised["probability"])
    assert_allclose(pyfunc("transfer@champion").predict([pair])[0]["joints"], transferred["joints"], atol=1e-6)
    assert np.shape(pyfunc("transfer@idpres").predict(pair)["joints"]) == (64, 15, 2)
    gallery = [body(user.target) | {"person": "six"}, clip | {"person": "five"}]
    ranked = pyfunc("identity@champion").predict({"probe": clip, "gallery": gallery})["people"]
    assert [match["person"] for match in ranked] == ["five", "six"]

    assert user.run("export", "kinetune-recognition", "exported").returncode == 0
    results = user.json("recognize", user.source.parent, "--model", "exported")["results"]
    assert (results[0]["file"], results[0]["probability"]) == (
        str(user.source),
        pytest.approx(recognised["probability"]),
    )
    # What a sweep read from its shards is known again in the files, or `evaluate` would score a model on it.
    clips = read_clips(user.folder / "dances")
    seen = np.isin(digests(each.joints for each in clips), load_model(user.folder / "exported").seen_)
    assert seen.tolist() == [each.person != "person-4" for each in clips]
    assert user.json("transfer", user.source, user.target, "--out", "moved.npz")["projected"]
    assert_allclose(read_clips(user.folder / "moved.npz")[0].joints, transferred["joints"], atol=1e-6)


@pytest.mark.slow
def test_a_second_sweep_reuses_its_work_and_keeps_champions_that_it_only_equals(user):
    before = user.aliases()
    again = user.json("sweep", "--data", "dances", "--config", QUICK, "--only", "transfer")
    assert again["data"]["shards_reused"]
    assert again["transfer"]["judge_reused"]
    for claim in again["models"]:
        assert claim["alias"] == "idpres" or "does not beat" in claim["reason"]
    assert {name: aliases["champion"] for name, aliases in user.aliases().items()} == {
        name: aliases["champion"] for name, aliases in before.items()
    }
    newer = again["models"][0]["version"]
    assert user.json("promote", "kinetune-transfer", newer)["previous"] == int(before["kinetune-transfer"]["champion"])
    assert int(user.aliases()["kinetune-transfer"]["champion"]) == newer


@pytest.mark.slow
def test_when_all_trials_fail_no_champion_changes(user):
    before, settings = user.aliases(), {"recognition": {"features": {"trials": 1}, "size": {"trials": 1}}}
    settings["transfer"] = {
        "model": {"width": 8, "steps": 8, "learning_rate": 1e30},
        "search": {"trials": 2},
        "judge": {"steps": 10},
    }
    (user.folder / "diverges.yaml").write_text(json.dumps(settings))
    result = user.run("sweep", "--data", "dances", "--config", "diverges.yaml", "--name", "doomed")
    assert result.returncode == 2
    assert "all 2 trials of 'transfer' failed; the first: training diverged" in result.stderr
    assert "Traceback" not in result.stderr
    assert user.aliases() == before
    assert Counter(run.info.status for run in user.runs("doomed"))["FAILED"] == 2 + 1


def test_a_mixed_data_set_without_people_gets_a_recogniser_and_says_what_it_did(user):
    for clip in DemoSet(people=4, motions=2, takes=2).clips():
        seen = clip.to_2d().to_layout("body15") if clip.person == "person-2" else clip
        # Names that came again in every folder would be taken for actions, and the folders for people.
        name = f"{clip.action}-{clip.person}-{clip.take}.csv"
        write_file(replace(seen, person=None), user.folder / "mixed" / clip.action / name)
    (user.folder / "mixed/dance-1/broken.csv").write_text("")  # the first file, so a candidate for the next steps
    result = user.run("sweep", "--data", "mixed", "--config", QUICK, "--name", "mixed")
    assert result.returncode == 0, result.stderr
    for line in (
        "Recognition: 100.0%",
        "not of people",
        "recogniser is 2-D",
        "Transfer skipped",
        "broken.csv: is empty",
        f"file=@{user.folder}/mixed/dance-1/dance-1-person-1",
    ):
        assert line in result.stdout + result.stderr


@pytest.mark.slow
def test_ctrl_c_in_a_search_leaves_no_process_and_no_open_run(user):
    before = user.aliases()
    (user.folder / "long.yaml").write_text("recognition: {features: {trials: 5000}}")
    with user.running("sweep", "--data", "dances", "--config", "long.yaml", "--name", "cut", until="best validation"):
        assert len(user.processes()) > 5
    assert {run.info.status for run in user.runs("cut")} == {"FINISHED", "KILLED"}
    assert user.aliases() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sweep", "--data", "nowhere"], "nowhere: no such file or folder"),
        (["sweep", "--config", "typo.yaml"], "typo.yaml: unknown key 'sede'"),
        (["sweep", "--config", "absent.yaml"], "absent.yaml"),
        (["recognize", "dances/person-1/dance-1/take-1.npz", "--model", "dances"], "not a saved kinetune model"),
        (["promote", "kinetune-recognition", "1", "--alias", "latest"], "cannot set the alias 'latest'"),
        (["serve", "--name", "other", "--port", str(free_port())], "no champions; pass --name kinetune"),
        (["recognize", "dances/person-1/dance-1/take-1.npz", "--name", "other"], "no champion; pass --name kinetune"),
        (["promote", "kinetune-recognition", "44"], "has no version 44; its latest are: 1"),
        (["promote", "kinetune-recognition", "9" * 23], "has no version 999"),
        (["promote", "kinetune-recognition", "1", "--alias", "idpres"], "is of kind recognizer"),
        (["export", "recognition", "out"], "the registry has: kinetune-identity"),
        (["export", "kinetune-recognition", "out", "--alias", "best"], "its aliases are: champion"),
        (["export", "kinetune-recognition", "typo.yaml/out"], "typo.yaml is a file"),
    ],
)
def test_mistakes_exit_2_with_one_line(user, arguments, cause):
    (user.folder / "typo.yaml").write_text("sede: 1")
    result = user.run(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_unusable_data_is_refused_before_ray_starts(user):
    result = user.run("sweep", "--data", "dances/person-1/dance-1")
    assert result.returncode == 2
    assert "Prepared" in result.stderr
    assert "Starting Ray" not in result.stderr


@pytest.mark.parametrize(("variable", "prefix"), [("MLFLOW_TRACKING_URI", "sqlite:///"), ("KINETUNE_STORAGE", "")])
def test_a_store_that_cannot_be_used_is_named(user, monkeypatch, variable, prefix):
    (file := user.folder / "notes.txt").write_text("neither a database nor a folder " * 9)
    monkeypatch.setitem(user.environment, variable, f"{prefix}{file}")
    result = user.run("sweep", "--data", "dances")
    assert result.returncode == 2
    assert f"check {variable}" in result.stderr.splitlines()[-1]
