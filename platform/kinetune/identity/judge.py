"""The gait judge: an embedding in which takes of one person lie close together."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from kinetune.datasets.performances import Performances
from kinetune.identity.config import EMBEDDING, JudgeConfig
from kinetune.identity.gait_tr import GaitTR
from kinetune.identity.resgcn import GaitGraph, GaitGraph2
from kinetune.model_folder import SavedModel
from kinetune.networks import best_device, device_of, export_weights, import_weights
from kinetune.skeleton.geometry import scale_bones
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import FRAMES

_NETWORKS: dict[str, Callable[[], nn.Module]] = {"gaitgraph": GaitGraph, "gaitgraph2": GaitGraph2, "gait_tr": GaitTR}
_EMBEDDED_AT_ONCE = 8  # activations then stay in a CPU's cache
_JITTER = 0.005  # metres; without it the judge reads a sensor's noise, which generated motion lacks
_BODY_SPREAD = 0.05  # of the logarithm of a bone's length
_LOGIT_SCALE = 8.0  # unit vectors alone give logits too small to tell people apart


class GaitJudge:
    kind = "judge"

    def __init__(self, network: nn.Module, config: JudgeConfig) -> None:
        self.network, self.config = network.eval(), config

    @classmethod
    def train(cls, takes: Performances, config: JudgeConfig) -> Self:
        """With a triplet loss plus cross-entropy over the training people, as in the IDPres paper."""
        torch.manual_seed(config.seed)
        rng, device = np.random.default_rng(config.seed), best_device()
        people = [np.flatnonzero(takes.people == person) for person in np.unique(takes.people)]
        bodies = _bodies(len(people), config.identities, rng)
        network, classifier = _NETWORKS[config.architecture]().to(device), nn.Linear(EMBEDDING, len(bodies)).to(device)
        optimiser = torch.optim.AdamW([*network.parameters(), *classifier.parameters()], fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, config.learning_rate, total_steps=config.steps + 1)
        for _ in range(config.steps):
            labels = rng.permutation(len(bodies))[: config.people_per_batch].repeat(config.takes_per_person)
            rows = np.array([rng.choice(people[label % len(people)]) for label in labels])
            frames = rng.integers(FRAMES - config.crop_frames + 1, size=(len(rows), 1)) + np.arange(config.crop_frames)
            crops = torch.from_numpy(scale_bones(takes.joints[rows[:, None], frames], bodies[labels], BODY15)).to(
                device
            )
            embeddings = nn.functional.normalize(network(crops + _JITTER * torch.randn_like(crops)))
            targets = torch.from_numpy(labels).to(device)
            loss = nn.functional.cross_entropy(classifier(embeddings * _LOGIT_SCALE), targets)
            optimiser.zero_grad()
            (loss + _triplet_loss(embeddings, targets, config.margin)).backward()
            optimiser.step()
            schedule.step()
        return cls(network, config)

    @torch.inference_mode()
    def embed(self, windows: Floats) -> Floats:
        """(takes, frames, 15, 2) -> unit vectors (takes, 128)."""
        batches = torch.tensor(windows, dtype=torch.float32, device=device_of(self.network)).split(_EMBEDDED_AT_ONCE)
        return nn.functional.normalize(torch.cat([self.network(batch) for batch in batches])).cpu().numpy()

    def save(self, folder: Path | str) -> None:
        SavedModel(self.kind, {"config": self.config.model_dump()}, export_weights(self.network)).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config = JudgeConfig(**saved.description["config"])
        network = _NETWORKS[config.architecture]()
        import_weights(network, saved.arrays)
        return cls(network.to(best_device()), config)


def _bodies(people: int, identities: int, rng: np.random.Generator) -> Floats:
    """Limb factors for each identity, the people's own first. A judge of ten people would learn those ten by heart."""
    logarithms = rng.normal(0, _BODY_SPREAD, (max(people, identities), len(BODY15.joints)))[:, BODY15.limbs]
    logarithms[:people] = 0
    return np.exp(logarithms).astype(np.float32)


def _triplet_loss(embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
    """The mean over all triplets in the batch that still break the margin."""
    distances, same = torch.cdist(embeddings, embeddings), labels[:, None] == labels
    positives = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    losses = (margin + distances[:, :, None] - distances[:, None, :]).relu() * (
        positives[:, :, None] & ~same[:, None, :]
    )
    return losses.sum() / losses.count_nonzero().clamp(min=1)
