"""pipelines/sweep.sbatch on two hosts with a shared folder in place of S3.

Slurm itself does not run: `srun` and `scontrol` are a few lines that only know where each host is.
"""

import shlex
import subprocess

import pytest
from mlflow import MlflowClient

from cluster.hosts import HOME
from commands import PATIENCE, REPOSITORY
from kinetune.datasets.demo import DemoSet

pytestmark = pytest.mark.cluster
SRUN = """#!/bin/bash
while [[ $1 = --* ]]; do [[ $1 = --nodelist=* ]] && node=${{1#*=}}; shift; done
case $node in
{cases}
esac
exit 1
"""


def test_a_sweep_on_a_shared_file_system(network, tmp_path):
    shared, programs, log = tmp_path / "shared", tmp_path / "bin", tmp_path / "log"
    hosts = [network.host(name, {"/tmp": None, HOME: None, "/shared": shared}) for name in ("node1", "node2")]
    DemoSet(people=3, motions=3, takes=2).write(shared / "dances")
    programs.mkdir()
    cases = "\n".join(f'{host.name}) exec {shlex.join(host.entrance())} "$@";;' for host in hosts)
    for name, script in {"srun": SRUN.format(cases=cases), "scontrol": "#!/bin/sh\necho node1; echo node2\n"}.items():
        (programs / name).write_text(script)
        (programs / name).chmod(0o755)
    environment = hosts[0].environment | {"SLURM_JOB_NODELIST": "node[1-2]", "SLURM_CPUS_PER_TASK": "1"}
    environment |= {"PATH": f"{programs}:{environment['PATH']}", "KINETUNE_HOME": "/shared/state"}

    arguments = ["--data", "/shared/dances", "--config", "tune_configs/quick.yaml", "--only", "recognition"]
    with log.open("w") as output:
        options = {"env": environment, "stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        job = subprocess.run(["bash", REPOSITORY / "pipelines/sweep.sbatch", *arguments], timeout=PATIENCE, **options)
    assert job.returncode == 0, log.read_text()

    client = MlflowClient(store := f"sqlite:///{shared}/state/mlflow.db", store)
    runs = client.search_runs([client.get_experiment_by_name("kinetune").experiment_id])
    assert {run.data.tags["node"] for run in runs if "attempts" in run.data.tags} == {host.address for host in hosts}
    assert "champion" in client.get_registered_model("kinetune-recognition").aliases
