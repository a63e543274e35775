"""Labelling with a recogniser that has been fitted. It does without scikit-learn, which takes a second to import."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kinetune.model_folder import SavedModel, nest, unnest
from kinetune.recognition.bank import Bank
from kinetune.recognition.calibration import Calibration
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.front_end import FrontEnd
from kinetune.recognition.inputs import check_fits
from kinetune.recognition.streaming import Segment, Stream
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip, as_clips
from kinetune.skeleton.digests import Digests
from kinetune.skeleton.layouts import Floats, get_layout
from kinetune.skeleton.motion import USUAL_FPS


class TrainedRecognizer:
    kind = "recognizer"
    layout_: str
    axes_: int
    classes_: NDArray[Any]
    front_end_: FrontEnd
    bank_: Bank
    calibration_: Calibration
    durations_: Floats
    least_movement_: float
    seen_: Digests  # of the training clips

    def prepare(self, clip: Clip) -> Clip:
        """The clip cleaned, in the model's layout and axes."""
        check_fits(clip, self._fitted().layout_, self.axes_)
        clip = clean(clip).to_layout(self.layout_)
        return clip.to_2d() if self.axes_ == 2 else clip

    def features(self, clip: Clip) -> Floats:
        """The (frames, features) that the HMMs see."""
        return self._fitted().front_end_.transform(self.prepare(clip))

    @one_thread
    def action_scores(self, clips: Iterable[Clip]) -> Floats:
        """(clips, actions): the log of how many times closer each action fits than motion in general."""
        scores = [self.bank_.scores(sequence) for sequence in map(self.features, as_clips(clips))]
        return np.reshape(scores, (-1, len(self.classes_)))

    def predict_proba(self, clips: Iterable[Clip]) -> Floats:
        return self._fitted().calibration_.probabilities(self.action_scores(clips))

    @one_thread
    def predict(self, clips: Iterable[Clip]) -> NDArray[Any]:
        return self._fitted().classes_[[self.bank_.best(self.features(clip))[0] for clip in as_clips(clips)]]

    def is_unknown(self, clips: Iterable[Clip]) -> NDArray[np.bool_]:
        """Whether each clip is unlike every action."""
        return self._fitted().calibration_.is_unknown(self.action_scores(clips))

    def stream(self, layout: str | None = None, fps: float = USUAL_FPS) -> Stream:
        """Labels frames as they arrive."""
        return Stream(self._fitted(), layout or self.layout_, fps)

    def segment(self, clip: Clip) -> list[Segment]:
        """Cuts a long recording into actions. Stretches that are like none of them are left out."""
        stream = self.stream(clip.layout, clip.fps or USUAL_FPS)
        stream.push(clip.joints, clip.partner)
        return stream.finish()

    @property
    def elbo_history_(self) -> Floats:
        return self.bank_.elbo_history

    def save(self, folder: Path | str) -> None:
        description = {
            "config": self._fitted().front_end_.config.model_dump(),
            "layout": self.layout_,
            "axes": self.axes_,
            "actions": self.classes_.tolist(),
            "durations": self.durations_.tolist(),
            "least_movement": self.least_movement_,
            "calibration": self.calibration_._asdict(),
        }
        arrays = nest("front_end", self.front_end_.to_arrays()) | nest("bank", self.bank_.to_arrays())
        SavedModel(self.kind, description, arrays | {"seen": self.seen_}).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        _, description, arrays = saved
        config = RecognizerConfig(**description["config"])
        model = cls._blank(config)
        model.layout_, model.axes_ = description["layout"], description["axes"]
        model.classes_, model.durations_ = np.array(description["actions"]), np.array(description["durations"])
        model.calibration_ = Calibration(**description["calibration"])
        model.least_movement_, model.seen_ = description["least_movement"], arrays["seen"]
        model.front_end_ = FrontEnd.from_arrays(unnest("front_end", arrays), get_layout(model.layout_), config)
        model.bank_ = Bank.from_arrays(unnest("bank", arrays), len(model.classes_))
        return model

    @classmethod
    def _blank(cls, config: RecognizerConfig) -> Self:
        return cls()

    def _fitted(self) -> Self:
        return self
