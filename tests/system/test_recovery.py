"""A reproducible sweep ends the same, to the byte, whatever happens to it on the way."""

import json
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from commands import KINETUNE, User
from kinetune.datasets.demo import DemoSet
from served import eventually

pytestmark = [pytest.mark.ray, pytest.mark.slow]
SETTINGS = {
    "reproducible": True,
    "reproducible_trials_at_once": 2,
    "checkpoint_seconds": 0,
    "recognition": {"features": {"trials": 8}, "size": {"trials": 2}},
    "transfer": {
        "model": {"width": 8, "steps": 256},
        "search": {"trials": 4},
        "judge": {"steps": 10, "identities": 20},
    },
}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    DemoSet(people=6, motions=5, takes=2).write(folder / "dances")
    (folder / "sweep.yaml").write_text(json.dumps(SETTINGS))
    return ["sweep", "--data", folder / "dances", "--config", folder / "sweep.yaml"]


@pytest.fixture(scope="module")
def twins(sweep, tmp_path_factory):
    """Two sweeps started together on a fresh home."""
    user = User(tmp_path_factory.mktemp("twins"))
    with ThreadPoolExecutor(2) as pool:
        return user, list(pool.map(lambda _: user.json(*sweep), range(2)))


def outcome(user, summary):
    """Every trial's settings and scores, and the files of each model registered."""
    trials = [run for run in user.runs() if run.data.tags.get("mlflow.parentRunId") == summary["run_id"]]
    found = {
        run.info.run_name: (run.data.params, {k: v for k, v in run.data.metrics.items() if "seconds" not in k})
        for run in trials
    }
    assert len(found) == len(trials) == 8 + 2 + 1 + 4 + 1
    for claim in summary["models"]:
        source = user.mlflow().get_model_version(claim["model"], claim["version"]).source
        (arrays,) = Path(source.removeprefix("file://")).rglob("arrays.safetensors")
        found[claim["model"], claim["alias"]] = arrays.read_bytes()
    return found


@contextmanager
def small_disk(folder):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("a disk of its own takes the right to mount")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def records(home):
    return {path: json.loads(path.read_text()) for path in home.glob("sweeps/kinetune/*/*/*.json")}


def is_open(record):
    return record["state"] == "open"


def test_two_sweeps_started_together_both_finish_with_the_same_trials_and_models(twins):
    user, (first, second) = twins
    assert first["run_id"] != second["run_id"]
    assert outcome(user, first) == outcome(user, second)
    assert {run.info.status for run in user.runs()} == {"FINISHED"}


def test_a_killed_driver_and_a_full_disk_lose_nothing(twins, sweep, tmp_path):
    user = User(tmp_path)
    with small_disk(tmp_path / ".kinetune") as home:
        with user.started([*KINETUNE, *sweep], tmp_path / "killed.log") as driver:
            eventually(lambda: any(home.glob("sweeps/kinetune/*/transfer/2.checkpoint")))
            driver.kill()
            eventually(lambda: not user.processes())  # a private cluster ends with its driver
        assert "RUNNING" in {run.info.status for run in user.runs()}

        with user.started([*KINETUNE, *sweep, "--resume"], log := tmp_path / "full.log") as driver:
            eventually(lambda: any(record["attempts"] > 1 for record in records(home).values()))
            with (home / "ballast").open("wb", buffering=0) as ballast:
                while driver.poll() is None:  # the sweep frees a little with each file that it replaces
                    with suppress(OSError):
                        while True:
                            ballast.write(bytes(2**16))
                    with suppress(subprocess.TimeoutExpired):
                        driver.wait(0.01)
        assert driver.returncode == 2, log.read_text()
        assert "add --resume" in log.read_text()
        assert "Traceback" not in log.read_text()
        (home / "ballast").unlink()
        assert user.aliases() == {}

        done = {
            f"{path.parent.name.replace('-', ' ')} {record['number']}": str(record["attempts"])
            for path, record in records(home).items()
            if not is_open(record)
        }
        summary = user.json(*sweep, "--resume")
        assert outcome(user, summary) == outcome(twins[0], twins[1][0])
        runs = {run.info.run_name: run.data.tags for run in user.runs()}
        assert "judge 1" in done
        assert {name: runs[name]["attempts"] for name in done} == done
        assert any(int(tags.get("resumed_at_step", 0)) > 0 for tags in runs.values())
        assert Counter(run.info.status for run in user.runs()) == {"FINISHED": 17}
        assert list(home.glob("sweeps/kinetune/*")) == []
        assert user.json("recognize", sweep[2] / "person-6/dance-2/take-1.npz")["results"][0]["action"] == "dance-2"
