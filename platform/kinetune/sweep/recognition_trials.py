"""The two kinds of recognition trial."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from kinetune.datasets.splits import RecognitionSplit, split_for_recognition
from kinetune.datasets.store import ClipStore
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.skeleton.clip import Clip
from kinetune.sweep.trials import Report


@dataclass(frozen=True)
class RecognitionTrials:
    shards: Path
    project_2d: bool

    @lru_cache(maxsize=1)  # noqa: B019  a worker reads its data once for all its trials
    def data(self) -> tuple[list[Clip], RecognitionSplit]:
        clips = [clip.to_2d() if self.project_2d else clip for clip in ClipStore(self.shards).read()]
        return clips, split_for_recognition(clips)

    def validate(self, config: RecognizerConfig) -> Iterator[Report]:
        """Stage one: accuracy on held-out training people, which is what can compare features and priors."""
        clips, split = self.data()
        correct = 0
        for fold in split.folds:
            model = ActionRecognizer(config).fit([clips[n] for n in sorted(set(split.train) - set(fold))])
            correct += round(model.score([clips[n] for n in fold]) * len(fold))
        yield Report({"validation_accuracy": correct / sum(map(len, split.folds))})

    def fit(self, config: RecognizerConfig) -> Iterator[Report]:
        """Stage two: the ELBO on all training people, summed over actions."""
        clips, split = self.data()
        model = ActionRecognizer(config).fit([clips[n] for n in split.train])
        *curve, (_, step, elbo) = [("elbo", n + 1, float(value)) for n, value in enumerate(model.elbo_history_)]
        yield Report({"elbo": elbo}, step, curves=curve, save=model.save)
