"""Training IDPres."""

from copy import deepcopy

import torch
from torch import Tensor

from kinetune.datasets.performances import Performances
from kinetune.errors import UserError
from kinetune.networks import best_device
from kinetune.transfer.channels import Channels
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.idpres import IDPres
from kinetune.transfer.losses import Losses, discriminator_loss, generator_losses
from kinetune.transfer.network import Codes, Discriminator, IDPresNetwork
from kinetune.transfer.sampling import Sampler

BETAS = (0.5, 0.999)


class Trainer:
    def __init__(self, takes: Performances, config: IDPresConfig) -> None:
        torch.manual_seed(config.seed)
        self.config, self.device, self.step = config, best_device(), 0
        self._sampler = Sampler(takes, config)
        self._channels = Channels.fit(self._sampler.joints)
        self._network, self._discriminator = (
            IDPresNetwork(config).to(self.device),
            Discriminator(config).to(self.device),
        )
        self._weights = torch.tensor([getattr(config, f"{name}_weight") for name in Losses._fields], device=self.device)
        parameters = [*self._network.parameters(), *self._discriminator.parameters()]
        self._optimiser = torch.optim.Adam(parameters, config.learning_rate, BETAS, fused=True)
        self._schedule = torch.optim.lr_scheduler.CosineAnnealingLR(self._optimiser, config.steps)

    def train(self, steps: int) -> dict[str, float]:
        """Takes that many more steps, and returns their mean losses."""
        means = torch.stack([self._step() for _ in range(steps)]).mean(dim=0)
        if not means.isfinite().all():
            raise UserError(f"training diverged by step {self.step}; lower learning_rate")
        return dict(zip([*Losses._fields, "discriminator"], means.tolist(), strict=True))

    def model(self) -> IDPres:
        """A copy that further training leaves alone."""
        return IDPres(deepcopy(self._network), self._channels, self.config)

    def _step(self) -> Tensor:
        real = torch.from_numpy(self._channels.from_joints(self._sampler.draw())).to(self.device).contiguous()
        factors = torch.arange(len(Codes._fields), device=self.device)
        swapped = factors[:, None] == torch.randint(len(factors), (self.config.batch_size,), device=self.device)
        losses, fake = generator_losses(self._network, self._discriminator, real, swapped, self.config.triplet_margin)
        terms, judged = torch.stack(losses), discriminator_loss(self._discriminator, real, fake.detach())
        self._optimiser.zero_grad()
        (terms @ self._weights).backward(inputs=list(self._network.parameters()))
        judged.backward()
        self._optimiser.step()
        self._schedule.step()
        self.step += 1
        return torch.cat([terms, judged[None]]).detach()
