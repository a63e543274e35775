"""One body15 pose as a figure with a trunk, a head and tapering limbs."""

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from kinetune.skeleton.layouts import BODY15, Floats

_Disc = tuple[list[float], float]  # centre and radius
Colours = Mapping[str, str]  # by a bone's far joint; "neck" is the trunk

# Each joint's radius, in heights of the body. Later bones cover earlier ones.
_RADII = {"hip": 0.05, "knee": 0.037, "ankle": 0.025, "shoulder": 0.036, "elbow": 0.028, "wrist": 0.021}
_HEAD, _NECK = 0.075, 0.025
_LEGS = [f"{side}_{joint}" for side in ("right", "left") for joint in ("knee", "ankle")]
_ARMS = [f"{side}_{joint}" for side in ("right", "left") for joint in ("elbow", "wrist")]
_TRUNK = [BODY15.index(joint) for joint in ("right_shoulder", "left_shoulder", "left_hip", "right_hip")]
_SIZES = np.array([_RADII.get(joint.rpartition("_")[2], _NECK) for joint in BODY15.joints])
_OVERSAMPLING = 2  # Pillow draws hard edges

PLAIN: Colours = {"neck": "#56606e", "head": "#56606e"} | {
    bone: "#0072b2" if bone.startswith("left") else "#d55e00" for bone in _LEGS + _ARMS
}


def draw_figure(picture: Image.Image, pose: Floats, height: float, colours: Colours = PLAIN) -> None:
    """Onto `picture`. `pose` is (15, 2) and `height` the body's, both in pixels."""
    reach = _HEAD * height + 1
    low = np.maximum(np.floor(pose.min(axis=0) - reach), 0).astype(int)
    high = np.minimum(np.ceil(pose.max(axis=0) + reach), picture.size).astype(int)
    if (high <= low).any():
        return
    box = (*low.tolist(), *high.tolist())
    patch = picture.resize(((high - low) * _OVERSAMPLING).tolist(), Image.Resampling.NEAREST, box)
    points, height = (pose - low) * _OVERSAMPLING, height * _OVERSAMPLING
    pen, ends = ImageDraw.Draw(patch), list(zip(points.tolist(), (_SIZES * height).tolist(), strict=True))

    def bones(names: list[str]) -> None:
        for name in names:
            joint = BODY15.index(name)
            _capsule(pen, ends[BODY15.parents[joint]], ends[joint], colours[name])

    bones(_LEGS)
    pen.polygon(points[_TRUNK].ravel().tolist(), colours["neck"])
    for corner, following in zip(_TRUNK, np.roll(_TRUNK, 1), strict=True):
        _capsule(pen, ends[corner], ends[following], colours["neck"])
    bones(["head"])
    pen.circle(ends[BODY15.index("head")][0], _HEAD * height, colours["head"])
    bones(_ARMS)
    picture.paste(patch.reduce(_OVERSAMPLING), box)


def _capsule(pen: ImageDraw.ImageDraw, start: _Disc, end: _Disc, colour: str) -> None:
    first, last = complex(*start[0]), complex(*end[0])
    across = 1j * (last - first) / (abs(last - first) or 1)
    corners = first + across * start[1], last + across * end[1], last - across * end[1], first - across * start[1]
    pen.polygon([(corner.real, corner.imag) for corner in corners], colour)
    pen.circle(*start, colour)
    pen.circle(*end, colour)
