"""Transfer without learning: the source's angles on the target's bones."""

from pathlib import Path
from typing import Self

import numpy as np

from kinetune.model_folder import SavedModel
from kinetune.skeleton.geometry import scale_bones
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import bone_lengths
from kinetune.transfer.base import Identity, TransferModel

# A bone that points at the camera throughout looks tiny; stretching it to full length would only magnify noise.
MAX_FACTOR = 3.0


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


def rescale(windows: Floats, own_bones: Floats, wanted_bones: Floats) -> Floats:
    factors = np.clip(wanted_bones / np.maximum(own_bones, 1e-9), 1 / MAX_FACTOR, MAX_FACTOR)
    return scale_bones(windows, factors, BODY15)
