"""From raw joints to the sequences that the HMMs model: where joints are and how they move, on one reference body."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from kinetune.recognition.config import RecognizerConfig
from kinetune.skeleton.cleaning import interpolate_gaps
from kinetune.skeleton.geometry import bone_vectors, resample
from kinetune.skeleton.layouts import Floats, Layout

_TINY = 1e-12


@dataclass(frozen=True)
class FrontEnd:
    config: RecognizerConfig
    layout: Layout
    bone_lengths: Floats  # (joints,): the reference body, whose bones add up to 1
    rest_bones: Floats  # (joints, axes): stands in for a bone that a clip never shows
    centre: Floats  # (2, channels): of positions and velocities
    projection: Floats  # (2, channels, components)

    @classmethod
    def fit(cls, clips: Sequence[Floats], layout: Layout, config: RecognizerConfig) -> tuple[Self, Floats]:
        """The front end, and the features of the clips that it was fitted on."""
        joints = _resampled(clips, config.frames)
        bones = bone_vectors(joints, layout)
        lengths = _bone_lengths(bones)
        size = np.maximum(np.nansum(lengths, axis=1, keepdims=True), _TINY)
        reference, rest = _mean_seen(lengths / size), _mean_seen(bones.mean(axis=1) / size[..., None])
        blocks = _blocks(_on_reference_body(joints, layout, reference, rest), config)
        centre = blocks.mean(axis=(1, 2))
        weights = (1.0, config.velocity_weight)
        projection = [w * _principal_axes(b - c, config) for w, b, c in zip(weights, blocks, centre, strict=True)]
        front_end = cls(config, layout, reference, rest, centre, np.stack(projection))
        return front_end, front_end._project(blocks)

    def transform(self, clips: Sequence[Floats]) -> Floats:
        """Cleaned (frames, joints, axes) arrays -> (clips, config.frames, features)."""
        joints = _resampled(clips, self.config.frames)
        poses = _on_reference_body(joints, self.layout, self.bone_lengths, self.rest_bones)
        return self._project(_blocks(poses, self.config))

    def to_arrays(self) -> dict[str, Floats]:
        return {name: getattr(self, name) for name in ("bone_lengths", "rest_bones", "centre", "projection")}

    def _project(self, blocks: Floats) -> Floats:
        return np.concatenate((blocks - self.centre[:, None, None]) @ self.projection[:, None], axis=-1)


def _resampled(clips: Sequence[Floats], frames: int) -> Floats:
    return np.array([resample(interpolate_gaps(joints), frames) for joints in clips], float)


def _mean_seen(values: Floats) -> Floats:
    return np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)


def _bone_lengths(bones: Floats) -> Floats:
    """(clips, joints)."""
    return np.linalg.norm(bones, axis=-1).mean(axis=1)


def _on_reference_body(joints: Floats, layout: Layout, reference: Floats, rest: Floats) -> Floats:
    """(clips, frames, channels): joints relative to the root, with the root's own path in the root's place."""
    bones = bone_vectors(joints, layout)
    lengths = _bone_lengths(bones)
    seen = ~np.isnan(lengths)
    scale = (seen @ reference) / np.maximum(np.nansum(lengths, axis=1), _TINY)
    if joints.shape[-1] == 3:
        bones *= reference[:, None] / np.maximum(np.linalg.norm(bones, axis=-1, keepdims=True), _TINY)
    else:
        # In a picture, a bone's changing length is the only trace of depth.
        bones *= scale[:, None, None, None]
    poses = layout.chains @ np.where(seen[:, None, :, None], bones, rest)
    path = np.nan_to_num(joints[:, :, layout.root])
    poses[:, :, layout.root] = (path - path.mean(axis=1, keepdims=True)) * scale[:, None, None]
    return poses.reshape(*poses.shape[:2], -1)


def _blocks(poses: Floats, config: RecognizerConfig) -> Floats:
    """(2, clips, frames, channels): positions and velocities."""
    positions = poses - config.mean_pose_removed * poses.mean(axis=1, keepdims=True)
    return np.stack([positions, _derivative(config.frames, config.smoothing) @ poses])


@cache
def _derivative(frames: int, smoothing: float) -> Floats:
    """Smoothing and then differencing, as one (frames, frames) matrix."""
    identity = np.eye(frames)
    return np.gradient(gaussian_filter1d(identity, max(smoothing, _TINY), axis=0, mode="nearest"), axis=0)


def _principal_axes(centred: Floats, config: RecognizerConfig) -> Floats:
    """(channels, components), scaled so that the components' mean variance is 1."""
    rows = centred.reshape(-1, centred.shape[-1])
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    variances, axes = variances[::-1][: config.components], axes[:, ::-1][:, : config.components]
    gains = np.maximum(variances, max(variances[0] * 1e-4, _TINY)) ** (-config.whitening / 2)
    return axes * gains / np.sqrt(max((variances * gains**2).mean(), _TINY))
