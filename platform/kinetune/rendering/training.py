"""Training a renderer, in steps that give the same result whether or not they were interrupted."""

import math

import numpy as np
import torch
from torch import Tensor

from kinetune.errors import UserError
from kinetune.model_folder import SavedModel, nest, unnest
from kinetune.networks import best_device, export_moments, export_weights, import_moments, import_weights
from kinetune.rendering.config import RendererConfig
from kinetune.rendering.examples import Examples
from kinetune.rendering.footage import Footage
from kinetune.rendering.losses import PerceptualLoss, adaptive_weight, hinge_loss, pixel_loss
from kinetune.rendering.network import build_discriminator, build_generator
from kinetune.rendering.renderer import Renderer

_LAST_LAYER = "decoder.conv_out.weight"
_WARM_UP_STEPS = 30
_REVIVE_EVERY, _REVIVE_UNTIL = 25, 0.7  # steps; a share of all steps


class Trainer:
    def __init__(self, footage: Footage, config: RendererConfig, perceptual_weights: bytes) -> None:
        self.footage, self.config, self.step, self._device = footage, config, 0, best_device()
        with torch.random.fork_rng([]):
            torch.manual_seed(config.seed)
            self._generator = build_generator(config).to(self._device)
            self._discriminator = build_discriminator(config.discriminator_width).to(self._device)
        self._networks = {"generator": self._generator, "discriminator": self._discriminator}
        self._optimisers = {
            name: torch.optim.Adam(network.parameters(), betas=(0.5, 0.9), foreach=True)
            for name, network in self._networks.items()
        }
        self._examples = Examples(footage, config, self._device)
        self._perceptual = PerceptualLoss(perceptual_weights, self._device)
        self._used = np.zeros(config.codes, bool)  # since unused codes were last revived

    def advance(self, steps: int) -> dict[str, float]:
        """The mean of each loss over these steps, or over as many as are left."""
        history = [self._take_step() for _ in range(min(steps, self.config.steps - self.step))]
        losses = {name: float(np.mean([each[name] for each in history if name in each])) for name in history[-1]}
        if not np.isfinite(list(losses.values())).all():
            raise UserError(f"training diverged by step {self.step}; lower learning_rate in a --config file")
        return losses

    def renderer(self) -> Renderer:
        return Renderer.of(self._generator, self.config, self.footage)

    def checkpoint(self) -> SavedModel:
        """A saved renderer, with what training needs besides."""
        saved = self.renderer().to_saved()
        arrays = saved.arrays | nest("discriminator", export_weights(self._discriminator)) | {"used": self._used}
        for name, optimiser in self._optimisers.items():
            arrays |= nest(f"adam.{name}", export_moments(optimiser))
        return SavedModel(saved.kind, saved.description | {"step": self.step}, arrays)

    def restore(self, checkpoint: SavedModel) -> None:
        self.step, self._used = checkpoint.description["step"], checkpoint.arrays["used"].copy()
        for name, network in self._networks.items():
            import_weights(network, unnest(name, checkpoint.arrays))
            import_moments(self._optimisers[name], unnest(f"adam.{name}", checkpoint.arrays))

    def _take_step(self) -> dict[str, float]:
        config, random = self.config, np.random.default_rng([self.config.seed, self.step])
        inputs, real = self._examples.draw(random)
        made, codebook = self._generate(inputs, random)
        l1 = pixel_loss(made, real, inputs[:, :3], config.focus)
        losses = {"l1": l1, "perceptual": self._perceptual(made, real), "codebook": codebook}
        reconstruction = l1 + config.perceptual_weight * losses["perceptual"]
        total = reconstruction + codebook
        # Until the pictures are nearly right, a discriminator wins at once and teaches nothing.
        if contested := config.adversarial_weight and self.step >= config.adversarial_from * config.steps:
            losses["adversarial"] = adversarial = -self._discriminator(made).mean()
            weight = adaptive_weight(reconstruction, adversarial, self._generator.get_parameter(_LAST_LAYER))
            total = total + config.adversarial_weight * weight * adversarial
        self._descend("generator", total)
        if contested:
            losses["discriminator"] = hinge_loss(self._discriminator(real), self._discriminator(made.detach()))
            self._descend("discriminator", losses["discriminator"])
        self.step += 1
        return {name: loss.item() for name, loss in losses.items()}

    def _generate(self, inputs: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        network = self._generator
        latents = network.encode(inputs).latents
        if self.step % _REVIVE_EVERY == 0 and self.step < _REVIVE_UNTIL * self.config.steps:
            # A code that nothing is nearest to gets no gradient, and most would stay so. They restart from real input.
            vectors, unused = latents.detach().permute(0, 2, 3, 1).flatten(0, 2), np.flatnonzero(~self._used)
            network.quantize.embedding.weight.data[unused] = vectors[random.choice(len(vectors), len(unused))]
            self._used[:] = False
        quantised, codebook, (*_, codes) = network.quantize(latents)
        self._used[codes.cpu().numpy()] = True
        return network.decode(quantised, force_not_quantize=True).sample, codebook

    def _descend(self, name: str, loss: Tensor) -> None:
        config, optimiser = self.config, self._optimisers[name]
        decay = (1 + math.cos(math.pi * self.step / config.steps)) / 2 if config.decay else 1
        optimiser.param_groups[0]["lr"] = config.learning_rate * decay * min(1, (self.step + 1) / _WARM_UP_STEPS)
        optimiser.zero_grad()
        loss.backward(inputs=list(self._networks[name].parameters()))
        optimiser.step()
