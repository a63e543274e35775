"""A transfer trial, and the data and referees that all such trials share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from time import perf_counter
from typing import Any

import numpy as np
import ray
from safetensors.numpy import load

from kinetune.datasets.performances import Performances
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.distances import pose_errors
from kinetune.evaluation.protocol import Protocol, without_some_motions
from kinetune.evaluation.referees import Referees
from kinetune.evaluation.scores import TransferScores
from kinetune.evaluation.selection import merit
from kinetune.evaluation.transfers import Transfers
from kinetune.formats.locations import Location
from kinetune.formats.storage import inside, read_bytes, write_bytes
from kinetune.identity.config import JudgeConfig
from kinetune.model_folder import pack
from kinetune.sweep.trials import Report
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import TrainingConfig
from kinetune.transfer.limb_scaling import LimbScaling
from kinetune.transfer.training import Trainer

# Moments in a training at which its losses are noted and a checkpoint can be taken.
MARKS = 32
# Shares of its training at which a trial is scored, and stopped unless it is among the best.
RUNGS = (0.125, 0.5, 1.0)
# Enough to tell a poor trial from a good one. Only a finished trial is scored on all, and can win.
EARLY_PROBES = 40


@dataclass(frozen=True)
class TransferTrials:
    takes: Any  # in Ray's object store: the training people's, and the validation people's
    data: str
    unseen_motions: float
    min_retention: float
    judge: JudgeConfig
    cache: Location

    def train_judge(self, config: JudgeConfig, checkpoint: bytes | None) -> Iterator[Report]:
        yield Report({"rank1_raw": self.bench(False)[0].raw_rank1})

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

    def train(self, config: TrainingConfig, checkpoint: bytes | None) -> Iterator[Report]:
        # Before the trainer, as loading the judge draws on the random numbers that it seeds.
        benches = {early: self.bench(early) for early in (True, False)}
        trainer, first, scoring = Trainer(self.lessons(), config, self.data), 1, 0.0
        if checkpoint:
            trainer.restore(state := load(checkpoint))
            first = state["mark"].item()
        for mark in range(first, MARKS + 1):
            progress = mark / MARKS
            curves = [(f"loss_{name}", trainer.step, loss) for name, loss in trainer.train(progress).items()]
            report = Report({}, trainer.step, progress, curves, checkpoint=partial(_checkpoint, trainer, mark))
            if progress in RUNGS:
                (bench, baseline_error), model, start = benches[progress < 1], trainer.model(), perf_counter()
                scores = bench.score(model)
                scoring += perf_counter() - start
                metrics = scores.summary() | {"merit": merit(scores.summary(), baseline_error, self.min_retention)}
                metrics |= {"training_seconds": trainer.seconds, "scoring_seconds": scoring}
                leaves = partial(save_candidate, model, scores) if progress == 1 else None
                report = replace(report, metrics=metrics, save=leaves)
            yield report


def _checkpoint(trainer: Trainer, mark: int) -> bytes:
    return pack(trainer.state() | {"mark": np.array(mark)})


def save_candidate(model: TransferModel, scores: TransferScores, folder: Location) -> None:
    model.save(inside(folder, "model"))
    write_bytes(inside(folder, "scores.safetensors"), pack(scores._asdict()))


def read_scores(folder: Location) -> TransferScores:
    return TransferScores(**load(read_bytes(inside(folder, "scores.safetensors"))))
