"""The front's picture of the service: what the registry wants, and what each replica has loaded."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any

from prometheus_client.core import GaugeMetricFamily

from kinetune.serving.champions import RENDERER, TASKS, Champion
from kinetune.serving.metrics import Metrics, exposition
from kinetune.serving.replica import Report

if TYPE_CHECKING:
    from kinetune.serving.watcher import Watcher

SILENCE_SECONDS = 4  # after which a replica counts as gone


class Fleet:
    def __init__(self, watcher: Watcher) -> None:
        self.metrics = Metrics()
        self._watcher = watcher
        self._reports: dict[str, tuple[float, Report]] = {}
        self._was_complete = False

    def check_in(self, report: Report) -> Champion | None:
        """The champion, unless the replica has it already."""
        now = time.monotonic()
        self._reports = {each.replica: self._reports[each.replica] for each in self._live()}
        self._reports[report.replica] = now, report
        self._was_complete |= bool(loaded := self._loaded_tasks()) and set(self._watcher.champions) <= loaded | {
            RENDERER
        }
        return self._news_for(report)

    def models(self) -> dict[str, dict[str, Any]]:
        has_renderer = RENDERER in self._watcher.champions or any(each.task == RENDERER for each in self._live())
        return {task: self._describe(task) for task in TASKS if task != RENDERER or has_renderer}

    def lacks_champion(self, task: str) -> bool:
        return task in self._watcher.uncrowned

    def is_ready(self) -> bool:
        """From when every champion is loaded, for as long as any is. One model's trouble must not stop the others."""
        return self._was_complete and bool(self._loaded_tasks())

    def prometheus(self) -> bytes:
        up = GaugeMetricFamily("kinetune_registry_up", "Whether MLflow answers.", self._watcher.registry_answers)
        version = GaugeMetricFamily("kinetune_model_version", "The version being served.", labels=["task"])
        replicas = GaugeMetricFamily("kinetune_replicas", "Replicas that have a model.", labels=["task"])
        problem = GaugeMetricFamily("kinetune_model_problem", "Whether /v1/models names a problem.", labels=["task"])
        for task, model in self.models().items():
            version.add_metric([task], model["version"] or 0)
            replicas.add_metric([task], model["replicas"])
            problem.add_metric([task], model["problem"] is not None)
        by_replica = {report.replica: report.metrics for report in self._live()} | {"front": self.metrics.collect()}
        return exposition([up, version, replicas, problem], by_replica)

    def _describe(self, task: str) -> dict[str, Any]:
        # While a swap is under way, the old version is shown: the new one means that every answer comes from it.
        reports = sorted((each for each in self._live() if each.task == task), key=lambda r: not self._news_for(r))
        loaded = [report.loaded for report in reports if report.loaded]
        problems = [self._watcher.problems[task], *(report.problem for report in reports)]
        waiting = "no replica has loaded the champion yet"
        if task == RENDERER and not reports:
            waiting += "; a Serve config must list the renderer's application"
        problem = next(filter(None, problems), None if loaded else waiting)
        model = loaded[0] if loaded else {"model": self._watcher.names[task], "version": None}
        return model | {"replicas": len(loaded), "problem": problem}

    def _news_for(self, report: Report) -> Champion | None:
        champion = self._watcher.champions.get(report.task)
        return champion if champion and champion.stamp != report.stamp else None

    def _loaded_tasks(self) -> set[str]:
        return {report.task for report in self._live() if report.loaded}

    def _live(self) -> list[Report]:
        return [report for heard, report in self._reports.values() if time.monotonic() - heard < SILENCE_SECONDS]
