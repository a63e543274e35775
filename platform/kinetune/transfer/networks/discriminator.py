"""The least-squares GAN's discriminator."""

import torch
from torch import Tensor, nn

from kinetune.transfer.networks.channels import CHANNELS
from kinetune.transfer.networks.layers import down


class Discriminator(nn.Module):
    """A score for each stretch of time."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = down(CHANNELS, width // 2, 3 * width // 4, width, width).append(nn.Linear(width, 1))

    def forward(self, motions: Tensor) -> Tensor:
        return self.layers(motions.flatten(0, -3)).to(self.layers[-1].weight.dtype)

    def losses(self, real: Tensor, generated: Tensor) -> dict[str, Tensor]:
        """Each reaches only its own side's weights, so that one backward pass serves both."""
        frozen = {name: weight.detach() for name, weight in self.named_parameters()}
        fooled = torch.func.functional_call(self, frozen, generated)
        judged = (self(real) - 1).square().mean() + self(generated.detach()).square().mean()
        return {"adversarial": (fooled - 1).square().mean() / 2, "discriminator": judged / 2}
