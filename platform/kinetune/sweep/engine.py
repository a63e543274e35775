"""The one search engine: Ray Tune runs the trials, Optuna proposes them, and MLflow shows them."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TypeVar

from kinetune.cluster.capacity import Request, can_meet, require
from kinetune.formats.storage import inside
from kinetune.progress import note
from kinetune.sweep.campaign import Campaign, Outcome
from kinetune.sweep.config import EngineConfig
from kinetune.sweep.dispatch import Dispatcher
from kinetune.sweep.journal import Journal
from kinetune.sweep.mirror import Mirror
from kinetune.sweep.planner import Planner
from kinetune.sweep.records import Records
from kinetune.sweep.trials import Search
from kinetune.tracking.outages import stop_waiting
from kinetune.tracking.runs import Run

Result = TypeVar("Result")


class Engine:
    def __init__(self, run: Run, journal: Journal, config: EngineConfig, scratch: Path) -> None:
        self.run, self.config, self.scratch, self._journal = run, config, scratch, journal
        self._dispatcher = Dispatcher(config.checkpoint_seconds)
        self._mirror = Mirror(run, self._dispatcher.end)
        self.grant = cache(self._grant)

    def search(self, search: Search) -> list[Outcome]:
        """The trials that ran to their end, best first."""
        return self.start(search).result()

    def start(self, search: Search) -> Future[list[Outcome]]:
        """A search that an earlier sitting began goes on where it was."""
        config, search = self.config, replace(search, request=self.grant(search.request))
        lag = config.reproducible_trials_at_once if config.reproducible else None
        planner = Planner(search.space, search.metric, search.trials, config.seed, lag)
        deadline = 60 * config.minutes * search.until if config.minutes else math.inf

        def left() -> float:
            return deadline - self._journal.seconds()

        records = Records(inside(self._journal.folder, search.name.replace(" ", "-")))
        self._dispatcher.add(campaign := Campaign(search, planner, records, self._mirror, left))
        return campaign.outcomes

    def together(self, tasks: Mapping[str, Callable[["Engine"], Result]]) -> dict[str, Result]:
        """Each in a thread, so that their searches run at the same time. One that fails ends the others."""
        with ThreadPoolExecutor(len(tasks), "task") as pool:
            futures = {name: pool.submit(task, self) for name, task in tasks.items()}
            try:
                for future in wait(futures.values(), return_when=FIRST_EXCEPTION).done:
                    future.result()
            except BaseException as error:
                if isinstance(error, KeyboardInterrupt):
                    note("Stopping the trials")
                self._abandon()
                raise
        return {name: future.result() for name, future in futures.items()}

    def _grant(self, request: Request) -> Request:
        """A GPU is a wish, and CPUs a need."""
        if request.gpus and not self.config.reproducible and can_meet(request):
            return request
        require(request := replace(request, gpus=0))
        return request

    def _abandon(self) -> None:
        stop_waiting()
        self._dispatcher.end(CancelledError())


@contextmanager
def running_engine(run: Run, journal: Journal, config: EngineConfig) -> Iterator[Engine]:
    """On leaving it without an error, every trial is in MLflow."""
    with TemporaryDirectory(prefix="kinetune-sweep-") as scratch:
        engine = Engine(run, journal, config, Path(scratch))
        tuning = Thread(target=engine._dispatcher.run, name="tune")
        tuning.start()
        try:
            yield engine
            engine._mirror.close()
            if engine._dispatcher.reason:
                raise engine._dispatcher.reason
        except BaseException:
            engine._abandon()
            raise
        finally:
            engine._dispatcher.end(CancelledError())
            tuning.join()
            engine._mirror.close()
