"""Turning joints from a file's own axes into the Clip's."""

from dataclasses import replace
from typing import Literal

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.cleaning import lost_joints
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import convert_joints
from kinetune.skeleton.layouts import BODY15, Floats, get_layout

Up = Literal["y", "-y", "z", "-z"]

# Rotations all, so that left stays left. Each turns its convention's usual front view towards the camera.
_TURNS: dict[Up, tuple[list[int], list[int]]] = {
    "y": ([0, 1, 2], [1, 1, 1]),
    "-y": ([0, 1, 2], [-1, -1, 1]),
    "z": ([0, 2, 1], [-1, 1, 1]),
    "-z": ([0, 2, 1], [1, -1, 1]),
}
_UPRIGHT_COSINE = 0.7
_SIDES = ("left", "right")


def turn_upright(joints: Floats, up: Up) -> Floats:
    """3-D joints whose `up` axis becomes +y."""
    order, signs = _TURNS[up]
    return joints[..., order] * np.array(signs, np.float32)


def orient(clip: Clip, up: Up | None, z_is_depth: bool = False) -> Clip:
    """For files that state no axes. Unless `up` is given, the Clip's own axes hold until the body clearly disagrees."""
    usual: Up = "y" if clip.axes == 3 else "-y"
    if up is None:
        up = _up_axis(_body(clip), usual, z_is_depth or clip.axes == 2)
        clip = replace(clip, history=replace(clip.history, inferred_up=up))
        if up != usual:
            clip = clip.noted(f"the body stands along {up}, so that was taken as up; set it with --up")
    if clip.axes == 3:
        clip = replace(clip, joints=turn_upright(clip.joints, up))
        return reflect(clip) if is_mirrored(clip) else clip
    if up not in ("y", "-y"):
        raise UserError(f"is 2-D, so up cannot be {up}; use --up y or --up -y")
    if up == usual:
        return clip
    # Kinect's x and y alone are a mirror image; other plots keep x to the right.
    return replace(clip, joints=clip.joints * np.array([-1 if clip.layout.startswith("kinect") else 1, -1]))


def is_mirrored(clip: Clip, in_doubt: bool = False) -> bool:
    """Upright 3-D joints from left-handed axes describe a body whose nose and knees point backwards.

    Nearly every frame must say so, unless the format leaves the question open (`in_doubt`): then most frames decide.
    """
    # Knees alone mislead: a Kinect often sees straight legs as bent the wrong way.
    if "nose" not in get_layout(clip.layout).joints or not len(evidence := _forwardness(clip)):
        return False
    return bool(np.median(evidence) < -0.02 if in_doubt else np.quantile(evidence, 0.9) < -0.1)


def reflect(clip: Clip) -> Clip:
    reflected = replace(clip, joints=clip.joints * np.array([-1, 1, 1]))
    return reflected.noted("nose and knees pointed backwards, so the axes were taken as left-handed and x was reversed")


def _body(clip: Clip) -> Floats:
    layout = get_layout(clip.layout)
    return convert_joints(np.where(lost_joints(clip.joints, layout)[..., None], np.nan, clip.joints), layout, BODY15)


def _up_axis(body: Floats, usual: Up, only_y: bool) -> Up:
    hips, neck = body[:, BODY15.index("mid_hip")], body[:, BODY15.index("neck")]
    ankles = body[:, [BODY15.index(f"{side}_ankle") for side in _SIDES]].mean(axis=1)
    trunk, whole = _unit(neck - hips), _unit(neck - np.where(np.isnan(ankles), hips, ankles))
    seen = ~np.isnan(trunk + whole).any(axis=1)

    def upright(up: Up) -> float:
        axis, sign = "xyz".index(up[-1]), -1 if up[0] == "-" else 1
        return float((np.maximum(sign * trunk[seen, axis], sign * whole[seen, axis]) > _UPRIGHT_COSINE).mean())

    if not seen.any() or upright(usual) > 0.05:
        return usual
    best = max((up for up in _TURNS if "y" in up or not only_y), key=upright)
    return best if upright(best) > 0.6 else usual


def _forwardness(clip: Clip) -> Floats:
    """For each frame: how far the nose is in front of the neck's line, plus the knees in front of the legs' lines."""
    layout, body = get_layout(clip.layout), _body(clip)

    def both(joint: str) -> Floats:
        return body[:, [BODY15.index(f"{side}_{joint}") for side in _SIDES]]

    def ahead(point: Floats, low: Floats, high: Floats, pair: Floats) -> Floats:
        forward = _unit(np.cross(pair[:, :1] - pair[:, 1:], high - low))
        return np.nan_to_num(((point - low) * forward).sum(axis=2) / _length(high - low)[..., 0]).mean(axis=1)

    crown = ["head_top"] if "head_top" in layout.joints else ["left_ear", "right_ear"]
    top = clip.joints[:, [layout.index(joint) for joint in crown]].mean(axis=1, keepdims=True)
    nose, neck = (body[:, [BODY15.index(joint)]] for joint in ("head", "neck"))
    evidence = ahead(nose, neck, top, both("shoulder")) + ahead(both("knee"), both("ankle"), both("hip"), both("hip"))
    return evidence[evidence != 0]


def _length(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(lengths > 0, lengths, np.nan)


def _unit(vectors: Floats) -> Floats:
    return vectors / _length(vectors)
