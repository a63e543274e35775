"""Z-scoring 15 points in 2-D into the 30 channels that networks see."""

import torch
from torch import Tensor, nn

from kinetune.skeleton.layouts import BODY15

JOINTS = len(BODY15.joints)
CHANNELS = 2 * JOINTS


class Channels(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(JOINTS, 2))
        self.register_buffer("deviation", torch.ones(JOINTS, 2))

    def fit(self, points: Tensor, floor: float = 0.05) -> None:
        """Without a floor, the noise of a joint that hardly moves would weigh as much as a wave of the arm."""
        deviation, self.mean = torch.std_mean(points, dim=(0, 1))
        self.deviation = deviation.clamp(min=floor)

    def forward(self, points: Tensor) -> Tensor:
        """(..., 15, 2) -> (..., 30)."""
        return ((points - self.mean) / self.deviation).flatten(-2)

    def restore(self, channels: Tensor) -> Tensor:
        return channels.unflatten(-1, (JOINTS, 2)) * self.deviation + self.mean
