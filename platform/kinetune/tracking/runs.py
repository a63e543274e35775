"""One run per sweep or evaluation, and one child per trial."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal, Protocol

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, Metric, Param, RunTag

from kinetune.errors import UserError
from kinetune.settings import home
from kinetune.tracking.connection import check_name, connect, is_server, store_lock

Status = Literal["FINISHED", "FAILED", "KILLED"]
Point = tuple[str, int, float]  # metric, step, value


class Data(Protocol):
    @property
    def title(self) -> str: ...

    @property
    def fingerprint(self) -> str: ...


class Run:
    def __init__(self, client: MlflowClient, experiment: str, name: str, data: Data, tags: dict[str, str]) -> None:
        self.client, self._experiment, self._data = client, experiment, data
        shared = {"data": data.title, "data_fingerprint": data.fingerprint}
        self.id: str = client.create_run(experiment, run_name=name, tags=shared | tags).info.run_id
        self._open_children: list[Run] = []
        self._ended = False
        client.log_inputs(self.id, [DatasetInput(Dataset(data.title, data.fingerprint, "local", "{}"))])

    def child(self, name: str, **tags: str) -> "Run":
        child = Run(self.client, self._experiment, name, self._data, {"mlflow.parentRunId": self.id, **tags})
        self._open_children = [*(run for run in self._open_children if not run._ended), child]
        return child

    def log(
        self,
        metrics: Mapping[str, float] | None = None,
        *,
        step: int = 0,
        curves: Iterable[Point] = (),
        params: Mapping[str, Any] | None = None,
        tags: Mapping[str, Any] | None = None,
    ) -> None:
        """Everything in one write."""
        now = int(time.time() * 1000)
        points = [*curves, *((name, step, value) for name, value in (metrics or {}).items())]
        self.client.log_batch(
            self.id,
            [Metric(name, value, now, at) for name, at, value in points],
            [Param(name, str(value)) for name, value in (params or {}).items()],
            [RunTag(name, str(value)) for name, value in (tags or {}).items()],
        )

    def attach(self, file: Path) -> None:
        self.client.log_artifact(self.id, str(file))

    def end(self, status: Status = "FINISHED") -> None:
        """Also ends the children that were cut short, so that none stays RUNNING."""
        if not self._ended:
            for child in self._open_children:
                child.end("KILLED")
            self.client.set_terminated(self.id, status)
            self._ended = True


def sweep_run(project: str, data: Data) -> AbstractContextManager[Run]:
    return tracked_run(project, f"sweep of {data.title}", "sweep", data)


@contextmanager
def tracked_run(project: str, name: str, stage: str, data: Data) -> Iterator[Run]:
    client = connect()
    run = Run(client, _experiment(client, check_name(project)), name, data, {"stage": stage})
    try:
        yield run
    except Exception as error:
        run.log(tags={"error": str(error)[:1000]})
        run.end("FAILED")
        raise
    except BaseException:
        run.end("KILLED")
        raise
    run.end()


def _experiment(client: MlflowClient, name: str) -> str:
    with store_lock():
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage != "active":
                raise UserError(f"the MLflow experiment '{name}' was deleted; restore it, or use another --name")
            return experiment.experiment_id
        # Left to itself, a database store keeps artifacts under the current folder, which a Ray job does not outlive.
        artifacts = None if is_server() else (home() / "artifacts" / name).as_uri()
        return client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})
