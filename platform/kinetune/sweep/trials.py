"""What a trial is."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray
from threadpoolctl import threadpool_limits

from kinetune.cluster.capacity import Request
from kinetune.formats.locations import Location
from kinetune.sweep.space import Space


@dataclass(frozen=True)
class Report:
    """One with metrics and a progress below 1 is a rung, where a poor trial is stopped."""

    metrics: dict[str, float]
    step: int = 0
    progress: float = 1.0  # share of the trial's full training
    curves: Sequence[tuple[str, int, float]] = ()  # metric, step, value
    save: Callable[[Location], None] | None = field(default=None, repr=False)  # writes what the trial leaves behind
    checkpoint: Callable[[], bytes] | None = field(default=None, repr=False)  # all that it needs to go on from here


# From a config, and the last checkpoint of an interrupted try, to the reports. It may repeat that checkpoint's report.
Trial = Callable[[Any, bytes | None], Iterator[Report]]


@dataclass(frozen=True)
class Search:
    name: str
    space: Space
    trial: Trial
    metric: str  # higher is better
    trials: int | None  # None: as many as there is time for
    request: Request = Request()  # noqa: RUF009  frozen; the GPU is dropped if the cluster can have none
    until: float = 1.0  # the share of a sweep's time limit by which it should end


def map_on_cluster(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`map` as Ray tasks. Inside a trial, they run on the helpers that the trial reserved."""
    shared = ray.put(function)
    return ray.get([_call.remote(shared, item) for item in items])


@ray.remote
def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)


def reserved_gpus() -> list[Any]:
    """Of this trial. The driver has none."""
    return ray.get_gpu_ids() if ray.get_runtime_context().get_actor_id() else []


def use_threads(count: int) -> None:
    """More threads than CPUs reserved would only take turns with the neighbouring trials."""
    threadpool_limits(count)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(count)
