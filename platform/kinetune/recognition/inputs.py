"""What a recogniser is given: checking it, and finding a form that all of it fits."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip, as_clips
from kinetune.skeleton.conversion import lacking_joints
from kinetune.skeleton.layouts import BODY15, get_layout


def common_layout(clips: Sequence[Clip]) -> str:
    """The commonest layout if every clip has its joints, and otherwise body15, which every layout has."""
    counts = Counter(clip.layout for clip in clips)
    commonest = get_layout(counts.most_common(1)[0][0])
    return BODY15.name if any(lacking_joints(get_layout(name).joints, commonest) for name in counts) else commonest.name


def check_fits(clip: Clip, layout: str, axes: int) -> None:
    if clip.axes < axes:
        raise UserError(
            "this model needs 3-D joints but the clip is 2-D; sweep with --project-2d and a new --name, then pass that"
        )
    if clip.layout != layout and (lacking := lacking_joints(get_layout(clip.layout).joints, get_layout(layout))):
        raise UserError(
            f"this model needs joints of {layout} that {clip.layout} lacks ({', '.join(lacking[:4])}); "
            "one trained with --project-2d, or with the setting 'layout: body15', takes every layout"
        )


def labels_of(clips: Sequence[Clip], y: Sequence[Any] | None) -> NDArray[Any]:
    labels = [clip.action for clip in as_clips(clips)] if y is None else list(y)
    if not labels or len(labels) != len(as_clips(clips)) or any(label is None or label != label for label in labels):
        raise UserError("every clip needs an action; pass labelled clips, or one label per clip as y")
    return np.array(labels)


def held_out_rows(folds: Any, clips: Sequence[Clip], labels: NDArray[Any]) -> list[list[int]]:
    """From a number of folds, a scikit-learn splitter or its output, or lists of positions."""
    from sklearn.model_selection import GroupKFold, StratifiedKFold  # slow to import, and labelling does without

    people = [clip.person for clip in clips] if all(clip.person is not None for clip in clips) else None
    if isinstance(folds, int):
        known = len(set(people or ()))
        folds = GroupKFold(min(folds, known)) if known > 1 else StratifiedKFold(folds)
    if hasattr(folds, "split"):
        folds = folds.split(labels, labels, people if "Group" in type(folds).__name__ else None)
    rows = [np.asarray(fold[1] if isinstance(fold, tuple) and np.ndim(fold[0]) else fold).tolist() for fold in folds]
    if not rows or not all(fold and set(fold) < set(range(len(clips))) for fold in rows):
        raise UserError(f"each fold must list some, but not all, of the positions 0 to {len(clips) - 1}")
    return rows
