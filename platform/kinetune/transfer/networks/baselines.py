"""What LCM, TransMoMo and MoCaNet share: a motion code, a body code, and for the last two a third dimension."""

from abc import abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetune.skeleton.layouts import BODY15
from kinetune.transfer.networks.base import Codes, TransferNetwork
from kinetune.transfer.networks.channels import CHANNELS, JOINTS, Channels

POSE_CHANNELS = CHANNELS - 2
SPACE_CHANNELS = 3 * JOINTS
MARGIN = 0.2


class Baseline(TransferNetwork):
    """None of them separates style from content, so only the body can be swapped."""

    motions_per_sample = 1
    motion_encoder: nn.Module
    body_encoder: nn.Module

    @abstractmethod
    def redo(self, motion: Tensor, body: Tensor) -> Tensor:
        """(batch, 64, 30) on another body."""

    def pool_body(self, bodies: Tensor) -> Tensor:
        return bodies.amax(dim=1)

    def identify(self, joints: Tensor, bones: Tensor) -> Codes:
        return {"hs": self.pool_body(self.body_encoder(pose_only(self.to_channels(joints))))}

    def content(self, joints: Tensor, bones: Tensor) -> Tensor:
        return self.motion_encoder(self.to_channels(joints))

    def perform(self, joints: Tensor, own: Codes, wanted: Codes) -> Tensor:
        return self.to_pose(self.redo(self.to_channels(joints), wanted["hs"]))


def pose_only(motion: Tensor) -> Tensor:
    """Without the root's velocity."""
    return torch.cat([motion[..., : 2 * BODY15.root], motion[..., 2 * BODY15.root + 2 :]], dim=-1)


def to_space(output: Tensor, channels: Channels) -> Tensor:
    """A decoder's (batch, time, 45) as (batch, time, 15, 3) in metres. Depth has the spread of x, about zero."""
    points = output.unflatten(2, (JOINTS, 3))
    return torch.cat([channels.restore(points[..., :2].flatten(2)), points[..., 2:] * channels.deviation[:, :1]], dim=3)


def project(points: Tensor, channels: Channels) -> Tensor:
    return channels(points[..., :2])


def turn(points: Tensor, yaws: Tensor) -> Tensor:
    """About the vertical, each clip by its own angle."""
    (x, y, z), cosine, sine = points.unbind(3), yaws.cos()[:, None, None], yaws.sin()[:, None, None]
    return torch.stack([cosine * x + sine * z, y, cosine * z - sine * x], dim=3)


def triplet_over_time(own: Tensor, other: Tensor) -> Tensor:
    """A static code (batch, time, channel) should resemble itself at another time more than it does the other's."""
    later = own.shape[1] // 2
    near, far = (functional.cosine_similarity(own, code.roll(later, dims=1), dim=2) for code in (own, other))
    return (MARGIN + far - near).relu().mean()
