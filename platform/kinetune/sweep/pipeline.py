"""A whole sweep: prepare, search, evaluate, register."""

import json
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from kinetune.cluster.session import ray_session
from kinetune.datasets.sources import Source
from kinetune.datasets.splits import RecognitionUnsupported, TransferUnsupported
from kinetune.datasets.store import ClipStore
from kinetune.errors import UserError
from kinetune.settings import home
from kinetune.sweep.champions import crown
from kinetune.sweep.config import SweepConfig
from kinetune.sweep.engine import Engine
from kinetune.sweep.prepare import default_folder, is_prepared, prepare
from kinetune.sweep.progress import Progress
from kinetune.sweep.recognition_task import RecognitionTask
from kinetune.sweep.task import Task
from kinetune.sweep.transfer_task import TransferTask
from kinetune.tracking.connection import check_name
from kinetune.tracking.runs import sweep_run


def run_sweep(
    source: Source, config: SweepConfig, name: str, wanted: Collection[str], progress: Progress
) -> dict[str, Any]:
    """Sweeps the `wanted` tasks and returns the summary that `--json` prints."""
    check_name(name)
    shards = default_folder(source)
    reused = is_prepared(source, shards)
    with ray_session():
        store = prepare(source, shards)
        info = store.info
        progress.note(f"{'Reusing' if reused else 'Prepared'} {info.clips} clips of {info.title}")
        summary: dict[str, Any] = {
            "data": info.model_dump(
                include={"name", "generated", "fingerprint", "clips", "skipped", "notes", "repairs"}
            )
            | {"shards": str(store.folder), "shards_reused": reused}
        }
        tasks, skipped = _tasks(store, config, wanted)
        with sweep_run(name, info) as run, TemporaryDirectory(prefix="sweep-", dir=home()) as folder:
            engine = Engine(run, Path(folder), config.seed, progress)
            run.log(params={"seed": config.seed, "tasks": " ".join(tasks), "clips": info.clips})
            run.attach(_as_file(summary["data"], engine.folder / "data.json"))
            run.attach(_as_file(config.model_dump(mode="json", exclude_none=True), engine.folder / "config.json"))
            results = {task_name: task.run(engine) for task_name, task in tasks.items()}
            summary |= {task_name: result.summary for task_name, result in results.items()} | skipped
            progress.note("Registering the winners")
            summary["models"] = crown([c for result in results.values() for c in result.contenders], info, name)
            summary["run_id"] = run.id
            run.attach(_as_file(summary, engine.folder / "summary.json"))
    return summary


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


def _as_file(document: Any, path: Path) -> Path:
    path.write_text(json.dumps(document, indent=2))
    return path
