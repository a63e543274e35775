"""OpenPose's JSON: a file for each frame, or those documents joined in one list or under their pictures' names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from kinetune.errors import UserError
from kinetune.formats import native
from kinetune.formats.detections import NOBODY, by_video, follow_person, in_picture, video_title
from kinetune.formats.options import ReadOptions
from kinetune.formats.text import as_numbers
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import take_joints
from kinetune.skeleton.layouts import BODY25, COCO18, MPI15, get_layout
from kinetune.skeleton.naming import layout_of_points
from kinetune.skeleton.orientation import orient
from kinetune.skeleton.timeline import place, span_of

# The key has changed with OpenPose's versions; AlphaPose's "cmu" output has `bodies` and `joints`.
_BODY_KEYS = {"pose_keypoints_2d": 3, "pose_keypoints": 3, "body_parts": 3, "joints": 3, "pose_keypoints_3d": 4}
_OWN_LAYOUTS = {len(layout.joints): layout for layout in (BODY25, COCO18, MPI15)}
_ARRAYS = ("joints", "confidence", "partner")


def is_frame(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("people", document.get("bodies")), list)


def matches(document: Any) -> bool:
    parts = document.values() if isinstance(document, dict) else document
    return is_frame(document) or is_frame(next(iter(parts), None))


def read(document: Any, options: ReadOptions) -> list[Clip]:
    if is_frame(document) or isinstance(document, list):
        frames = [document] if is_frame(document) else document
        return [read_frames(frames, range(len(frames)), options)]
    frames, videos = list(document.values()), by_video(document)
    clips = [read_frames([frames[i] for i in places], numbers, options) for places, numbers in videos.values()]
    return [replace(clip, take=video_title(video) or None) for clip, video in zip(clips, videos, strict=True)]


def read_frames(frames: Sequence[Any], numbers: Sequence[int], options: ReadOptions) -> Clip:
    if not all(map(is_frame, frames)):
        raise UserError("has a frame without a list of 'people'; export it again")
    if all("kinetune" in frame for frame in frames):
        return _restore([frame["kinetune"] for frame in frames], np.array(numbers))
    people = [(n, person) for n, f in zip(numbers, frames, strict=True) for person in f.get("people", f.get("bodies"))]
    key = next((key for key in _BODY_KEYS if any(person.get(key) for _, person in people)), None)
    if key is None:
        raise UserError(NOBODY)
    people = [(number, person) for number, person in people if person.get(key)]
    flat = as_numbers([person[key] for _, person in people], key).reshape(len(people), -1)
    if flat.shape[1] % _BODY_KEYS[key]:
        raise UserError(f"'{key}' holds {flat.shape[1]} numbers, not {_BODY_KEYS[key]} a joint; export it again")
    values = flat.reshape(len(people), -1, _BODY_KEYS[key])
    points, confidence = values[..., :-1], values[..., -1]
    if (count := points.shape[1]) in _OWN_LAYOUTS and count != len(MPI15.joints):
        layout = _OWN_LAYOUTS[count]
    else:
        layout = layout_of_points(points, options.layout, _OWN_LAYOUTS.get(count))
    clip = follow_person("openpose", layout, points, confidence, options, [n for n, _ in people], numbers)
    return in_picture(clip, options) if clip.axes == 2 else orient(clip, options.up or "-y")


def dump(clip: Clip) -> bytes:
    """All frames in one list."""
    return b"[\n" + b",\n".join(dump_frames(clip)) + b"\n]\n"


def dump_frames(clip: Clip) -> Iterator[bytes]:
    """Other tools find BODY_25 (or COCO-18) in 2-D where they expect it; the `kinetune` key keeps the clip itself."""
    layout = get_layout(clip.layout)
    shown = COCO18 if layout is COCO18 else BODY25
    confidence = np.ones(clip.joints.shape[:2], np.float32) if clip.confidence is None else clip.confidence
    points = take_joints(np.dstack([clip.to_2d().joints, confidence]), layout.joints, shown)
    points[np.isnan(points).any(axis=2)] = 0
    labels, arrays = native.describe(clip), {name: getattr(clip, name) for name in _ARRAYS}
    for frame, body in enumerate(points):
        people = [{"person_id": [-1], "pose_keypoints_2d": body.ravel(), **_UNUSED}] if body.any() else []
        own = {name: values[frame] for name, values in arrays.items() if values is not None}
        # orjson writes the shortest decimals that give the same float32, and null for NaN.
        yield orjson.dumps(
            {"version": 1.3, "people": people, "kinetune": labels | own}, option=orjson.OPT_SERIALIZE_NUMPY
        )


_UNUSED: dict[str, list[float]] = {
    f"{part}_keypoints_{axes}": []
    for axes in ("2d", "3d")
    for part in ("pose", "face", "hand_left", "hand_right")
    if (part, axes) != ("pose", "2d")
}


def _restore(blocks: list[dict[str, Any]], numbers: Any) -> Clip:
    span = span_of(numbers)
    arrays = {
        name: place(
            as_numbers([block[name] for block in blocks], name), numbers, span, 0 if name == "confidence" else np.nan
        )
        for name in _ARRAYS
        if name in blocks[0]
    }
    return native.restore("openpose", blocks[0], **arrays)
