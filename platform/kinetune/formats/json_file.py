"""JSON keypoints: which tool wrote a document, and recordings that are a file for each frame."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from kinetune.errors import UserError
from kinetune.formats import coco, mediapipe, mmpose, native, openpose
from kinetune.formats.detections import NOBODY
from kinetune.formats.file import File, NotKeypointsError, check_size
from kinetune.formats.options import ReadOptions
from kinetune.formats.text import as_numbers, parse_json
from kinetune.progress import counted
from kinetune.settings import MAX_FILE_BYTES, MAX_SKIPPED_SHARE
from kinetune.skeleton.clip import Clip

# A file beyond this is a whole recording, not one frame.
_MAX_FRAME_BYTES = 2**20


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A document has no cycles, and searching its lists for some, again and again, grows faster than it does."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_collector_paused()
def read(file: File, options: ReadOptions) -> list[Clip]:
    document = parse_json(file.read())
    if document == []:
        raise UserError(NOBODY)
    if isinstance(document, dict) and {"joints", "layout"} <= document.keys():  # the body of an HTTP request
        return [native.restore("json", document, as_numbers(document["joints"], "joints"))]
    if isinstance(document, dict | list):
        for tool in openpose, mmpose, coco, mediapipe:
            if tool.matches(document):
                return tool.read(document, options)
    raise NotKeypointsError(
        "is JSON, but not as OpenPose, AlphaPose, MMPose, COCO or MediaPipe write it; "
        "export a CSV file with columns such as left_wrist_x"
    )


def holds_one_frame(file: File) -> bool | None:
    """None if the file is too damaged to tell."""
    try:
        return file.stamp()[0] <= _MAX_FRAME_BYTES and _is_frame(parse_json(file.read()))
    except (UserError, OSError):
        return None


@_collector_paused()
def read_frames(files: Mapping[int, File], options: ReadOptions) -> list[Clip]:
    """One recording from its frames' files. An unreadable one leaves a gap."""
    documents, skipped, size = {}, [], 0
    for number, file in counted(files.items(), "Reading", "frames"):
        try:
            size += len(data := file.read())
            if not (_is_frame(document := parse_json(data)) or document == []):
                raise UserError("is not one frame's keypoints; move it elsewhere")
            documents[number] = document
        except (UserError, OSError) as error:
            skipped.append(f"{file.name}: {error}")
        check_size(size, 4 * MAX_FILE_BYTES)
    if len(skipped) > max(MAX_SKIPPED_SHARE * len(files), len(files) > 2):
        raise UserError(f"{len(skipped)} of its {len(files)} frame files are unreadable. First: {skipped[0]}")
    frames, numbers = list(documents.values()), list(documents)
    if openpose.is_frame(frames[0]):
        clips = [openpose.read_frames(frames, numbers, options)]
    else:
        clips = mmpose.read(mmpose.join_pictures(frames, numbers), options)
    return [replace(clip, history=replace(clip.history, skipped=tuple(skipped))) for clip in clips]


def _is_frame(document: Any) -> bool:
    return openpose.is_frame(document) or mmpose.is_picture(document)
