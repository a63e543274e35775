"""`ray job submit`, in both forms, on the cluster that `kinetune cluster` starts."""

import shutil
import sys
from pathlib import Path

import pytest

from commands import REPOSITORY, User
from kinetune.datasets.demo import DemoSet
from kinetune.processes import free_port

pytestmark = [pytest.mark.ray, pytest.mark.slow]
SUBMIT = [Path(sys.executable).with_name("ray"), "job", "submit"]


def test_both_forms_run_the_submitted_code_and_their_results_outlive_them(tmp_path):
    user = User(tmp_path / "user")
    checkout, data = user.folder / "checkout", user.folder / "dances"
    for part in ("platform", "pipelines", "tune_configs"):
        shutil.copytree(REPOSITORY / part, checkout / part)
    DemoSet(people=3, motions=3, takes=2).write(data)
    # Workers compute this figure and the driver prints this line, so both must have the edited copy.
    edit(checkout / "platform/kinetune/sweep/recognition_trials.py", '{"elbo": elbo}', '{"elbo": elbo, "edited": 1}')
    edit(checkout / "platform/kinetune/cli/summary.py", "Transfer skipped", "EDITED skipped")
    arguments = ["pipelines/sweep.py", "--data", data, "--config", "tune_configs/quick.yaml"]

    with user.running("cluster", "--port", free_port(), cwd=checkout):
        bare = user.call([*SUBMIT, "--", *arguments], cwd=checkout)
        portable = user.call([*SUBMIT, "--working-dir", ".", "--", "python", *arguments], cwd=checkout)
        relative = ["--runtime-env-json", '{"env_vars": {"KINETUNE_HOME": "state"}}', "--working-dir", "."]
        refused = user.call([*SUBMIT, *relative, "--", "python", *arguments], cwd=checkout)

    for job in (bare, portable):
        assert job.returncode == 0, job.stdout + job.stderr
        assert "EDITED skipped: transfer needs 6 or more labelled people" in job.stdout
    assert "Reusing 18 clips" in portable.stdout
    assert [run.data.metrics.get("edited") for run in user.runs() if run.data.tags["stage"] == "recognition size"] == [
        1
    ] * 4
    shutil.rmtree(checkout)
    assert user.json("recognize", data / "person-3/dance-2/take-1.npz")["results"][0]["action"] == "dance-2"
    assert refused.returncode != 0
    assert "KINETUNE_HOME points into the job's temporary folder" in refused.stdout


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
