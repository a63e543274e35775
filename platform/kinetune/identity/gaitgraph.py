"""GaitGraph (Teepe et al.): a residual graph convolutional network over joint positions.

Tensors are (batch, channel, time, joint), stored channels last.
"""

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from kinetune.skeleton.layouts import BODY15

EMBEDDING = 128
HOPS = 3
TEMPORAL_KERNEL = 9
NARROWING = 8
_BOTTLENECKS = ((64, 1), (32, 1), (128, 2), (128, 1), (256, 2), (256, 1))  # width and stride


class GaitGraph(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        width = 64
        self.normalise = nn.BatchNorm1d(len(BODY15.joints) * 2)
        layers: list[nn.Module] = [*_normed(GraphConvolution(2, width), width), *_normed(_temporal(width, 1), width)]
        for wider, stride in _BOTTLENECKS:
            narrow = wider // NARROWING
            layers.append(Bottleneck(GraphConvolution(narrow, narrow), width, wider, 1))
            layers.append(Bottleneck(_temporal(narrow, stride), wider, wider, stride))
            width = wider
        self.blocks = nn.Sequential(*layers)
        self.embed = nn.Linear(width, EMBEDDING)

    def forward(self, joints: Tensor) -> Tensor:
        """(batch, time, 15, 2) -> unit vectors (batch, 128)."""
        relative = joints - joints[:, :, BODY15.root, None]
        positions = self.normalise(relative.flatten(2).flatten(0, 1)).view(joints.shape).permute(0, 3, 1, 2)
        return nn.functional.normalize(self.embed(self.blocks(positions).mean(dim=(2, 3))))


class GraphConvolution(nn.Module):
    """Mixes each joint with those 0, 1 and 2 bones away, through a learned mask on the edges."""

    neighbours: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        distance = shortest_path(np.eye(len(BODY15.joints))[BODY15.parents], directed=False, unweighted=True)
        by_hop = distance[:, None, :] == np.arange(HOPS)[:, None]  # (joint, hop, neighbour)
        shares = torch.tensor(by_hop / by_hop.sum(axis=(1, 2), keepdims=True), dtype=torch.float32)
        self.register_buffer("neighbours", shares.flatten(0, 1), persistent=False)
        self.mask = nn.Parameter(torch.ones_like(self.neighbours))
        self.mix = nn.Linear(HOPS * inputs, outputs, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        batch, _, time, joints = features.shape
        gathered = (self.neighbours * self.mask) @ features.permute(0, 2, 3, 1)  # (batch, time, joint * hop, channel)
        return self.mix(gathered.reshape(batch, time, joints, -1)).permute(0, 3, 1, 2)


class Bottleneck(nn.Module):
    def __init__(self, core: nn.Module, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        narrow = outputs // NARROWING
        self.body = nn.Sequential(
            *_normed(nn.Conv2d(inputs, narrow, 1, bias=False), narrow),
            *_normed(core, narrow),
            nn.Conv2d(narrow, outputs, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Sequential()
        if (inputs, stride) != (outputs, 1):
            self.shortcut.extend([nn.Conv2d(inputs, outputs, 1, (stride, 1), bias=False), nn.BatchNorm2d(outputs)])

    def forward(self, features: Tensor) -> Tensor:
        return (self.body(features) + self.shortcut(features)).relu_()


def _temporal(width: int, stride: int) -> nn.Module:
    return nn.Conv2d(width, width, (TEMPORAL_KERNEL, 1), (stride, 1), (TEMPORAL_KERNEL // 2, 0), bias=False)


def _normed(layer: nn.Module, width: int) -> list[nn.Module]:
    return [layer, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
