"""The two kinds of recognition trial."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from kinetune.datasets.splits import RecognitionSplit, split_for_recognition
from kinetune.datasets.store import ClipStore
from kinetune.formats.locations import Location
from kinetune.formats.storage import inside, read_bytes, write_bytes
from kinetune.model_folder import pack
from kinetune.recognition.bank_fitting import Mapper
from kinetune.recognition.calibration import Calibration
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.recognizer import ActionRecognizer
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats
from kinetune.sweep.trials import Report, map_on_cluster, reserved_gpus

_HELD_OUT_FILE = "held-out.safetensors"


class HeldOut(NamedTuple):
    scores: Floats
    truth: NDArray[np.intp]

    def save(self, folder: Location) -> None:
        write_bytes(inside(folder, _HELD_OUT_FILE), pack(self._asdict()))

    @classmethod
    def read(cls, folder: Location) -> Self:
        return cls(**load(read_bytes(inside(folder, _HELD_OUT_FILE))))

    def metrics(self) -> dict[str, float]:
        right = Calibration.fit(*self).probabilities(self.scores)[np.arange(len(self.truth)), self.truth]
        # A few people's accuracy moves in coarse steps and ties often; the probability given to the truth does not.
        return {
            "validation_accuracy": float(np.mean(self.scores.argmax(axis=1) == self.truth)),
            "validation_likelihood": float(np.exp(np.log(np.maximum(right, 1e-3)).mean())),
        }


@dataclass(frozen=True)
class RecognitionTrials:
    shards: Location
    test_cameras: tuple[str, ...]
    parallel: bool

    def read(self) -> tuple[list[Clip], RecognitionSplit]:
        clips = ClipStore(self.shards).read(extras=["partner"])
        return clips, split_for_recognition(clips, self.test_cameras)

    @lru_cache(maxsize=1)  # noqa: B019  a worker reads its data once for all its trials
    def training(self) -> tuple[list[Clip], list[list[int]]]:
        """The training clips, and the folds as positions among them. A worker keeps no test clip."""
        clips, split = self.read()
        return [clips[n] for n in split.train], [np.searchsorted(split.train, fold).tolist() for fold in split.folds]

    def held_out(self, config: RecognizerConfig) -> HeldOut:
        return HeldOut(
            *ActionRecognizer(**dict(config)).held_out_scores(*self.training(), mapper=self._mapper, device=_device())
        )

    def validate(self, config: RecognizerConfig, checkpoint: bytes | None) -> Iterator[Report]:
        """Stage one: held-out training people, who alone can compare features and priors."""
        held_out = self.held_out(config)
        yield Report(held_out.metrics(), save=held_out.save)

    def fit(self, config: RecognizerConfig, checkpoint: bytes | None) -> Iterator[Report]:
        """Stage two: the ELBO on all training people, summed over actions."""
        model = ActionRecognizer(**dict(config)).fit(self.training()[0], mapper=self._mapper, device=_device())
        *curve, (_, step, elbo) = [("elbo", n + 1, float(value)) for n, value in enumerate(model.elbo_history_)]
        yield Report({"elbo": elbo}, step, curves=curve, save=model.save)

    @property
    def _mapper(self) -> Mapper:
        return map_on_cluster if self.parallel else map


def _device() -> str | None:
    if not reserved_gpus():
        return None
    from kinetune.networks import best_device  # PyTorch takes seconds to import

    return best_device().type
