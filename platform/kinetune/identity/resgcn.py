"""GaitGraph and GaitGraph2 (Teepe et al.): residual graph convolutional networks.

Tensors are (batch, channel, time, joint), stored channels last.
"""

import numpy as np
import torch
from scipy.sparse.csgraph import shortest_path
from torch import Tensor, nn

from kinetune.identity import features
from kinetune.identity.network import GaitNetwork
from kinetune.skeleton.layouts import BODY15

HOPS = 3
TEMPORAL_KERNEL = 9
NARROWING = 8
FIRST_WIDTH = 64


class GaitGraph(GaitNetwork):
    def __init__(self) -> None:
        super().__init__()
        self.features = features.Features(features.positions)
        self.blocks = _basic(2) + _bottlenecks(FIRST_WIDTH, (64, 1), (32, 1), (128, 2), (128, 1), (256, 2), (256, 1))

    def forward(self, joints: Tensor) -> Tensor:
        return self.blocks(self.features(joints)).mean(dim=(2, 3))


class GaitGraph2(GaitNetwork):
    """Positions, velocities and bones each have a branch of their own before they meet."""

    def __init__(self) -> None:
        super().__init__()
        inputs = (
            features.Features(features.positions, features.from_neck),
            features.Features(features.velocities),
            features.Features(features.bones, features.bone_angles),
        )
        self.branches = nn.ModuleList(
            nn.Sequential(each, *_basic(each.channels), *_bottlenecks(FIRST_WIDTH, (32, 1))) for each in inputs
        )
        self.blocks = _bottlenecks(32 * len(inputs), (128, 2), (256, 2))

    def forward(self, joints: Tensor) -> Tensor:
        joined = torch.cat([branch(joints) for branch in self.branches], dim=1)
        return self.blocks(joined).mean(dim=(2, 3))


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

    def forward(self, values: Tensor) -> Tensor:
        batch, _, time, joints = values.shape
        gathered = (self.neighbours * self.mask) @ values.permute(0, 2, 3, 1)  # (batch, time, joint * hop, channel)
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

    def forward(self, values: Tensor) -> Tensor:
        return (self.body(values) + self.shortcut(values)).relu_()


def _basic(inputs: int) -> nn.Sequential:
    spatial, temporal = GraphConvolution(inputs, FIRST_WIDTH), _temporal(FIRST_WIDTH, 1)
    return nn.Sequential(*_normed(spatial, FIRST_WIDTH), *_normed(temporal, FIRST_WIDTH))


def _bottlenecks(width: int, *widths_and_strides: tuple[int, int]) -> nn.Sequential:
    layers = nn.Sequential()
    for wider, stride in widths_and_strides:
        narrow = wider // NARROWING
        layers.append(Bottleneck(GraphConvolution(narrow, narrow), width, wider, 1))
        layers.append(Bottleneck(_temporal(narrow, stride), wider, wider, stride))
        width = wider
    return layers


def _temporal(width: int, stride: int) -> nn.Module:
    return nn.Conv2d(width, width, (TEMPORAL_KERNEL, 1), (stride, 1), (TEMPORAL_KERNEL // 2, 0), bias=False)


def _normed(layer: nn.Module, width: int) -> list[nn.Module]:
    return [layer, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
