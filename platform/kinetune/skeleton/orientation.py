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


def orient(clip: Clip, up: Up | None) -> Clip:
    """For files that state no axes. Unless `up` is given, the Clip's own axes hold until the body clearly disagrees."""
    usual: Up = "y" if clip.axes == 3 else "-y"
    if up is None:
        up = _up_axis(_body(clip), usual)
        clip = replace(clip, history=replace(clip.history, inferred_up=up))
        if up != usual:
            clip = clip.noted(f"the body stands along {up}, so that was taken as up; set it with --up")
    if clip.axes == 3:
        clip = replace(clip, joints=turn_upright(clip.joints, up))
        return unmirror(clip, margin=0.02)
    if up not in ("y", "-y"):
        raise UserError(f"is 2-D, so up cannot be {up}; use --up y or --up -y")
    if up == usual:
        return clip
    # Kinect's x and y alone are a mirror image; other plots keep x to the right.
    return replace(clip, joints=clip.joints * np.array([-1 if clip.layout.startswith("kinect") else 1, -1]))


def unmirror(clip: Clip, margin: float = 0) -> Clip:
    """3-D joints from left-handed axes describe a body whose knees bend backwards; reflect it."""
    bends = _knee_bends(_body(clip))
    if not len(bends) or np.quantile(bends, 0.9 if margin else 0.5) >= -margin:
        return clip
    reflected = replace(clip, joints=clip.joints * np.array([-1, 1, 1]))
    return reflected.noted("the knees bent backwards, so the axes were taken as left-handed and x was reversed")


def _body(clip: Clip) -> Floats:
    layout = get_layout(clip.layout)
    return convert_joints(np.where(lost_joints(clip.joints, layout)[..., None], np.nan, clip.joints), layout, BODY15)


def _up_axis(body: Floats, usual: Up) -> Up:
    hips, neck = body[:, BODY15.index("mid_hip")], body[:, BODY15.index("neck")]
    ankles = body[:, [BODY15.index(f"{side}_ankle") for side in _SIDES]].mean(axis=1)
    trunk, whole = _unit(neck - hips), _unit(neck - np.where(np.isnan(ankles), hips, ankles))
    seen = ~np.isnan(trunk + whole).any(axis=1)

    def upright(up: Up) -> float:
        axis, sign = "xyz".index(up[-1]), -1 if up[0] == "-" else 1
        return float((np.maximum(sign * trunk[seen, axis], sign * whole[seen, axis]) > _UPRIGHT_COSINE).mean())

    if not seen.any() or upright(usual) > 0.05:
        return usual
    best = max((up for up in _TURNS if "z" not in up or body.shape[2] == 3), key=upright)
    return best if upright(best) > 0.6 else usual


def _knee_bends(body: Floats) -> Floats:
    """For each frame: how far the knees are in front of the lines from hip to ankle, in leg lengths."""
    hips, knees, ankles = (
        body[:, [BODY15.index(f"{side}_{joint}") for side in _SIDES]] for joint in ("hip", "knee", "ankle")
    )
    forward = _unit(np.cross(hips[:, :1] - hips[:, 1:], hips - ankles))
    legs = np.linalg.norm(hips - knees, axis=2) + np.linalg.norm(knees - ankles, axis=2)
    bends = (((knees - hips) * forward).sum(axis=2) / np.where(legs > 0, legs, np.nan)).mean(axis=1)
    return bends[~np.isnan(bends)]


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, np.nan)
