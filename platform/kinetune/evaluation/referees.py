"""The two models that score a transfer: a judge of identity and a recogniser of content."""

import shutil
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock

from kinetune.datasets.performances import Performances
from kinetune.identity.config import JudgeConfig
from kinetune.identity.judge import GaitJudge
from kinetune.model_folder import read_model
from kinetune.recognition.recognizer import ActionRecognizer

# Part of the cache key: raise it when a change to either model makes cached referees stale.
REFEREES_VERSION = 1


class Referees(NamedTuple):
    judge: GaitJudge
    content: ActionRecognizer

    @classmethod
    def train(cls, takes: Performances, config: JudgeConfig) -> Self:
        """Pass only the training people: referees must not have seen those whom they score."""
        return cls(GaitJudge.train(takes, config), ActionRecognizer().fit(takes.clips()))

    @classmethod
    def load(cls, folder: Path) -> Self:
        judge, content = (read_model(folder / name) for name in cls._fields)
        return cls(GaitJudge.from_saved(judge), ActionRecognizer.from_saved(content))


def cache_referees(takes: Performances, config: JudgeConfig, folder: Path) -> None:
    """Trains them unless `folder` has them. Two sweeps that ask at once share one training."""
    staging = folder.with_suffix(".partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.rmtree(staging, ignore_errors=True)
            for name, model in Referees.train(takes, config)._asdict().items():
                model.save(staging / name)
            staging.rename(folder)
