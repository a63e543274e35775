"""The gait judge: an embedding in which takes of one person lie close together."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import torch

from kinetune.datasets.performances import Performances
from kinetune.identity.config import JudgeConfig
from kinetune.identity.gait_tr import GaitTR
from kinetune.identity.network import GaitNetwork
from kinetune.identity.resgcn import GaitGraph, GaitGraph2
from kinetune.identity.training import fit
from kinetune.model_folder import SavedModel
from kinetune.networks import best_device, device_of, export_weights, import_weights
from kinetune.skeleton.layouts import Floats

_NETWORKS: dict[str, Callable[[], GaitNetwork]] = {"gaitgraph": GaitGraph, "gaitgraph2": GaitGraph2, "gait_tr": GaitTR}


class GaitJudge:
    kind = "judge"

    def __init__(self, network: GaitNetwork, config: JudgeConfig) -> None:
        self.network, self.config, self._fused = network.eval(), config, network.fused()

    @classmethod
    def train(cls, takes: Performances, config: JudgeConfig) -> Self:
        torch.manual_seed(config.seed)
        network = _NETWORKS[config.architecture]().to(best_device())
        fit(network, takes, config)
        return cls(network, config)

    @torch.inference_mode()
    def embed(self, windows: Floats) -> Floats:
        """(takes, 64, 15, 2) -> unit vectors (takes, 128)."""
        joints = torch.tensor(windows, dtype=torch.float32, device=device_of(self.network))
        return self._fused.embed(self._fused.describe_takes(joints, self.config.crop_frames)).cpu().numpy()

    def save(self, folder: Path | str) -> None:
        SavedModel(self.kind, {"config": self.config.model_dump()}, export_weights(self.network)).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config = JudgeConfig(**saved.description["config"])
        network = _NETWORKS[config.architecture]()
        import_weights(network, saved.arrays)
        return cls(network.to(best_device()), config)
