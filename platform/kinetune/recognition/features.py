"""Blocks of features, each (frames, channels), from poses (frames, joints, axes)."""

from functools import cache

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import fourier_gaussian, gaussian_filter1d
from scipy.spatial.distance import cdist

from kinetune.recognition.body import TINY, Body
from kinetune.recognition.config import RecognizerConfig
from kinetune.skeleton.geometry import bone_vectors, sample_at
from kinetune.skeleton.layouts import Floats

# A typical movement's size, in the body's units. Clips of this size keep it whatever `amplitude_removed` is.
_USUAL_AMPLITUDE = 0.2
_STILL = 1e-4  # movement below this is not magnified
_WIDE_KERNEL = 10  # frames of deviation, from which a Fourier transform is quicker


def dynamics(poses: Floats, config: RecognizerConfig) -> list[Floats]:
    """Positions, velocities, accelerations and speeds, at a set number of frames."""
    poses = poses.reshape(len(poses), -1)
    poses = sample_at(poses, _paced_times(poses, config.frames, config.pacing))
    mean = poses.mean(axis=0)
    movement = poses - mean
    # People differ more in how large and how fast they move than in which way.
    amplitude = np.sqrt(np.vdot(movement, movement) / config.frames)
    movement /= (max(amplitude, _STILL) / _USUAL_AMPLITUDE) ** config.amplitude_removed
    smoothed_difference, difference = _differences(config.frames)
    velocities = smoothed_difference @ movement
    velocities /= np.sqrt(_norms(velocities) + _STILL)[:, None]
    return [movement + (1 - config.mean_pose_removed) * mean, velocities, difference @ velocities, np.abs(velocities)]


def paper(poses: Floats, body: Body) -> list[Floats]:
    """Positions on the reference body's bones, and the distance from each joint to each joint a frame later."""
    layout = body.layout
    centred = poses[:, : len(layout.joints)].copy()
    centred[:, layout.root] = 0
    bones = bone_vectors(centred, layout)
    joints = layout.chains @ (bones * (body.bone_lengths / np.maximum(_norms(bones), TINY))[..., None])
    pairs = np.triu_indices(len(layout.joints))
    later = [*joints[1:], joints[-1]]
    motion = [cdist(now, then)[pairs] for now, then in zip(joints, later, strict=True)]
    return [joints.reshape(len(joints), -1), np.array(motion)]


def _paced_times(poses: Floats, frames: int, pacing: float) -> Floats:
    """Fractional frame numbers that crowd where the body moves, so that waiting takes up few of them."""
    if len(poses) < 2:
        return np.zeros(frames)
    smooth = _smoothed(poses, max(1, len(poses) / 40))
    steps = _norms(smooth[1:] - smooth[:-1]) + TINY
    progress = np.zeros(len(poses))
    np.cumsum(pacing / steps.sum() * steps + (1 - pacing) / len(steps), out=progress[1:])
    return np.interp(np.arange(frames) / (frames - 1), progress, np.arange(len(poses)))


def _smoothed(poses: Floats, sigma: float) -> Floats:
    """The kernel grows with the clip, so applied directly it would take time in the square of the length."""
    if sigma < _WIDE_KERNEL:
        return gaussian_filter1d(poses, sigma, axis=0, mode="nearest")
    margin = round(4 * sigma)
    length = next_fast_len(len(poses) + 2 * margin, real=True)
    spectrum = rfft(np.pad(poses.T, ((0, 0), (margin, length - len(poses) - margin)), "edge"))
    gains = fourier_gaussian(np.ones(spectrum.shape[1]), sigma, length)
    return irfft(spectrum * gains, length)[:, margin : margin + len(poses)].T


def _norms(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("...a,...a->...", vectors, vectors))


@cache
def _differences(frames: int) -> Floats:
    """Differencing over time as (frames, frames) matrices, with and without smoothing first."""
    identity = np.eye(frames)
    return np.asarray(np.gradient([gaussian_filter1d(identity, 1, axis=0, mode="nearest"), identity], axis=1))
