"""Training a judge: a triplet loss plus cross-entropy, as in the IDPres paper, then a discriminant last layer."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import eigh
from torch import Tensor, nn

from kinetune.datasets.performances import Performances
from kinetune.identity.config import EMBEDDING, JudgeConfig
from kinetune.identity.network import WIDTH, GaitNetwork
from kinetune.networks import device_of
from kinetune.progress import counted
from kinetune.skeleton.geometry import scale_bones
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import FRAMES

_JITTER = 0.005  # metres; without it the judge reads a sensor's noise, which generated motion lacks
_BODY_SPREAD = 0.05  # of the logarithm of a bone's length
_LOGIT_SCALE = 8.0  # unit vectors alone give logits too small to tell people apart
_HEAD_TAKES = 6  # of each identity
_SHRINKAGE = 3e-5


class Cast:
    """The training people, and the same again on other bodies: a judge of ten people would learn those by heart."""

    def __init__(self, takes: Performances, config: JudgeConfig, device: torch.device) -> None:
        self.rng, self._joints, self._device = np.random.default_rng(config.seed), takes.joints, device
        self._rows = [np.flatnonzero(takes.people == person) for person in np.unique(takes.people)]
        self.size = max(len(self._rows), config.identities)
        logarithms = self.rng.normal(0, _BODY_SPREAD, (self.size, len(BODY15.joints)))[:, BODY15.limbs]
        logarithms[: len(self._rows)] = 0
        self._bodies = np.exp(logarithms).astype(np.float32)

    def perform(self, identities: NDArray[np.intp], frames: int) -> Tensor:
        """A random stretch of a random take by each."""
        rows = np.array([self.rng.choice(self._rows[identity % len(self._rows)]) for identity in identities])
        times = self.rng.integers(FRAMES - frames + 1, size=(len(rows), 1)) + np.arange(frames)
        joints = torch.from_numpy(scale_bones(self._joints[rows[:, None], times], self._bodies[identities], BODY15))
        return (joints + _JITTER * torch.randn_like(joints)).to(self._device)


def fit(network: GaitNetwork, takes: Performances, config: JudgeConfig) -> None:
    device = device_of(network)
    cast = Cast(takes, config, device)
    classifier = nn.Linear(EMBEDDING, cast.size).to(device)
    optimiser = torch.optim.AdamW([*network.parameters(), *classifier.parameters()], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, config.learning_rate, total_steps=config.steps + 1)
    for _ in counted(range(config.steps), "Training the judge", "steps"):
        identities = cast.rng.permutation(cast.size)[: config.people_per_batch].repeat(config.takes_per_person)
        embeddings = network.embed(network(cast.perform(identities, config.crop_frames)))
        labels = torch.from_numpy(identities).to(device)
        loss = nn.functional.cross_entropy(classifier(embeddings * _LOGIT_SCALE), labels)
        optimiser.zero_grad()
        (loss + _triplet_loss(embeddings, labels, config.margin)).backward()
        optimiser.step()
        schedule.step()
    _refit_head(network.eval(), cast, config.crop_frames)


@torch.no_grad()
def _refit_head(network: GaitNetwork, cast: Cast, frames: int) -> None:
    """Linear discriminants of whole takes. They drop what varies with the motion, which short training leaves in."""
    takes = cast.perform(np.arange(cast.size).repeat(_HEAD_TAKES), FRAMES)
    described = (
        network.fused().describe_takes(takes, frames).double().cpu().numpy().reshape(cast.size, _HEAD_TAKES, WIDTH)
    )
    people = described.mean(axis=1)
    within = np.cov((described - people[:, None]).reshape(-1, WIDTH).T)
    floor = _SHRINKAGE * within.diagonal().mean() + 1e-12
    axes = eigh(np.cov(people.T), within + floor * np.eye(WIDTH))[1][:, -EMBEDDING:]
    network.head.weight.copy_(torch.from_numpy(axes.T.copy()))
    network.head.bias.copy_(torch.from_numpy(-people.mean(axis=0) @ axes))


def _triplet_loss(embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
    """The mean over all triplets in the batch that still break the margin."""
    distances, same = torch.cdist(embeddings, embeddings), labels[:, None] == labels
    positives = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    triplets = positives[:, :, None] & ~same[:, None, :]
    losses = (margin + distances[:, :, None] - distances[:, None, :]).relu() * triplets
    return losses.sum() / losses.count_nonzero().clamp(min=1)
