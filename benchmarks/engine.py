"""What the platform costs: time per trial beside stock Tune, memory over 1,000 trials, and how busy workers are."""

import logging
import os
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from common import data_folder, row, seconds
from kinetune.cluster.session import ray_session
from kinetune.settings import home, tracking_uri
from kinetune.sweep.space import Dimension, Space
from kinetune.sweep.trials import Report, Search
from kinetune.tracking.connection import connect
from kinetune.transfer.config import IDPresConfig
from searching import sitting

FIELDS = ("paired_weight", "fidelity_weight", "length_weight")
SPACE = Space(IDPresConfig(), dict.fromkeys(FIELDS, Dimension(low=0, high=1)))
MINUTES = 10


def ours(trials: int) -> None:
    def trial(config: IDPresConfig, checkpoint: bytes | None) -> Iterator[Report]:
        yield Report({"merit": -sum((getattr(config, name) - 0.3) ** 2 for name in ("paired_weight", "length_weight"))})

    with sitting() as engine:
        assert len(engine.search(Search("cheap", SPACE, trial, "merit", trials))) == trials


def stock(trials: int, reuse: bool, tracked: bool) -> None:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search.optuna import OptunaSearch

    def trial(config: dict) -> None:
        tune.report({"merit": -sum((config[name] - 0.3) ** 2 for name in ("paired_weight", "length_weight"))})

    search = {"metric": "merit", "mode": "max", "search_alg": OptunaSearch(), "max_concurrent_trials": os.cpu_count()}
    callbacks = [MLflowLoggerCallback(tracking_uri(), experiment_name="bench")] * tracked
    results = tune.Tuner(
        trial,
        param_space={name: tune.uniform(0, 1) for name in FIELDS},
        tune_config=tune.TuneConfig(num_samples=trials, reuse_actors=reuse, **search),
        run_config=tune.RunConfig(storage_path=str(home()), verbose=0, callbacks=callbacks),
    ).fit()
    assert not results.errors


def overhead() -> None:
    """Wall time for trials that do nothing, starting the workers included."""
    with ray_session():
        connect()
        for name, trials, run in [
            ("kinetune, tracked", 200, ours),
            ("stock, reused actors, untracked", 200, lambda n: stock(n, True, False)),
            ("stock, reused actors, tracked", 200, lambda n: stock(n, True, True)),
            ("stock", 12, lambda n: stock(n, False, False)),
        ]:
            row(name, trials, f"{seconds(lambda: run(trials)) / trials:.3f} s")  # noqa: B023  called at once


def thousand() -> None:
    samples, done, driver = [], threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.25):
            names = {thread.native_id: thread.name.partition("_")[0] for thread in threading.enumerate()}
            spent.update({names.get(each.id): each.user_time + each.system_time for each in driver.threads()})
            samples.append((len(list(home().glob("sweeps/*/cheap/*.json"))), driver.memory_info().rss / 2**20))

    with ray_session():
        connect()
        spent: dict[str | None, float] = {}
        threading.Thread(target=watch).start()
        took = seconds(lambda: ours(1000))
        done.set()
    counts, memory = np.transpose(samples)
    row("1,000 trials", f"{took:.0f} s", *(f"{memory[np.argmax(counts >= n)]:.0f} MB at {n}" for n in (100, 500, 1000)))
    row("CPU a trial", *(f"{thread} {spent[thread]:.0f} ms" for thread in ("tune", "mlflow")))


def busy() -> None:
    """From the command's start to its exit. A trial's `seconds` leave out storing its results and waiting."""
    command = [sys.executable, "-m", "kinetune", "sweep", "--data", data_folder("utd-mhad"), "--minutes", str(MINUTES)]
    start = time.perf_counter()
    subprocess.run(command, check=True)
    wall, client = time.perf_counter() - start, connect()
    runs = client.search_runs([client.get_experiment_by_name("kinetune").experiment_id])
    spent = [float(run.data.tags["seconds"]) for run in runs if "seconds" in run.data.tags]
    row(
        f"--minutes {MINUTES}",
        f"{len(spent)} trials",
        f"{wall:.0f} s",
        f"{sum(spent) / wall / os.cpu_count():.1%} busy",
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or ["thousand", "overhead", "busy"]:
        with TemporaryDirectory() as folder:
            os.environ["KINETUNE_HOME"] = folder
            {"overhead": overhead, "thousand": thousand, "busy": busy}[part]()
