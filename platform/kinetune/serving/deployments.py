"""The two kinds of Ray Serve deployment: the front, which follows the registry, and the replicas of a model."""

import asyncio
import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from fastapi import FastAPI
from ray import serve
from ray.serve.config import BackpressureConfig
from ray.serve.context import _get_global_client

from kinetune.cluster.serve_hooks import keep_replica_on_loopback
from kinetune.serving.access import require_key_beyond_loopback
from kinetune.serving.api import create_api
from kinetune.serving.champions import RENDERER, Champion, describe_error
from kinetune.serving.guard import MAX_OPEN
from kinetune.serving.replica import Replica, Report
from kinetune.serving.responses import RETRY_AFTER_SECONDS

FRONT = "kinetune"  # the application's name, by which replicas find it
PREFIXES = {
    "recognition": "/v1/recognize",
    "transfer": "/v1/transfer",
    "identity": "/v1/identify",
    "renderer": "/v1/render",
}
AUTOSCALING = {"min_replicas": 1, "max_replicas": 4, "target_ongoing_requests": 8, "upscale_delay_s": 10}
POLL_SECONDS = 1
_CHECK_IN_SECONDS = 30
_SWITCH_SECONDS = 0.0002
_MAX_THREADS = 4

_OPTIONS: dict[str, Any] = {
    "ray_actor_options": {"num_cpus": 0},  # or serving would starve a sweep on the same small cluster
    # Serve lets more through than the guard does, so that the guard is the one to refuse, and counts it.
    "max_ongoing_requests": 2 * sum(MAX_OPEN.values()),
    "max_queued_requests": 2 * sum(MAX_OPEN.values()),
    "backpressure_config": BackpressureConfig(retry_after_s=RETRY_AFTER_SECONDS),
    "health_check_period_s": 0.5,  # how soon a killed replica is missed
    "logging_config": {"enable_access_log": False},
}
log = logging.getLogger("ray.serve")


@serve.deployment(**_OPTIONS)
@serve.ingress()
class Front:
    """The only process that talks to MLflow, so that replicas start fast and need neither it nor its files."""

    async def __init__(self, project: str, key_digest: bytes | None) -> None:  # type: ignore[misc]
        with _starting(key_digest):
            from kinetune.serving.fleet import Fleet
            from kinetune.serving.front import create_front
            from kinetune.serving.watcher import Watcher

            self._watcher = Watcher(project)
            self._fleet = Fleet(self._watcher)
            self._api = create_front(self._fleet, key_digest)
        self._has_looked = asyncio.Event()
        self._watching = asyncio.create_task(self._watch())

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def check_in(self, report: Report) -> Champion | None:
        if report.stamp is None:  # or a new replica would take it that there is no champion
            await self._has_looked.wait()
        return self._fleet.check_in(report)

    async def models(self) -> dict[str, dict[str, Any]]:
        return self._fleet.models()

    async def _watch(self) -> None:
        while True:
            await asyncio.to_thread(self._watcher.refresh)
            self._has_looked.set()
            await asyncio.sleep(POLL_SECONDS)


@serve.deployment(**_OPTIONS, autoscaling_config=AUTOSCALING)
@serve.ingress()
class Model:
    async def __init__(self, task: str, key_digest: bytes | None) -> None:  # type: ignore[misc]
        with _starting(key_digest):
            _use_spare_cores(task)
            self._replica, self._front = Replica(task), None
            self._api = create_api(self._replica.champions, self._replica.metrics, key_digest, PREFIXES[task])
            # It gets requests as soon as this returns, so it must have the champion by then.
            while not await self._check_in():
                await asyncio.sleep(POLL_SECONDS)
        if self._replica.problem:
            raise RuntimeError(self._replica.problem)
        self._following = asyncio.create_task(self._follow())

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self._check_in()

    async def _check_in(self) -> bool:
        try:
            champion = await self._ask()
            await self._replica.take_up(champion)
            if champion:
                await self._ask()  # so that /v1/models shows the swap at once
        except Exception as error:  # while the front is away, the model in hand serves on
            log.warning("Cannot reach the application '%s': %s", FRONT, describe_error(error))
            return False
        return True

    async def _ask(self) -> Champion | None:
        front: Any = self._front or await asyncio.to_thread(serve.get_app_handle, FRONT)
        self._front = front
        async with asyncio.timeout(_CHECK_IN_SECONDS):
            return await front.check_in.remote(self._replica.report())


def _use_spare_cores(task: str) -> None:
    """Ray gives a replica that reserves no CPU one thread. That suits short requests, and these two have none."""
    if task in ("identity", RENDERER) and not ray.get_runtime_context().get_assigned_resources().get("CPU"):
        os.environ["OMP_NUM_THREADS"] = str(min(os.cpu_count() or 1, _MAX_THREADS))  # PyTorch is not imported yet


@contextmanager
def _starting(key_digest: bytes | None) -> Iterator[None]:
    # Checked here, since `serve deploy` takes its address from a file that kinetune never sees.
    client: Any = _get_global_client()
    require_key_beyond_loopback(client.http_config.host, key_digest)
    keep_replica_on_loopback()
    # A short request gives up the GIL in many NumPy calls, and a long job would keep it for 5 ms each time.
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.disable()  # searching newly imported libraries for garbage is a fifth of a replica's start
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
