"""The manifests' own commands and environment on a head and two workers that share only a network.

One sweep serves most tests. While it trains, the GPU worker loses power and the MLflow server is killed.
"""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from pyarrow.fs import FileSelector

from cluster.hosts import HOME
from cluster.manifests import Manifests, secrets
from cluster.pods import Pod, RayCluster
from commands import PATIENCE
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.shards import MAX_SHARD_ENTRIES
from kinetune.formats.locations import locate
from kinetune.sweep.records import Records
from served import body, eventually

pytestmark = pytest.mark.cluster
DATA = DemoSet(people=6, motions=5, takes=2)
ON_A_GPU = ("judge", "transfer")
TRAINING = "transfer 1"  # the trial that loses its node


@pytest.fixture(scope="module")
def lab(network):
    manifests = Manifests(Path(__file__).with_name("small"))
    s3, postgres, mlflow = (
        Pod(network, manifests, name, manifests.pod_templates()[name]) for name in ("s3", "postgres", "mlflow")
    )
    s3.start()
    postgres.start().ready()
    mlflow.start()
    ray = RayCluster(network, manifests, "RayJob")
    s3.ready()
    keys = secrets()["kinetune-s3"]
    upload(network.host("laptop"), keys)
    ray.head.ready()
    cpu, gpu = ray.add_worker("cpu"), ray.add_worker("gpu")
    ray.wait_for_nodes()
    mlflow.ready()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (keys | {"AWS_ENDPOINT_URL": f"http://{s3.address}:8333"}).items():
            patch.setenv(name, value)
        yield SimpleNamespace(manifests=manifests, s3=s3, postgres=postgres, mlflow=mlflow, ray=ray, cpu=cpu, gpu=gpu)


def upload(laptop, keys):
    DATA.write(laptop.volumes["/tmp"] / "dances")
    laptop.environment |= keys | {"AWS_ENDPOINT_URL": "http://s3:8333"}
    result = laptop.call(["python", "-m", "kinetune", "prepare", "/tmp/dances", "--out", "s3://kinetune/data"])
    assert result.returncode == 0, result.stdout


@pytest.fixture(scope="module")
def sweep(lab):
    submitter = lab.ray.submitter.host
    job = submitter.start(lab.ray.submission())

    def records_once(condition):
        def look():
            time.sleep(0.2)  # reading every record competes with the trials for two cores
            assert job.poll() is None, submitter.log.read_text()
            return condition(found := records()) and found

        return eventually(look, PATIENCE)

    records_once(lambda found: TRAINING in found and found[TRAINING].entries)
    lab.gpu.host.power_off()
    lab.mlflow.kill()
    before = records()
    successor = lab.ray.add_worker("gpu")  # as KubeRay would
    during = records_once(lambda found: found[TRAINING].state != "open")
    lab.mlflow.start().ready()
    assert job.wait(PATIENCE) == 0, submitter.log.read_text()
    log = submitter.log.read_text()
    return SimpleNamespace(before=before, during=during, successor=successor, runs=runs(lab), log=log)


def files(prefix):
    bucket, path = locate(f"s3://kinetune/{prefix}")
    found = bucket.get_file_info(FileSelector(path, recursive=True, allow_not_found=True))
    return [Path(each.path) for each in found if each.is_file]


def records():
    """By the name of the trial's MLflow run."""
    return {
        f"{file.parent.name.replace('-', ' ')} {file.stem}": Records(f"s3://{file.parent}").read(int(file.stem))
        for file in files("storage/sweeps")
        if file.suffix == ".json" and file.stem.isdigit()
    }


def ask_mlflow(lab, method, path, **options):
    url = f"http://{lab.mlflow.address}:5000/api/2.0/mlflow/{path}"
    options |= {"headers": {"Host": "mlflow:5000"}, "timeout": 60, "trust_env": False}
    return httpx.request(method, url, **options).raise_for_status().json()


def runs(lab):
    named = ask_mlflow(lab, "GET", "experiments/get-by-name", params={"experiment_name": "kinetune"})
    found = ask_mlflow(lab, "POST", "runs/search", json={"experiment_ids": [named["experiment"]["experiment_id"]]})
    return [run["info"] | {tag["key"]: tag["value"] for tag in run["data"]["tags"]} for run in found["runs"]]


def trials(sweep):
    return {run["run_name"]: run for run in sweep.runs if "attempts" in run}


def test_nodes_share_no_state_and_have_no_way_out(lab):
    head, worker = lab.ray.head.host, lab.cpu.host
    assert head.call(["touch", f"{HOME}/mine", "/tmp/mine"]).returncode == 0
    for path in f"{HOME}/mine", "/tmp/mine", str(head.volumes["/tmp"] / "mine"):
        assert worker.call(["test", "-e", path]).returncode == 1
    for host in head, worker, lab.gpu.host:
        assert [line.split()[0] for line in host.call(["ip", "route"]).stdout.splitlines()] == ["192.0.2.0/24"]
        assert host.call(["id", "-u"]).stdout == "1000\n"


def test_ray_the_bucket_and_the_database_turn_strangers_away(lab):
    assert lab.ray.dashboard.get("/api/jobs/").status_code == 200
    assert lab.ray.dashboard.get("/api/jobs/", headers={"Authorization": ""}).status_code == 401
    assert httpx.get(f"http://{lab.s3.address}:8333/kinetune/data/_dataset.json", trust_env=False).status_code == 403
    login = lab.cpu.host.call(["psql", "postgresql://mlflow:wrong@postgres/postgres", "--command=select 1"])
    assert "password authentication failed" in login.stdout


def test_storage_that_workers_cannot_see_is_refused_with_the_remedy(lab):
    local = json.dumps({"env_vars": {"KINETUNE_STORAGE": "/tmp/storage"}})
    refused = lab.ray.submitter.host.call(lab.ray.submission("--runtime-env-json", local))
    assert refused.returncode != 0
    assert "cannot see /tmp/storage; set KINETUNE_STORAGE to s3://" in refused.stdout
    assert "Traceback" not in refused.stdout
    assert list((lab.ray.head.host.volumes["/tmp"] / "storage").rglob("*.parquet")) == []


def test_data_that_workers_cannot_see_is_refused_with_the_remedy(lab, tmp_path):
    DemoSet(people=1, motions=1, takes=1).write(tmp_path)
    (takes := lab.ray.head.host.volumes["/tmp"] / "dances/ana/wave").mkdir(parents=True)
    for take in range(MAX_SHARD_ENTRIES + 1):  # the driver would read a single shard's worth by itself
        shutil.copy(next(tmp_path.rglob("*.npz")), takes / f"{take}.npz")
    refused = lab.ray.submitter.host.call([*lab.ray.submission(), "--data", "/tmp/dances"])
    assert refused.returncode != 0
    assert "cannot see /tmp/dances/ana/wave/" in refused.stdout
    assert "run `kinetune prepare DATA --out s3://" in refused.stdout


def test_networks_train_on_the_gpu_worker_and_recognisers_on_cpus(lab, sweep):
    places = {(run["stage"] in ON_A_GPU, run["node"], run["gpu_ids"] != "[]") for run in trials(sweep).values()}
    gpu_nodes = lab.gpu.address, sweep.successor.address
    needed = {(True, node, True) for node in gpu_nodes} | {(False, lab.cpu.address, False)}
    assert needed <= places <= needed | {(False, node, False) for node in gpu_nodes}


def test_training_goes_on_from_its_checkpoint_on_another_node_while_mlflow_is_down(lab, sweep):
    before, after, run = sweep.before[TRAINING], sweep.during[TRAINING], trials(sweep)[TRAINING]
    assert (before.state, after.state) == ("open", "finished")
    assert after.entries[: len(before.entries)] == before.entries
    assert (run["attempts"], run["node"]) == ("2", sweep.successor.address)
    assert int(run["resumed_at_step"]) >= before.entries[-1].step > 0
    curves = [point for entry in after.entries for point in entry.curves]
    query = {"run_id": run["run_id"], "metric_key": curves[0][0]}
    shown = [point["step"] for point in ask_mlflow(lab, "GET", "metrics/get-history", params=query)["metrics"]]
    assert sorted(shown) == sorted({step for key, step, _ in curves if key == curves[0][0]})


def test_no_finished_trial_is_run_again(lab, sweep):
    finished = {name: record for name, record in sweep.before.items() if record.state == "finished"}
    assert finished["judge 1"].tags["node"] == lab.gpu.address
    for name, record in finished.items():
        assert sweep.during[name] == record
        assert (trials(sweep)[name]["attempts"], trials(sweep)[name]["node"]) == ("1", record.tags["node"])


def test_every_trial_has_one_run_and_none_is_left_running(sweep):
    counts = {"recognition features": 4, "recognition size": 2, "judge": 1, "transfer": 1}
    expected = [f"{stage} {number + 1}" for stage, count in counts.items() for number in range(count)]
    assert sorted(run["run_name"] for run in sweep.runs if "attempts" in run) == sorted(expected)
    assert len(sweep.runs) == len(expected) + 2  # the sweep's own, and limb scaling's
    assert {run["status"] for run in sweep.runs} == {"FINISHED"}


def test_the_jobs_log_tells_of_the_outage_and_not_of_each_run(sweep):
    assert "MLflow does not answer; waiting" in sweep.log
    assert "View run" not in sweep.log


def test_shards_and_models_are_in_the_bucket_and_checkpoints_are_gone(lab, sweep):
    assert any(file.suffix == ".parquet" for file in files("storage/shards"))
    assert any(file.name == "arrays.safetensors" for file in files("mlflow"))
    assert files("storage/sweeps") == []
    count = lab.postgres.host.call(["psql", "--host=/tmp", "-Umlflow", "-Atc", "select count(*) from runs", "postgres"])
    assert count.stdout == f"{len(sweep.runs)}\n"


def test_the_service_has_the_champions_on_nodes_that_never_saw_the_sweep(network, lab, sweep):
    lab.ray.power_off()
    ray = RayCluster(network, lab.manifests, "RayService")
    ray.head.ready()
    worker = ray.add_worker("gpu")
    config = lab.manifests.serve_config()
    for application in config["applications"]:
        for deployment in application.get("deployments", []):
            deployment["autoscaling_config"]["min_replicas"] = 1  # one worker must hold them all
    # As KubeRay does, until it is taken.
    eventually(lambda: ray.dashboard.put("/api/serve/applications/", json=config, timeout=PATIENCE).is_success)

    def running():
        applications = ray.dashboard.get("/api/serve/applications/").raise_for_status().json()["applications"]
        states = {each["status"] for each in applications.values()}
        assert "DEPLOY_FAILED" not in states, applications
        return states == {"RUNNING"} and applications

    deployments = eventually(running, PATIENCE)["kinetune-transfer"]["deployments"]
    assert [replica["node_ip"] for replica in deployments["transfer"]["replicas"]] == [worker.address]

    first, *_, last = DATA.clips()
    questions = {
        "recognize": body(last),
        "transfer": {"source": body(first), "target": body(last)},
        "identify": {"probe": body(last), "gallery": [body(clip) | {"person": clip.person} for clip in (first, last)]},
    }
    key = {"Authorization": f"Bearer {secrets()['kinetune-api']['KINETUNE_API_KEY']}"}

    def ask(pod, path, headers=key):
        with suppress(httpx.TransportError):
            url = f"http://{pod.address}:8000/v1/{path}"
            return httpx.post(url, json=questions[path], headers=headers, timeout=60, trust_env=False)

    def answer(pod, path):
        """A node's proxy hears of new replicas a moment after the controller."""
        return eventually(lambda: (response := ask(pod, path)) and response.is_success and response.json())

    for pod in ray.head, worker:
        assert answer(pod, "recognize")["action"] == last.action
        assert len(answer(pod, "transfer")["joints"]) == len(first.joints)
        assert answer(pod, "identify")["people"][0]["person"] == last.person
        assert ask(pod, "recognize", headers={}).status_code == 401
