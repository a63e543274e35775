"""The two models that score a transfer: a judge of identity and a recogniser of content."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple, Self

from kinetune.datasets.performances import Performances
from kinetune.formats.locations import Location
from kinetune.formats.storage import inside, lock, storage
from kinetune.identity.config import JudgeConfig
from kinetune.identity.judge import GaitJudge
from kinetune.model_folder import SavedModel, holds_model, read_model
from kinetune.recognition.recognizer import ActionRecognizer

# Part of the cache key: raise it when a change to either model makes cached referees stale.
REFEREES_VERSION = 3


class Referees(NamedTuple):
    judge: GaitJudge
    content: ActionRecognizer

    @classmethod
    def of(cls, takes: Performances, config: JudgeConfig, cache: Location | None = None) -> Self:
        """Trained on first use. Pass only the training people: referees must not have seen those whom they score."""
        cache = cache or cache_folder(takes)
        judge = _cached(judge_folder(cache, config), lambda: GaitJudge.train(takes, config))
        content = _cached(inside(cache, "content"), lambda: ActionRecognizer().fit(takes.clips()))
        return cls(GaitJudge.from_saved(judge), ActionRecognizer.from_saved(content))


def cache_folder(takes: Performances) -> Location:
    digest = hashlib.sha256(repr((REFEREES_VERSION, takes.people.tolist(), takes.motions.tolist())).encode())
    digest.update(takes.joints.tobytes())
    return inside(storage(), "referees", digest.hexdigest()[:16])


def judge_folder(cache: Location, config: JudgeConfig) -> Location:
    return inside(cache, f"{config.architecture}-{hashlib.sha256(config.model_dump_json().encode()).hexdigest()[:8]}")


def _cached(folder: Location, train: Callable[[], GaitJudge | ActionRecognizer]) -> SavedModel:
    """Two processes that ask at once share one training."""
    with lock(folder):
        if not holds_model(folder):
            train().save(folder)
    return read_model(folder)
