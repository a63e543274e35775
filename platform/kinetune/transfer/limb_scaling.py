"""Transfer without learning: the source's angles on the target's bones."""

from pathlib import Path
from typing import Self

from kinetune.model_folder import SavedModel
from kinetune.skeleton.layouts import Floats
from kinetune.skeleton.motion import bone_lengths, rescale
from kinetune.transfer.base import TransferModel
from kinetune.transfer.person import Identity


class LimbScaling(TransferModel):
    kind = "limb_scaling"
    factors = ("mc", "hs")

    def encode(self, windows: Floats) -> Identity:
        return {"hs": bone_lengths(windows)}

    def perform(self, windows: Floats, own: Identity, wanted: Identity) -> Floats:
        return rescale(windows, own["hs"], wanted["hs"])

    def save(self, folder: Path | str) -> None:
        SavedModel(self.kind, {}, {}).write(folder)

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        return cls()
