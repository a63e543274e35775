"""Progress on standard error: bars on a terminal, and plain lines in a job's log."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

LINE_INTERVAL = 15  # seconds


class Progress:
    def __init__(self, display: bars.Progress) -> None:
        self._display = display

    def note(self, text: str) -> None:
        self._display.console.print(text)

    def bar(self, search: str, metric: str, trials: int | None, left: Callable[[], float]) -> "Bar":
        """The search ends after its `trials`, or when no seconds are `left`."""
        return Bar(self._display, search, metric, trials, left)


class Bar:
    def __init__(
        self, display: bars.Progress, search: str, metric: str, trials: int | None, left: Callable[[], float]
    ) -> None:
        self._display, self._search, self._metric, self._trials, self._left = display, search, metric, trials, left
        self._best, self._seconds, self._last_line = -math.inf, max(left(), 1), time.monotonic()
        self._task = display.add_task(search, total=1, standing="")
        self.note = display.console.print

    def score(self, value: float) -> None:
        self._best = max(self._best, value)

    def show(self, ended: int, under_way: float) -> None:
        """`under_way` sums the progress of the trials that run."""
        by_trials = (ended + under_way) / self._trials if self._trials else 0
        by_time = 1 - self._left() / self._seconds if math.isfinite(self._seconds) else 0
        self._draw(ended, min(max(by_trials, by_time), 0.99))

    def open(self, ended: int) -> None:
        self._last_line = -math.inf
        self.show(ended, 0)

    def close(self, ended: int) -> None:
        self._last_line = -math.inf
        self._draw(ended, 1)

    def _draw(self, ended: int, share: float) -> None:
        standing = f"{ended}{f'/{self._trials}' if self._trials else ''} trials done"
        if math.isfinite(self._best):
            standing += f", best {self._metric.replace('_', ' ')} {self._best:,.{3 if abs(self._best) < 100 else 0}f}"
        self._display.update(self._task, completed=share, standing=standing)
        if self._display.disable and time.monotonic() - self._last_line > LINE_INTERVAL:
            self._last_line = time.monotonic()
            # Until a tenth is done, the estimate is mostly the wait for workers.
            task = next(task for task in self._display.tasks if task.id == self._task)
            seconds = task.time_remaining if share >= 0.1 else None
            self.note(f"{self._search}: {standing}{f', about {math.ceil(seconds / 60)} min left' if seconds else ''}")


@contextmanager
def show_progress() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        bars.TextColumn("{task.description:<20}"),
        bars.BarColumn(12),
        bars.TimeRemainingColumn(compact=True, elapsed_when_finished=True),
        bars.TextColumn("{task.fields[standing]}"),
    )
    with bars.Progress(
        *columns, console=console, disable=not console.is_terminal, refresh_per_second=2, speed_estimate_period=3600
    ) as display:
        yield Progress(display)
