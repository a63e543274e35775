"""Loading any saved model."""

from __future__ import annotations

from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from kinetune.errors import UserError
from kinetune.formats.locations import as_location
from kinetune.model_folder import SavedModel, read_model
from kinetune.transfer.config import TITLES

if TYPE_CHECKING:
    from kinetune.identity.judge import GaitJudge
    from kinetune.recognition.recognizer import ActionRecognizer
    from kinetune.transfer.base import TransferModel

# By name, so that loading a recogniser does not import PyTorch.
_CLASSES = {
    "recognizer": "kinetune.recognition.recognizer:ActionRecognizer",
    **dict.fromkeys(TITLES, "kinetune.transfer.learned:LearnedModel"),
    "limb_scaling": "kinetune.transfer.limb_scaling:LimbScaling",
    "judge": "kinetune.identity.judge:GaitJudge",
}


def load_model(folder: str | PathLike[str]) -> ActionRecognizer | TransferModel | GaitJudge:
    """The model that `save` wrote to this folder."""
    return build_model(read_model(as_location(folder)))


def build_model(saved: SavedModel) -> ActionRecognizer | TransferModel | GaitJudge:
    if saved.kind not in _CLASSES:
        raise UserError(f"unknown kind of model '{saved.kind}'; upgrade kinetune to load it")
    return resolve_name(_CLASSES[saved.kind]).from_saved(saved)
