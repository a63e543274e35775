"""MoCaNet (Zhu et al.): 3-D motion in a canonical view, turned to the camera by a rotation for each frame."""

import math

import torch
from torch import Tensor
from torch.nn.functional import l1_loss, normalize

from kinetune.transfer.config import MoCaNetConfig
from kinetune.transfer.networks.base import Batch, Losses
from kinetune.transfer.networks.baselines import (
    POSE_CHANNELS,
    SPACE_CHANNELS,
    Baseline,
    pose_only,
    project,
    to_space,
    triplet_over_time,
    turn,
)
from kinetune.transfer.networks.channels import CHANNELS
from kinetune.transfer.networks.discriminator import Discriminator
from kinetune.transfer.networks.layers import Decoder, down, static


class MoCaNet(Baseline):
    unturned: Tensor

    def __init__(self, config: MoCaNetConfig) -> None:
        super().__init__()
        width = config.width
        self.motion_encoder = down(CHANNELS, width // 2, width, width)
        self.body_encoder = static(POSE_CHANNELS, width // 2, width, 2 * width)
        self.view_encoder = static(POSE_CHANNELS, width // 2, width // 4, 6, pooled=False)
        self.decoder = Decoder((width, 2 * width, width, SPACE_CHANNELS), 2 * width)
        self.register_buffer("unturned", torch.eye(2, 3).flatten(), persistent=False)

    def redo(self, motion: Tensor, body: Tensor) -> Tensor:
        return project(rotate(self._canonical(self.motion_encoder(motion), body), self._views(motion)), self.channels)

    def losses(self, batch: Batch, discriminator: Discriminator) -> Losses:
        real = self.with_scaled_copy(batch).flatten(0, 1)
        size = len(real) // 2  # the clips, then their scaled copies
        motion, bodies, views = self.motion_encoder(real), self.body_encoder(pose_only(real)), self._views(real)
        body = self.pool_body(bodies)
        canonical = self._canonical(motion, body)
        posed = rotate(canonical, views)
        turned = project(turn(posed[:size], 2 * math.pi * batch.luck[0]), self.channels)
        again = torch.cat([turned, project(canonical[:size], self.channels)])
        motion_again, body_again = self.motion_encoder(again), self.pool_body(self.body_encoder(pose_only(again)))
        canonical_again = self._canonical(motion_again[:size], body_again[:size])
        turned_again = project(rotate(canonical_again, self._views(turned)), self.channels)
        on_mean_body = self._canonical(motion, body.mean(dim=0).expand_as(body))
        unchanged = (
            motion.chunk(2),
            views.chunk(2),
            *((code, motion[:size]) for code in motion_again.chunk(2)),
            *((code, body[:size]) for code in body_again.chunk(2)),
        )
        agreeing = on_mean_body.chunk(2), (canonical_again, canonical[:size])
        spread = self.channels.deviation.mean()
        return discriminator.losses(real[:size], turned) | {
            "reconstruction": 2 * l1_loss(project(posed, self.channels), real) + l1_loss(turned_again, turned),
            "canonical": torch.stack([l1_loss(first, second) for first, second in agreeing]).sum() / spread,
            "invariance": torch.stack([l1_loss(first, second) for first, second in unchanged]).sum(),
            "triplet": triplet_over_time(bodies, bodies.roll(size, 0)),
        }

    def _canonical(self, motion: Tensor, body: Tensor) -> Tensor:
        return to_space(self.decoder(motion, body), self.channels)

    def _views(self, motion: Tensor) -> Tensor:
        return self.view_encoder(pose_only(motion)) + self.unturned


def rotate(points: Tensor, views: Tensor) -> Tensor:
    """(batch, time, 15, 3) by (batch, time, 6): two vectors, made orthonormal, are the rotation's first rows."""
    first, second = normalize(views[..., :3], dim=2), views[..., 3:]
    second = normalize(second - (first * second).sum(dim=2, keepdim=True) * first, dim=2)
    return (points @ torch.stack([first, second, torch.linalg.cross(first, second)], dim=3)).to(points.dtype)
