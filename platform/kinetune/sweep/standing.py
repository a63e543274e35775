"""A search's progress, as the user sees it."""

import math
from collections.abc import Callable

from kinetune.progress import Bar, note

WARM_UP = 0.1  # the share of a search that is mostly the wait for workers


class Standing:
    def __init__(self, search: str, metric: str, trials: int | None, left: Callable[[], float]) -> None:
        """The search ends after its `trials`, or when no seconds are `left`."""
        self._search, self._metric, self._trials, self._left = search, metric, trials, left
        self._best, self._seconds = -math.inf, max(left(), 1)
        self._bar: Bar | None = None

    def score(self, value: float) -> None:
        self._best = max(self._best, value)

    def show(self, ended: int, under_way: float) -> None:
        """`under_way` sums the progress of the trials that run."""
        by_trials = (ended + under_way) / self._trials if self._trials else 0
        by_time = 1 - self._left() / self._seconds if math.isfinite(self._seconds) else 0
        if by_trials < 1:
            self._bar = self._bar or Bar(self._search, by_trials, WARM_UP)
            self._bar.show(min(max(by_trials, by_time), 0.99), *self._text(ended))

    def close(self, ended: int) -> None:
        if self._bar:
            self._bar.close()
        note(f"{self._search}: {''.join(self._text(ended))}")

    def _text(self, ended: int) -> tuple[str, str]:
        done = f"{ended}{f'/{self._trials}' if self._trials else ''} trials done"
        best = f", best {self._metric.replace('_', ' ')} {self._best:,.{3 if abs(self._best) < 100 else 0}f}"
        return done, best if math.isfinite(self._best) else ""
