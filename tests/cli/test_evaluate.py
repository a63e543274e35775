import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from mlflow import MlflowClient

from kinetune import ActionRecognizer, read_clips
from kinetune.cli.main import main
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.performances import Performances
from kinetune.formats.files import write_file
from kinetune.settings import tracking_uri
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.training import train

pytestmark = pytest.mark.ray


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DemoSet(people=7, motions=6, takes=1).write(tmp_path / "dances")
    (tmp_path / "small.yaml").write_text("transfer: {judge: {steps: 2, identities: 8}}")

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(["evaluate", "--data", "dances", "--config", "small.yaml", *arguments])
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


def test_the_report_has_every_table_and_is_logged(evaluate, tmp_path):
    elsewhere = Performances.of(list(DemoSet(people=3, motions=4, takes=1, seed=1).clips()))
    train(elsewhere, IDPresConfig(width=8, steps=3), "<b>other</b> data").save("idpres")
    ActionRecognizer().fit([clip for clip in read_clips("dances") if clip.person != "person-4"]).save("recognizer")

    result = evaluate("--model", "idpres", "--model", "recognizer", "--ablations", "--out", "report", "--json")

    models = result["transfer"]["models"]
    assert list(models) == ["IDPres", "Limb scaling", "Replay (a control)"]
    assert list(models["IDPres"]["judges"]) == ["gaitgraph", "gaitgraph2", "gait_tr"]
    assert list(models["IDPres"]["swaps"]) == ["AAA", "ABA", "ABB", "AAB", "BAA"]
    assert models["IDPres"]["swaps"]["ABB"]["paired_error"] == pytest.approx(models["IDPres"]["paired_error"])
    assert models["IDPres"]["ablations"].keys() >= {"whole", "without TPP", "without W_id", "without AdaIN"}
    assert models["Limb scaling"]["mae"] < 1e-6 < models["Replay (a control)"]["mae"]
    assert models["Replay (a control)"]["unseen_motions"]["gaitgraph"]["content_retention"] == 0
    assert result["recognition"]["test_accuracy"] == 1
    page = (tmp_path / "report/report.html").read_text()
    assert "cross-domain" in page
    assert "&lt;b&gt;other" in page
    assert page.count("data:image/") == 6
    client = MlflowClient(tracking_uri())
    assert client.get_run(result["run_id"]).data.metrics["idpres/paired_error"] == models["IDPres"]["paired_error"]
    assert "report.html" in [each.path for each in client.list_artifacts(result["run_id"])]


def retest(folder, people):
    """The same files under other names, with these people as the test set."""
    files = sorted(folder.rglob("*.npz"))
    rows = [f"{file},{file.parts[-3]} again,{'test' if file.parts[-3] in people else 'train'}" for file in files]
    (manifest := folder.with_name("again") / "manifest.csv").parent.mkdir(exist_ok=True)
    manifest.write_text("\n".join(["path,person,split", *rows]))
    return str(manifest)


def test_no_model_is_scored_on_what_it_was_trained_on(evaluate, tmp_path):
    clips = [clip for clip in read_clips("dances") if clip.person in ("person-1", "person-2", "person-3")]
    ActionRecognizer(n_states=2).fit(clips).save("recognizer")
    train(Performances.of(clips), IDPresConfig(width=8, steps=1)).save("idpres")
    LimbScaling().save("scaling")
    models = ["--judge", "gaitgraph", "--model", "recognizer", "--model", "idpres"]

    data = retest(tmp_path / "dances", ["person-3", "person-4"])
    result = evaluate("--data", data, *models, "--model", "scaling", "--json")
    counts = [result["recognition"][name] for name in ("test_people", "test_clips", "left_out_as_trained_on")]
    assert counts == [["person-4 again"], 6, 6]
    assert "IDPres" not in result["transfer"]["models"]
    assert "trained on test people (person-3 again)" in result["skipped"]["IDPres"]

    data = retest(tmp_path / "dances", ["person-1", "person-2"])
    assert "trained on all 12 test clips" in evaluate("--data", data, *models, status=2)
    data = retest(tmp_path / "dances", ["person-4", "person-5"])
    assert "on other people" in evaluate("--data", data, *models)


def test_ablations_need_a_model_that_has_some(evaluate):
    LimbScaling().save("scaling")
    assert "--ablations needs an IDPres" in evaluate("--model", "scaling", "--ablations", status=2)


def test_the_terminal_gets_the_main_tables_and_the_page_all(evaluate, tmp_path):
    LimbScaling().save("scaling")
    printed = evaluate("--model", "scaling", "--judge", "gaitgraph", "--out", "report")
    page = (tmp_path / "report/report.html").read_text()
    assert [title in printed for title in ("Identity by GaitGraph", "Reconstruction")] == [True, False]
    assert "Reconstruction" in page


def test_another_tools_limb_scaling_scores_as_ours_does(evaluate, tmp_path):
    evaluate("--write-jobs", "jobs")
    (tmp_path / "theirs").mkdir()
    with (tmp_path / "jobs/jobs.csv").open() as table:
        for number, job in enumerate(csv.DictReader(table)):
            (source,), target = (read_clips(tmp_path / "jobs" / job[role]) for role in ("source", "target"))
            result, name = LimbScaling().transfer(source, target), tmp_path / "theirs" / job["output"]
            if number % 2:
                np.save(name, result.joints)
            else:
                write_file(replace(result, units=None), name.with_suffix(".csv"))

    models = evaluate("--outputs", "theirs", "--judge", "gaitgraph", "--json")["transfer"]["models"]

    for measure in "id_score", "target_rank1", "content_retention", "paired_error":
        assert models["theirs"][measure] == pytest.approx(models["Limb scaling"][measure], abs=1e-5)
    (tmp_path / "theirs/crossed-1.csv").unlink()
    assert "lacks 1 of the outputs, such as crossed-1" in evaluate("--outputs", "theirs", status=2)
    for wrong in result.joints[:60], 300 * result.joints:
        np.save(tmp_path / "theirs/crossed-1", wrong)
        assert "64 frames, and be in metres" in evaluate("--outputs", "theirs", status=2)


def test_with_no_model_it_says_how_to_get_one(evaluate):
    assert "kinetune sweep" in evaluate(status=2)
