"""Action recognition from raw joints: one VB-CD-HMM per action behind a shared front end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from kinetune.errors import UserError
from kinetune.progress import counted
from kinetune.recognition.augmentation import copies
from kinetune.recognition.bank_fitting import Mapper, fit_bank
from kinetune.recognition.calibration import Calibration
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.front_end import FrontEnd
from kinetune.recognition.inputs import common_layout, held_out_rows, labels_of
from kinetune.recognition.threads import one_thread
from kinetune.recognition.trained import TrainedRecognizer
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.digests import digests
from kinetune.skeleton.layouts import BODY15, Floats, get_layout
from kinetune.skeleton.motion import USUAL_FPS

FRONT_END_CLIPS = 1000  # more would change its means and covariances by next to nothing


class ActionRecognizer(TrainedRecognizer, ClassifierMixin, BaseEstimator):
    """Takes clips in any layout that has the joints it was trained on. A 2-D model also takes 3-D clips.

    Its parameters are the fields of `RecognizerConfig`. After `fit`, `classes_` lists the actions and `elbo_history_`
    holds the ELBO per iteration, summed over them.
    """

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
        self.classes_, self.seen_ = np.unique(labels), digests(clip.joints for clip in clips)
        training_copies = partial(_training_copies, layout=self.layout_, axes=self.axes_, config=config)
        some = np.random.default_rng(config.seed).permutation(len(clips))[:FRONT_END_CLIPS]
        sample = [copy for row in np.sort(some).tolist() for copy in training_copies(clips[row])]
        partnered = any(clip.partner is not None for clip in clips)
        self.front_end_ = FrontEnd.fit(sample, get_layout(self.layout_), partnered, config)
        groups = [[clips[row] for row in np.flatnonzero(labels == action).tolist()] for action in self.classes_]
        self.bank_ = fit_bank(groups, partial(_sequences, training_copies, self.front_end_), config, mapper, device)
        seconds = [clip.frames / (clip.fps or USUAL_FPS) for clip in clips]
        self.durations_, self.calibration_ = np.quantile(seconds, [0.02, 0.5, 0.98]), Calibration()
        self.least_movement_ = float(np.quantile([self.front_end_.movement(clip) for clip in sample], 0.02))
        return self

    def held_out_scores(
        self,
        clips: Sequence[Clip],
        folds: Any,
        y: Sequence[Any] | None = None,
        mapper: Mapper = map,
        device: str | None = None,
    ) -> tuple[Floats, NDArray[np.intp]]:
        """Each fold's scores under a copy fitted on the other clips, and the columns of its true actions."""
        labels = labels_of(clips, y)
        actions, truth = np.unique(labels, return_inverse=True)
        blocks, held_out = [], held_out_rows(folds, clips, labels)
        for fold in counted(held_out, "Validating", "folds"):
            rest = np.setdiff1d(np.arange(len(clips)), fold)
            model = clone(self).fit([clips[row] for row in rest], labels[rest], mapper, device)
            blocks.append(np.full((len(fold), len(actions)), -np.inf))
            blocks[-1][:, np.searchsorted(actions, model.classes_)] = model.action_scores([clips[n] for n in fold])
        return np.concatenate(blocks), truth[np.concatenate(held_out)]

    def calibrate(self, clips: Sequence[Clip], folds: Any = 4, y: Sequence[Any] | None = None) -> Self:
        """Sets the probabilities' temperature and the threshold for unknown. Each fold should hold whole people."""
        self.calibration_ = Calibration.fit(*self.held_out_scores(clips, folds, y))
        return self

    def score(self, clips: Sequence[Clip], y: Sequence[Any] | None = None) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(clips) == labels_of(clips, y)))

    @classmethod
    def _blank(cls, config: RecognizerConfig) -> Self:
        return cls(**config.model_dump())

    def _fitted(self) -> Self:
        if not hasattr(self, "bank_"):
            raise NotFittedError("this ActionRecognizer is not fitted yet; call fit first")
        return self


def _training_copies(clip: Clip, layout: str, axes: int, config: RecognizerConfig) -> list[Clip]:
    return copies(replace(clean(clip), confidence=None).to_layout(layout), axes, config)


def _sequences(training_copies: Callable[[Clip], list[Clip]], front_end: FrontEnd, clip: Clip) -> list[Floats]:
    return [front_end.transform(copy) for copy in training_copies(clip)]
