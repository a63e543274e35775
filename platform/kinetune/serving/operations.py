"""What each POST route does with its model and its body."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pydantic import BaseModel

from kinetune.drawing.animation import save_animation
from kinetune.drawing.film import save_film
from kinetune.errors import UserError
from kinetune.formats.files import dump_clip
from kinetune.payloads import (
    BatchPayload,
    ClipPayload,
    IdentifyPayload,
    TransferPayload,
    identity_answer,
    recognition_answer,
    transfer_answer,
)
from kinetune.serving import answers
from kinetune.serving.bodies import Body, check_amount
from kinetune.serving.lanes import TooLongError
from kinetune.settings import MAX_ANIMATION_FRAMES, MAX_REQUEST_FRAMES
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import FRAMES, USUAL_FPS
from kinetune.video import require_extra

SHORT_FRAMES = 512
DOWNLOADS = {
    "gif": "image/gif",
    "mp4": "video/mp4",
    "csv": "text/csv",
    "npz": "application/octet-stream",
    "parquet": "application/vnd.apache.parquet",
}


class Download(NamedTuple):
    data: bytes
    format: str


class Operation(NamedTuple):
    path: str
    task: str
    run: Callable[[Any, Body], dict[str, Any] | Download]
    payload: type[BaseModel]
    files: dict[str, bool]  # each upload's field, and whether it can hold several clips
    answer: type[BaseModel] | None  # None for a video
    slow: bool = False  # even on a small body


def recognize(model: Any, body: Body) -> dict[str, Any]:
    """Name the action in one clip"""
    return recognition_answer(model, _one_clip(body))


def recognize_batch(model: Any, body: Body) -> dict[str, Any]:
    """Name the action in each of many clips"""
    clips = _clips(BatchPayload.check(body.json(), "request").clips, "clips") if body.is_json else body.clips("file")
    results = []
    for number, clip in enumerate(clips):
        try:
            results.append(recognition_answer(model, clip) | ({"file": clip.source} if body.uploads else {}))
        except UserError as error:
            raise UserError(f"{clip.source or f'clips.{number}'}: {error}") from None
    return {"results": results}


def recognize_segments(model: Any, body: Body) -> dict[str, Any]:
    """Cut a long recording into actions"""
    return {"segments": [segment._asdict() for segment in model.segment(_one_clip(body))]}


def transfer(model: Any, body: Body) -> dict[str, Any] | Download:
    """Have the target person perform the source's motion"""
    *_, form = "json", *body.take("format")
    if form not in ("json", *DOWNLOADS):
        raise UserError(f"cannot answer as '{form}'; use one of json, {', '.join(DOWNLOADS)}")
    factors: Any
    if body.is_json:
        pair = TransferPayload.check(body.json(), "request")
        (source,), targets, factors = _clips([pair.source], "source"), _clips(pair.target, "target"), pair.factors
    else:
        named = body.take("factors")
        factors = [word.strip() for text in named for word in text.split(",") if word.strip()] if named else None
        source, targets = body.clip("source"), body.clips("target")
    _check_work([source, *targets], body)
    if form in ("gif", "mp4"):
        _check_animation(source)
    result = model.transfer(source, targets, factors)
    if form == "json":
        return transfer_answer(source, result)
    if form == "gif":
        save_animation({"": result.joints}, BODY15, gif := io.BytesIO(), result.fps or 30)
        return Download(gif.getvalue(), form)
    if form == "mp4":
        return _film(result, body.video("source"))
    return Download(dump_clip(result, f".{form}"), form)


def identify(judge: Any, body: Body) -> dict[str, Any]:
    """Rank a gallery's people by how like the probe they move"""
    if body.is_json:
        query = IdentifyPayload.check(body.json(), "request")
        (probe,), gallery = _clips([query.probe], "probe"), _clips(query.gallery, "gallery")
    else:
        probe = body.clip("probe")
        gallery = [replace(c, person=c.person or PurePosixPath(c.source or "").stem) for c in body.clips("gallery")]
    check_amount([probe, *gallery])
    return identity_answer(judge, probe, gallery)


def render(renderer: Any, body: Body) -> Download:
    """Have the renderer's person perform a clip, as an MP4 video"""
    _check_animation(clip := _one_clip(body))
    return _film(clip, body.video("file"), renderer.render(clip))


def _check_animation(source: Clip) -> None:
    if source.frames > MAX_ANIMATION_FRAMES:
        raise UserError(f"an animation has at most {MAX_ANIMATION_FRAMES:,} frames; shorten the source")


def _film(clip: Clip, source: bytes | None, rendered: Any = None) -> Download:
    require_extra()
    from kinetune.video.reading import Video

    with TemporaryDirectory() as folder:  # the index moves to the front of a file, and of nothing else
        save_film(clip, path := Path(folder, "film"), "alone", Video(source) if source else None, rendered)
        return Download(path.read_bytes(), "mp4")


def _check_work(clips: list[Clip], body: Body) -> None:
    """Models fill a slow recording up to their own frame rate, so a small body can be a lot of work."""
    frames = sum(max(FRAMES, clip.frames * max(1, USUAL_FPS / max(clip.fps or USUAL_FPS, 1))) for clip in clips)
    if frames > MAX_REQUEST_FRAMES:
        raise UserError(
            f"at {USUAL_FPS:.0f} a second the request holds {frames:,.0f} frames, over the limit of "
            f"{MAX_REQUEST_FRAMES:,}; split it"
        )
    if body.is_short and frames > SHORT_FRAMES:
        raise TooLongError


def _one_clip(body: Body) -> Clip:
    return check_amount([ClipPayload.check(body.json(), "request").to_clip()])[0] if body.is_json else body.clip("file")


def _clips(payloads: list[ClipPayload], field: str) -> list[Clip]:
    clips: list[Clip] = []
    try:
        for payload in payloads:
            clips.append(payload.to_clip())
    except UserError as error:
        raise UserError(f"{field}.{len(clips)}: {error}" if len(payloads) > 1 else f"{field}: {error}") from None
    return check_amount(clips)


_RECOGNIZE = "/v1/recognize"
OPERATIONS = [
    Operation(_RECOGNIZE, "recognition", recognize, ClipPayload, {"file": False}, answers.Recognition),
    Operation(f"{_RECOGNIZE}/batch", "recognition", recognize_batch, BatchPayload, {"file": True}, answers.Batch, True),
    Operation(
        f"{_RECOGNIZE}/segments",
        "recognition",
        recognize_segments,
        ClipPayload,
        {"file": False},
        answers.Segments,
        True,
    ),
    Operation(
        "/v1/transfer", "transfer", transfer, TransferPayload, {"source": False, "target": True}, answers.Transfer
    ),
    Operation(
        "/v1/identify", "identity", identify, IdentifyPayload, {"probe": False, "gallery": True}, answers.Ranking, True
    ),
    Operation("/v1/render", "renderer", render, ClipPayload, {"file": False}, None, True),
]
