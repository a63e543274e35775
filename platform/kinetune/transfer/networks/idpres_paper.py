"""IDPres as published. Algorithm 1's 7 encoder and 15 generator passes are batched into 2 and 2."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetune.transfer.config import PaperConfig
from kinetune.transfer.networks.base import Batch, Codes, Losses, TransferNetwork
from kinetune.transfer.networks.channels import CHANNELS
from kinetune.transfer.networks.discriminator import Discriminator
from kinetune.transfer.networks.idpres_parts import Generator, im_encoder, mc_encoder
from kinetune.transfer.networks.layers import activation

MARGIN = 0.2
# The clips of one sample, in the paper's numbering; SCALED is its 0'.
ANCHOR, UNRELATED, SAME_PERSON, SAME_MOTION, SCALED = ROLES = range(5)
# Eqs. 9-11: the roles that give MC, IM and HS, and the role that the result must equal.
_OVERLAPS = (
    (SAME_MOTION, ANCHOR, ANCHOR, ANCHOR),
    (ANCHOR, SAME_MOTION, SAME_MOTION, SAME_MOTION),
    (ANCHOR, SAME_PERSON, ANCHOR, ANCHOR),
    (SAME_PERSON, ANCHOR, SAME_PERSON, SAME_PERSON),
    (ANCHOR, ANCHOR, SCALED, SCALED),
    (SCALED, SCALED, ANCHOR, ANCHOR),
)
# Line 12: the anchor's positive and negative, for MC, IM and HS.
_TRIPLETS = ((SAME_MOTION, SAME_PERSON), (SAME_PERSON, SAME_MOTION), (SAME_PERSON, SCALED))


class Factors(NamedTuple):
    """Each is (role, sample, ...)."""

    mc: Tensor
    im: Tensor
    hs: Tensor


class PaperIDPres(TransferNetwork):
    factors = ("mc", "im", "hs")
    motions_per_sample = 2

    def __init__(self, config: PaperConfig) -> None:
        super().__init__()
        self.mc_encoder, self.im_encoder = mc_encoder(config), im_encoder(config)
        half, quarter = config.width // 2, config.width // 4
        layers = nn.Linear(CHANNELS, half), activation(), nn.Linear(half, quarter), activation()
        self.hs_encoder = nn.Sequential(*layers, nn.Linear(quarter, config.hs_channels))
        self.generator = Generator(config, config.hs_channels)
        self._overlaps = _OVERLAPS if config.overlap_weight else ()
        self._cycles, self._adversarial = bool(config.cycle_weight), bool(config.adversarial_weight)

    def identify(self, joints: Tensor, bones: Tensor) -> Codes:
        motion = self.to_channels(joints)
        return {"im": self.im_encoder(motion), "hs": self.hs_encoder(motion).mean(dim=1)}

    def content(self, joints: Tensor, bones: Tensor) -> Tensor:
        return self.mc_encoder(self.to_channels(joints))

    def perform(self, joints: Tensor, own: Codes, wanted: Codes) -> Tensor:
        return self.to_pose(self.generator(self.mc_encoder(self.to_channels(joints)), wanted["im"], wanted["hs"]))

    def roles(self, batch: Batch) -> Tensor:
        """(role, sample, 64, 30)."""
        anchor, scaled = self.with_scaled_copy(batch)
        others = self.to_channels(torch.stack([batch.targets[1], batch.sources[1], batch.answers[0]]))
        return torch.cat([anchor[None], others, scaled[None]])

    def losses(self, batch: Batch, discriminator: Discriminator) -> Losses:
        """Each is a sum over clips. A sample's luck picks the one factor that its cycle exchanges."""
        real = self.roles(batch)
        codes, swapped = self._encode(real), (batch.luck[0] * len(Factors._fields)).long()
        recipes = [(role,) * 4 for role in ROLES] + list(self._overlaps)
        mixed = [torch.stack([code[recipe[factor]] for recipe in recipes]) for factor, code in enumerate(codes)]
        if self._cycles:
            crossed = _swap(Factors(*(code[:2] for code in codes)), swapped)
            mixed = [torch.cat(both) for both in zip(mixed, crossed, strict=True)]
        generated = self._generate(Factors(*mixed))
        reconstructed, overlapped, halfway = generated.split([len(ROLES), len(self._overlaps), 2 * self._cycles])
        triplets = [
            _triplet(code[ANCHOR], code[near], code[far]) for code, (near, far) in zip(codes, _TRIPLETS, strict=True)
        ]
        losses = {"reconstruction": _error(reconstructed, real), "triplet": torch.stack(triplets).sum()}
        if self._overlaps:
            losses["overlap"] = _error(overlapped, torch.stack([real[recipe[-1]] for recipe in self._overlaps]))
        if self._cycles:
            # Eq. 13 is a mean over the two clips.
            losses["cycle"] = _error(self._generate(_swap(self._encode(halfway), swapped)), real[:2]) / 2
        if self._adversarial:
            losses |= {name: len(ROLES) * loss for name, loss in discriminator.losses(real, reconstructed).items()}
        return losses

    def _encode(self, motions: Tensor) -> Factors:
        flat = motions.flatten(0, 1)
        codes = self.mc_encoder(flat), self.im_encoder(flat), self.hs_encoder(flat).mean(dim=1)
        return Factors(*(code.unflatten(0, motions.shape[:2]) for code in codes))

    def _generate(self, codes: Factors) -> Tensor:
        return self.generator(*(code.flatten(0, 1) for code in codes)).unflatten(0, codes.mc.shape[:2])


def _swap(pair: Factors, swapped: Tensor) -> Factors:
    """Exchanges one factor between two clips' codes."""
    masks = [(swapped == factor).view(-1, *[1] * (code.ndim - 2)) for factor, code in enumerate(pair)]
    return Factors(*(torch.where(mask, code.flip(0), code) for mask, code in zip(masks, pair, strict=True)))


def _error(generated: Tensor, real: Tensor) -> Tensor:
    return len(real) * functional.l1_loss(generated, real)


def _triplet(anchor: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
    """Eq. 12, on codes of unit length."""
    anchor, positive, negative = (functional.normalize(code.flatten(1)) for code in (anchor, positive, negative))
    return functional.triplet_margin_loss(anchor, positive, negative, MARGIN, eps=0)
