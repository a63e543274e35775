"""Clips as rows of plain Arrow types, which pandas and DuckDB read without kinetune."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from kinetune.formats import native
from kinetune.formats.file import File, NotKeypointsError, check_size
from kinetune.formats.options import ReadOptions
from kinetune.settings import MAX_FILE_BYTES
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History

_NUMBERS = {"fps": pa.float64(), "width": pa.int32(), "height": pa.int32(), "frames": pa.int32(), "axes": pa.int8()}
_SCALARS = (*native.LABELS, "source", "frames", "axes")
# Flat, in the order frame, joint, axis.
_ARRAYS = ("joints", "confidence", "partner")
SCHEMA = pa.schema(
    {name: _NUMBERS.get(name, pa.string()) for name in _SCALARS} | dict.fromkeys(_ARRAYS, pa.list_(pa.float32())),
    metadata={native.VERSION_KEY: str(native.FORMAT_VERSION)},
)
_HISTORY = History("parquet")


def read(file: File, options: ReadOptions) -> list[Clip]:
    stored = pq.ParquetFile(pa.BufferReader(file.read()))
    if not set(SCHEMA.names) <= set(stored.schema_arrow.names):
        raise NotKeypointsError("is not a Parquet file that kinetune wrote; export the table as CSV")
    native.check_version((stored.schema_arrow.metadata or {}).get(native.VERSION_KEY.encode(), b"1").decode())
    groups = [stored.metadata.row_group(index) for index in range(stored.metadata.num_row_groups)]
    check_size(sum(group.total_byte_size for group in groups))
    # This raises for damaged column metadata, where looking at the metadata would end the process.
    stored.scan_contents()
    values = sum(group.column(index).num_values for group in groups for index in range(group.num_columns))
    check_size(4 * values, 2 * MAX_FILE_BYTES)
    table = stored.read(SCHEMA.names, use_threads=False).cast(SCHEMA)
    for labels in table.select(native.LABELS).to_pylist():
        native.Labels.check(labels, "a label is wrong")
    return from_table(table)


def dump(*clips: Clip) -> bytes:
    sink = pa.BufferOutputStream()
    # Measured coordinates neither repeat nor compress, so trying only costs time.
    pq.write_table(to_table(clips), sink, compression="none", use_dictionary=False, write_statistics=list(_SCALARS))
    return sink.getvalue().to_pybytes()


def to_table(clips: Sequence[Clip]) -> pa.Table:
    columns: dict[str, Any] = {name: [getattr(clip, name) for clip in clips] for name in _SCALARS}
    for name in _ARRAYS:
        columns[name] = [None if (values := getattr(clip, name)) is None else values.ravel() for clip in clips]
    return pa.table(columns, schema=SCHEMA)


def from_table(table: pa.Table) -> list[Clip]:
    """Any array column but `joints` may have been left out."""
    arrays = {name: table[name] for name in _ARRAYS if name in table.column_names}
    clips = []
    for index, row in enumerate(table.select(_SCALARS).to_pylist()):
        frames, axes = row.pop("frames"), row.pop("axes")
        for name, column in arrays.items():
            if (values := column[index].values) is not None:
                row[name] = _as_array(values).reshape((frames, -1) if name == "confidence" else (frames, -1, axes))
        clips.append(Clip(**row, history=_HISTORY))
    return clips


def _as_array(values: pa.Array) -> NDArray[Any]:
    """`to_numpy` would import pandas, which takes longer than reading. Other writers may put nulls for NaN."""
    return np.asarray(values) if values.null_count else np.from_dlpack(values)
