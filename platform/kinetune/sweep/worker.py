"""Running a trial on a node. The worker itself stores the results, so that they outlive the driver."""

import math
import os
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import ray
from ray import tune

from kinetune.cluster.visibility import STORAGE_REMEDY
from kinetune.errors import UserError
from kinetune.formats.storage import is_file, read_bytes, write_bytes
from kinetune.sweep.records import Entry, Record, Records
from kinetune.sweep.trials import Report, Search, use_threads


@dataclass(frozen=True, repr=False)
class Job:
    search: Search
    records: Records
    number: int
    checkpoint_seconds: float

    def __deepcopy__(self, memo: object) -> Self:
        """Tune copies a trial's config half a dozen times."""
        return self


class Worker(tune.Trainable):
    """Each step answers with the trial's record as stored, or with why the storage cannot be used."""

    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> tune.PlacementGroupFactory | None:
        return tune.PlacementGroupFactory(config["job"].search.request.bundles) if "job" in config else None

    def setup(self, config: dict[str, Any]) -> None:
        if not ray.get_gpu_ids():
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray leaves every card in view of work that reserved none
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._records = _run(new_config["job"])
        return True

    def get_auto_filled_metrics(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        """Tune would send the whole job back with every result."""
        return super().get_auto_filled_metrics(*arguments, **keywords) | {"config": {}}

    def step(self) -> dict[str, Any]:
        try:
            return {"record": next(self._records)}
        except OSError as error:
            return {"problem": f"on the node {ray.util.get_node_ip_address()}: {error}"}


def _run(job: Job) -> Iterator[Record]:
    records, number = job.records, job.number
    if not records.has(number):
        raise OSError(f"cannot see {records.folder}; {STORAGE_REMEDY}")
    record = records.read(number)
    resumes = record.attempts and is_file(records.checkpoint(number))
    checkpoint = read_bytes(records.checkpoint(number)) if resumes else None
    record.attempts += 1
    record.tags |= {"node": ray.util.get_node_ip_address(), "gpu_ids": str(ray.get_gpu_ids())}
    if checkpoint and record.entries:
        record.tags["resumed_at_step"] = str(record.entries[-1].step)
    records.write(record)
    yield record  # an earlier try may have reached a rung without hearing the verdict

    _use_threads(job.search.request.cpus, len(sys.modules))
    try:
        for report, curves in _worth_storing(job, record, checkpoint):
            if report.checkpoint and report.progress < 1:
                write_bytes(records.checkpoint(number), report.checkpoint())
            if report.save:
                report.save(records.output(number))
            facts = {"progress": report.progress, "step": report.step, "metrics": report.metrics, "curves": curves}
            record.entries.append(Entry.model_validate(facts | {"time": time.time()}))
            record.state = "finished" if report.progress == 1 else "open"
            records.write(record)
            yield record
    except OSError:
        raise  # no fault of this trial's settings, so it stays open
    except Exception as error:
        record.state = "failed"
        record.tags["error"] = str(error) if isinstance(error, UserError) else traceback.format_exc()[-4000:].strip()
        records.write(record)
        yield record


def _worth_storing(job: Job, record: Record, checkpoint: bytes | None) -> Iterator[tuple[Report, list[Any]]]:
    """Reports with metrics, and others when a checkpoint is due; each with the curves since the last."""
    search, start = job.search, time.perf_counter()
    curves: list[Any] = []
    for report in search.trial(search.space.config(record.point), checkpoint):
        if record.entries and report.progress <= record.entries[-1].progress:
            continue
        # NaN would count as a success, and could rank first.
        if report.metrics and not math.isfinite(report.metrics[search.metric]):
            raise UserError(f"{search.metric} is {report.metrics[search.metric]}")
        curves += report.curves
        if (spent := time.perf_counter() - start) >= job.checkpoint_seconds or report.metrics:
            record.seconds += spent
            yield report, curves
            start, curves = time.perf_counter(), []


@lru_cache(maxsize=1)
def _use_threads(count: int, modules: int) -> None:
    """Finding the thread pools takes longer than a cheap trial, and only an import can bring a new one."""
    use_threads(count)
