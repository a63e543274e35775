"""Ray's own autoscaler, whose provider starts each "machine" as a node on this one."""

import json
import sys
from pathlib import Path

import pytest
from ray.autoscaler._private.fake_multi_node.node_provider import FAKE_HEAD_NODE_ID, FakeMultiNodeProvider

from commands import QUICK, User
from kinetune.datasets.demo import DemoSet
from kinetune.processes import free_port
from served import eventually

pytestmark = [pytest.mark.ray, pytest.mark.slow]
RAY = Path(sys.executable).with_name("ray")
MEMORY = {"object_store_memory": 100 * 2**20}


def group(most, **resources):
    return {"resources": resources | MEMORY, "node_config": {}, "min_workers": 0, "max_workers": most}


def test_a_cluster_with_no_workers_grows_for_a_sweep_and_refuses_what_it_never_could_run(tmp_path):
    user, port = User(tmp_path), free_port()
    config = (
        {
            "cluster_name": "test",
            "max_workers": 2,
            "idle_timeout_minutes": 5,
            "provider": {
                "type": "external",
                "module": f"{FakeMultiNodeProvider.__module__}.FakeMultiNodeProvider",
                "use_node_id_as_ip": True,
                "disable_node_updaters": True,
                "disable_launch_config_check": True,
                "gcs_address": f"127.0.0.1:{port}",
            },
            "available_node_types": {
                "ray.head.default": group(0, CPU=0),
                "cpu": group(1, CPU=1),
                "gpu": group(1, CPU=1, GPU=1),
            },
            "head_node_type": "ray.head.default",
        }
        | {
            f"{kind}_commands": []
            for kind in ("setup", "head_setup", "worker_setup", "initialization", "head_start_ray", "worker_start_ray")
        }
        | {"file_mounts": {}, "cluster_synced_files": []}
    )
    # Under this name, the file also keeps Ray from asking which cloud it is on.
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    (tmp_path / "wide.yaml").write_text("recognition: {cpus_per_trial: 3}")
    DemoSet(people=6, motions=5, takes=2).write(tmp_path / "dances")
    user.environment |= {
        "RAY_AUTH_TOKEN": "a token for this test",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_FAKE_CLUSTER": "1",
        "RAY_enable_autoscaler_v2": "1",
        "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "PYTHONUNBUFFERED": "1",
    }
    options = ["--head", "--block", "--num-cpus=0", f"--port={port}", "--include-dashboard=false"]
    options += ["--autoscaling-config=~/ray_bootstrap_config.yaml", f"--object-store-memory={100 * 2**20}"]
    with user.started([RAY, "start", *options], log := tmp_path / "ray.log"):
        eventually(lambda: "Ray runtime started" in log.read_text())
        user.environment["RAY_ADDRESS"] = f"127.0.0.1:{port}"
        summary = user.json("sweep", "--data", "dances", "--config", QUICK)
        refused = user.run("sweep", "--data", "dances", "--config", "wide.yaml", "--only", "recognition")

    trials = [run.data.tags for run in user.runs() if "gpu_ids" in run.data.tags]
    assert {tags["stage"] for tags in trials if tags["gpu_ids"] != "[]"} == {"judge", "transfer"}
    assert {tags["stage"] for tags in trials if tags["gpu_ids"] == "[]"} == {"recognition features", "recognition size"}
    assert summary["recognition"]["test_accuracy"] > 0.9
    assert refused.returncode == 2
    assert "asks for 3 CPUs, which the cluster cannot give, nor add" in refused.stderr
