"""What the three judges' networks share."""

from copy import deepcopy
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn

from kinetune.identity.config import EMBEDDING

WIDTH = 256
# On a CPU, more would leave its cache, and have their memory returned to the system and faulted in anew at each layer.
_TAKES_FOR_A_THREAD, _TAKES_FOR_A_GPU = 4, 256


class GaitNetwork(nn.Module):
    """`forward` describes (batch, time, 15, 2) joints as (batch, 256)."""

    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Linear(WIDTH, EMBEDDING)

    def describe_takes(self, joints: Tensor, frames: int) -> Tensor:
        """The mean over stretches as long as those that it was trained on."""
        at_once = _TAKES_FOR_A_THREAD * torch.get_num_threads() if joints.is_cpu else _TAKES_FOR_A_GPU
        crops = joints.unfold(1, frames, frames).movedim(-1, 2).split(at_once)
        parts = [self(part.flatten(0, 1)).unflatten(0, part.shape[:2]) for part in crops]
        return torch.cat(parts).mean(dim=1)

    def fused(self) -> Self:
        """A copy for inference, with each batch normalisation folded into the convolution before it."""
        copy = deepcopy(self).eval()
        for layers in [module for module in copy.modules() if isinstance(module, nn.Sequential)]:
            for place, (layer, norm) in enumerate(pairwise(list(layers))):
                if isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    layers[place], layers[place + 1] = nn.utils.fuse_conv_bn_eval(layer, norm), nn.Identity()
        return copy

    def embed(self, descriptions: Tensor) -> Tensor:
        return nn.functional.normalize(self.head(descriptions))
