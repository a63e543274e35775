"""JSON whose joints go straight into arrays.

Making a Python float of every coordinate takes a third as long as recognising the clip, and holds the GIL throughout.
A compiled scanner lifts the joints out, and orjson parses the rest. What the scanner declines is left to orjson too.
"""

import math
import re
import secrets
from typing import Any

import numpy as np
import orjson
from numba import njit
from numpy.typing import NDArray

from kinetune.formats.decimals import MINUS, Bytes, unsigned

# In valid JSON this can only be the end of a key: a quote inside a string would have a backslash before it.
_KEY = re.compile(rb'(?:joints|partner)"[ \t\r\n]*:[ \t\r\n]*(?=\[)')
_MARK = secrets.token_hex(8)
_DEPTH = 3  # frames, joints, axes
_CLIP_DEPTH = 3  # a request, a list of clips, a clip
_OPEN, _CLOSE, _COMMA, _N, _U, _L = b"[],nul"
_SPACE, _TAB, _LF, _CR = b" \t\n\r"


def loads(data: bytes) -> Any:
    """Like `orjson.loads`, but for `joints` and `partner`, which may come as float64 arrays with NaN for null."""
    text, pieces, done, used = np.frombuffer(data, np.uint8), [], 0, 0
    arrays: dict[str, NDArray[np.float64]] = {}
    values = np.empty(len(data) // 2 + 1)  # pages that are never written cost nothing
    while key := _KEY.search(data, done):
        # The scanner stops at a closing brace, and so needs no check that it is still within the data.
        shape, is_closed = np.zeros(_DEPTH, np.int64), data.rfind(b"}", key.end()) > 0
        if not is_closed or (end := _scan(text, key.end(), values[used:], shape)) < 0:
            return orjson.loads(data)
        name, size = f"{_MARK}{len(arrays)}", math.prod(shape.tolist())
        arrays[name] = values[used : used + size].reshape(shape)
        pieces += [data[done : key.end()], b'"%s"' % name.encode()]
        done, used = end, used + size
    try:
        document = orjson.loads(b"".join([*pieces, data[done:]]))
    except orjson.JSONDecodeError:
        return orjson.loads(data)  # for the true position of the fault
    _put_back(document, arrays, _CLIP_DEPTH)
    return orjson.loads(data) if arrays else document


def _put_back(node: Any, arrays: dict[str, Any], depth: int) -> None:
    for key, value in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if key in ("joints", "partner") and isinstance(value, str) and value in arrays:
            node[key] = arrays.pop(value)
        elif depth > 1 and arrays:
            _put_back(value, arrays, depth - 1)


@njit(cache=True, forceinline=True, _nrt=False, error_model="numpy")
def _number(text: Bytes, at: int) -> tuple[float, int]:
    """The value and its end, which is -1 for anything but a JSON number or null."""
    if text[np.uintp(at)] == _N:
        return np.nan, at + 4 if text[at + 1] == _U and text[at + 2] == _L and text[at + 3] == _L else -1
    negative = text[np.uintp(at)] == MINUS
    value, end = unsigned(text, at + negative, True)
    return (1 - 2 * negative) * value, end


@njit(cache=True, nogil=True)
def _scan(text: Bytes, at: int, values: NDArray[np.float64], shape: NDArray[np.int64]) -> int:
    """Fills `values` and `shape` from an evenly nested array that is nowhere empty. Returns its end, or -1."""
    items, depth, count, wants_item = np.zeros(_DEPTH, np.int64), 0, 0, True
    while True:
        byte = text[np.uintp(at)]
        if byte <= _SPACE and byte in (_SPACE, _LF, _TAB, _CR):
            at += 1
        elif wants_item and depth == _DEPTH:
            values[count], at = _number(text, at)
            if at < 0:
                return -1
            count, wants_item = count + 1, False
        elif wants_item and byte == _OPEN:
            items[depth], depth, at = 1, depth + 1, at + 1
        elif not wants_item and byte == _COMMA:
            items[depth - 1], wants_item, at = items[depth - 1] + 1, True, at + 1
        elif not wants_item and byte == _CLOSE and shape[depth - 1] in (0, items[depth - 1]):
            shape[depth - 1], depth, at = items[depth - 1], depth - 1, at + 1
            if depth == 0:
                return at
        else:
            return -1
