"""What judges read from (batch, time, 15, 2) joints. Proportions stay, and the place in the picture goes."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from kinetune.skeleton.layouts import BODY15

_PARENTS = BODY15.parents.tolist()


class Features(nn.Module):
    """The given kinds side by side and standardised, as (batch, channel, time, joint)."""

    def __init__(self, *kinds: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.kinds = kinds
        self.channels = sum(kind(torch.ones(1, 3, len(_PARENTS), 2)).shape[-1] for kind in kinds)
        self.normalise = nn.BatchNorm1d(len(_PARENTS) * self.channels)

    def forward(self, joints: Tensor) -> Tensor:
        values = torch.cat([kind(joints) for kind in self.kinds], dim=3)
        return self.normalise(values.flatten(2).flatten(0, 1)).view(values.shape).permute(0, 3, 1, 2)


def positions(joints: Tensor) -> Tensor:
    return joints - joints[:, :, BODY15.root, None]


def from_neck(joints: Tensor) -> Tensor:
    return joints - joints[:, :, BODY15.index("neck"), None]


def from_head(joints: Tensor) -> Tensor:
    return joints - joints[:, :, BODY15.index("head"), None]


def velocities(joints: Tensor) -> Tensor:
    """Over one frame and over two."""
    pose = positions(joints)
    held = torch.cat([pose, pose[:, -1:], pose[:, -1:]], dim=1)
    return torch.cat([held[:, 1:-1] - pose, held[:, 2:] - pose], dim=3)


def bones(joints: Tensor) -> Tensor:
    return joints - joints[:, :, _PARENTS]


def bone_angles(joints: Tensor) -> Tensor:
    """With each axis."""
    return nn.functional.normalize(bones(joints), dim=3).clamp(-1, 1).acos()
