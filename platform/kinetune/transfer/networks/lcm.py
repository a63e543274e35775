"""Learning Character-Agnostic Motion (Aberman et al.), in its two-factor form."""

import torch
from torch import Tensor
from torch.nn import functional

from kinetune.transfer.config import LCMConfig
from kinetune.transfer.networks.base import Batch, Losses
from kinetune.transfer.networks.baselines import POSE_CHANNELS, Baseline, pose_only
from kinetune.transfer.networks.channels import CHANNELS
from kinetune.transfer.networks.discriminator import Discriminator
from kinetune.transfer.networks.layers import Decoder, down, static


class LCM(Baseline):
    motions_per_sample = 2

    def __init__(self, config: LCMConfig) -> None:
        super().__init__()
        width = config.width
        self.motion_encoder = down(CHANNELS, width // 2, 3 * width // 4, width)
        self.body_encoder = static(POSE_CHANNELS, width // 4, 3 * width // 8, width // 2)
        self.decoder = Decoder((width, width, width // 2, CHANNELS), width // 2)

    def redo(self, motion: Tensor, body: Tensor) -> Tensor:
        return self.decoder(self.motion_encoder(motion), body)

    def losses(self, batch: Batch, discriminator: Discriminator) -> Losses:
        """One person's first motion and the other's second, decoded on both bodies against all four real clips."""
        real = self.to_channels(torch.stack([batch.sources[0], batch.answers[1], batch.answers[0], batch.sources[1]]))
        flat = real.flatten(0, 1)
        motions = self.motion_encoder(flat).unflatten(0, (2, -1))  # the two given clips, then the two crossed ones
        bodies = self.pool_body(self.body_encoder(pose_only(flat))).unflatten(0, (2, -1))
        other_bodies = bodies.roll(real.shape[1], dims=1)
        decoded = self.decoder(motions[0].repeat(2, 1, 1), torch.cat([bodies[0], other_bodies[0]]))
        motions = motions.flatten(2)
        triplets = functional.triplet_margin_loss(motions[0], motions[1], motions[0].roll(real.shape[1], dims=0))
        triplets = triplets + functional.triplet_margin_loss(bodies[0], other_bodies[1], other_bodies[0])
        return {"reconstruction": 4 * functional.mse_loss(decoded, flat), "triplet": 2 * triplets}
