"""TransMoMo (Yang et al.): motion, body and view codes, learned without pairs from invariances."""

import math

import torch
from torch import Tensor
from torch.nn.functional import l1_loss

from kinetune.transfer.config import TransMoMoConfig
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

VIEW_CHANNELS = 8
TURNS = 3


class TransMoMo(Baseline):
    def __init__(self, config: TransMoMoConfig) -> None:
        super().__init__()
        width = config.width
        self.motion_encoder = down(CHANNELS, width // 2, width, width)
        self.body_encoder = static(POSE_CHANNELS, width // 2, width, 2 * width)
        self.view_encoder = static(POSE_CHANNELS, width // 2, width // 4, VIEW_CHANNELS)
        self.decoder = Decoder((width, 2 * width, width, SPACE_CHANNELS), 2 * width + VIEW_CHANNELS)

    def pool_body(self, bodies: Tensor) -> Tensor:
        return bodies.mean(dim=1)

    def redo(self, motion: Tensor, body: Tensor) -> Tensor:
        lifted = self._lift(self.motion_encoder(motion), body, self.view_encoder(pose_only(motion)))
        return project(lifted, self.channels)

    def losses(self, batch: Batch, discriminator: Discriminator) -> Losses:
        real = self.with_scaled_copy(batch).flatten(0, 1)
        size = len(real) // 2  # rolling by this exchanges each clip with its copy
        motion, bodies, views = self._encode(real)
        body = self.pool_body(bodies)
        lifted, crossed = self._lift(motion, body, views), self._lift(motion, body.roll(size, 0), views)
        yaws = torch.arange(1, TURNS + 1, device=real.device).repeat_interleave(size) * math.pi / (TURNS + 1)
        turned = project(turn(_for_each_turn(lifted), yaws), self.channels)
        turned_motion, turned_bodies, turned_views = self._encode(turned)
        unchanged = (
            motion.chunk(2),
            views.amax(dim=1).chunk(2),
            (turned_motion, _for_each_turn(motion)),
            (self.pool_body(turned_bodies), _for_each_turn(body)),
        )
        return discriminator.losses(real[:size], turned) | {
            "reconstruction": l1_loss(project(lifted, self.channels), real),
            "cross": l1_loss(project(crossed, self.channels), real.roll(size, 0)),
            "invariance": torch.stack([l1_loss(first, second) for first, second in unchanged]).sum(),
            "triplet": triplet_over_time(bodies, bodies.roll(size, 0))
            + triplet_over_time(_for_each_turn(views), turned_views),
        }

    def _encode(self, motion: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        pose = pose_only(motion)
        return self.motion_encoder(motion), self.body_encoder(pose), self.view_encoder(pose)

    def _lift(self, motion: Tensor, body: Tensor, views: Tensor) -> Tensor:
        return to_space(self.decoder(motion, torch.cat([body, views.amax(dim=1)], dim=1)), self.channels)


def _for_each_turn(values: Tensor) -> Tensor:
    """The clips' own values, without their scaled copies'."""
    return torch.cat([values[: len(values) // 2]] * TURNS)
