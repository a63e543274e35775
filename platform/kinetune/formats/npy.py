"""Bare NumPy arrays of shape (frames, joints, values)."""

import io
import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.formats import unstated
from kinetune.formats.detections import are_fractions, follow_person
from kinetune.formats.file import File, check_size
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.cleaning import lost_joints
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import LAYOUTS, MEDIAPIPE33, Floats
from kinetune.skeleton.naming import layout_of_points

PICKLE_REFUSAL = (
    "holds a pickle, which can run any code when it is opened; "
    "export the joints with numpy.save as a float array of shape (frames, joints, 2 or 3)"
)
_MAX_CONFIDENCE = 1.5  # heat maps overshoot 1


def read(file: File, options: ReadOptions) -> list[Clip]:
    return [from_array("npy", load(file.read()), None, options)]


def load(data: bytes) -> NDArray[Any]:
    """The array, after a look at its header: a few bytes can claim any size."""
    if data.startswith(b"\x80"):
        raise UserError(PICKLE_REFUSAL)
    # After the magic string and the version comes the header's length, in two bytes or, from version 2, in four.
    width = 2 if data[6:7] == b"\x01" else 4
    start = 8 + width + int.from_bytes(data[8 : 8 + width], "little")
    shape, in_fortran_order, dtype = _header(data[:start])
    if dtype.hasobject:
        raise UserError(PICKLE_REFUSAL)
    check_size(math.prod(shape) * max(dtype.itemsize, 1))
    return np.ndarray(shape, dtype, data, start, order="F" if in_fortran_order else "C").copy()


@lru_cache(maxsize=1024)  # parsing one takes longer than all else, and a data set has few kinds
def _header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    old = np.lib.format.read_magic(stream := io.BytesIO(header)) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0)(stream)


def from_array(kind: str, array: NDArray[Any], confidence: Floats | None, options: ReadOptions) -> Clip:
    if array.dtype.kind not in "fiu":
        raise UserError(f"holds {array.dtype} values; save the joints as floats")
    points = _frames_joints_values(array, options.layout).astype(np.float64)
    if points.shape[2] == 4 or (confidence is None and _third_is_confidence(points)):
        points, confidence = points[..., :-1], points[..., -1]
    layout = layout_of_points(points, options.layout)
    confidence = None if confidence is None else confidence.reshape(points.shape[:2])
    if confidence is None and options.follow == 1 and not lost_joints(points, layout).any():
        clip = Clip(points, layout.name, history=History(kind))  # the same, in a fraction of the time
    else:
        clip = follow_person(kind, layout, points, confidence, options)
    if not options.layout:
        clip = clip.noted(f"{len(layout.joints)} unnamed joints were taken as {layout.name}; set it with --layout")
    return unstated.interpret(clip, options)


def _frames_joints_values(array: NDArray[Any], layout: str | None) -> NDArray[Any]:
    shape = array.shape
    if array.ndim == 4 and 1 in shape[:2]:
        array = array.reshape(-1, *shape[2:])
    elif array.ndim == 2:
        counts = {len(each.joints) for each in LAYOUTS.values() if layout in (None, each.name)}
        flat = [width for width in (2, 3, 4) if shape[1] / width in counts]
        if len(flat) == 1:
            array = array.reshape(shape[0], shape[1] // flat[0], flat[0])
    if array.ndim != 3 or array.shape[2] not in (2, 3, 4) or not array.size:
        raise UserError(f"has shape {shape}; save one person's joints with shape (frames, joints, 2 or 3)")
    return array


def _third_is_confidence(points: Floats) -> bool:
    """Depth has the scale of x and y. A score stays within 0 to 1, beside pixels or mostly near its top."""
    if points.shape[2] != 3 or points.shape[1] == len(MEDIAPIPE33.joints) or np.isnan(points).all(axis=(0, 1)).any():
        return False
    third = points[..., 2]
    if np.nanmin(third) < 0 or np.nanmax(third) > _MAX_CONFIDENCE:
        return False
    in_pixels = np.nanmax(points[..., :2]) > 20
    in_fractions = are_fractions(points) and np.nanmin(points) >= 0 and np.nanmax(points) <= 1
    return bool(in_pixels or (in_fractions and np.nanmedian(third) > 0.7))
