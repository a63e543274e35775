"""A trained network as a transfer model."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import TypeAdapter
from torch import Tensor

from kinetune.datasets.performances import Performances
from kinetune.model_folder import SavedModel
from kinetune.networks import best_device, device_of, export_weights, import_weights
from kinetune.skeleton.digests import Digests, digests
from kinetune.skeleton.layouts import Floats
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.base import TransferModel
from kinetune.transfer.config import ModelConfig, TrainingConfig
from kinetune.transfer.networks.base import TransferNetwork
from kinetune.transfer.networks.idpres import IDPres
from kinetune.transfer.networks.idpres_paper import PaperIDPres
from kinetune.transfer.networks.lcm import LCM
from kinetune.transfer.networks.mocanet import MoCaNet
from kinetune.transfer.networks.transmomo import TransMoMo
from kinetune.transfer.person import Identity

NETWORKS: dict[str, Callable[[Any], TransferNetwork]] = {
    "idpres": IDPres,
    "idpres_paper": PaperIDPres,
    "lcm": LCM,
    "transmomo": TransMoMo,
    "mocanet": MoCaNet,
}
WINDOWS_AT_ONCE = 64  # bounds memory on long clips


class Schooling(NamedTuple):
    """What a model was trained on."""

    data: str
    people: list[str]
    motions: list[str]
    fps: float
    seen: Digests

    @classmethod
    def of(cls, takes: Performances, data: str) -> Self:
        people, motions = (np.unique(labels).tolist() for labels in (takes.people, takes.motions))
        return cls(data, people, motions, takes.fps, digests(takes.joints))

    def people_met(self, takes: Performances, data: str) -> set[str]:
        """Those in `takes`, of the data set called `data`, whom the model trained on."""
        met = set(takes.people[np.isin(digests(takes.joints), self.seen)].tolist())
        # By name too, since a choreography is cut at other frames once its data set has grown.
        return met | set(self.people).intersection(takes.people.tolist() if data == self.data else ())


class LearnedModel(TransferModel):
    def __init__(self, network: TransferNetwork, config: TrainingConfig, schooling: Schooling) -> None:
        self.network, self.config, self.schooling = network.eval(), config, schooling
        self.kind, self.factors, self.fps, self._device = (
            config.kind,
            network.factors,
            schooling.fps,
            device_of(network),
        )

    @torch.inference_mode()
    def encode(self, windows: Floats) -> Identity:
        codes = [self.network.identify(*part) for part in self._parts(windows, bone_lengths(windows))]
        return {factor: _joined([each[factor] for each in codes]) for factor in codes[0]}

    @torch.inference_mode()
    def perform(self, windows: Floats, own: Identity, wanted: Identity) -> Floats:
        codes = [np.broadcast_to(code, (len(windows), code.shape[1])) for code in (*own.values(), *wanted.values())]
        poses = []
        for joints, *rows in self._parts(windows, *codes):
            people = dict(zip(own, rows[: len(own)], strict=True)), dict(zip(wanted, rows[len(own) :], strict=True))
            poses.append(self.network.perform(joints, *people))
        return _joined(poses)

    @torch.inference_mode()
    def content(self, windows: Floats) -> Floats:
        """The motion code of each window, flattened."""
        return _joined([self.network.content(*part).flatten(1) for part in self._parts(windows, bone_lengths(windows))])

    def save(self, folder: Path | str) -> None:
        schooling = self.schooling._asdict()
        arrays = export_weights(self.network) | {"seen": schooling.pop("seen")}
        SavedModel(self.kind, {"config": self.config.model_dump(), "schooling": schooling}, arrays).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config: TrainingConfig = TypeAdapter(ModelConfig).validate_python(saved.description["config"])
        network = NETWORKS[config.kind](config)
        import_weights(network, {name: array for name, array in saved.arrays.items() if name != "seen"})
        schooling = Schooling(**saved.description["schooling"], seen=saved.arrays["seen"])
        return cls(network.to(best_device()), config, schooling)

    def _parts(self, *arrays: Floats) -> list[list[Tensor]]:
        return [
            [
                torch.from_numpy(np.array(a[start : start + WINDOWS_AT_ONCE], np.float32)).to(self._device)
                for a in arrays
            ]
            for start in range(0, len(arrays[0]), WINDOWS_AT_ONCE)
        ]


def _joined(parts: list[Tensor]) -> Floats:
    return torch.cat(parts).cpu().numpy()
