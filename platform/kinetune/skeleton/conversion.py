"""From one set of named joints to another."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.skeleton.layouts import BODY15, Floats, Layout

_SHOULDERS, _HIPS = "left_shoulder right_shoulder", "left_hip right_hip"
# A joint that the source lacks is the mean of the first group that the source has.
_STAND_INS = {
    "head": ("nose", "head_top"),
    "nose": ("head",),
    "head_top": ("head",),
    "neck": (_SHOULDERS,),
    "mid_hip": (_HIPS,),
    "hip_center": ("pelvis", "mid_hip", _HIPS),
    "pelvis": ("hip_center", "mid_hip", _HIPS),
    "shoulder_center": ("thorax", "neck", _SHOULDERS),
    "thorax": ("shoulder_center", "neck", _SHOULDERS),
    "throat": ("shoulder_center", "neck", _SHOULDERS),
    "spine": (f"{_SHOULDERS} {_HIPS}",),
    "chest": ("spine", f"{_SHOULDERS} {_HIPS}"),
}
for _side in ("left", "right"):
    _STAND_INS[f"{_side}_hand"] = (f"{_side}_index {_side}_pinky", f"{_side}_hand_point_9")
    _STAND_INS[f"{_side}_foot"] = (f"{_side}_foot_index", f"{_side}_big_toe")
    _STAND_INS[f"{_side}_big_toe"] = (f"{_side}_foot_index", f"{_side}_foot")
    _STAND_INS[f"{_side}_small_toe"] = (f"{_side}_foot_index",)

Names = tuple[str, ...]


def convert_joints(joints: Floats, source: Layout, target: Layout) -> Floats:
    """(frames, source joints, ...) -> (frames, target joints, ...)."""
    if source is target:
        return joints
    if lacking := lacking_joints(source.joints, target):
        shown = ", ".join(lacking[:8]) + (" and more" if len(lacking) > 8 else "")
        raise UserError(
            f"layout {source.name} lacks joints that {target.name} needs ({shown}); body15 suits every layout"
        )
    return take_joints(joints, source.joints, target)


def take_joints(joints: Floats, names: Names, target: Layout) -> Floats:
    """The target's joints from those with these names; NaN for any that cannot be had."""
    taken = np.full((len(joints), len(target.joints), *joints.shape[2:]), np.nan, joints.dtype)
    for to, parts in _batches(names, target):
        taken[:, to] = joints[:, parts].mean(axis=2)
    return taken


def lacking_joints(names: Names, target: Layout) -> list[str]:
    return [joint for joint, parts in zip(target.joints, _recipe(names, target), strict=True) if not parts]


@lru_cache
def core_joints(layout: Layout) -> NDArray[np.intp]:
    """The joints behind body15: head, trunk and limbs without face, fingers and toes."""
    return np.unique(np.concatenate(_recipe(layout.joints, BODY15)))


@lru_cache
def _recipe(names: Names, target: Layout) -> list[list[int]]:
    """For each target joint, the source joints whose mean it is."""
    recipe = []
    for joint in target.joints:
        groups = (group.split() for group in (joint, *_STAND_INS.get(joint, ())))
        recipe.append(next(([names.index(part) for part in g] for g in groups if set(g) <= set(names)), []))
    return recipe


@lru_cache
def _batches(names: Names, target: Layout) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The recipe as (target joints, their parts), one batch for each number of parts."""
    recipe = _recipe(names, target)
    sizes = np.array([len(parts) for parts in recipe])
    batches = [np.flatnonzero(sizes == size) for size in set(sizes) - {0}]
    return [(to, np.array([recipe[joint] for joint in to])) for to in batches]
