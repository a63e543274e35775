"""MATLAB 5 files, which two benchmarks use.

SciPy's reader crashes the whole process on some damaged files, so the little that is needed is read here: numeric
arrays and one-line texts. The layout is in MathWorks' "MAT-File Format".
"""

import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from kinetune.errors import UserError
from kinetune.formats import penn_action, utd_mhad
from kinetune.formats.file import File, NotKeypointsError, check_size
from kinetune.formats.options import ReadOptions
from kinetune.settings import MAX_FILE_BYTES
from kinetune.skeleton.clip import Clip

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_TYPES |= {16: "u1", 17: "u2", 18: "u4"}  # UTF-8, -16 and -32
_TEXT_CLASS, _NUMERIC_CLASSES, _COMPLEX_FLAG = 4, range(6, 16), 0x800


def read(file: File, options: ReadOptions) -> list[Clip]:
    variables = load(file.read())
    for benchmark in utd_mhad, penn_action:
        if benchmark.VARIABLE in variables:
            return [benchmark.read(variables, file.name)]
    raise NotKeypointsError(
        "holds neither UTD-MHAD's 'd_skel' nor Penn Action's 'x' and 'y'; export other joints as CSV or .npy"
    )


def load(data: bytes) -> dict[str, Any]:
    """Arrays and texts by name. Cells, structs and the like are passed over."""
    if data[_HEADER_BYTES - 4 : _HEADER_BYTES] != b"\x00\x01IM":
        raise UserError("is not a MATLAB 5 file; save it with MATLAB's option -v7")
    variables: dict[str, Any] = {}
    unpacked = 0
    for kind, body in _elements(memoryview(data)[_HEADER_BYTES:]):
        if kind == _COMPRESSED:
            # Streams are not asked to end properly: four in Penn Action do not, though their data is whole.
            inflated = zlib.decompressobj().decompress(body, MAX_FILE_BYTES + 1)
            check_size(unpacked := unpacked + len(inflated))
            kind, body = next(_elements(memoryview(inflated)))
        if kind == _MATRIX and len(body):
            variables |= _variable(_elements(body))
    return variables


def _elements(data: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        start, end = at + 8, at + 8 + size + (0 if kind == _COMPRESSED else -size % 8)
        if kind >> 16:  # up to four bytes fit in the tag itself
            kind, size, start, end = kind & 0xFFFF, kind >> 16, at + 4, at + 8
        if start + size > min(end, len(data)):
            raise UserError("is cut short; download it again")
        yield kind, data[start : start + size]
        at = end


def _variable(parts: Iterator[tuple[int, memoryview]]) -> dict[str, Any]:
    [flags] = struct.unpack_from("<I", next(parts)[1])
    is_text = flags & 0xFF == _TEXT_CLASS
    if not (is_text or flags & 0xFF in _NUMERIC_CLASSES) or flags & _COMPLEX_FLAG:
        return {}
    shape, name = np.frombuffer(next(parts)[1], "<u4"), bytes(next(parts)[1]).decode()
    kind, body = next(parts)
    values = np.frombuffer(body, "<" + _TYPES[kind])
    if is_text:
        return {name: bytes(body).decode(f"utf-{8 * values.itemsize}", "replace")}
    return {name: values.reshape(shape, order="F")}
