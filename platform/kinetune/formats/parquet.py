"""Clips as rows of plain Arrow types, which pandas and DuckDB read without kinetune."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from kinetune.skeleton.clip import Clip

_LABELS = {
    "layout": pa.string(),
    "units": pa.string(),
    "fps": pa.float64(),
    "person": pa.string(),
    "action": pa.string(),
    "take": pa.string(),
    "split": pa.string(),
    "source": pa.string(),
}
# `joints` is flat, in the order frame, joint, axis.
SCHEMA = pa.schema({**_LABELS, "frames": pa.int32(), "axes": pa.int8(), "joints": pa.list_(pa.float32())})


def to_table(clips: Sequence[Clip]) -> pa.Table:
    columns = {name: [getattr(clip, name) for clip in clips] for name in [*_LABELS, "frames", "axes"]}
    return pa.table({**columns, "joints": [clip.joints.ravel() for clip in clips]}, schema=SCHEMA)


def from_table(table: pa.Table) -> list[Clip]:
    rows = table.select([*_LABELS, "frames", "axes"]).to_pylist()
    return [
        Clip(np.asarray(joints.values).reshape(row.pop("frames"), -1, row.pop("axes")), **row)
        for row, joints in zip(rows, table["joints"], strict=True)
    ]
