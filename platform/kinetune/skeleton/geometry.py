"""Bones, mirror images and resampling, on arrays of shape (..., frames, joints, axes)."""

import numpy as np

from kinetune.skeleton.layouts import Floats, Layout


def bone_vectors(joints: Floats, layout: Layout) -> Floats:
    """Each joint minus its parent; zero for the root."""
    return joints - joints[..., layout.parents, :]


def root_relative(joints: Floats, layout: Layout) -> Floats:
    return joints - joints[..., [layout.root], :]


def scale_bones(joints: Floats, factors: Floats, layout: Layout) -> Floats:
    """Multiply each bone by its factor (..., joints), keeping every angle and the root's path."""
    bones = bone_vectors(joints, layout) * factors[..., None, :, None]
    return layout.chains @ bones + joints[..., [layout.root], :]


def mirror(joints: Floats, layout: Layout) -> Floats:
    """The same motion done with the other side of the body."""
    mirrored = joints[..., layout.opposites, :]
    mirrored[..., 0] *= -1
    return mirrored


def resample(values: Floats, frames: int) -> Floats:
    """Linear interpolation along the first axis, keeping the first and last frame."""
    return values if len(values) == frames else sample_at(values, np.linspace(0, len(values) - 1, frames))


def sample_at(values: Floats, times: Floats) -> Floats:
    """Linear interpolation along the first axis, at fractional frame numbers."""
    before = times.astype(np.intp)
    after = np.minimum(before + 1, len(values) - 1)
    share = (times - before).astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
    return values[before] * (1 - share) + values[after] * share


def turn(joints: Floats, radians: float) -> Floats:
    """3-D joints turned about the vertical axis through the origin, from +x towards +z."""
    cosine, sine = np.cos(radians), np.sin(radians)
    turned = joints.reshape(-1, 3) @ np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]], joints.dtype)
    return turned.reshape(joints.shape)
