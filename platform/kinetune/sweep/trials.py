"""What a trial is, and how one runs on a worker."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray import tune
from threadpoolctl import threadpool_limits

from kinetune.errors import UserError
from kinetune.sweep.space import Point, Space

# Shares of its training at which a trial is scored, and stopped if it is in the worse half.
RUNGS = (0.25, 0.5, 1.0)


@dataclass(frozen=True)
class Report:
    metrics: dict[str, float]
    step: int = 0
    progress: float = 1.0  # share of the trial's full training
    curves: Sequence[tuple[str, int, float]] = ()  # metric, step, value
    save: Callable[[Path], None] | None = field(default=None, repr=False)  # writes what the trial leaves behind


Trial = Callable[[Any], Iterator[Report]]  # from a config to its reports


def run_trial(point: Point, trial: Trial, space: Space, metric: str) -> None:
    use_one_thread()
    for report in trial(space.config(point)):
        # Tune would count it as a success, and could rank it first.
        if not math.isfinite(report.metrics[metric]):
            raise UserError(f"{metric} is {report.metrics[metric]}")
        result = {
            metric: report.metrics[metric],
            "percent": round(100 * report.progress),
            "report": {"metrics": report.metrics, "step": report.step, "curves": list(report.curves)},
            "gpu_ids": str(ray.get_gpu_ids()),
        }
        with TemporaryDirectory() as folder:
            if report.save:
                report.save(Path(folder))
            tune.report(result, checkpoint=tune.Checkpoint.from_directory(folder) if report.save else None)


def map_on_cluster(function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`map` as Ray tasks. Inside a trial, they run on the CPUs that the trial reserved."""
    shared = ray.put(function)
    return ray.get([_call.remote(shared, item) for item in items])


@ray.remote
def _call(function: Callable[[Any], Any], item: Any) -> Any:
    return function(item)


def use_one_thread() -> None:
    """Work reserves one CPU. More threads would only take turns with the neighbouring trials."""
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
