"""Gait-TR (Zhang et al.): convolution over time and self-attention across joints, in turn.

Tensors are (batch, channel, time, joint), stored channels last.
"""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

from kinetune.identity import features
from kinetune.identity.network import GaitNetwork

WIDTHS = (64, 64, 128, 256)
HEADS = 8
TEMPORAL_KERNEL = 9


class GaitTR(GaitNetwork):
    def __init__(self) -> None:
        super().__init__()
        self.features = features.Features(features.positions, features.from_head, features.velocities, features.bones)
        self.blocks = nn.Sequential(*(Block(*widths) for widths in pairwise((self.features.channels, *WIDTHS))))

    def forward(self, joints: Tensor) -> Tensor:
        return self.blocks(self.features(joints)).mean(dim=(2, 3))


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        temporal = nn.Conv2d(inputs, inputs, (TEMPORAL_KERNEL, 1), padding="same")
        self.temporal = nn.Sequential(temporal, nn.Mish(), nn.BatchNorm2d(inputs))
        # Queries and keys are a quarter as wide as values.
        self.widths = [outputs // 4, outputs // 4, outputs]
        self.project = nn.Linear(inputs, sum(self.widths))
        self.merge = nn.Sequential(nn.Conv2d(outputs, outputs, 1), nn.Mish(), nn.BatchNorm2d(outputs))
        self.shortcut = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def forward(self, values: Tensor) -> Tensor:
        values = values + self.temporal(values)
        batch, _, time, joints = values.shape
        parts = self.project(values.permute(0, 2, 3, 1)).flatten(0, 1).split(self.widths, dim=2)
        by_head = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)  # (frame, head, joint, channel)
        attended = functional.scaled_dot_product_attention(*by_head).transpose(1, 2).reshape(batch, time, joints, -1)
        return self.merge(attended.permute(0, 3, 1, 2)) + self.shortcut(values)
