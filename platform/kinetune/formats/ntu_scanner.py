"""A compiled scanner for `.skeleton` text. It converts three of each joint's twelve numbers, and skips the rest."""

import codecs

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.settings import MAX_FRAMES

JOINTS = 25
_MIN_BODY_BYTES = JOINTS * len("0 0 0\n")
_POWERS = 10.0 ** np.arange(23)
_NEWLINE, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E, _N, _A = b"\n +-.09ena"
_LOWER_CASE = 32
_BLOCK = 16

Bytes = NDArray[np.uint8]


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


@njit(cache=True, inline="always")
def _digits(text: Bytes, at: int, value: int) -> tuple[int, int]:
    while _ZERO <= text[np.uintp(at)] <= _NINE:
        value = value * 10 + (int(text[np.uintp(at)]) - _ZERO)
        at += 1
    return value, at


@njit(cache=True)
def _count(text: Bytes, at: int) -> tuple[int, int]:
    """A whole number alone on its line; -1 for anything else."""
    start = _skip_blanks(text, at)
    if start == len(text):
        return -1, start
    value, at = _digits(text, start, 0)
    alone = start < at <= start + 9 and _skip_blanks(text, at) > _line_end(text, at)
    return (value, at) if alone else (-1, start)


@njit(cache=True, inline="always")
def _number(text: Bytes, at: int) -> tuple[float, int]:
    """The next number on this line; infinity for anything else."""
    while text[np.uintp(at)] <= _SPACE and text[np.uintp(at)] != _NEWLINE:
        at += 1
    sign = -1.0 if text[np.uintp(at)] == _MINUS else 1.0
    start = at + (text[np.uintp(at)] == _MINUS or text[np.uintp(at)] == _PLUS)
    whole, at = _digits(text, start, 0)
    digits, exponent = at - start, 0
    if text[np.uintp(at)] == _POINT:
        at += 1
        while _ZERO <= text[np.uintp(at)] <= _NINE:
            if digits < 18:  # more would overflow, and float32 has long since stopped caring
                whole, digits, exponent = whole * 10 + (int(text[np.uintp(at)]) - _ZERO), digits + 1, exponent - 1
            at += 1
    if digits == 0:
        is_nan = text[at] | _LOWER_CASE == _N and text[at + 1] | _LOWER_CASE == _A and text[at + 2] | _LOWER_CASE == _N
        return (np.nan, at + 3) if is_nan and text[at + 3] <= _SPACE else (np.inf, at)
    if text[np.uintp(at)] | _LOWER_CASE == _E:
        start = at + 1 + (text[at + 1] == _MINUS or text[at + 1] == _PLUS)
        power, end = _digits(text, start, 0)
        if not start < end <= start + 3:
            return np.inf, at
        exponent, at = exponent + (-power if text[at + 1] == _MINUS else power), end
    if digits > 18 or text[np.uintp(at)] > _SPACE:
        return np.inf, at
    return sign * (whole / _POWERS[-exponent] if -len(_POWERS) < exponent <= 0 else whole * 10.0**exponent), at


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
            ids[body], at = _digits(text, at, 0)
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
