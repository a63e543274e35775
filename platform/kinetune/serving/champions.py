"""A champion on its way from the registry to a replica, and once it is loaded."""

from typing import Any, NamedTuple

import numpy as np

from kinetune.errors import UserError
from kinetune.model_folder import SavedModel
from kinetune.models import build_model, task_of
from kinetune.payloads import identity_answer, recognition_answer
from kinetune.serving import fast_json
from kinetune.serving.batching import batchable
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import BODY15, get_layout
from kinetune.skeleton.motion import FRAMES
from kinetune.transfer.base import TransferModel

RENDERER = "renderer"  # few projects have one, so it gets a replica and a mention only where there is one
TASKS = ("recognition", "transfer", "identity", RENDERER)
Stamp = tuple[int, str]


class Champion(NamedTuple):
    name: str
    version: int
    source: str
    saved: SavedModel

    @property
    def stamp(self) -> Stamp:
        """The source tells versions apart even if a registry is emptied and counts from 1 again."""
        return self.version, self.source


class Served(NamedTuple):
    model: Any
    name: str
    version: int

    def describe(self) -> dict[str, Any]:
        model, details = self.model, {"layout": BODY15.name, "axes": 2}
        if task_of(model.kind) == "recognition":
            details = {"layout": model.layout_, "axes": model.axes_, "actions": model.classes_.tolist()}
        elif task_of(model.kind) == "transfer":
            details["factors"] = list(model.factors)
        return {"model": self.name, "version": self.version, "kind": model.kind} | details


def load(champion: Champion, task: str) -> Served:
    """The model, once it has answered a request. That proves it, and spares a user the loading of compiled code."""
    fast_json.loads(b'{"joints": [[[0]]]}')
    if task_of(champion.saved.kind) != task:
        raise UserError(f"it is a {champion.saved.kind}, not a {task} model")
    # Arrays that came through Ray are read-only, for which numba would compile everything again.
    arrays = {name: np.array(array) for name, array in champion.saved.arrays.items()}
    model = build_model(champion.saved._replace(arrays=arrays))
    served = Served(batchable(model) if isinstance(model, TransferModel) else model, champion.name, champion.version)
    if not np.isfinite(_try_out(served, task)).all():
        raise UserError("its answers are not numbers")
    return served


def describe_error(error: Exception) -> str:
    return (str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}")[:500]


def _try_out(served: Served, task: str) -> Any:
    model, takes = served.model, served.describe()
    joints = np.random.default_rng(0).normal(size=(FRAMES, len(get_layout(takes["layout"]).joints), takes["axes"]))
    clip = Clip(joints, takes["layout"], person="anyone")
    if task == "transfer":
        return model.transfer(clip, clip).joints
    if task == RENDERER:
        next(model.render(clip))  # whose bytes are numbers whatever the weights are
        return [weights.sum() for weights in model.to_saved().arrays.values()]
    if task == "identity":
        return identity_answer(model, clip, [clip])["people"][0]["distance"]
    joints[:, -1] = np.nan  # missing joints have compiled code of their own
    return [recognition_answer(model, each)["probability"] for each in (clip, clip.with_joints(joints))]
