"""Algorithm 1 of the IDPres paper, with its 7 encoder and 15 generator passes batched into 2 and 2."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from kinetune.transfer.network import Codes, Discriminator, IDPresNetwork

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


class Losses(NamedTuple):
    """Each is a sum over clips of a mean over the batch."""

    reconstruction: Tensor
    overlap: Tensor
    cycle: Tensor
    triplet: Tensor
    adversarial: Tensor


def generator_losses(
    network: IDPresNetwork, discriminator: Discriminator, real: Tensor, swapped: Tensor, margin: float
) -> tuple[Losses, Tensor]:
    """The losses and the self-reconstructions. `real` is (role, batch, channel, time).

    `swapped` is (3, batch): for each sample, True at the one factor that its cycle exchanges.
    """
    codes = _encode(network, real)
    overlapping = [code[[recipe[factor] for recipe in _OVERLAPS]] for factor, code in enumerate(codes)]
    crossed = _swap(Codes(*(code[:2] for code in codes)), swapped)
    generated = _generate(network, Codes(*map(torch.cat, zip(codes, overlapping, crossed, strict=True))))
    reconstructed, overlapped, halfway = generated.split([len(ROLES), len(_OVERLAPS), 2])
    cycled = _generate(network, _swap(_encode(network, halfway), swapped))
    triplets = [
        _triplet(code[ANCHOR], code[near], code[far], margin)
        for code, (near, far) in zip(codes, _TRIPLETS, strict=True)
    ]
    losses = Losses(
        reconstruction=_error(reconstructed, real),
        overlap=_error(overlapped, real[[recipe[-1] for recipe in _OVERLAPS]]),
        cycle=_error(cycled, real[:2]) / 2,  # Eq. 13 is a mean over the two clips
        triplet=torch.stack(triplets).sum(),
        adversarial=len(ROLES) * (discriminator(reconstructed.flatten(0, 1)) - 1).square().mean() / 2,
    )
    return losses, reconstructed


def discriminator_loss(discriminator: Discriminator, real: Tensor, reconstructed: Tensor) -> Tensor:
    """Eq. 4 in its least-squares form."""
    of_real, of_generated = discriminator(torch.cat([real, reconstructed]).flatten(0, 1)).chunk(2)
    return len(ROLES) * ((of_real - 1).square().mean() + of_generated.square().mean()) / 2


def _encode(network: IDPresNetwork, motions: Tensor) -> Codes:
    return Codes(*(code.unflatten(0, motions.shape[:2]) for code in network.encode(motions.flatten(0, 1))))


def _generate(network: IDPresNetwork, codes: Codes) -> Tensor:
    return network.generate(Codes(*(code.flatten(0, 1) for code in codes))).unflatten(0, codes.mc.shape[:2])


def _swap(pair: Codes, swapped: Tensor) -> Codes:
    """Exchanges one factor between two clips' codes, which are (2, batch, ...)."""
    masks = [mask.view(-1, *[1] * (code.ndim - 2)) for mask, code in zip(swapped, pair, strict=True)]
    return Codes(*(torch.where(mask, code.flip(0), code) for mask, code in zip(masks, pair, strict=True)))


def _error(generated: Tensor, real: Tensor) -> Tensor:
    return len(real) * functional.l1_loss(generated, real)


def _triplet(anchor: Tensor, positive: Tensor, negative: Tensor, margin: float) -> Tensor:
    """Eq. 12, on codes of unit length."""
    anchor, positive, negative = (functional.normalize(code.flatten(1)) for code in (anchor, positive, negative))
    return functional.triplet_margin_loss(anchor, positive, negative, margin, eps=0)
