"""Poses that a video never shows, made by cutting the person out and turning their limbs.

Without them, a renderer learns that legs which never moved are part of the scene.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.restoration import inpaint_biharmonic

from kinetune.rendering.footage import Footage, Pictures
from kinetune.skeleton.layouts import BODY15, Floats

Points = NDArray[np.complexfloating]  # x + iy, so that turning is a product

# The most by which each bone turns against its parent, in radians. Later parts cover earlier ones.
_LEGS = {f"{side}_{joint}": turn for side in ("right", "left") for joint, turn in (("knee", 0.7), ("ankle", 0.5))}
_ARMS = {f"{side}_{joint}": turn for side in ("right", "left") for joint, turn in (("elbow", 1.8), ("wrist", 1.2))}
_PARTS = [*_LEGS, "neck", *_ARMS]
_TURNS = np.array([(_LEGS | _ARMS).get(joint, 0) for joint in BODY15.joints])
_PART_JOINTS = np.array([BODY15.index(part) for part in _PARTS])
_TRUNK_BONES = [joint for joint, turn in enumerate(_TURNS) if not turn]
# These lengths are in heights of the body.
_CORE, _REACH = 0.02, 0.14  # how far from a bone the body surely reaches, and how far it may
_OVERLAP, _SHIFT = 0.025, 0.15  # of neighbouring parts; of the whole body, sideways
_TRUNK_RADIUS = 0.05  # or arms that hang beside it would take its sides along
_BACKGROUND_FRAMES, _MAX_COVERED = 50, 0.85
_SAME, _DIFFERENT = 15, 40  # in levels of a colour, from the background


class Puppeteer:
    """For the training frames of one video."""

    def __init__(self, footage: Footage, scene: int) -> None:
        self._footage, self._height = footage, footage.body_height(scene)
        rows, columns = np.indices(footage.pictures.shape[1:3]) + 0.5
        self._pixels = columns + 1j * rows
        training = footage.training(scene)
        frames = training[:: max(len(training) // _BACKGROUND_FRAMES, 1)]
        covered = np.array([self._distances(self._joints(frame)).min(axis=0) < _REACH for frame in frames])
        covered |= covered.mean(axis=0) > _MAX_COVERED  # the few views left would be frames with a wrong pose
        seen = np.ma.median(np.ma.array(footage.pictures[frames], mask=covered[..., None].repeat(3, 3)), axis=0)
        self._background = inpaint_biharmonic(seen.filled(0).astype(float), covered.all(axis=0), channel_axis=2)

    def repose(self, frame: int, random: np.random.Generator) -> tuple[Pictures, Floats]:
        """The frame with every limb turned at random, and that pose."""
        old, picture = self._joints(frame), self._footage.pictures[frame].astype(float)
        turns = np.exp(1j * (BODY15.chains @ (_TURNS * random.uniform(-1, 1, len(_TURNS)))))
        root = old[BODY15.root] + random.uniform(-1, 1) * _SHIFT * self._height
        new = root + BODY15.chains @ ((old - old[BODY15.parents]) * turns)

        distances = self._distances(old)
        difference = gaussian_filter(np.abs(picture - self._background).max(axis=2), 0.5)
        opacity = ((difference - _SAME) / (_DIFFERENT - _SAME)).clip(0, 1) * (distances.min(axis=0) < _REACH)
        opacity[distances.min(axis=0) < _CORE] = 1
        made = self._background
        for joint, own in zip(_PART_JOINTS, distances < distances.min(axis=0) + _OVERLAP, strict=True):
            source = old[joint] + (self._pixels - new[joint]) / turns[joint] - (0.5 + 0.5j)
            layers = np.dstack([picture, np.ones_like(opacity)]) * (opacity * own)[..., None]
            moved = np.dstack(
                [map_coordinates(layer, [source.imag, source.real], order=1) for layer in layers.transpose(2, 0, 1)]
            )
            made = moved[..., :3] + made * (1 - moved[..., 3:])
        return made.round().clip(0, 255).astype(np.uint8), np.column_stack([new.real, new.imag])

    def _joints(self, frame: int) -> Points:
        return self._footage.poses[frame] @ np.array([1, 1j])

    def _distances(self, joints: Points) -> Floats:
        """(parts, rows, columns), in heights of the body."""
        starts, bones = joints[BODY15.parents, None, None], (joints - joints[BODY15.parents])[:, None, None]
        along = ((self._pixels - starts) * bones.conj()).real / (np.abs(bones) ** 2 + 1e-9)
        to_bones = np.abs(self._pixels - starts - along.clip(0, 1) * bones) / self._height
        to_bones[BODY15.index("neck")] -= _TRUNK_RADIUS
        to_parts = to_bones[_PART_JOINTS]
        to_parts[_PARTS.index("neck")] = to_bones[_TRUNK_BONES].min(axis=0)
        return to_parts
