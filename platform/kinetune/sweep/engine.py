"""The one search engine: Ray Tune runs the trials, Optuna proposes them, and MLflow records them."""

from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import ray
from optuna.samplers import TPESampler
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from kinetune.errors import UserError
from kinetune.sweep.progress import Progress
from kinetune.sweep.space import Space
from kinetune.sweep.trials import RUNGS, Trial, run_trial
from kinetune.tracking.runs import Run


@dataclass(frozen=True)
class Search:
    name: str
    space: Space
    trial: Trial
    metric: str  # higher is better
    trials: int
    stops_early: bool = False  # the trial then reports at each of RUNGS
    gpus: float = 0
    cpus: int = 1  # the trial runs on one, and `map_on_cluster` uses the others, on any node


@dataclass
class Outcome:
    """A trial, as of its last report."""

    config: Any
    run: Run
    metrics: dict[str, float] = field(default_factory=dict)
    folder: Path = Path()
    stopped_early: bool = False


@dataclass(frozen=True)
class Engine:
    run: Run
    folder: Path
    seed: int
    progress: Progress

    def search(self, search: Search) -> list[Outcome]:
        """The trials that ran to their end, best first."""
        cpus = int(ray.cluster_resources().get("CPU", 1))
        if search.cpus > max(cpus, 1):
            raise UserError(f"a trial asks for {search.cpus} CPUs but the cluster has {cpus}; lower cpus_per_trial")
        grid = search.space.grid(search.trials)
        trials = len(grid) if grid else search.trials
        recorder = _Recorder(search, self.run, self.progress)
        self.progress.begin(search.name, trials)
        optuna = OptunaSearch(
            # Tune takes an empty space for none at all.
            search.space.distributions() or _no_parameters,
            search.metric,
            "max",
            points_to_evaluate=grid or [search.space.start()],
            sampler=TPESampler(seed=self.seed, n_startup_trials=max(2, trials // 3), multivariate=True),
        )
        halving = ASHAScheduler("percent", max_t=100, grace_period=round(100 * RUNGS[0]), reduction_factor=2)
        trainable = partial(run_trial, trial=search.trial, space=search.space, metric=search.metric)
        bundles = [{"CPU": 1, "GPU": available_gpus(search.gpus)}, *[{"CPU": 1.0}] * (search.cpus - 1)]
        tuner = tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory(bundles)),
            tune_config=tune.TuneConfig(
                metric=search.metric,
                mode="max",
                search_alg=optuna,
                scheduler=halving if search.stops_early else None,
                num_samples=trials,
                max_concurrent_trials=max(1, cpus // search.cpus),
                reuse_actors=True,  # a fresh process costs seconds of imports
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                name=search.name.replace(" ", "-"),
                storage_path=str(self.folder),
                callbacks=[recorder],
                checkpoint_config=tune.CheckpointConfig(num_to_keep=1),
                verbose=0,
            ),
        )
        with redirect_stdout(StringIO()):
            tuner.fit()
        errors = recorder.record_errors()
        if not recorder.finished:
            failed = f"all {trials}" if len(errors) == trials else f"the best {len(errors)}"
            raise UserError(f"{failed} trials of '{search.name}' failed; the first: {errors[0]}")
        if errors:
            self.progress.note(f"{len(errors)} of {trials} trials failed; the first: {errors[0]}")
        return sorted(recorder.finished, key=lambda outcome: -outcome.metrics[search.metric])


def available_gpus(wanted: float) -> float:
    return wanted if ray.cluster_resources().get("GPU") else 0


def _no_parameters(trial: object) -> None:
    pass


class _Recorder(tune.Callback):
    """Gives each trial a child run, and keeps its outcome."""

    def __init__(self, search: Search, parent: Run, progress: Progress) -> None:
        self._search, self._parent, self._progress = search, parent, progress
        self._outcomes: dict[str, Outcome] = {}
        self.finished: list[Outcome] = []
        self._failed: list[Any] = []

    def record_errors(self) -> list[str]:
        """A line for each failed trial. Tune stores an error only after it has reported the failure."""
        lines = []
        for trial in self._failed:
            trace = str(trial.get_error()).strip()
            self._outcome(trial).run.log(tags={"error": trace[-4000:]})
            lines.append(trace.splitlines()[-1].removeprefix("kinetune.errors.UserError: "))
        return lines

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        # All that Tune has made, so that runs are numbered in the order proposed and not the order started.
        for proposed in trials[len(self._outcomes) :]:
            self._outcome(proposed)

    def on_trial_result(
        self, iteration: int, trials: list[Any], trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        outcome = self._outcome(trial)
        outcome.metrics, outcome.stopped_early = result["report"]["metrics"], result["percent"] < 100
        outcome.run.log(**result["report"], tags={"gpu_ids": result["gpu_ids"], "stopped_early": outcome.stopped_early})
        self._progress.update(trial.trial_id, result["percent"] / 100, self._search.metric, result[self._search.metric])

    def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        outcome = self._outcome(trial)
        if trial.checkpoint:
            outcome.folder = Path(trial.checkpoint.path)
        outcome.run.end()
        if not outcome.stopped_early:
            self.finished.append(outcome)
        self._progress.finish(trial.trial_id)

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._failed.append(trial)
        self._outcome(trial).run.end("FAILED")
        self._progress.finish(trial.trial_id)

    def _outcome(self, trial: Any) -> Outcome:
        if trial.trial_id not in self._outcomes:
            config = self._search.space.config(trial.config)
            run = self._parent.child(f"{self._search.name} {len(self._outcomes) + 1}", stage=self._search.name)
            run.log(params=config.model_dump(mode="json"))
            self._outcomes[trial.trial_id] = Outcome(config, run)
        return self._outcomes[trial.trial_id]

    def __reduce__(self) -> tuple[Any, ...]:
        # Tune pickles its run config, callbacks included, and open connections cannot be.
        return tune.Callback, ()
