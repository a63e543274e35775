"""Action recognition from raw joints: one VB-CD-HMM per action behind a shared front end."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from kinetune.errors import UserError
from kinetune.model_folder import SavedModel, nest, unnest
from kinetune.recognition.augmentation import copies
from kinetune.recognition.bank import Bank, Mapper
from kinetune.recognition.calibration import Calibration
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.front_end import FrontEnd
from kinetune.recognition.streaming import Segment, Stream
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import convert_joints
from kinetune.skeleton.layouts import BODY15, Floats, get_layout

FRONT_END_CLIPS = 1000  # more would change its means and covariances by next to nothing
USUAL_FPS = 30.0


class ActionRecognizer(ClassifierMixin, BaseEstimator):
    """Takes clips in any layout that has the joints it was trained on. A 2-D model also takes 3-D clips.

    Its parameters are the fields of `RecognizerConfig`. After `fit`, `classes_` lists the actions and `elbo_history_`
    holds the ELBO per iteration, summed over them.
    """

    kind = "recognizer"

    def __init__(self, **settings: Any) -> None:
        self.set_params(**RecognizerConfig().model_dump() | settings)

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return list(RecognizerConfig.model_fields)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name, None) for name in self._get_param_names()}

    def fit(self, clips: Sequence[Clip], y: Sequence[Any] | None = None, mapper: Mapper = map) -> Self:
        """`y` defaults to the clips' own actions. Pass a pool's `map` to fit the actions in parallel."""
        config, labels = RecognizerConfig.check(self.get_params(), "ActionRecognizer"), _labels(clips, y)
        # Every pose estimator has body15's joints.
        self.layout_ = BODY15.name if config.project_2d else Counter(c.layout for c in clips).most_common(1)[0][0]
        self.axes_ = 2 if config.project_2d else min(clip.axes for clip in clips)
        self.classes_ = np.unique(labels)
        training_copies = partial(_training_copies, layout=self.layout_, axes=self.axes_, config=config)
        some = np.random.default_rng(config.seed).permutation(len(clips))[:FRONT_END_CLIPS]
        sample = [copy for row in np.sort(some).tolist() for copy in training_copies(clips[row])]
        partnered = any(clip.partner is not None for clip in clips)
        self.front_end_ = FrontEnd.fit(sample, get_layout(self.layout_), partnered, config)
        groups = [[clips[row] for row in np.flatnonzero(labels == action).tolist()] for action in self.classes_]
        self.bank_ = Bank.fit(groups, partial(_sequences, training_copies, self.front_end_), config, mapper)
        seconds = [clip.frames / (clip.fps or USUAL_FPS) for clip in clips]
        self.durations_, self.calibration_ = np.quantile(seconds, [0.02, 0.5, 0.98]), Calibration()
        self.least_movement_ = float(np.quantile([self.front_end_.movement(clip) for clip in sample], 0.02))
        return self

    def held_out_scores(
        self,
        clips: Sequence[Clip],
        folds: Iterable[Sequence[int]],
        y: Sequence[Any] | None = None,
        mapper: Mapper = map,
    ) -> tuple[Floats, NDArray[np.intp]]:
        """Each fold's scores under a copy fitted on the other clips, and the columns of its true actions."""
        labels = _labels(clips, y)
        actions, truth = np.unique(labels, return_inverse=True)
        blocks: list[Floats] = []
        rows: list[int] = []
        for fold in folds:
            rest = np.setdiff1d(np.arange(len(clips)), fold)
            model = clone(self).fit([clips[row] for row in rest], labels[rest], mapper)
            blocks.append(np.full((len(fold), len(actions)), -np.inf))
            blocks[-1][:, np.searchsorted(actions, model.classes_)] = model.decision_function([clips[n] for n in fold])
            rows += fold
        return np.concatenate(blocks), truth[rows]

    def calibrate(self, clips: Sequence[Clip], folds: Iterable[Sequence[int]], y: Sequence[Any] | None = None) -> Self:
        """Sets the probabilities' temperature and the threshold for unknown. Each fold should hold whole people."""
        self.calibration_ = Calibration.fit(*self.held_out_scores(clips, folds, y))
        return self

    def prepare(self, clip: Clip) -> Clip:
        """The clip cleaned, in the model's layout and axes."""
        self.check_input(clip)
        clip = clean(clip).to_layout(self.layout_)
        return clip.to_2d() if self.axes_ == 2 else clip

    def check_input(self, clip: Clip) -> None:
        if not hasattr(self, "bank_"):
            raise NotFittedError("this ActionRecognizer is not fitted yet; call fit first")
        if clip.axes < self.axes_:
            raise UserError("this model needs 3-D joints but the clip is 2-D; sweep with --project-2d for 2-D input")
        convert_joints(clip.joints[:1], get_layout(clip.layout), get_layout(self.layout_))  # names any that it lacks

    def features(self, clip: Clip) -> Floats:
        """The (frames, features) that the HMMs see."""
        prepared = self.prepare(clip)
        return self.front_end_.transform(prepared)

    def decision_function(self, clips: Iterable[Clip]) -> Floats:
        """(clips, actions): the log of how many times closer each action fits than motion in general."""
        return np.array([self.bank_.scores(sequence) for sequence in map(self.features, clips)])

    def predict_proba(self, clips: Iterable[Clip]) -> Floats:
        scores = self.decision_function(clips)
        return self.calibration_.probabilities(scores)

    def predict(self, clips: Iterable[Clip]) -> NDArray[Any]:
        best = [self.bank_.best(sequence)[0] for sequence in map(self.features, clips)]
        return self.classes_[best]

    def is_unknown(self, clips: Iterable[Clip]) -> NDArray[np.bool_]:
        """Whether each clip is unlike every action."""
        scores = self.decision_function(clips)
        return self.calibration_.is_unknown(scores)

    def score(self, clips: Sequence[Clip], y: Sequence[Any] | None = None) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(clips) == _labels(clips, y)))

    def stream(self, layout: str | None = None, fps: float = USUAL_FPS) -> Stream:
        """Labels frames as they arrive."""
        return Stream(self, layout or self.layout_, fps)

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
            "config": self.front_end_.config.model_dump(),
            "layout": self.layout_,
            "axes": self.axes_,
            "actions": self.classes_.tolist(),
            "durations": self.durations_.tolist(),
            "least_movement": self.least_movement_,
            "calibration": self.calibration_._asdict(),
        }
        arrays = nest("front_end", self.front_end_.to_arrays()) | nest("bank", self.bank_.to_arrays())
        SavedModel(self.kind, description, arrays).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        _, description, arrays = saved
        config = RecognizerConfig(**description["config"])
        model = cls(**config.model_dump())
        model.layout_, model.axes_ = description["layout"], description["axes"]
        model.classes_, model.durations_ = np.array(description["actions"]), np.array(description["durations"])
        model.calibration_ = Calibration(**description["calibration"])
        model.least_movement_ = description["least_movement"]
        model.front_end_ = FrontEnd.from_arrays(unnest("front_end", arrays), get_layout(model.layout_), config)
        model.bank_ = Bank.from_arrays(unnest("bank", arrays), len(model.classes_))
        return model


def _training_copies(clip: Clip, layout: str, axes: int, config: RecognizerConfig) -> list[Clip]:
    return copies(replace(clean(clip), confidence=None).to_layout(layout), axes, config)


def _sequences(training_copies: Callable[[Clip], list[Clip]], front_end: FrontEnd, clip: Clip) -> list[Floats]:
    return [front_end.transform(copy) for copy in training_copies(clip)]


def _labels(clips: Sequence[Clip], y: Sequence[Any] | None) -> NDArray[Any]:
    labels = [clip.action for clip in clips] if y is None else list(y)
    if not labels or len(labels) != len(clips) or any(label is None for label in labels):
        raise UserError("every clip needs an action; pass labelled clips, or one label per clip as y")
    return np.array(labels)
