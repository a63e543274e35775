"""Action recognition from raw joints: one VB-CD-HMM per action behind a shared front end."""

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
from kinetune.recognition.inputs import check_fits, common_layout, held_out_rows, labels_of
from kinetune.recognition.streaming import Segment, Stream
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip, as_clips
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

    @one_thread
    def fit(
        self, clips: Sequence[Clip], y: Sequence[Any] | None = None, mapper: Mapper = map, device: str | None = None
    ) -> Self:
        """`y` defaults to the clips' own actions. Pass a pool's `map` to fit the actions in parallel.

        `device` is as in CDHMM.
        """
        config, labels = RecognizerConfig.check(self.get_params(), "ActionRecognizer"), labels_of(clips, y)
        if len({clip.axes for clip in clips}) > 1 and not config.project_2d:
            raise UserError("some clips are 2-D and some 3-D; set project_2d=True to train one 2-D model on all")
        # Every pose estimator has body15's joints.
        self.layout_ = config.layout or (BODY15.name if config.project_2d else common_layout(clips))
        self.axes_ = 2 if config.project_2d else clips[0].axes
        self.classes_ = np.unique(labels)
        training_copies = partial(_training_copies, layout=self.layout_, axes=self.axes_, config=config)
        some = np.random.default_rng(config.seed).permutation(len(clips))[:FRONT_END_CLIPS]
        sample = [copy for row in np.sort(some).tolist() for copy in training_copies(clips[row])]
        partnered = any(clip.partner is not None for clip in clips)
        self.front_end_ = FrontEnd.fit(sample, get_layout(self.layout_), partnered, config)
        groups = [[clips[row] for row in np.flatnonzero(labels == action).tolist()] for action in self.classes_]
        self.bank_ = Bank.fit(groups, partial(_sequences, training_copies, self.front_end_), config, mapper, device)
        seconds = [clip.frames / (clip.fps or USUAL_FPS) for clip in clips]
        self.durations_, self.calibration_ = np.quantile(seconds, [0.02, 0.5, 0.98]), Calibration()
        self.least_movement_ = float(np.quantile([self.front_end_.movement(clip) for clip in sample], 0.02))
        return self

    def held_out_scores(
        self,
        clips: Sequence[Clip],
        folds: Iterable[Any],
        y: Sequence[Any] | None = None,
        mapper: Mapper = map,
        device: str | None = None,
    ) -> tuple[Floats, NDArray[np.intp]]:
        """Each fold's scores under a copy fitted on the other clips, and the columns of its true actions."""
        labels = labels_of(clips, y)
        actions, truth = np.unique(labels, return_inverse=True)
        blocks, held_out = [], held_out_rows(folds, len(clips))
        for fold in held_out:
            rest = np.setdiff1d(np.arange(len(clips)), fold)
            model = clone(self).fit([clips[row] for row in rest], labels[rest], mapper, device)
            blocks.append(np.full((len(fold), len(actions)), -np.inf))
            blocks[-1][:, np.searchsorted(actions, model.classes_)] = model.action_scores([clips[n] for n in fold])
        return np.concatenate(blocks), truth[np.concatenate(held_out)]

    def calibrate(self, clips: Sequence[Clip], folds: Iterable[Any], y: Sequence[Any] | None = None) -> Self:
        """Sets the probabilities' temperature and the threshold for unknown. Each fold should hold whole people."""
        self.calibration_ = Calibration.fit(*self.held_out_scores(clips, folds, y))
        return self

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

    def score(self, clips: Sequence[Clip], y: Sequence[Any] | None = None) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(clips) == labels_of(clips, y)))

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

    def _fitted(self) -> Self:
        if not hasattr(self, "bank_"):
            raise NotFittedError("this ActionRecognizer is not fitted yet; call fit first")
        return self


def _training_copies(clip: Clip, layout: str, axes: int, config: RecognizerConfig) -> list[Clip]:
    return copies(replace(clean(clip), confidence=None).to_layout(layout), axes, config)


def _sequences(training_copies: Callable[[Clip], list[Clip]], front_end: FrontEnd, clip: Clip) -> list[Floats]:
    return [front_end.transform(copy) for copy in training_copies(clip)]
