"""What the benchmarks share."""

import os
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from kinetune import CDHMM, Clip, read_clips
from kinetune.datasets.splits import split_for_recognition

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its generated files and its bare engine
SETS = ("utd-mhad", "msr-action3d", "penn-action")


def data_folder(name: str) -> Path:
    return Path(os.environ["KINETUNE_TEST_DATA"], name)


@cache
def load(name: str) -> tuple[list[Clip], list[Clip], list[list[int]]]:
    """Training clips, test clips, and the validation folds as positions among the training clips."""
    clips = read_clips(data_folder(name))
    split = split_for_recognition(clips)
    folds = [np.searchsorted(split.train, fold).tolist() for fold in split.folds]
    return [clips[n] for n in split.train], [clips[n] for n in split.test], folds


def actions(clips: list[Clip]) -> np.ndarray:
    return np.array([clip.action for clip in clips])


def by_action(sequences: list[np.ndarray], labels: np.ndarray) -> list[list[np.ndarray]]:
    """In the order of np.unique(labels)."""
    return [[sequences[n] for n in np.flatnonzero(labels == label)] for label in np.unique(labels)]


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def row(*cells: object) -> None:
    """One line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def model_folder(name: str) -> Path:
    """Where accuracy.py keeps the default sweep's champion for this data."""
    return Path(__file__).parents[1] / "build" / "champions" / name


def classify(make_model: Callable[[], CDHMM], train: list, labels: np.ndarray, test: list) -> np.ndarray:
    """With one bare CDHMM per action: the test sequences' labels."""
    models = [make_model().fit(group) for group in by_action(train, labels)]
    scores = np.column_stack([model.score_samples(test) for model in models])
    return np.unique(labels)[scores.argmax(axis=1)]
