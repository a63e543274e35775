"""A search's decisions: which point Optuna proposes next, and which trials stop early."""

from collections import defaultdict

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState

from kinetune.sweep.records import Record
from kinetune.sweep.space import Point, Space

RANDOM_TRIALS = 5  # before Optuna's model has anything to go by
KEPT = 1 / 3  # of the trials that reach a rung
LARGEST_GRID = 64  # that a search without a trial budget enumerates
REDRAWS = 8  # at random, of a point that was tried already
_STATES = {"finished": TrialState.COMPLETE, "stopped": TrialState.PRUNED, "failed": TrialState.FAIL}


class Planner:
    def __init__(self, space: Space, metric: str, trials: int | None, seed: int, lag: int | None = None) -> None:
        """With a `lag`, a trial waits for all that are at least that many before it, and depends on no others.

        No decision then turns on which trial happened to end first. With no `trials`, there is no last one.
        """
        self._metric, self._seed, self._lag = metric, seed, lag
        self._distributions, grid = space.distributions(), space.grid(trials or LARGEST_GRID)
        self.trials = len(grid) if grid else trials
        self._listed = grid or [space.start()]
        self._study = optuna.create_study(direction="maximize")
        self.proposed = 0
        self._points: set[str] = set()
        self._untold: dict[int, optuna.Trial] = {}
        self._ends: dict[int, tuple[TrialState, dict[float, float]]] = {}
        self._rungs: dict[float, dict[int, tuple[float, float]]] = defaultdict(dict)  # each trial's time and score

    def is_ready(self) -> bool:
        """Whether the next trial can be proposed now."""
        if self._lag is None:
            return True
        return all(number in self._ends for number in self._untold if number <= self.proposed + 1 - self._lag)

    def propose(self, point: Point | None = None) -> Record:
        """Pass the `point` that an earlier sitting proposed under this number."""
        self._tell()
        if point is None and self.proposed < len(self._listed):
            point = self._listed[self.proposed]
        self.proposed += 1
        if point is not None:
            self._study.enqueue_trial(point)
        # Seeded anew for each trial, so that a resumed search goes on as the first sitting would have.
        seed = int(np.random.SeedSequence([self._seed, self.proposed]).generate_state(1)[0])
        self._study.sampler = TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS, multivariate=True)
        trial = self._study.ask(self._distributions)
        self._study.sampler = RandomSampler(seed)
        for _ in range(REDRAWS):
            if point is None and repr(trial.params) in self._points:
                self._study.tell(trial, state=TrialState.FAIL)
                trial = self._study.ask(self._distributions)
        self._untold[self.proposed] = trial
        self._points.add(repr(trial.params))
        return Record(number=self.proposed, point=trial.params)

    def observe(self, record: Record) -> None:
        for entry in record.scored:
            self._rungs[entry.progress][record.number] = entry.time, entry.metrics[self._metric]
        if record.state != "open":
            scores = {entry.progress: entry.metrics[self._metric] for entry in record.scored}
            self._ends[record.number] = _STATES[record.state], scores

    def should_stop(self, record: Record) -> bool:
        """At its last rung, against the trials that got there before it. Asking again gives the same answer."""
        if not record.scored:
            return False
        rung = self._rungs[record.scored[-1].progress]
        time, score = rung[record.number]
        rivals = [
            theirs
            for number, (then, theirs) in rung.items()
            if (then < time if self._lag is None else number <= record.number - self._lag)
        ]
        return bool(rivals and score < np.quantile(rivals, 1 - KEPT))

    def _tell(self) -> None:
        for number in [n for n in sorted(self._ends) if self._lag is None or n <= self.proposed + 1 - self._lag]:
            trial, (state, scores) = self._untold.pop(number), self._ends.pop(number)
            for progress, score in scores.items():
                trial.report(score, round(1000 * progress))
            self._study.tell(trial, scores[1] if state == TrialState.COMPLETE else None, state)
