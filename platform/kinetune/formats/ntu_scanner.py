"""A compiled scanner for `.skeleton` text. It converts three of each joint's twelve numbers, and skips the rest."""

import codecs

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.formats.decimals import LOWER_CASE, MINUS, PLUS, Bytes, digits, unsigned
from kinetune.settings import MAX_FRAMES

JOINTS = 25
_MIN_BODY_BYTES = JOINTS * len("0 0 0\n")
_NEWLINE, _SPACE, _N, _A = b"\n na"
_BLOCK = 16


def scan(data: bytes) -> tuple[int, NDArray[np.int64], NDArray[np.int64], NDArray[np.float32]]:
    """The number of frames, and for each body in each frame: the frame, the body's id and its (25, 3) joints."""
    # The line end stops every loop below, so that none reads past the data.
    data = data.removeprefix(codecs.BOM_UTF8) + b"\n"
    room = len(data) // _MIN_BODY_BYTES + 1
    frames, ids, points = np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, JOINTS, 3), np.float32)
    count, bodies, fault = _scan(np.frombuffer(data, np.uint8), frames, ids, points)
    if fault >= len(data):
        raise UserError(f"ends before its {count} frames do; download it again")
    if fault >= 0:
        line = data.count(b"\n", 0, fault) + 1
        raise UserError(f"line {line} is not what an NTU skeleton file has there; download it again")
    return count, frames[:bodies], ids[:bodies], points[:bodies]


@njit(cache=True, inline="always")
def _skip_blanks(text: Bytes, at: int) -> int:
    while at < len(text) and text[np.uintp(at)] <= _SPACE:
        at += 1
    return at


@njit(cache=True, inline="always")
def _line_end(text: Bytes, at: int) -> int:
    # Most of a file is skipped here. A block without branches compiles to one vector comparison.
    while at + _BLOCK <= len(text):
        found = False
        for offset in range(_BLOCK):
            found |= text[np.uintp(at + offset)] == _NEWLINE
        if found:
            break
        at += _BLOCK
    while text[np.uintp(at)] != _NEWLINE:
        at += 1
    return at


@njit(cache=True)
def _count(text: Bytes, at: int) -> tuple[int, int]:
    """A whole number alone on its line; -1 for anything else."""
    start = _skip_blanks(text, at)
    if start == len(text):
        return -1, start
    value, at = digits(text, start, 0)
    alone = start < at <= start + 9 and _skip_blanks(text, at) > _line_end(text, at)
    return (value, at) if alone else (-1, start)


@njit(cache=True, forceinline=True, _nrt=False, error_model="numpy")
def _number(text: Bytes, at: int) -> tuple[float, int]:
    """The next number on this line; infinity for anything else."""
    while text[np.uintp(at)] <= _SPACE and text[np.uintp(at)] != _NEWLINE:
        at += 1
    negative = text[np.uintp(at)] == MINUS
    at += negative or text[np.uintp(at)] == PLUS
    if text[np.uintp(at)] | LOWER_CASE == _N:
        value, end = np.nan, at + 3 if text[at + 1] | LOWER_CASE == _A and text[at + 2] | LOWER_CASE == _N else -1
    else:
        value, end = unsigned(text, at, False)
    return ((1 - 2 * negative) * value, end) if end >= 0 and text[np.uintp(end)] <= _SPACE else (np.inf, at)


@njit(cache=True, nogil=True)
def _scan(
    text: Bytes, frames: NDArray[np.int64], ids: NDArray[np.int64], points: NDArray[np.float32]
) -> tuple[int, int, int]:
    """Fills the arrays. Returns the numbers of frames and bodies, and the place of a fault or -1."""
    count, at = _count(text, 0)
    if not 0 <= count <= MAX_FRAMES:
        return 0, 0, 0
    body = 0
    for frame in range(count):
        bodies, at = _count(text, at)
        if bodies < 0:
            return count, body, at
        for _ in range(bodies):
            at = _skip_blanks(text, at)
            if at == len(text):
                return count, body, at
            frames[body] = frame
            ids[body], at = digits(text, at, 0)
            joints, at = _count(text, _line_end(text, at))
            if joints != JOINTS:
                return count, body, at
            for joint in range(JOINTS):
                at = _skip_blanks(text, at)
                if at == len(text):
                    return count, body, at
                for axis in range(3):
                    value, at = _number(text, at)
                    if abs(value) > 1e30:
                        return count, body, at
                    points[body, joint, axis] = value
                at = _line_end(text, at)
            body += 1
    at = _skip_blanks(text, at)
    return count, body, -1 if at == len(text) else at
