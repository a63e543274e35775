"""Telling a layout from what a file offers: its joints' names, or only their number."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.conversion import Names, lacking_joints
from kinetune.skeleton.layouts import COCO17, H36M17, KINECT25, LAYOUTS, Floats, Layout, get_layout

_SPELLINGS = {
    "hip_center": ("hip_centre", "center_hip", "spine_base"),
    "pelvis": ("hip", "hips", "root"),
    "mid_hip": ("hip_mid", "c_hip"),
    "shoulder_center": ("shoulder_centre", "center_shoulder", "spine_shoulder"),
    "spine": ("spine_mid", "torso"),
    "throat": ("neck_base", "upper_neck"),
    "head_top": ("top_head", "top_of_head"),
    "foot_index": ("toe",),
}
# Names under which a layout's joint may come, tried in this order once every exact name is taken.
_ALSO_CALLED = {
    "head_top": ("head",),
    "head": ("nose", "head_top"),
    "throat": ("neck",),
    "thorax": ("neck",),
    "shoulder_center": ("neck",),
    "nose": ("head", "throat", "neck"),
    "pelvis": ("mid_hip", "hip_center"),
    "hip_center": ("pelvis", "mid_hip"),
    "mid_hip": ("pelvis", "hip_center"),
    **{f"{side}_ankle": (f"{side}_foot",) for side in ("left", "right")},
    **{f"{side}_wrist": (f"{side}_hand",) for side in ("left", "right")},
}
_PREFIX = re.compile(r"^(?:pose|landmarks?|keypoints?|kpt?|jointtype|joint|world|body)+")


@lru_cache(maxsize=4096)
def squash(name: str) -> str:
    """Letters and digits only, in lower case, so that `Left Wrist` and `left_wrist` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold())


def joint_named(name: str) -> str | None:
    """The standard name behind spellings such as `LWrist`, `WristLeft` and `PoseLandmark.LEFT_WRIST`."""
    return _standard_names().get(_PREFIX.sub("", squash(name)))


@lru_cache
def layout_of_names(names: Names) -> tuple[Layout, Names]:
    """The layout that best fits these standard names, and the names as that layout has them."""

    def fit(layout: Layout) -> tuple[float, int]:
        renamed = _rename(names, layout)
        kept = len(set(renamed) & set(layout.joints))
        derived = len(layout.joints) - kept
        return kept - derived / 100 - len(lacking_joints(renamed, layout)) / 2, len(set(names) & set(layout.joints))

    best = max(LAYOUTS.values(), key=fit)
    return best, _rename(names, best)


def layout_of_points(points: Floats, given: str | None, usual: Layout | None = None) -> Layout:
    """The layout of unnamed (frames, joints, axes) points: the one given, or the only one that makes sense.

    `usual` is the layout that the file's tool writes for this number of joints.
    """
    count = points.shape[1]
    if given:
        if (expected := len(get_layout(given).joints)) != count:
            raise UserError(f"has {count} joints, but layout {given} has {expected}; correct --layout")
        return get_layout(given)
    candidates = [layout for layout in LAYOUTS.values() if len(layout.joints) == count]
    if not candidates:
        raise UserError(f"has {count} joints, which is no known layout ({', '.join(LAYOUTS)}); export one of these")
    if len(candidates) == 1:
        return candidates[0]
    if usual is None and candidates != [COCO17, H36M17]:
        usual = KINECT25 if KINECT25 in candidates and points.shape[2] == 3 else candidates[0]
    if usual is None or _shortest_skeleton(points, candidates) is not usual:
        choices = " or ".join(f"--layout {layout.name}" for layout in candidates)
        raise UserError(f"has {count} joints and does not say in which order; pass {choices}")
    return usual


def _shortest_skeleton(points: Floats, candidates: Sequence[Layout]) -> Layout:
    """Joined in the wrong order, bones criss-cross the body and come out longer."""
    seen = np.where(points.any(axis=2, keepdims=True), points, np.nan)

    def mean_bone(layout: Layout) -> float:
        bones = np.linalg.norm(seen - seen[:, layout.parents], axis=2)
        return float(np.nansum(bones) / max(np.count_nonzero(bones > 0), 1))

    return min(candidates, key=mean_bone)


def _rename(names: Names, layout: Layout) -> Names:
    renamed = list(names)
    for joint, others in _ALSO_CALLED.items():
        spare = [other for other in others if other in renamed and other not in layout.joints]
        if spare and joint in layout.joints and joint not in renamed:
            renamed[renamed.index(spare[0])] = joint
    return tuple(renamed)


@cache
def _standard_names() -> dict[str, str]:
    names = {}
    for joint in sorted({joint for layout in LAYOUTS.values() for joint in layout.joints}):
        side, _, part = joint.partition("_")
        if side not in ("left", "right"):
            side, part = "", joint
        for spelling in map(squash, (part, *_SPELLINGS.get(part, ()))):
            for mark in (side, side[:1]):
                names[mark + spelling] = names[spelling + mark] = joint
    return names
