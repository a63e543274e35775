"""The default IDPres: the paper's encoders and generator predict a change to limb scaling, and learn it from pairs.

It works on bones divided by their person's own lengths. So HS is those lengths, and IM can move nothing but style.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kinetune.skeleton.layouts import Floats
from kinetune.skeleton.motion import FRAMES, bone_lengths
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.networks.base import Batch, Codes, Losses, TransferNetwork
from kinetune.transfer.networks.channels import CHANNELS
from kinetune.transfer.networks.discriminator import Discriminator
from kinetune.transfer.networks.idpres_parts import Generator, im_encoder, mc_encoder
from kinetune.transfer.networks.layers import KERNEL, activation

SHORTEST_BONE = 1e-3  # metres
# A few plain gains matter most, and should learn faster than the layers around them.
GAIN_SPEED = 6.0


class IDPres(TransferNetwork):
    """Its IM code is the paper's, followed by the person's posture: how their poses differ from typical ones."""

    factors = ("mc", "im", "hs")
    motions_per_sample = 8
    largest_change: Tensor  # in a batch, averaged over the last steps of training

    def __init__(self, config: IDPresConfig) -> None:
        super().__init__()
        self.mc_encoder, self.im_encoder, self.generator = mc_encoder(config), im_encoder(config), Generator(config)
        self.typical, self.uses_posture = TypicalPose(2 * config.width), config.posture
        self.posture_gain = nn.Parameter(torch.full((CHANNELS,), 0.5 / GAIN_SPEED))
        self.register_buffer("largest_change", torch.zeros(()))
        _start_at_zero(self.generator.output)

    def adapt(self, joints: Floats) -> None:
        on_device = (torch.tensor(array, device=self.channels.mean.device) for array in (joints, bone_lengths(joints)))
        self.channels.fit(self._directions(*on_device), floor=0.1)

    def identify(self, joints: Tensor, bones: Tensor) -> Codes:
        motion = self.channels(self._directions(joints, bones))
        posture = (motion - self.typical(motion)).mean(dim=1) * self.uses_posture
        return {"im": torch.cat([self.im_encoder(motion), posture], dim=1), "hs": bones}

    def content(self, joints: Tensor, bones: Tensor) -> Tensor:
        return self.mc_encoder(self.channels(self._directions(joints, bones)))

    def perform(self, joints: Tensor, own: Codes, wanted: Codes) -> Tensor:
        directions = self._directions(joints, own["hs"])
        # Where IM stays the source's, so does every detail of the way that it moves.
        telling = "im" if "im" in own else "hs"  # only a source that is its own target has the very same bones
        kept = (own[telling] == wanted[telling]).all(dim=1)
        change = self._restyle(directions, wanted["im"]) - directions
        # A larger change than training saw is a guess, as for a view never seen, and gives way to limb scaling.
        trust = (self.largest_change / _sizes(change).clamp(min=1e-12)).clamp(max=1).square() * ~kept
        return self.body.pose((directions + trust.view(-1, 1, 1, 1) * change) * wanted["hs"][:, None, :, None])

    def losses(self, batch: Batch, discriminator: Discriminator) -> Losses:
        """Each motion is restyled from the target's other motions, as a user's target never shows the source's."""
        codes = self.identify(batch.targets.flatten(0, 1), batch.target_bones.flatten(0, 1))
        im, hs = (_mean_of_others(code.unflatten(0, batch.targets.shape[:2])).flatten(0, 1) for code in codes.values())
        directions = self._directions(batch.sources, batch.source_bones).flatten(0, 1)
        restyled = self._restyle(directions, im)
        self.largest_change.lerp_(_sizes(restyled.detach() - directions).max(), 0.05)
        scaled, bones = (each * hs[:, None, :, None] for each in (directions, restyled))
        answers = self.body.bones(batch.answers.flatten(0, 1))
        change = self.body.pose(bones - scaled)
        return {
            "paired": _lengths(self.body.pose(bones - answers)).mean(),
            # A change that varies in time alters the motion, where a steady one alters only the bearing.
            "fidelity": _lengths(change - change.mean(dim=1, keepdim=True)).mean(),
            # The mean of many directions is shorter than each, which alone would shrink the limbs.
            "length": functional.l1_loss(_lengths(bones), _lengths(answers)),
        }

    def _directions(self, joints: Tensor, bones: Tensor) -> Tensor:
        return self.body.bones(joints) / bones.clamp(min=SHORTEST_BONE)[..., None, :, None]

    def _restyle(self, directions: Tensor, im: Tensor) -> Tensor:
        motion = self.channels(directions)
        change = self.generator(self.mc_encoder(motion), im[:, :-CHANNELS])
        posture = GAIN_SPEED * self.posture_gain * im[:, None, -CHANNELS:]
        return self.channels.restore(self.typical(motion) + change + posture)


class TypicalPose(nn.Module):
    """Frame by frame, the pose that most people would take in place of this one."""

    smoothing: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        near = (torch.arange(FRAMES)[:, None] - torch.arange(FRAMES)).abs() <= KERNEL // 2
        self.register_buffer("smoothing", near / near.sum(dim=1, keepdim=True), persistent=False)
        self.gains = nn.Parameter(torch.zeros(3, CHANNELS))
        layers = nn.Linear(3 * CHANNELS, width), activation(), nn.Linear(width, width), activation()
        self.layers = nn.Sequential(*layers, _start_at_zero(nn.Linear(width, CHANNELS)))

    def forward(self, motion: Tensor) -> Tensor:
        smooth = self.smoothing @ motion
        mean = motion.mean(dim=1, keepdim=True)
        quick, slow, steady = GAIN_SPEED * self.gains
        damped = motion + quick * (motion - smooth) + slow * (smooth - mean) + steady * mean
        return damped + self.layers(torch.cat([motion, smooth, mean.expand_as(motion)], dim=2))


def _start_at_zero(layer: nn.Module) -> nn.Module:
    """So that training starts from limb scaling."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def _mean_of_others(values: Tensor) -> Tensor:
    return (values.sum(dim=0) - values) / (len(values) - 1)


def _sizes(changes: Tensor) -> Tensor:
    return changes.square().mean(dim=(1, 2, 3)).sqrt()


def _lengths(vectors: Tensor) -> Tensor:
    # Rounded off at a millimetre, as a length has no gradient at zero.
    x, y = vectors.unbind(-1)
    return (x * x + y * y + 1e-6).sqrt()
