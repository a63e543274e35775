"""The one loop that trains every transfer model."""

import math
import time
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor

from kinetune.datasets.performances import Performances
from kinetune.errors import UserError
from kinetune.model_folder import Arrays, nest, unnest
from kinetune.networks import best_device, export_moments, export_weights, import_moments, import_weights
from kinetune.transfer.config import TrainingConfig
from kinetune.transfer.learned import NETWORKS, LearnedModel, Schooling
from kinetune.transfer.networks.base import Batch
from kinetune.transfer.networks.discriminator import Discriminator
from kinetune.transfer.sampling import Sampler

# More samples than this at once would not stay in a CPU's cache. Losses are means, so the parts' gradients add up.
SAMPLES_AT_ONCE_ON_CPU = 22


class Trainer:
    def __init__(self, takes: Performances, config: TrainingConfig, data: str = "") -> None:
        """`data` names the data set, for reports."""
        torch.manual_seed(config.seed)
        self.config, self.device, self.step, self.seconds = config, best_device(), 0, 0.0
        self.network = NETWORKS[config.kind](config).to(self.device)
        self.sampler = Sampler(takes, config, self.network.motions_per_sample, self.device)
        self.network.adapt(takes.joints)
        self._schooling = Schooling.of(takes, data)
        weights = {name.removesuffix("_weight"): value for name, value in config if name.endswith("_weight")}
        self.discriminator = Discriminator(config.width).to(self.device)
        # As tensors, so that trials with other weights share one compiled graph.
        self._weights = {
            name: torch.tensor(float(weight), device=self.device)
            for name, weight in (weights | {"discriminator": 1}).items()
        }
        parameters = [*self.network.parameters(), *self.discriminator.parameters()]
        self._optimiser = torch.optim.Adam(parameters, config.learning_rate, (config.momentum, 0.999), fused=True)
        self._objective = torch.compile(self.objective, mode="reduce-overhead") if config.compile else self.objective

    @property
    def progress(self) -> float:
        return self.seconds / self.config.seconds if self.config.seconds else self.step / self.config.steps

    def train(self, until: float = 1.0) -> dict[str, float]:
        """Goes on until that share of the training is done, and returns the mean losses on the way."""
        totals: dict[str, Tensor] = {}
        first, start = self.step, time.perf_counter() - self.seconds
        while self.progress < until:
            for name, loss in self._step().items():
                totals[name] = totals.get(name, 0) + loss
            self.step, self.seconds = self.step + 1, time.perf_counter() - start
        means = {name: float(total) / (self.step - first) for name, total in totals.items()}
        if not all(map(math.isfinite, means.values())):
            raise UserError(f"training diverged by step {self.step}; lower learning_rate")
        return means

    def model(self) -> LearnedModel:
        """A copy that further training leaves alone."""
        return LearnedModel(deepcopy(self.network), self.config, self._schooling)

    def state(self) -> Arrays:
        """All that `restore` needs to go on as if nothing had happened."""
        arrays = {
            "random": torch.get_rng_state().numpy(),
            "step": np.array(self.step),
            "seconds": np.array(self.seconds),
        }
        if self.device.type == "cuda":
            arrays["cuda_random"] = torch.cuda.get_rng_state().numpy()
        return (
            arrays
            | nest("optimiser", export_moments(self._optimiser))
            | nest("network", export_weights(self.network))
            | nest("discriminator", export_weights(self.discriminator))
        )

    def restore(self, state: Arrays) -> None:
        import_weights(self.network, unnest("network", state))
        import_weights(self.discriminator, unnest("discriminator", state))
        import_moments(self._optimiser, unnest("optimiser", state))
        torch.set_rng_state(torch.tensor(state["random"]))
        if self.device.type == "cuda" and "cuda_random" in state:
            torch.cuda.set_rng_state(torch.tensor(state["cuda_random"]))
        self.step, self.seconds = state["step"].item(), state["seconds"].item()

    def objective(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The weighted sum, and its terms."""
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.config.precision == "bfloat16"):
            losses = self.network.losses(batch, self.discriminator)
        total = torch.stack([self._weights[name] * loss for name, loss in losses.items()]).sum()
        return total, {name: loss.detach() for name, loss in losses.items()}

    def _step(self) -> dict[str, Tensor]:
        self._optimiser.param_groups[0]["lr"] = self.config.learning_rate * (1 + math.cos(math.pi * self.progress)) / 2
        self._optimiser.zero_grad()
        at_once = SAMPLES_AT_ONCE_ON_CPU if self.device.type == "cpu" else self.config.batch_size
        means: dict[str, Tensor] = {}
        for part in zip(*(field.split(at_once, dim=1) for field in self.sampler.draw()), strict=True):
            total, losses = self._objective(Batch(*part))
            share = part[0].shape[1] / self.config.batch_size
            (total * share).backward()
            means = {name: means.get(name, 0) + loss * share for name, loss in losses.items()}
        self._optimiser.step()
        return means


def train(takes: Performances, config: TrainingConfig, data: str = "") -> LearnedModel:
    trainer = Trainer(takes, config, data)
    trainer.train()
    return trainer.model()
