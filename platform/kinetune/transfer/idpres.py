"""A trained IDPres, for inference."""

from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from kinetune.model_folder import SavedModel, nest, unnest
from kinetune.networks import best_device, device_of, export_weights, import_weights
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.base import Identity, TransferModel
from kinetune.transfer.channels import Channels
from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.limb_scaling import rescale
from kinetune.transfer.network import Codes, IDPresNetwork

_BONES = len(BODY15.joints)


class IDPres(TransferModel):
    """Its "hs" factor is the bone lengths followed by the network's HS code."""

    kind = "idpres"
    factors = ("mc", "im", "hs")

    def __init__(self, network: IDPresNetwork, channels: Channels, config: IDPresConfig) -> None:
        self.network, self.channels, self.config = network.eval(), channels, config

    @torch.inference_mode()
    def encode(self, windows: Floats) -> Identity:
        _, im, hs = (
            code.cpu().numpy() for code in self.network.encode(self._tensor(self.channels.from_joints(windows)))
        )
        return {"im": im, "hs": np.hstack([bone_lengths(windows), hs])}

    @torch.inference_mode()
    def perform(self, windows: Floats, own: Identity, wanted: Identity) -> Floats:
        content = self.network.mc_encoder(self._tensor(self.channels.from_joints(windows)))
        pose = self._generate(content, wanted)
        if self.config.keep_source_detail:
            detail = root_relative(windows, BODY15) - self._generate(content, own)
            pose += rescale(detail, own["hs"][:, :_BONES], wanted["hs"][:, :_BONES])
        return pose

    def save(self, folder: Path | str) -> None:
        arrays = nest("network", export_weights(self.network)) | nest("channels", self.channels._asdict())
        SavedModel(self.kind, {"config": self.config.model_dump()}, arrays).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        config = IDPresConfig(**saved.description["config"])
        network = IDPresNetwork(config)
        import_weights(network, unnest("network", saved.arrays))
        return cls(network.to(best_device()), Channels(**unnest("channels", saved.arrays)), config)

    def _generate(self, content: Tensor, person: Identity) -> Floats:
        im, hs = (self._tensor(code).expand(len(content), -1) for code in (person["im"], person["hs"][:, _BONES:]))
        return self.channels.to_pose(self.network.generate(Codes(content, im, hs)).cpu().numpy())

    def _tensor(self, values: Floats) -> Tensor:
        return torch.tensor(values, device=device_of(self.network))
