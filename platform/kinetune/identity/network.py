"""What the three judges' networks share."""

import torch
from torch import Tensor, nn

from kinetune.identity.config import EMBEDDING

WIDTH = 256
_TAKES_AT_ONCE = 8  # activations then stay in a CPU's cache


class GaitNetwork(nn.Module):
    """`forward` describes (batch, time, 15, 2) joints as (batch, 256)."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(WIDTH, EMBEDDING)

    def describe_takes(self, joints: Tensor, frames: int) -> Tensor:
        """The mean over stretches as long as those that it was trained on."""
        crops = joints.unfold(1, frames, frames).movedim(-1, 2)
        parts = [self(part.flatten(0, 1)).unflatten(0, part.shape[:2]) for part in crops.split(_TAKES_AT_ONCE)]
        return torch.cat(parts).mean(dim=1)

    def embed(self, descriptions: Tensor) -> Tensor:
        return nn.functional.normalize(self.head(descriptions))
