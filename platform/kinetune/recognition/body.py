"""From raw joints to poses that do not depend on place, size, camera angle or hidden joints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.linalg import solve

from kinetune.errors import UserError
from kinetune.skeleton.cleaning import interpolate_gaps
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import resample, turn
from kinetune.skeleton.layouts import Floats, Layout

TINY = 1e-12
_FITTED_FRAMES = 8  # of each clip
_IMPUTATION_ROUNDS = 8
_RIDGE = 3e-3  # of the mean variance


@dataclass(frozen=True)
class Body:
    """What the training people have in common. Lengths are in units of a skeleton whose bones add up to 1."""

    layout: Layout
    bone_lengths: Floats  # (joints,)
    mean_pose: Floats  # (joints, axes), about its centroid
    covariance: Floats  # (joints * axes, joints * axes)

    @classmethod
    def fit(cls, clips: Sequence[Clip], layout: Layout) -> Self:
        samples = np.array([resample(interpolate_gaps(clip.joints), _FITTED_FRAMES) for clip in clips], float)
        lengths = np.array([_mean_bone_lengths(joints, layout.parents) for joints in samples])
        typical = np.nansum(lengths, axis=0) / np.maximum((~np.isnan(lengths)).sum(axis=0), 1)
        size = samples[0, 0].size
        body = cls(layout, typical / max(typical.sum(), TINY), np.zeros(samples.shape[2:]), np.eye(size))
        # Each round fills hidden joints from the last round's Gaussian, and refits it.
        for _ in range(_IMPUTATION_ROUNDS if np.isnan(samples).any() else 1):
            poses = np.concatenate([body._completed(joints * body._scale(joints)) for joints in samples])
            poses -= poses.mean(axis=1, keepdims=True)
            body = replace(body, mean_pose=poses.mean(axis=0), covariance=np.cov(poses.reshape(-1, size).T))
        return body

    def poses(self, clip: Clip, partnered: bool) -> Floats:
        """(frames, joints, axes) relative to the root, whose own slot holds its path. A partner's joints follow.

        3-D poses are turned to face the camera.
        """
        joints = interpolate_gaps(clip.joints).astype(float)
        scale = self._scale(joints)
        joints = self._completed(joints * scale)
        if partnered:
            other = np.nan * joints if clip.partner is None else interpolate_gaps(clip.partner) * scale
            joints = np.hstack([joints, other])
        poses = _from_root(joints, self.layout.root)
        if clip.axes == 2:
            return poses
        x, _, z = (self._left_to_right @ poses[:, : len(self.layout.joints)]).sum(axis=0)
        return turn(poses, -np.arctan2(z, x))

    @cached_property
    def _left_to_right(self) -> Floats:
        """Weights on the joints that add up the lines across the shoulders and the hips."""
        signs = {"right_shoulder": 1.0, "right_hip": 1.0, "left_shoulder": -1.0, "left_hip": -1.0}
        return np.array([signs.get(joint, 0.0) for joint in self.layout.joints])

    def _scale(self, joints: Floats) -> float:
        lengths = _mean_bone_lengths(joints, self.layout.parents)
        seen = lengths > 0
        if seen.any():
            return self.bone_lengths[seen].sum() / lengths[seen].sum()
        # No bone has both ends in view, so go by how far apart the visible joints are.
        visible = ~np.isnan(joints[0, :, 0])
        if not visible.any():
            raise UserError(f"none of the joints of {self.layout.name} is ever seen; check that the person was tracked")
        spread = joints[:, visible].std(axis=1).mean()
        return self.mean_pose[visible].std(axis=0).mean() / spread if spread else 1.0

    def _completed(self, joints: Floats) -> Floats:
        """Joints that the clip never shows are put where the visible ones make them most likely."""
        hidden = np.isnan(joints[0]).ravel()
        if not hidden.any():
            return joints
        count, axes = self.mean_pose.shape
        centre = np.nanmean(joints, axis=1, keepdims=True)
        deviations = (joints - centre - self.mean_pose).reshape(len(joints), -1)
        # The centroid of the visible joints is not the body's, so any shift of the whole body must cost nothing.
        variance = max(self.covariance.diagonal().mean(), TINY)
        shifts = np.tile(np.eye(axes), (count, count))
        covariance = self.covariance + variance * (_RIDGE * np.eye(len(hidden)) + 1e3 * shifts)
        gain = solve(covariance[np.ix_(~hidden, ~hidden)], covariance[np.ix_(~hidden, hidden)], assume_a="pos")
        deviations[:, hidden] = deviations[:, ~hidden] @ gain
        return deviations.reshape(joints.shape) + self.mean_pose + centre


# NumPy is slow along an axis of two or three, and these run for every clip and every window of a stream.
@njit(cache=True)
def _mean_bone_lengths(joints: Floats, parents: NDArray[np.intp]) -> Floats:
    lengths = np.zeros(len(parents))
    for pose in joints:
        for joint, parent in enumerate(parents):
            squared = 0.0
            for axis in range(pose.shape[1]):
                squared += (pose[joint, axis] - pose[parent, axis]) ** 2
            lengths[joint] += np.sqrt(squared) / len(joints)
    return lengths


@njit(cache=True)
def _from_root(joints: Floats, root: int) -> Floats:
    """An absent partner's joints become zeros."""
    frames, count, axes = joints.shape
    poses = np.empty((frames, count, axes))
    for axis in range(axes):
        middle = joints[:, root, axis].mean()
        for frame in range(frames):
            for joint in range(count):
                offset = joints[frame, joint, axis] - (middle if joint == root else joints[frame, root, axis])
                poses[frame, joint, axis] = 0.0 if np.isnan(offset) else offset
    return poses
