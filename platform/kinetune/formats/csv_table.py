"""Keypoint tables: wide, with a row for each frame, or long, with a row for each joint of each frame."""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.formats import own_csv, unstated
from kinetune.formats.columns import CONFIDENCE, Columns, find_columns, names_joints, unit_of
from kinetune.formats.detections import follow_person
from kinetune.formats.file import File, NotKeypointsError
from kinetune.formats.long_table import widen
from kinetune.formats.options import ReadOptions
from kinetune.formats.table import Table, read_table
from kinetune.formats.time_columns import frame_numbers, times_in_seconds
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import take_joints
from kinetune.skeleton.layouts import MEDIAPIPE33, Floats, Layout, get_layout
from kinetune.skeleton.naming import layout_of_names, layout_of_points
from kinetune.skeleton.timeline import even_out

Rows = NDArray[np.intp]
_LABELS = ("person", "action", "take")


def read(file: File, options: ReadOptions) -> list[Clip]:
    table = read_table(file.read(), names_joints)
    if table is None or (columns := find_columns(tuple(table.header))) is None:
        raise NotKeypointsError(
            "has no header that names joints; use columns such as left_wrist_x and left_wrist_y, "
            "or frame, landmark, x and y"
        )
    table = _without_remarks(table)
    _refuse_short_rows(table, columns)
    if own_csv.matches(table):
        return [own_csv.read(table)]
    kinds = [kind for kind in ("x", "y", "z", CONFIDENCE) if all(kind in own for own in columns.values.values())]
    values = table.numbers([own[kind] for own in columns.values.values() for kind in kinds])
    values = values.reshape(len(table.rows), -1, len(kinds))
    joints = list(columns.values)
    if columns.is_long:
        table, values, joints = widen(table, columns, values[:, 0])
    if "z" in kinds and not np.nan_to_num(values[..., 2]).any():
        values, kinds = np.delete(values, 2, axis=2), [kind for kind in kinds if kind != "z"]
    axes = len(kinds) - (CONFIDENCE in kinds)
    layout, values = _arrange(values, axes, joints, options)

    frames = frame_numbers(table, columns.roles["frame"]) if "frame" in columns.roles else None
    seconds = times_in_seconds(table, columns.roles["time"]) if "time" in columns.roles else None
    units = unit_of(table.header[next(iter(columns.values.values()))["x"]])
    kind = "mediapipe" if layout is MEDIAPIPE33 else "csv"
    clips = []
    for labels, rows in _recordings(table, columns, frames):
        numbers = np.arange(len(rows)) if frames is None else frames[rows]
        confidence = values[rows, :, axes] if CONFIDENCE in kinds else None
        clip = follow_person(kind, layout, values[rows, :, :axes], confidence, options, numbers)
        if seconds is not None:
            clip = _timed(clip, numbers, seconds[rows])
        clips.append(
            unstated.interpret(replace(clip, units=units if units in ("m", "px") else None, **labels), options)
        )
    return clips


def _without_remarks(table: Table) -> Table:
    """Comments, and lines of text below the table, fill the first cell only."""
    kept = [i for i, row in enumerate(table.rows) if any(row[1:]) or not any(map(str.isalpha, row[0]))]
    if not kept:
        raise UserError("has no rows of numbers; use the header's delimiter in every row")
    return table if len(kept) == len(table.rows) else table.select(kept)


def _refuse_short_rows(table: Table, columns: Columns) -> None:
    """Which of a row's joints were left out is unknown. A row with no joints at all is a frame with nobody."""
    needed = [column for own in columns.values.values() for column in own.values()]
    for line, row in zip(table.lines, table.rows, strict=True) if table.short_lines else ():
        if (cells := table.short_lines.get(line, len(row))) <= max(needed) and any(row[c].strip() for c in needed):
            raise UserError(
                f"line {line} has {cells} cells, but the header names {len(row)} columns; "
                "keep an empty cell for each missing value, or delete the line if the file was cut short"
            )


def _arrange(values: Floats, axes: int, joints: list[str | int | None], options: ReadOptions) -> tuple[Layout, Floats]:
    """The layout, and the values in its order."""
    numbers = [joint for joint in joints if isinstance(joint, int)]
    if not numbers:
        layout, names = layout_of_names(tuple(map(str, joints)))
        return layout, take_joints(values, names, layout)
    first, last = min(numbers), max(numbers)
    if first <= 1 and last - first + 1 == len(numbers):
        values = values[:, np.argsort(numbers)]
        return layout_of_points(values[..., :axes], options.layout), values
    if not options.layout or last >= len((layout := get_layout(options.layout)).joints):
        raise UserError(
            f"has {len(numbers)} of the joints numbered {first} to {last}; "
            "export them all, or pass the --layout in which they count from 0"
        )
    return layout, take_joints(values, tuple(layout.joints[number] for number in numbers), layout)


def _timed(clip: Clip, numbers: NDArray[np.int64], seconds: Floats) -> Clip:
    known = ~np.isnan(seconds)
    frames, rows = np.unique(numbers[known], return_index=True)
    if len(frames) < 2:
        return clip
    timeline = clip.history.first_frame + clip.history.frame_step * np.arange(clip.frames)
    return even_out(clip, np.interp(timeline, frames, seconds[known][rows]))


def _recordings(table: Table, columns: Columns, frames: NDArray[np.int64] | None) -> list[tuple[dict[str, Any], Rows]]:
    """The labels and rows of each recording in the table."""
    labels = {role: table.texts(columns.roles[role]) for role in _LABELS if role in columns.roles}
    people = labels.get("person", [])
    if frames is not None and people and ((np.diff(frames) == 0) & (np.array(people[1:]) != people[:-1])).any():
        del labels["person"]  # numbers the detections within each frame
    keys = list(zip(*labels.values(), strict=True)) or [()] * len(table.rows)
    groups = [(key, list(rows)) for key, rows in groupby(range(len(keys)), keys.__getitem__)]
    recordings = []
    for key, rows in groups:
        steps = np.diff(frames[rows]) if frames is not None else np.zeros(0)
        restarts = (steps < 0).any() and (steps > 0).any() and "track" not in columns.roles
        if restarts and frames is not None and len(np.unique(frames[rows])) < len(rows):
            raise UserError(
                f"line {table.lines[rows[np.argmax(steps < 0) + 1]]}: the frame numbers start again; "
                "add a column 'take' that tells the recordings apart"
            )
        recordings.append(({role: text or None for role, text in zip(labels, key, strict=True)}, np.array(rows)))
    return recordings
