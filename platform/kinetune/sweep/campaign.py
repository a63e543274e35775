"""One search under way: its trials from proposal to outcome."""

import math
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from kinetune.errors import UserError
from kinetune.formats.locations import Location
from kinetune.progress import note
from kinetune.sweep.mirror import Mirror
from kinetune.sweep.planner import Planner
from kinetune.sweep.records import Record, Records
from kinetune.sweep.standing import Standing
from kinetune.sweep.trials import Search
from kinetune.tracking.runs import Run

# A trial whose process dies this often with no progress between is what kills it, as by running out of memory.
DEATHS = 3
# Without a trial budget, a search in which nothing works would go on until its time is up.
HOPELESS = 8


@dataclass(frozen=True)
class Outcome:
    """A trial that ran to its end."""

    config: Any
    metrics: dict[str, float]
    folder: Location
    get_run: Callable[[], Run]  # waits for the tracking store


class Campaign:
    def __init__(
        self, search: Search, planner: Planner, records: Records, mirror: Mirror, left: Callable[[], float]
    ) -> None:
        """Takes up whatever `records` holds. `left` gives the seconds that the search has left."""
        self.search, self.records = search, records
        self._planner, self._mirror, self._left = planner, mirror, left
        self._standing = Standing(search.name, search.metric, planner.trials, left)
        self.outcomes: Future[list[Outcome]] = Future()
        self.under_way: dict[int, float] = {}  # each trial's progress
        self._waiting: deque[int] = deque()
        self._finished: dict[int, tuple[dict[str, Any], dict[str, float]]] = {}  # point and metrics
        self._errors: list[str] = []
        self._deaths: Counter[tuple[int, int]] = Counter()
        self._ended, self._finished_seconds, self._closed = 0, 0.0, records.is_closed()
        stored = records.read_all()
        # When nothing worked, the user has since mended what they could.
        again = not any(record.state == "finished" for record in stored)
        for record in stored:
            planner.propose(record.point)
            if again and record.state == "failed":
                records.write(record := Record(number=record.number, point=record.point, attempts=record.attempts))
            self._waiting += [record.number] * (record.state == "open")
            self._take(record)
        self.conclude_if_over()
        self._show()

    def has_work(self) -> bool:
        return bool(self._waiting) or (self._wants_more() and self._planner.is_ready())

    def next_trial(self) -> int:
        if not self._waiting:
            self.records.write(record := self._planner.propose())
            self._waiting.append(record.number)
        self.under_way[number := self._waiting.popleft()] = 0
        return number

    def hear(self, record: Record) -> bool:
        """Takes a worker's news, and says whether the trial goes on."""
        self._planner.observe(record)
        if record.state == "open" and self._planner.should_stop(record):
            record.state = "stopped"
            self.records.write(record)
        self.under_way[record.number] = record.entries[-1].progress if record.entries else 0
        self._take(record)
        self._show()
        return record.state == "open"

    def lose(self, number: int, cause: str) -> None:
        """The trial's process or node is gone, perhaps just after it stored its last result."""
        record = self.records.read(number)
        self._deaths[place := (number, len(record.entries))] += 1
        if record.state == "open" and self._deaths[place] < DEATHS:
            del self.under_way[number]
            self._waiting.append(number)
            return
        if record.state == "open":
            record.state, record.tags["error"] = "failed", f"its process died {DEATHS} times: {cause}"
            self.records.write(record)
        self._take(record)

    def conclude_if_over(self) -> None:
        if self.under_way or self._waiting or self._wants_more() or self.outcomes.done():
            return
        name, trials, errors = self.search.name, self._planner.proposed, self._errors
        self._standing.close(self._ended)
        if not self._finished:
            failed = f"all {trials}" if len(errors) == trials else f"the best {len(errors)}"
            self.outcomes.set_exception(UserError(f"{failed} trials of '{name}' failed; the first: {errors[0]}"))
            return
        if errors:
            note(f"{len(errors)} of {trials} trials of '{name}' failed; the first: {errors[0]}")
        self.records.close()
        ranked = sorted(self._finished, key=lambda number: (-self._finished[number][1][self.search.metric], number))
        self.outcomes.set_result([self._outcome(number) for number in ranked])

    def _wants_more(self) -> bool:
        if self._closed or self._planner.proposed >= (self._planner.trials or math.inf):
            return False
        if not self._finished:
            hopeless = self._planner.trials is None and len(self._errors) >= HOPELESS
            return not self._planner.proposed or (self._left() > 0 and not hopeless)
        return self._left() > self._finished_seconds / len(self._finished)

    def _take(self, record: Record) -> None:
        self._planner.observe(record)
        if record.attempts or record.state != "open":
            self._mirror.show(self.search, record)
        if record.state != "open":
            self.under_way.pop(record.number, None)
            self._ended += 1
        if record.state == "finished":
            self._finished[record.number] = record.point, record.entries[-1].metrics
            self._finished_seconds += record.seconds
            self._standing.score(record.entries[-1].metrics[self.search.metric])
        elif record.state == "failed":
            self._errors.append(record.tags["error"].splitlines()[-1])

    def _show(self) -> None:
        if not self.outcomes.done():
            self._standing.show(self._ended, sum(self.under_way.values()))

    def _outcome(self, number: int) -> Outcome:
        (point, metrics), search = self._finished[number], self.search
        folder = self.records.output(number)
        return Outcome(search.space.config(point), metrics, folder, lambda: self._mirror.run_of(search, number))
