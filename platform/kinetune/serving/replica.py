"""One replica's side of a model swap: it loads a new champion beside the old one, and changes over on success."""

import asyncio
import secrets
from typing import Any, NamedTuple

from prometheus_client import Metric

from kinetune.serving.champions import Champion, Served, Stamp, describe_error, load
from kinetune.serving.metrics import Metrics


class Report(NamedTuple):
    """What a replica tells the front, about once a second."""

    replica: str
    task: str
    stamp: Stamp | None
    loaded: dict[str, Any] | None
    problem: str | None
    metrics: list[Metric]


class Replica:
    def __init__(self, task: str) -> None:
        self.task, self.id = task, f"{task}-{secrets.token_hex(3)}"
        self.metrics = Metrics()
        self.champions: dict[str, Served] = {}
        self.problem: str | None = None
        self._stamp: Stamp | None = None

    def report(self) -> Report:
        loaded = served.describe() if (served := self.champions.get(self.task)) else None
        return Report(self.id, self.task, self._stamp, loaded, self.problem, self.metrics.collect())

    async def take_up(self, champion: Champion | None) -> None:
        """None means that it has the right one. Requests under way keep the model that they started with."""
        try:
            if champion:
                self.champions[self.task] = await asyncio.to_thread(load, champion, self.task)
                self._stamp = champion.stamp
            self.problem = None
        except Exception as error:  # it loaded on the front, but this node may lack memory
            self.problem = f"{self.id} failed to load the champion: {describe_error(error)}"
