"""Drawing training samples, on the device that trains."""

import torch
from torch import Tensor

from kinetune.datasets.performances import Performances
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.config import BodyScaling, TrainingConfig
from kinetune.transfer.networks.base import Batch
from kinetune.transfer.networks.body import Body
from kinetune.transfer.pairs import find_pairs, targets_in_step


class Sampler:
    def __init__(self, takes: Performances, config: TrainingConfig, motions: int, device: torch.device) -> None:
        """Each sample is two people who perform `motions` motions."""
        self._config, self._motions, self._device, self._body = config, motions, device, Body().to(device)
        self._joints, self._bones, self._limbs, self._sources, self._targets, self._firsts, self._counts = (
            torch.tensor(array, device=device)
            for array in (takes.joints, bone_lengths(takes.joints), BODY15.limbs, *find_pairs(takes))
        )
        self._in_step = torch.as_tensor(targets_in_step(takes), device=device) if config.align_pairs else None
        self._sizes, self._shared = self._counts.sum(dim=1).float(), self._counts.count_nonzero(dim=1)

    def pairs(self) -> Tensor:
        """(motions, batch). A sample repeats a motion only if its couple shares too few."""
        couples = torch.multinomial(self._sizes, self._config.batch_size, replacement=True)
        counts = self._counts[couples]
        shuffled = ((1 + self._random(*counts.shape)) * (counts > 0)).argsort(dim=1, descending=True)
        slots = shuffled.gather(1, torch.arange(self._motions, device=self._device) % self._shared[couples, None])
        takes = (self._random(*slots.shape) * counts.gather(1, slots)).long()
        return (self._firsts[couples].gather(1, slots) + takes).T

    def draw(self) -> Batch:
        pairs = self.pairs()
        sources, targets = self._sources[pairs], self._targets[pairs]
        own, others = self._joints[sources], self._joints[targets]
        answers = others if self._in_step is None else self._in_step[pairs]
        own_bones, other_bones = self._bones[sources], self._bones[targets]
        first, second, rescaling = self._limb_factors()
        if isinstance(self._config, BodyScaling) and self._config.random_bodies:
            own, others, answers = map(self._body.scale, (own, others, answers), (first, second, second))
            own_bones, other_bones = own_bones * first, other_bones * second
        return Batch(own, others, answers, own_bones, other_bones, rescaling[None], self._random(1, pairs.shape[1]))

    def _limb_factors(self) -> Tensor:
        """(3, batch, 15): a factor for the whole body times one for each limb, alike on the left and the right."""
        exponents = self._random(3, self._config.batch_size, len(self._limbs) + 1) - 0.5
        limit = self._config.limb_scale if isinstance(self._config, BodyScaling) else 1.0
        return limit ** (exponents[..., self._limbs] + exponents[..., -1:])

    def _random(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self._device)
