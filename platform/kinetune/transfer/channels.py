"""The 30 channels that the networks see: 14 joints relative to the mid-hip, and the mid-hip's velocity, z-scored."""

from typing import NamedTuple, Self

import numpy as np

from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15, Floats

CHANNELS = 2 * len(BODY15.joints)
# In metres. Without a floor, the noise of a joint that hardly moves would weigh as much as a wave of the arm.
MIN_DEVIATION = 0.05


class Channels(NamedTuple):
    mean: Floats  # (15, 2)
    deviation: Floats

    @classmethod
    def fit(cls, windows: Floats) -> Self:
        values = _relative(windows)
        return cls(values.mean(axis=(0, 1)), np.maximum(values.std(axis=(0, 1)), MIN_DEVIATION))

    def from_joints(self, windows: Floats) -> Floats:
        """(..., time, 15, 2) -> (..., 30, time)."""
        values = (_relative(windows) - self.mean) / self.deviation
        return values.reshape(*values.shape[:-2], CHANNELS).swapaxes(-1, -2).astype(np.float32, copy=False)

    def to_pose(self, channels: Floats) -> Floats:
        """(batch, 30, time) -> (batch, time, 15, 2) with the mid-hip at the origin: summed velocities would drift."""
        pose = channels.swapaxes(1, 2).reshape(len(channels), -1, *self.mean.shape) * self.deviation + self.mean
        pose[:, :, BODY15.root] = 0
        return pose


def _relative(windows: Floats) -> Floats:
    values = root_relative(windows, BODY15)
    values[..., 1:, BODY15.root, :] = np.diff(windows[..., BODY15.root, :], axis=-2)
    return values
