"""Progress on standard error: bars on a terminal, and plain lines in a job's log."""

import time
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING

from kinetune.cli.output import err, printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

LINE_INTERVAL = 15  # seconds
_TITLE, _BAR = 21, 10  # columns
_SPARE = 9  # for the spinner, the gaps, and a ^C, whose echo must not wrap the line and leave a stale copy


class Log:
    def __init__(self) -> None:
        self._due: dict[str, float] = {}

    def note(self, text: str) -> None:
        err.print(printable(text))

    def draw(self, title: str, share: float, standing: str) -> None:
        if (now := time.monotonic()) >= self._due.get(title, now):
            self._due[title] = now + LINE_INTERVAL
            self.note(f"{title}: {standing}")

    def erase(self, title: str) -> None:
        self._due.pop(title, None)

    def close(self) -> None:
        pass


class Terminal(Log):
    """Holds the cursor only while a bar is shown, so that a command's own output needs no care."""

    def __init__(self) -> None:
        self._tasks: dict[str, TaskID] = {}
        self._lock = Lock()

    def draw(self, title: str, share: float, standing: str) -> None:
        with self._lock:
            if title not in self._tasks:
                self._tasks[title] = self._bars.add_task(printable(title)[:_TITLE], total=1, standing="")
            room = max(err.width - _TITLE - _BAR - _SPARE, 20)
            self._bars.update(self._tasks[title], completed=share, standing=standing[:room])
            self._bars.start()

    def erase(self, title: str) -> None:
        with self._lock:
            if title in self._tasks:
                self._bars.remove_task(self._tasks.pop(title))
                if not self._tasks:
                    self._bars.stop()
                    del self._bars  # started again, it would first wipe as many lines as it last took

    def close(self) -> None:
        for title in list(self._tasks):
            self.erase(title)

    @cached_property
    def _bars(self) -> "Progress":
        from rich import progress

        columns = (
            progress.SpinnerColumn(),
            progress.TextColumn(f"{{task.description:<{_TITLE}}}", markup=False),
            progress.BarColumn(_BAR),
            progress.TextColumn("{task.fields[standing]}", markup=False),
        )
        return progress.Progress(*columns, console=err, transient=True, redirect_stdout=False, refresh_per_second=4)
