"""`kinetune serve`: the applications on a private cluster, or on the one that RAY_ADDRESS names."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray import serve

from kinetune.cluster.environment import joins_cluster
from kinetune.cluster.haproxy import HOST_VARIABLE
from kinetune.cluster.session import ray_session
from kinetune.errors import UserError
from kinetune.processes import require_free_port
from kinetune.serving.access import key_digest, require_key_beyond_loopback
from kinetune.serving.applications import sized_model
from kinetune.serving.champions import RENDERER
from kinetune.serving.deployments import AUTOSCALING, FRONT, PREFIXES, Front
from kinetune.serving.watcher import Watcher
from kinetune.settings import LOOPBACK, home, tracking_uri
from kinetune.video import has_extra

Models = dict[str, dict[str, Any]]


@contextmanager
def serving(
    project: str, host: str, port: int, replicas: tuple[int, int], gpus: float
) -> Iterator[Callable[[], Models]]:
    """Once the server answers, yields a function that tells what /v1/models does."""
    require_key_beyond_loopback(host, key_digest())
    if not joins_cluster():
        require_free_port(port, host)
    crowned = Watcher(project).require_champion()
    with ray_session(host):
        if gpus and not joins_cluster() and not ray.cluster_resources().get("GPU"):
            raise UserError("Ray finds no GPU on this machine; leave --gpus out")
        targets = _targets(project, replicas, gpus, RENDERER in crowned and has_extra())
        _start_serve(LOOPBACK if HOST_VARIABLE in os.environ and not joins_cluster() else host, port)
        try:
            front, *_ = serve.run_many(targets)
            yield lambda: front.models.remote().result()
        finally:
            if joins_cluster():  # a private cluster ends anyway
                for target in targets:
                    serve.delete(target.name, _blocking=False)


def _start_serve(host: str, port: int) -> None:
    serve.start(http_options={"host": host, "port": port})
    if FRONT in serve.status().applications:
        raise UserError(f"this cluster already serves '{FRONT}'; stop that server, or run `serve shutdown`")


def _targets(project: str, replicas: tuple[int, int], gpus: float, renders: bool) -> list[serve.RunTarget]:
    # A cluster that was started elsewhere knows nothing of this shell's registry.
    state = {"env_vars": {"KINETUNE_HOME": str(home()), "MLFLOW_TRACKING_URI": tracking_uri()}}
    options = {"num_cpus": 0} | ({"runtime_env": state} if joins_cluster() else {})
    front = Front.options(ray_actor_options=options).bind(project, key_digest())  # type: ignore[attr-defined]
    targets = [serve.RunTarget(front, FRONT, "/")]
    scaling = AUTOSCALING | dict(zip(("min_replicas", "max_replicas"), replicas, strict=True))
    for task, prefix in PREFIXES.items():
        if task == RENDERER and not renders:
            continue
        # The recogniser's matrices are too small to gain from a GPU.
        resources = {"num_cpus": 0, "num_gpus": 0 if task == "recognition" else gpus}
        model = sized_model(task, autoscaling_config=scaling, ray_actor_options=resources)
        targets.append(serve.RunTarget(model, f"{FRONT}-{task}", prefix))
    return targets
