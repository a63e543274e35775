"""How far clips lie from one another. Poses are (clips, frames, 15, 2), with the root at the origin."""

import numpy as np
from scipy.linalg import svdvals

from kinetune.skeleton.geometry import bone_vectors
from kinetune.skeleton.layouts import BODY15, Floats


def pose_errors(poses: Floats, truth: Floats) -> Floats:
    """Per clip: the mean distance of the 14 joints other than the root."""
    return np.linalg.norm(off_root(poses - truth), axis=-1).mean(axis=(1, 2))


def angle_errors(poses: Floats, sources: Floats) -> Floats:
    """Per clip: the mean angle in degrees between each bone and the source's."""
    ours, theirs = (off_root(bone_vectors(each, BODY15)) @ np.array([1, 1j]) for each in (poses, sources))
    return np.abs(np.angle(ours * theirs.conj(), deg=True)).mean(axis=(1, 2))


def frechet_distance(first: Floats, second: Floats) -> float:
    """Eq. 15, between the Gaussians fitted to two sets of (clips, features)."""
    first, second = first.astype(float), second.astype(float)
    a, b = ((each - each.mean(axis=0)) / np.sqrt(max(len(each) - 1, 1)) for each in (first, second))
    # The trace of the root of (a'a)(b'b) is the sum of the singular values of ab', even if both are singular.
    spread = np.square(a).sum() + np.square(b).sum() - 2 * svdvals(a @ b.T).sum()
    return float(np.square(first.mean(axis=0) - second.mean(axis=0)).sum() + max(spread, 0))


def off_root(joints: Floats) -> Floats:
    return np.delete(joints, BODY15.root, axis=-2)
