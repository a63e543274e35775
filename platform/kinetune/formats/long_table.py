"""Long keypoint tables, which have a row for each joint of each frame."""

import numpy as np

from kinetune.errors import UserError
from kinetune.formats.columns import Columns
from kinetune.formats.detections import split_number
from kinetune.formats.table import Table
from kinetune.skeleton.layouts import LAYOUTS, Floats
from kinetune.skeleton.naming import joint_named

MAX_JOINTS = max(len(layout.joints) for layout in LAYOUTS.values())


def widen(table: Table, columns: Columns, values: Floats) -> tuple[Table, Floats, list[str | int | None]]:
    """A long table as one row for each detection: those rows, their (detections, joints, values), and the joints."""
    cells = table.texts(columns.roles["joint"])
    spelt: dict[str, str | int | None] = {cell: joint_named(cell) for cell in dict.fromkeys(cells)}
    if not any(spelt.values()):
        spelt = {cell: split_number(cell.removesuffix(".0"))[1] for cell in spelt}
    joints: list[str | int | None] = [joint for joint in dict.fromkeys(spelt.values()) if joint is not None]
    if not joints:
        raise UserError(
            f"column '{table.header[columns.roles['joint']]}' names no known joint; use names like left_wrist"
        )
    if len(joints) > MAX_JOINTS:
        raise UserError(f"has {len(joints)} different joints, which is no known layout; keep the body's")
    place_of = {joint: place for place, joint in enumerate(joints)}
    roles: list[str] = [role for role in ("frame", "track", "person", "action", "take") if role in columns.roles]
    roles += ["time"] if "time" in columns.roles and "frame" not in roles else []
    keys = zip(*(table.texts(columns.roles[role]) for role in roles), cells, strict=True)

    firsts: list[int] = []
    open_detections: dict[tuple[str, ...], tuple[int, set[int]]] = {}
    places = []
    for row, (*key, cell) in enumerate(keys):
        joint = place_of.get(spelt[cell])
        detection, seen = open_detections.get(tuple(key), (-1, set()))
        # A joint that comes again starts another detection: the next person, or without frame numbers the next frame.
        if detection < 0 or joint in seen:
            detection, seen = open_detections[tuple(key)] = len(firsts), set()
            firsts.append(row)
        if joint is not None:
            seen.add(joint)
            places.append((row, detection, joint))
    rows, detections, joint_places = np.array(places).T
    wide = np.full((len(firsts), len(joints), values.shape[1]), np.nan)
    wide[detections, joint_places] = values[rows]
    return table.select(firsts), wide, joints
