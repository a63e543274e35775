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
from kinetune.progress import note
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
    """Once the server answers, yields a function that tells what /v1/models does, and starts a renderer that is new."""
    require_key_beyond_loopback(host, key_digest())
    if not joins_cluster():
        require_free_port(port, host)
    Watcher(project).require_champion()
    with ray_session(host):
        if gpus and not joins_cluster() and not ray.cluster_resources().get("GPU"):
            raise UserError("Ray finds no GPU on this machine; leave --gpus out")
        note("Loading the champions")
        started = {task: _model(task, replicas, gpus) for task in PREFIXES if task != RENDERER}
        _start_serve(LOOPBACK if HOST_VARIABLE in os.environ and not joins_cluster() else host, port)

        def models() -> Models:
            served: Models = front.models.remote().result()
            if RENDERER not in served or RENDERER in started or not has_extra():
                return served
            started[RENDERER] = _model(RENDERER, replicas, gpus)
            serve.run_many([started[RENDERER]])
            return models()

        try:
            front, *_ = serve.run_many([_front(project), *started.values()])
            yield models
        finally:
            if joins_cluster():  # a private cluster ends anyway
                for name in FRONT, *(target.name for target in started.values()):
                    serve.delete(name, _blocking=False)


def _start_serve(host: str, port: int) -> None:
    serve.start(http_options={"host": host, "port": port})
    if FRONT in serve.status().applications:
        raise UserError(f"this cluster already serves '{FRONT}'; stop that server, or run `serve shutdown`")


def _front(project: str) -> serve.RunTarget:
    # A cluster that was started elsewhere knows nothing of this shell's registry.
    state = {"env_vars": {"KINETUNE_HOME": str(home()), "MLFLOW_TRACKING_URI": tracking_uri()}}
    options = {"num_cpus": 0} | ({"runtime_env": state} if joins_cluster() else {})
    front = Front.options(ray_actor_options=options).bind(project, key_digest())  # type: ignore[attr-defined]
    return serve.RunTarget(front, FRONT, "/")


def _model(task: str, replicas: tuple[int, int], gpus: float) -> serve.RunTarget:
    scaling = AUTOSCALING | dict(zip(("min_replicas", "max_replicas"), replicas, strict=True))
    # The recogniser's matrices are too small to gain from a GPU.
    resources = {"num_cpus": 0, "num_gpus": 0 if task == "recognition" else gpus}
    model = sized_model(task, autoscaling_config=scaling, ray_actor_options=resources)
    return serve.RunTarget(model, f"{FRONT}-{task}", PREFIXES[task])
