"""The two models that score a transfer: a judge of identity and a recogniser of content."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock

from kinetune.datasets.performances import Performances
from kinetune.identity.config import JudgeConfig
from kinetune.identity.judge import GaitJudge
from kinetune.model_folder import SavedModel, read_model
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.settings import home

# Part of the cache key: raise it when a change to either model makes cached referees stale.
REFEREES_VERSION = 3


class Referees(NamedTuple):
    judge: GaitJudge
    content: ActionRecognizer

    @classmethod
    def of(cls, takes: Performances, config: JudgeConfig, cache: Path | None = None) -> Self:
        """Trained on first use. Pass only the training people: referees must not have seen those whom they score."""
        cache = cache or cache_folder(takes)
        judge = _cached(judge_folder(cache, config), lambda: GaitJudge.train(takes, config))
        content = _cached(cache / "content", lambda: ActionRecognizer().fit(takes.clips()))
        return cls(GaitJudge.from_saved(judge), ActionRecognizer.from_saved(content))


def cache_folder(takes: Performances) -> Path:
    digest = hashlib.sha256(repr((REFEREES_VERSION, takes.people.tolist(), takes.motions.tolist())).encode())
    digest.update(takes.joints.tobytes())
    return home() / "referees" / digest.hexdigest()[:16]


def judge_folder(cache: Path, config: JudgeConfig) -> Path:
    return cache / f"{config.architecture}-{hashlib.sha256(config.model_dump_json().encode()).hexdigest()[:8]}"


def _cached(folder: Path, train: Callable[[], GaitJudge | ActionRecognizer]) -> SavedModel:
    """Two processes that ask at once share one training."""
    staging = folder.with_suffix(".partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.rmtree(staging, ignore_errors=True)
            train().save(staging)
            staging.rename(folder)
    return read_model(folder)
