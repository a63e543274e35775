"""Following the registry's `champion` aliases. Only versions that load and answer are passed on to replicas."""

import hashlib
import shutil
import time
from contextlib import suppress

from filelock import FileLock

from kinetune.model_folder import read_model
from kinetune.serving.champions import RENDERER, TASKS, Champion, describe_error, load
from kinetune.settings import home, tracking_uri
from kinetune.tracking.connection import fail_fast
from kinetune.tracking.names import model_name, no_champion
from kinetune.tracking.registry import Registry, Version

RETRY_SECONDS = 5  # a failure may have been the artifact store's, not the model's


class Watcher:
    def __init__(self, project: str) -> None:
        fail_fast()
        self.project = project
        self.names = {task: model_name(project, task) for task in TASKS}
        self.champions: dict[str, Champion] = {}
        self.problems: dict[str, str | None] = dict.fromkeys(TASKS, "the champion is still loading")
        self.uncrowned: set[str] = set()  # the tasks that had no champion when the registry last answered
        self.registry_answers = True
        self._registry: Registry | None = None
        self._failed: dict[str, tuple[Version, float]] = {}
        # The last good champions, so that a restart does not depend on MLflow either.
        self._spares = home() / "serving" / hashlib.sha256(f"{tracking_uri()} {project}".encode()).hexdigest()[:16]

    def require_champion(self) -> None:
        try:
            holders = self._holders()
        except Exception:
            if self._spares.exists():
                return
            raise
        if not any(holders.values()):
            raise no_champion(self.project, None, Registry().crowned())

    def refresh(self) -> None:
        try:
            holders = self._holders()
        except Exception as error:  # whatever a database driver or an HTTP client raises
            self.registry_answers = False
            for task in TASKS:
                # The message may hold the store's address and password.
                self._fall_back(task, f"MLflow does not answer ({type(error.__context__ or error).__name__})")
            return
        self.registry_answers = True
        self.uncrowned = {task for task, version in holders.items() if version is None}
        for task, version in holders.items():
            if version is None:
                maker = "train-renderer VIDEO" if task == RENDERER else "sweep"
                self.problems[task] = (
                    f"{self.names[task]} has no champion; run `kinetune {maker} --name {self.project}`"
                )
            elif (held := self.champions.get(task)) and held.stamp == (version.number, version.source):
                self.problems[task] = None
                self._failed.pop(task, None)
            elif (failed := self._failed.get(task)) is None or failed[0] != version or time.monotonic() > failed[1]:
                self._take_up(task, version)

    def _holders(self) -> dict[str, Version | None]:
        self._registry = self._registry or Registry()
        return {task: self._registry.holder(name) for task, name in self.names.items()}

    def _take_up(self, task: str, version: Version) -> None:
        assert self._registry
        try:
            champion = Champion(version.model, version.number, version.source, self._registry.read(version))
            load(champion, task)
        except Exception as error:  # a damaged model can trip on anything
            self._failed[task] = version, time.monotonic() + RETRY_SECONDS
            self._fall_back(task, f"version {version.number} failed to load: {describe_error(error)}")
            return
        self.champions[task], self.problems[task] = champion, None
        with suppress(OSError), FileLock(f"{self._spares}.lock"):  # a full disk must not stop serving
            shutil.rmtree(self._spares / task, ignore_errors=True)
            description = champion.saved.description | {"registered_as": champion.stamp}
            champion.saved._replace(description=description).write(self._spares / task)

    def _fall_back(self, task: str, problem: str) -> None:
        self.problems[task] = problem
        if task not in self.champions:
            with suppress(Exception):  # there may be no spare, or one that this release cannot load
                saved = read_model(self._spares / task)
                version, source = saved.description.pop("registered_as")
                load(spare := Champion(self.names[task], version, source, saved), task)
                self.champions[task] = spare
