"""What the training loop and inference need from a network."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from kinetune.skeleton.layouts import Floats
from kinetune.transfer.networks.body import Body
from kinetune.transfer.networks.channels import Channels
from kinetune.transfer.networks.discriminator import Discriminator

Codes = dict[str, Tensor]  # a row for each window, by factor
Losses = dict[str, Tensor]  # means over the batch, by the name of their weight


class Batch(NamedTuple):
    """In each sample, two people perform the same few motions. Joints are (motion, sample, 64, 15, 2)."""

    sources: Tensor
    targets: Tensor
    answers: Tensor  # the targets, in step with the sources if the config asks for that
    source_bones: Tensor  # (motion, sample, 15)
    target_bones: Tensor
    limb_factors: Tensor  # (1, sample, 15), for a copy of the first source on another body
    luck: Tensor  # (1, sample), uniform from 0 to 1


class TransferNetwork(nn.Module, ABC):
    """Joints are (batch, 64, 15, 2), and `bones` their lengths (batch, 15)."""

    factors: ClassVar[tuple[str, ...]] = ("mc", "hs")
    motions_per_sample: ClassVar[int]

    def __init__(self) -> None:
        super().__init__()
        self.body, self.channels = Body(), Channels()

    def adapt(self, joints: Floats) -> None:
        """Takes the statistics of the training data."""
        self.channels.fit(self.body.relative(torch.tensor(joints, device=self.channels.mean.device)))

    @abstractmethod
    def identify(self, joints: Tensor, bones: Tensor) -> Codes: ...

    @abstractmethod
    def content(self, joints: Tensor, bones: Tensor) -> Tensor: ...

    @abstractmethod
    def perform(self, joints: Tensor, own: Codes, wanted: Codes) -> Tensor:
        """The root's path in the result is ignored."""

    @abstractmethod
    def losses(self, batch: Batch, discriminator: Discriminator) -> Losses: ...

    def to_channels(self, joints: Tensor) -> Tensor:
        """The papers' input: 14 joints relative to the mid-hip, and the mid-hip's velocity, z-scored."""
        return self.channels(self.body.relative(joints))

    def to_pose(self, channels: Tensor) -> Tensor:
        # Without the root's velocity, whose errors would add up to drift.
        return self.channels.restore(channels) * self.body.off_root

    def with_scaled_copy(self, batch: Batch) -> Tensor:
        """(2, sample, 64, 30): the first sources, and the same on other bodies."""
        first = batch.sources[:1]
        return self.to_channels(torch.cat([first, self.body.scale(first, batch.limb_factors)]))
