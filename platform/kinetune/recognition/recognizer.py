"""Action recognition from raw joints: one VB-CD-HMM per action behind a shared front end."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from kinetune.errors import UserError
from kinetune.model_folder import SavedModel, nest, unnest
from kinetune.recognition.cdhmm import CDHMM
from kinetune.recognition.config import RecognizerConfig
from kinetune.recognition.features import FrontEnd
from kinetune.recognition.posterior import ParameterPosterior
from kinetune.recognition.scoring import Scorer
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats, get_layout


class ActionRecognizer(ClassifierMixin, BaseEstimator):
    """Takes clips in any layout that has the joints it was trained on. A 2-D model also takes 3-D clips.

    After `fit`, `classes_` lists the actions and `elbo_history_` holds the ELBO per iteration, summed over them.
    """

    kind = "recognizer"

    def __init__(self, config: RecognizerConfig | None = None) -> None:
        self.config = config

    def fit(self, clips: Sequence[Clip], y: Sequence[Any] | None = None) -> Self:
        """`y` defaults to the clips' own actions."""
        config, labels = self.config or RecognizerConfig(), _labels(clips, y)
        self.layout_ = Counter(clip.layout for clip in clips).most_common(1)[0][0]
        self.axes_ = min(clip.axes for clip in clips)
        self.front_end_, features = FrontEnd.fit(self._joints(clips), get_layout(self.layout_), config)
        self.classes_ = np.unique(labels)
        models = [class_model(config).fit(features[labels == action]) for action in self.classes_]
        longest = max(len(model.elbo_history_) for model in models)
        histories = [np.pad(m.elbo_history_, (0, longest - len(m.elbo_history_)), "edge") for m in models]
        self.elbo_history_ = np.sum(histories, axis=0)
        return self._with_posteriors([model.posterior_ for model in models])

    def decision_function(self, clips: Sequence[Clip]) -> Floats:
        """(clips, actions): the predictive log density of each clip under each action's model."""
        check_is_fitted(self)
        return self._scorer.scores(self.front_end_.transform(self._joints(clips)))  # type: ignore[arg-type]

    def predict_proba(self, clips: Sequence[Clip]) -> Floats:
        """A softmax of the densities per frame. Frames are not independent, so whole densities are all 0 or 1."""
        return softmax(self.decision_function(clips) / self.front_end_.config.frames, axis=1)

    def predict(self, clips: Sequence[Clip]) -> NDArray[Any]:
        scores = self.decision_function(clips)
        return self.classes_[scores.argmax(axis=1)]

    def score(self, clips: Sequence[Clip], y: Sequence[Any] | None = None) -> float:
        """Accuracy."""
        return float(np.mean(self.predict(clips) == _labels(clips, y)))

    def save(self, folder: Path | str) -> None:
        description = {
            "config": self.front_end_.config.model_dump(),
            "layout": self.layout_,
            "axes": self.axes_,
            "actions": self.classes_.tolist(),
        }
        arrays = nest("front_end", self.front_end_.to_arrays()) | {"elbo_history": self.elbo_history_}
        for number, posterior in enumerate(self.posteriors_):
            arrays |= nest(f"action{number}", posterior.to_arrays())
        SavedModel(self.kind, description, arrays).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        _, description, arrays = saved
        config = RecognizerConfig(**description["config"])
        model = cls(config)
        model.layout_, model.axes_ = description["layout"], description["axes"]
        model.classes_, model.elbo_history_ = np.array(description["actions"]), arrays["elbo_history"]
        model.front_end_ = FrontEnd(config, get_layout(model.layout_), **unnest("front_end", arrays))
        stored = [unnest(f"action{number}", arrays) for number in range(len(model.classes_))]
        return model._with_posteriors([ParameterPosterior.from_arrays(posterior) for posterior in stored])

    def _with_posteriors(self, posteriors: list[ParameterPosterior]) -> Self:
        self.posteriors_, self._scorer = posteriors, Scorer(posteriors)
        return self

    def _joints(self, clips: Sequence[Clip]) -> list[Floats]:
        if any(clip.axes < self.axes_ for clip in clips):
            raise UserError("this model needs 3-D joints but the clip is 2-D; sweep with --project-2d for 2-D input")
        cleaned = [clean(clip).to_layout(self.layout_) for clip in clips]
        return [(clip.to_2d() if self.axes_ == 2 else clip).joints for clip in cleaned]


def class_model(config: RecognizerConfig) -> CDHMM:
    """One action's HMM. Features have mean 0 and a mean variance near 1, so all actions share one prior."""
    shared = {"n_states", "n_mixtures", "max_lag", "max_iter", "tol", "init", "concentration"}
    settings = config.model_dump(include=shared | {"prior_variance", "variance_strength"})
    return CDHMM(**settings, prior_mean=0.0, random_state=config.seed)


def _labels(clips: Sequence[Clip], y: Sequence[Any] | None) -> NDArray[Any]:
    labels = [clip.action for clip in clips] if y is None else list(y)
    if not labels or len(labels) != len(clips) or any(label is None for label in labels):
        raise UserError("every clip needs an action; pass labelled clips, or one label per clip as y")
    return np.array(labels)
