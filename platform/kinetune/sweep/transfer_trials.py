"""An IDPres trial, and the data and referees that all such trials share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import TransferSplit
from kinetune.datasets.store import ClipStore
from kinetune.evaluation.bench import TransferBench
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.referees import Referees, cache_referees
from kinetune.evaluation.scores import TransferScores
from kinetune.evaluation.selection import merit
from kinetune.formats.locations import Location
from kinetune.identity.config import JudgeConfig
from kinetune.sweep.trials import RUNGS, Report, use_one_thread
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.training import Trainer

POINTS_PER_RUNG = 8


@dataclass(frozen=True)
class TransferTrials:
    shards: Location
    split: TransferSplit
    referees: Path

    @lru_cache(maxsize=3)  # noqa: B019  a worker reads its data once for all its trials
    def takes(self, people: tuple[str, ...]) -> Performances:
        return Performances.of(ClipStore(self.shards).read(people))

    @lru_cache(maxsize=1)  # noqa: B019
    def bench(self) -> TransferBench:
        protocol = Protocol.of(self.takes(self.split.validation))
        return TransferBench(protocol, self.takes(self.split.train), Referees.load(self.referees))

    def train_referees(self, config: JudgeConfig) -> None:
        use_one_thread()
        cache_referees(self.takes(self.split.train), config, self.referees)

    def train(self, config: IDPresConfig, baseline_error: float) -> Iterator[Report]:
        trainer = Trainer(self.takes(self.split.train), config)
        for rung in RUNGS:
            curves = []
            marks = np.unique(np.linspace(trainer.step, round(rung * config.steps), POINTS_PER_RUNG + 1, dtype=int))
            for start, end in pairwise(marks.tolist()):
                curves += [(f"loss_{name}", end, loss) for name, loss in trainer.train(end - start).items()]
            model = trainer.model()
            scores = self.bench().score(model)
            metrics = scores.summary() | {"merit": merit(scores.summary(), baseline_error)}
            yield Report(metrics, trainer.step, rung, curves, partial(save_candidate, model, scores))


def save_candidate(model: TransferModel, scores: TransferScores, folder: Path) -> None:
    model.save(folder / "model")
    save_file(scores._asdict(), folder / "scores.safetensors")


def read_scores(folder: Path) -> TransferScores:
    return TransferScores(**load_file(folder / "scores.safetensors"))
