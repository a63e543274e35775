"""Progress on standard error: bars on a terminal, and plain lines in a job's log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

LINE_INTERVAL = 15  # seconds


class Progress:
    def __init__(self, display: bars.Progress) -> None:
        self._display = display
        self._last_line = 0.0

    def note(self, text: str) -> None:
        self._display.console.print(text)

    def begin(self, search: str, trials: int) -> None:
        self._search, self._trials, self._best, self._standing = search, trials, float("-inf"), ""
        self._shares: dict[str, float] = {}
        self._finished = 0
        self._bar = self._display.add_task(search, total=trials, standing="")
        self._show()

    def update(self, trial: str, share: float, metric: str, value: float) -> None:
        self._shares[trial], self._best = share, max(self._best, value)
        self._standing = f", best {metric.replace('_', ' ')} {self._best:,.{3 if abs(self._best) < 100 else 0}f}"
        self._show()

    def finish(self, trial: str) -> None:
        self._shares[trial] = 1
        self._finished += 1
        self._show()

    def _show(self) -> None:
        standing = f"{self._finished}/{self._trials} trials done{self._standing}"
        self._display.update(self._bar, completed=sum(self._shares.values()), standing=standing)
        overdue = time.monotonic() - self._last_line > LINE_INTERVAL
        due = overdue or not self._shares or self._finished == self._trials
        if self._display.disable and due:
            self._last_line = time.monotonic()
            self.note(f"{self._search}: {standing}")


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
