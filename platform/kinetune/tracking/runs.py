"""One run per sweep or evaluation, and one child per trial. Opening a run again finds it, and makes no second one."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunInfo, RunTag
from mlflow.exceptions import MlflowException

from kinetune.datasets.origin import Origin
from kinetune.errors import UserError
from kinetune.settings import home, tracks_on_server
from kinetune.tracking.connection import connect, store_lock
from kinetune.tracking.names import check_name
from kinetune.tracking.outages import TrackingUnavailable, patiently, waiting_out_outages
from kinetune.tracking.views import view_tags

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]
Point = tuple[str, int, float]  # metric, step, value
KEY, PARENT = "run_key", "mlflow.parentRunId"


class Run:
    def __init__(self, client: MlflowClient, info: RunInfo, tags: dict[str, str]) -> None:
        """`tags` go to every child."""
        self.client, self._experiment, self._tags = client, info.experiment_id, tags
        self.id: str = info.run_id
        self.status: Status = info.status
        self._children: dict[str, Run] = {}

    def child(self, name: str, **tags: str) -> "Run":
        """The one child of this name."""
        if name not in self._children:
            tags = self._tags | tags | {PARENT: self.id, KEY: uuid4().hex}
            self._children[name] = Run(self.client, _create(self.client, self._experiment, name, tags), self._tags)
        return self._children[name]

    def log(
        self,
        metrics: Mapping[str, float] | None = None,
        *,
        step: int = 0,
        curves: Iterable[Point] = (),
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
        at: float | None = None,
    ) -> None:
        """Everything in one write. MLflow drops a point that it has already, with the same time `at`."""
        milliseconds = int((at or time.time()) * 1000)
        points = [*curves, *((name, step, value) for name, value in (metrics or {}).items())]
        batch = (
            [Metric(name, value, milliseconds, step) for name, step, value in points],
            [Param(name, str(value)) for name, value in (params or {}).items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
        )
        patiently(lambda: self.client.log_batch(self.id, *batch))

    def attach(self, file: Path) -> None:
        patiently(lambda: self.client.log_artifact(self.id, str(file)))

    def reopen(self) -> None:
        if self.status != "RUNNING":
            patiently(lambda: self.client.update_run(self.id, "RUNNING"))
            self.status = "RUNNING"

    def end(self, status: Status = "FINISHED", at: float | None = None) -> None:
        """Also ends the children that were cut short, so that none stays RUNNING."""
        for child in list(self._children.values()):
            child.end("KILLED")
        if self.status == "RUNNING":
            patiently(lambda: self.client.set_terminated(self.id, status, int((at or time.time()) * 1000)))
            self.status = status

    def _find_children(self) -> None:
        found = _search(self.client, self._experiment, PARENT, self.id)
        self._children = {str(info.run_name): Run(self.client, info, self._tags) for info in found}


def sweep_run(project: str, data: Origin, key: str | None = None) -> AbstractContextManager[Run]:
    return tracked_run(project, f"sweep of {data.title}", "sweep", data, key)


@contextmanager
def tracked_run(project: str, name: str, stage: str, data: Origin, key: str | None = None) -> Iterator[Run]:
    """Goes on with the run that has this `key`, if there is one."""
    client = connect()
    experiment, shared = _experiment(client, check_name(project)), data.tags
    if (run := _find(client, experiment, key, shared) if key else None) is None:
        tags = shared | {"stage": stage, KEY: key or uuid4().hex}
        run = Run(client, _create(client, experiment, name, tags), shared)
        client.log_inputs(run.id, [DatasetInput(Dataset(data.title, data.fingerprint, "local", "{}"))])
    run.reopen()
    try:
        with waiting_out_outages():
            yield run
            run.end()
    except BaseException as error:
        # The store itself may be what failed, and the first error is the one to report.
        with suppress(MlflowException, OSError, UserError):
            if failed := isinstance(error, Exception):
                run.log(tags={"error": str(error)[:1000]})
            run.end("FAILED" if failed else "KILLED")
        if isinstance(error, MlflowException):
            raise TrackingUnavailable(f"MLflow cannot store the run ({error.message.splitlines()[0]})") from None
        raise


def end_abandoned(project: str, key: str) -> None:
    """For a run whose process was killed before it could."""
    client = connect()
    if run := _find(client, _experiment(client, project), key, {}):
        run.end("KILLED")


def _find(client: MlflowClient, experiment: str, key: str, tags: dict[str, str]) -> Run | None:
    for info in _search(client, experiment, KEY, key):
        run = Run(client, info, tags)
        run._find_children()
        return run
    return None


def _create(client: MlflowClient, experiment: str, name: str, tags: dict[str, str]) -> RunInfo:
    tries = count()

    def once() -> RunInfo:
        # The try before may have made the run, and lost only the answer.
        made = next(_search(client, experiment, KEY, tags[KEY]), None) if next(tries) else None
        return made or client.create_run(experiment, run_name=name, tags=tags).info

    return patiently(once)


def _search(client: MlflowClient, experiment: str, tag: str, value: str) -> Iterator[RunInfo]:
    query, token = f"tags.`{tag}` = '{value}'", None
    while True:
        page = patiently(lambda: client.search_runs([experiment], query, page_token=token))
        yield from (run.info for run in page)
        if not (token := page.token):
            return


def _experiment(client: MlflowClient, name: str) -> str:
    def find_or_create() -> str:
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage != "active":
                raise UserError(f"the MLflow experiment '{name}' was deleted; restore it, or use another --name")
            return experiment.experiment_id
        # Left to itself, a database store keeps artifacts under the current folder, which a Ray job does not outlive.
        artifacts = None if tracks_on_server() else (home() / "artifacts" / name).as_uri()
        return client.create_experiment(
            name, artifacts, {"mlflow.experimentKind": "custom_model_development"} | view_tags()
        )

    with store_lock():
        return patiently(find_or_create)
