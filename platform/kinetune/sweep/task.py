"""What a sweep needs from each kind of model."""

from typing import Any, NamedTuple, Protocol

from kinetune.cluster.capacity import Request
from kinetune.sweep.champions import Contender
from kinetune.sweep.engine import Engine


class Result(NamedTuple):
    summary: dict[str, Any]
    contenders: list[Contender]


class Task(Protocol):
    request: Request  # of each trial

    def run(self, engine: Engine) -> Result:
        """Searches and chooses on validation people, then scores the choice once on test people."""
