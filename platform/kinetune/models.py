"""Loading any saved model."""

from __future__ import annotations

from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from kinetune.errors import UserError
from kinetune.formats.locations import as_location
from kinetune.model_folder import SavedModel, read_model
from kinetune.transfer.config import TITLES
from kinetune.video import require_extra

if TYPE_CHECKING:
    from kinetune.identity.judge import GaitJudge
    from kinetune.recognition.trained import TrainedRecognizer
    from kinetune.rendering.renderer import Renderer
    from kinetune.transfer.base import TransferModel

# By name, so that loading a recogniser does not import PyTorch.
_CLASSES = {
    "recognizer": "kinetune.recognition.trained:TrainedRecognizer",
    **dict.fromkeys(TITLES, "kinetune.transfer.learned:LearnedModel"),
    "limb_scaling": "kinetune.transfer.limb_scaling:LimbScaling",
    "judge": "kinetune.identity.judge:GaitJudge",
    "renderer": "kinetune.rendering.renderer:Renderer",
}


def load_model(folder: str | PathLike[str]) -> TrainedRecognizer | TransferModel | GaitJudge | Renderer:
    """The model that `save` wrote to this folder."""
    if (saved := read_model(as_location(folder))).kind == "recognizer":
        return resolve_name("kinetune:ActionRecognizer").from_saved(saved)  # which can also be fitted and calibrated
    return build_model(saved)


def task_of(kind: str) -> str:
    """The last part of its registered name."""
    return {"recognizer": "recognition", "judge": "identity", "renderer": "renderer"}.get(kind, "transfer")


def build_model(saved: SavedModel) -> TrainedRecognizer | TransferModel | GaitJudge | Renderer:
    if saved.kind not in _CLASSES:
        raise UserError(f"unknown kind of model '{saved.kind}'; upgrade kinetune to load it")
    if saved.kind == "renderer":
        require_extra()
    return resolve_name(_CLASSES[saved.kind]).from_saved(saved)
