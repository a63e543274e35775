"""Copying trials' records to MLflow, in a thread, so that no trial waits for the tracking store."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Lock
from typing import Any

from kinetune.sweep.records import Record
from kinetune.sweep.trials import Search
from kinetune.tracking.runs import Run, Status

_STATUS: dict[str, Status] = {"open": "RUNNING", "finished": "FINISHED", "stopped": "FINISHED", "failed": "FAILED"}


class Mirror:
    def __init__(self, parent: Run, on_error: Callable[[BaseException], None]) -> None:
        self._parent, self._on_error = parent, on_error
        self._thread, self._lock = ThreadPoolExecutor(1, "mlflow"), Lock()
        self._due: dict[str, Record] = {}
        self._copied: dict[str, int] = {}  # entries, of the trials under way

    def show(self, search: Search, record: Record) -> None:
        """A newer record takes the place of one that still waits."""
        with self._lock:
            waiting = (name := _name(search, record.number)) in self._due
            self._due[name] = record
        if not waiting:
            self._thread.submit(self._copy, search, name).add_done_callback(self._check)

    def run_of(self, search: Search, number: int) -> Run:
        """Once all that was shown so far is copied."""
        return self._thread.submit(self._parent.child, _name(search, number)).result()

    def close(self) -> None:
        self._thread.shutdown()

    def _check(self, copied: Future[None]) -> None:
        if error := copied.exception():
            self._on_error(error)

    def _copy(self, search: Search, name: str) -> None:
        with self._lock:
            record = self._due.pop(name)
        run, status = self._parent.child(name, stage=search.name), _STATUS[record.state]
        if run.status == status != "RUNNING":
            return  # an earlier sitting ended it, which it does last
        run.reopen()
        about: dict[str, Any] = {"tags": record.tags | {"attempts": record.attempts}}
        if name not in self._copied:
            about["params"] = search.space.config(record.point).model_dump(mode="json")
        if status != "RUNNING":
            about["tags"] |= {"stopped_early": record.state == "stopped", "seconds": f"{record.seconds:.3f}"}
        for entry in record.entries[self._copied.pop(name, 0) :]:
            run.log(entry.metrics, step=entry.step, curves=entry.curves, at=entry.time, **about)
            about = {}
        if about:
            run.log(**about)
        if status == "RUNNING":
            self._copied[name] = len(record.entries)
        else:
            run.end(status)


def _name(search: Search, number: int) -> str:
    return f"{search.name} {number}"
