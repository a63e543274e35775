"""How much compute the search needs to match random search, replayed many times over a table of real trainings.

The table holds every point of a grid over IDPres's default space, trained in full and scored at each possible rung on
validation people. It takes half an hour of one core for each data set, and is kept in build/.
"""

import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import optuna

from common import data_folder, row
from kinetune.cluster.session import ray_session
from kinetune.datasets.sources import discover
from kinetune.sweep import transfer_trials
from kinetune.sweep.config import TRANSFER_SPACES, TransferSweep
from kinetune.sweep.planner import Planner
from kinetune.sweep.prepare import default_folder, prepare
from kinetune.sweep.records import Entry
from kinetune.sweep.space import Dimension, Space
from kinetune.sweep.transfer_task import TransferTask
from kinetune.sweep.trials import use_threads

RUNGS = transfer_trials.RUNGS
POSSIBLE_RUNGS = (0.125, 0.25, 0.5, 1.0)
REPEATS, WORKERS = 200, 2
AXES = {
    name: each.choices or [each.low, float(f"{(each.low * each.high) ** 0.5:.3g}"), each.high]
    for name, each in TRANSFER_SPACES["idpres"].items()
}
SPACE = Space(TransferSweep().model, {name: Dimension(choices=values) for name, values in AXES.items()})
GRID = SPACE.grid(1000)
Table = dict[str, dict[float, tuple[float, float]]]  # by point and rung: merit, and CPU seconds so far


def key(point: dict) -> str:
    return json.dumps([point[name] for name in AXES])


def train_all(name: str) -> Iterator[dict]:
    transfer_trials.RUNGS = POSSIBLE_RUNGS
    with ray_session():
        source = discover(data_folder(name))
        trials = TransferTask(prepare(source, default_folder(source)), TransferSweep())._trials
        use_threads(1)
        for point in GRID:
            start, reports = time.process_time(), trials.train(SPACE.config(point), None)
            rungs = [[r.progress, r.metrics["merit"], time.process_time() - start] for r in reports if r.metrics]
            yield {"point": {name: json.loads(value) for name, value in point.items()}, "rungs": rungs}


def read_table(name: str) -> Table:
    file = Path(__file__).parents[1] / "build" / f"search-{name}.jsonl"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text("".join(json.dumps(line) + "\n" for line in train_all(name)))
    lines = [json.loads(line) for line in file.read_text().splitlines()]
    # In full trainings, by the median: the first also trained the judge.
    seconds = np.median([[rung[2] for rung in line["rungs"]] for line in lines], axis=0)
    return {
        key({name: json.dumps(value) for name, value in line["point"].items()}): {
            rung[0]: (rung[1], cost) for rung, cost in zip(line["rungs"], seconds / seconds[-1], strict=True)
        }
        for line in lines
    }


def searched(table: Table, seed: int) -> Iterator[tuple[float, float]]:
    """The compute spent, and the merit, at the end of each trial that ran in full. Workers take turns."""
    planner, running, spent = Planner(SPACE, "merit", len(GRID) - 1, seed), [], 0.0
    # A start that earlier tuning chose would flatter it.
    planner._listed = []
    while running or planner.proposed < planner.trials:
        while len(running) < WORKERS and planner.proposed < planner.trials:
            running.append(planner.propose())
        record = running.pop(0)
        results, rung = table[key(record.point)], RUNGS[len(record.entries)]
        merit, cost = results[rung]
        spent += cost - (results[record.entries[-1].progress][1] if record.entries else 0)
        record.entries.append(Entry(time=spent, progress=rung, step=0, metrics={"merit": merit}, curves=[]))
        planner.observe(record)
        record.state = "finished" if rung == 1 else "stopped" if planner.should_stop(record) else "open"
        planner.observe(record)
        running += [record] * (record.state == "open")
        if rung == 1:
            yield spent, merit


def compare(table: Table, budgets: tuple[int, ...] = (10, 20, 40)) -> list[tuple[int, float, float, float]]:
    """For each budget of random search: the median of its best, and the compute with which ours gets there."""
    finals, rng = np.array([results[1.0][0] for results in table.values()]), np.random.default_rng(0)
    goals = [np.median([rng.choice(finals, budget, replace=False).max() for _ in range(2001)]) for budget in budgets]
    needed = np.full((REPEATS, len(budgets)), np.inf)
    for seed in range(REPEATS):
        for spent, merit in searched(table, seed):
            needed[seed] = np.where(merit >= np.array(goals), np.minimum(needed[seed], spent), needed[seed])
            if np.isfinite(needed[seed]).all():
                break
    return [
        (budget, goal, float(np.median(ours)), float(np.mean(ours <= budget / 2)))
        for budget, goal, ours in zip(budgets, goals, needed.T, strict=True)
    ]


if __name__ == "__main__":
    optuna.logging.disable_default_handler()
    for name in sys.argv[1:] or ["kinder-gator"]:
        for budget, goal, ours, share in compare(read_table(name)):
            row(name, f"{budget} trainings", f"merit {goal:.3f}", f"{ours:.1f} ({ours / budget:.2f})", f"{share:.0%}")
