"""The CSV that kinetune writes: a wide table whose rows also carry the clip's labels."""

import csv
import io

import numpy as np

from kinetune.errors import UserError
from kinetune.formats import native
from kinetune.formats.table import Table, protect, unprotect
from kinetune.formats.time_columns import frame_numbers
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import get_layout
from kinetune.skeleton.naming import squash
from kinetune.skeleton.timeline import place, span_of

_NUMERIC_LABELS = (native.VERSION_KEY, "fps", "width", "height")


def matches(table: Table) -> bool:
    return squash(native.VERSION_KEY) in map(squash, table.header)


def read(table: Table) -> Clip:
    columns = {squash(name): column for column, name in enumerate(table.header)}

    def find(name: str) -> int:
        if squash(name) not in columns:
            raise UserError(f"lacks the column '{name}'; restore it, or remove '{native.VERSION_KEY}' as well")
        return columns[squash(name)]

    labels: dict[str, object] = {}
    for name in (native.VERSION_KEY, *native.LABELS):
        if name == "layout" or squash(name) in columns:
            if len(cells := set(table.texts(find(name))) - {""}) > 1:
                raise UserError(f"has several values of '{name}'; keep one recording in a file")
            if cells and name in _NUMERIC_LABELS:
                labels[name] = np.nanmax(table.numbers([find(name)])).item()
            elif cells:
                labels[name] = unprotect(cells.pop())
    layout = get_layout(str(labels.get("layout")))
    numbers = frame_numbers(table, find("frame"))
    if len(np.unique(numbers)) < len(numbers):
        raise UserError("has a frame number twice; keep one recording in a file")
    span, arrays = span_of(numbers), {}
    axes = "xyz" if squash(f"{layout.joints[0]}_z") in columns else "xy"
    for array, names in _column_names(layout.joints, axes).items():
        if array == "joints" or squash(names[0]) in columns:
            values = table.numbers([find(name) for name in names]).reshape(len(numbers), len(layout.joints), -1)
            is_confidence = array == "confidence"
            arrays[array] = place(
                values[..., 0] if is_confidence else values, numbers, span, 0 if is_confidence else np.nan
            )
    return native.restore("csv", labels, **arrays)


def dump(clip: Clip) -> bytes:
    header, blocks = ["frame"], [np.arange(clip.frames).astype(str)[:, None]]
    for array, names in _column_names(get_layout(clip.layout).joints, "xyz"[: clip.axes]).items():
        if (values := getattr(clip, array)) is not None:
            header += names
            blocks.append(np.where(np.isnan(values), "", values.astype(str)).reshape(clip.frames, -1))
    labels = native.describe(clip)
    cells = [protect(value) if isinstance(value, str) else value for value in labels.values()]
    text = io.StringIO()
    csv.writer(text).writerows([header + list(labels), *(row + cells for row in np.hstack(blocks).tolist())])
    return text.getvalue().encode()


def _column_names(joints: tuple[str, ...], axes: str) -> dict[str, list[str]]:
    return {
        "joints": [f"{joint}_{axis}" for joint in joints for axis in axes],
        "confidence": [f"{joint}_confidence" for joint in joints],
        "partner": [f"partner_{joint}_{axis}" for joint in joints for axis in axes],
    }
