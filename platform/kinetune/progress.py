"""How far long work has come. A command gives it a screen; the library by itself shows nothing."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from operator import length_hint
from threading import Lock
from typing import Protocol, Self, TypeVar

Item = TypeVar("Item")
QUIET_SECONDS = 2  # work that ends sooner shows nothing
_SECONDS_FOR_ESTIMATE = 60


class Screen(Protocol):
    def note(self, text: str) -> None: ...
    def draw(self, title: str, share: float, standing: str) -> None: ...
    def erase(self, title: str) -> None: ...


screen: Screen | None = None
_counting = Lock()


def note(text: str) -> None:
    if screen:
        screen.note(text)


class Bar:
    def __init__(self, title: str, done_before: float = 0, warm_up: float = 0) -> None:
        """The share `done_before`, by work that is being resumed, says nothing of the pace; nor does `warm_up`."""
        self._title, self._done_before, self._start = title, done_before, time.monotonic()
        self._warm_up = warm_up

    def show(self, share: float, standing: str, detail: str = "") -> None:
        """The `detail` comes last, where a narrow terminal cuts it off."""
        seconds, gained = time.monotonic() - self._start, share - self._done_before
        if gained > 0 and (gained >= self._warm_up or seconds > _SECONDS_FOR_ESTIMATE):
            standing += f", about {_duration(seconds * (1 - share) / gained)} left"
        if screen:
            screen.draw(self._title, share, standing + detail)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if screen:
            screen.erase(self._title)


def counted(items: Iterable[Item], title: str, unit: str, total: int | None = None) -> Iterator[Item]:
    """The items, with a bar once they have taken a while. Of loops within loops, the outermost of several has it."""
    total = length_hint(items) if total is None else total
    if not screen or total < 2 or not _counting.acquire(blocking=False):
        yield from items
        return
    try:
        remaining = iter(items)
        first = list(islice(remaining, 1))  # the wait for it, as for workers to start, says nothing of the pace
        with Bar(title) as bar:
            due = time.monotonic() + QUIET_SECONDS
            for done, item in enumerate(chain(first, remaining)):
                if (now := time.monotonic()) >= due:
                    bar.show(done / total, f"{done:,}/{total:,} {unit}")
                    due = now + 0.2
                yield item
    finally:
        _counting.release()


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{round(seconds / 60)} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
