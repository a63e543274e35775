"""A whole sweep: prepare, search, evaluate, register."""

import json
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from kinetune.cluster.capacity import Request, require
from kinetune.cluster.data import is_at_hand
from kinetune.cluster.session import ray_session
from kinetune.cluster.visibility import require_shared
from kinetune.datasets.sources import Source
from kinetune.datasets.splits import RecognitionUnsupported, TransferUnsupported
from kinetune.datasets.store import ClipStore
from kinetune.errors import UserError
from kinetune.formats.storage import inside, names_in, storage
from kinetune.progress import note
from kinetune.sweep.champions import crown
from kinetune.sweep.config import SweepConfig
from kinetune.sweep.engine import Engine, running_engine
from kinetune.sweep.journal import open_journal
from kinetune.sweep.prepare import default_folder, files_for_workers, is_prepared, prepare
from kinetune.sweep.recognition_task import RecognitionTask
from kinetune.sweep.task import Task
from kinetune.sweep.transfer_task import TransferTask
from kinetune.sweep.trials import use_threads
from kinetune.tracking.connection import connect
from kinetune.tracking.names import check_name
from kinetune.tracking.outages import TrackingUnavailable
from kinetune.tracking.runs import end_abandoned, sweep_run


def run_sweep(
    source: Source, config: SweepConfig, name: str, wanted: Collection[str], resume: bool = False
) -> dict[str, Any]:
    """Sweeps the `wanted` tasks and returns the summary that `--json` prints."""
    sweeps, shards = inside(storage(), "sweeps", check_name(name)), default_folder(source)
    _check_stores()
    reused = is_prepared(source, shards)
    with ExitStack() as session:

        @cache
        def start_ray() -> None:
            session.enter_context(ray_session())
            use_threads(1)  # the cluster has given this machine's CPUs to trials
            require(Request())
            require_shared(storage(), [] if reused else files_for_workers(source))

        # A private Ray starts as late as it can, so that neither small nor unusable data waits for it.
        if is_at_hand() or any(entry.is_video for entry in source.entries):
            start_ray()
        info = (store := prepare(source, shards, start_ray)).info
        note(f"{'Reusing' if reused else 'Prepared'} {info.clips} clip{'s' * (info.clips > 1)} of {info.origin.title}")
        tasks, skipped = _tasks(store, config, wanted)
        start_ray()
        data = info.model_dump(include={"name", "generated", "fingerprint", "clips", "skipped", "notes", "repairs"})
        summary: dict[str, Any] = {"data": data | {"shards": str(shards), "shards_reused": reused}}
        request = {"data": info.fingerprint, "tasks": sorted(tasks)} | config.essence()
        with open_journal(sweeps, request, resume) as journal, _advising_resume():
            if resume:
                note(f"Resuming {journal.id}" if journal.resumed else "No sweep is unfinished; starting one")
            with sweep_run(name, info.origin, journal.id) as run, running_engine(run, journal, config) as engine:
                for state in journal.abandoned():
                    end_abandoned(name, state.id)
                run.log(params={"seed": config.seed, "tasks": " ".join(tasks), "clips": info.clips})
                _attach(engine, "data.json", summary["data"])
                _attach(engine, "config.json", config.model_dump(mode="json", exclude_none=True))
                # Before any trial runs: an autoscaler also declines what other demands leave no room for.
                for task in tasks.values():
                    engine.grant(task.request)
                results = engine.together({task_name: task.run for task_name, task in tasks.items()})
                summary |= {task_name: result.summary for task_name, result in results.items()} | skipped
                note("Registering the winners")
                summary["models"] = crown(
                    [c for result in results.values() for c in result.contenders], info.origin, name
                )
                summary |= {"run_id": run.id, "resumed": journal.resumed}
                _attach(engine, "summary.json", summary)
            journal.completed = True
    return summary


def _check_stores() -> None:
    """Before the work, rather than after."""
    connect()
    try:
        names_in(storage())
    except OSError as error:
        remedy = "check KINETUNE_STORAGE, and for S3 the AWS_* variables"
        raise UserError(f"cannot use {storage()} ({error}); {remedy}") from None


@contextmanager
def _advising_resume() -> Iterator[None]:
    advice = "add --resume to go on from the trials that are stored"
    try:
        yield
    except KeyboardInterrupt:
        note(f"Interrupted; {advice}")
        raise
    except (OSError, TrackingUnavailable) as error:
        raise UserError(f"{error}. Once that is mended, {advice}") from None


def _tasks(store: ClipStore, config: SweepConfig, wanted: Collection[str]) -> tuple[dict[str, Task], dict[str, Any]]:
    """The tasks that the data supports, and the reason for any that it does not."""
    tasks: dict[str, Task] = {}
    reasons: dict[str, UserError] = {}
    makers: dict[str, Callable[[], Task]] = {
        "recognition": lambda: RecognitionTask(store, config.recognition),
        "transfer": lambda: TransferTask(store, config.transfer),
    }
    for name, make in makers.items():
        try:
            tasks |= {name: make()} if name in wanted else {}
        except (RecognitionUnsupported, TransferUnsupported) as reason:
            reasons[name] = reason
    if not tasks:
        raise UserError(". And ".join(map(str, reasons.values())))
    return tasks, {name: {"skipped": str(reason)} for name, reason in reasons.items()}


def _attach(engine: Engine, name: str, document: Any) -> None:
    (file := engine.scratch / name).write_text(json.dumps(document, indent=2))
    engine.run.attach(file)
