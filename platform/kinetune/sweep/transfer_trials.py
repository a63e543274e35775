"""A transfer trial, and the data and referees that all such trials share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import ray
from safetensors.numpy import load_file, save_file

from kinetune.datasets.performances import Performances
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.distances import pose_errors
from kinetune.evaluation.protocol import Protocol, without_some_motions
from kinetune.evaluation.referees import Referees
from kinetune.evaluation.scores import TransferScores
from kinetune.evaluation.selection import merit
from kinetune.evaluation.transfers import Transfers
from kinetune.identity.config import JudgeConfig
from kinetune.sweep.trials import RUNGS, Report, use_one_thread
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import TrainingConfig
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.training import Trainer

POINTS_PER_RUNG = 8
# Enough to tell a poor trial from a good one. Only a finished trial is scored on all, and can win.
EARLY_PROBES = 40


@dataclass(frozen=True)
class TransferTrials:
    takes: Any  # in Ray's object store: the training people's, and the validation people's
    data: str
    unseen_motions: float
    min_retention: float
    judge: JudgeConfig
    cache: Path

    def train_referees(self) -> None:
        use_one_thread()
        self.referees()

    @lru_cache(maxsize=1)  # noqa: B019  a worker prepares these once for all its trials
    def referees(self) -> Referees:
        return Referees.of(ray.get(self.takes)[0], self.judge, self.cache)

    @lru_cache(maxsize=1)  # noqa: B019
    def lessons(self) -> Performances:
        return without_some_motions(ray.get(self.takes)[0], self.unseen_motions)

    @lru_cache(maxsize=2)  # noqa: B019
    def bench(self, early: bool) -> tuple[TransferBench, float]:
        """And limb scaling's paired error on it."""
        train, validation = ray.get(self.takes)
        protocol = Protocol.of(validation, train)
        bench = TransferBench(protocol.sample(EARLY_PROBES) if early else protocol, self.referees())
        return bench, float(pose_errors(Transfers.by(LimbScaling(), bench.protocol).transferred, bench.truth).mean())

    def train(self, config: TrainingConfig) -> Iterator[Report]:
        trainer, scoring = Trainer(self.lessons(), config, self.data), 0.0
        for rung in RUNGS:
            curves = []
            for mark in np.linspace(trainer.progress, rung, POINTS_PER_RUNG + 1)[1:]:
                curves += [(f"loss_{name}", trainer.step, loss) for name, loss in trainer.train(mark).items()]
            (bench, baseline_error), model, start = self.bench(rung < 1), trainer.model(), perf_counter()
            scores = bench.score(model)
            scoring += perf_counter() - start
            metrics = scores.summary() | {"merit": merit(scores.summary(), baseline_error, self.min_retention)}
            metrics |= {"training_seconds": trainer.seconds, "scoring_seconds": scoring}
            yield Report(
                metrics, trainer.step, rung, curves, partial(save_candidate, model, scores) if rung == 1 else None
            )


def save_candidate(model: TransferModel, scores: TransferScores, folder: Path) -> None:
    model.save(folder / "model")
    save_file(scores._asdict(), folder / "scores.safetensors")


def read_scores(folder: Path) -> TransferScores:
    return TransferScores(**load_file(folder / "scores.safetensors"))
