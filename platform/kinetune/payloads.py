"""Requests and answers as plain data, the same over HTTP, through MLflow's pyfunc and on the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from kinetune.errors import UserError
from kinetune.identity.gallery import Gallery
from kinetune.schema import Schema
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import LAYOUTS, Floats
from kinetune.skeleton.motion import to_window

if TYPE_CHECKING:
    from kinetune.identity.judge import GaitJudge
    from kinetune.recognition.trained import TrainedRecognizer

RUNNERS_UP = 4


def _joints(values: Any) -> Floats:
    # One conversion in C; validating nested lists number by number would take longer than the model.
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError("must be numbers or null, nested evenly as frames, joints and axes") from None


def _plain(value: Any) -> Any:
    """MLflow's scoring server turns every value into an array, strings too."""
    return value.tolist() if isinstance(value, np.ndarray) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(_plain(value), dict) else _plain(value)


def _nested(depth: int) -> dict[str, Any]:
    return {"type": "array", "items": _nested(depth - 1)} if depth else {"type": ["number", "null"]}


Joints = Annotated[Floats, PlainValidator(_joints), WithJsonSchema(_nested(3))]
# Clip checks the name, and its refusal lists the choices.
LayoutName = Annotated[str, WithJsonSchema({"type": "string", "enum": list(LAYOUTS)})]


class ClipPayload(Schema):
    joints: Joints = Field(description="Frames, joints, then two or three coordinates; null for missing.")
    layout: LayoutName
    partner: Joints | None = Field(default=None, description="The other person of a two-person action.")
    units: str | None = Field(default=None, description='"m" or "px".')
    fps: Annotated[float, Field(gt=0)] | None = None
    person: str | None = None

    def to_clip(self) -> Clip:
        return Clip(**dict(self))


Clips = Annotated[list[ClipPayload], Field(min_length=1)]


class BatchPayload(Schema):
    clips: Clips


class TransferPayload(Schema):
    source: ClipPayload
    target: Annotated[Clips, BeforeValidator(_listed, json_schema_input_type=ClipPayload | Clips)]
    factors: list[Literal["mc", "im", "hs"]] | None = Field(default=None, description="What to take from the target.")


class IdentifyPayload(Schema):
    probe: ClipPayload
    gallery: Clips = Field(description="Each needs a `person`.")


def answer(model: Any, body: Any) -> dict[str, Any]:
    """Any model's answer to a request of its kind."""
    body = (
        {key: value if key == "joints" else _plain(value) for key, value in body.items()}
        if isinstance(body, dict)
        else body
    )
    if model.kind == "recognizer":
        return recognition_answer(model, ClipPayload.check(body, "request").to_clip())
    if model.kind == "renderer":
        raise UserError("a renderer answers with a video; use `kinetune render`, /v1/render, or load_model")
    if model.kind == "judge":
        query = IdentifyPayload.check(body, "request")
        return identity_answer(model, query.probe.to_clip(), [clip.to_clip() for clip in query.gallery])
    pair = TransferPayload.check(body, "request")
    result = model.transfer(source := pair.source.to_clip(), [clip.to_clip() for clip in pair.target], pair.factors)
    return {key: _plain(value) for key, value in transfer_answer(source, result).items()}


def recognition_answer(model: TrainedRecognizer, clip: Clip) -> dict[str, Any]:
    (scores,) = model.action_scores([clip])
    probabilities = model.calibration_.probabilities(scores)
    best, *others = (
        {"action": model.classes_[n].item(), "probability": float(probabilities[n])}
        for n in np.argsort(-probabilities, kind="stable")[: 1 + RUNNERS_UP]
    )
    calibrated = model.calibration_.least_familiarity is not None
    return best | {"unknown": bool(model.calibration_.is_unknown(scores)) if calibrated else None, "runners_up": others}


def transfer_answer(source: Clip, result: Clip) -> dict[str, Any]:
    return {"joints": result.joints, "layout": result.layout, "projected": source.axes == 3}


def identity_answer(judge: GaitJudge, probe: Clip, gallery: list[Clip]) -> dict[str, Any]:
    if any(clip.person is None for clip in gallery):
        raise UserError("every gallery clip needs a 'person'")
    known = Gallery(
        judge.embed, np.array([to_window(clip) for clip in gallery]), np.array([clip.person for clip in gallery])
    )
    return {"people": [{"person": name, "distance": far} for name, far in known.rank(to_window(probe)).items()]}
