"""Compiled parsing of decimal numbers, for the scanners of formats that are little else.

The text must go on after a number with a byte that is no part of one, as nothing here checks for its end.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
PLUS, MINUS, POINT, ZERO, NINE, _E = b"+-.09e"
LOWER_CASE = 32
_POWERS = 10.0 ** np.arange(23)  # the exact ones
_FULL = 10**17  # one more digit still fits an int64, and float32 has long since stopped caring


# Without `_nrt=False`, counting references to `text` takes longer than the parsing.
@njit(cache=True, forceinline=True, _nrt=False)
def is_digit(text: Bytes, at: int) -> bool:
    """An unsigned index spares the check for a negative one."""
    return ZERO <= text[np.uintp(at)] <= NINE


@njit(cache=True, forceinline=True, _nrt=False)
def digits(text: Bytes, at: int, value: int) -> tuple[int, int]:
    """Appends digits to `value` while it has room. Returns it, and where it stopped."""
    while is_digit(text, at) and value < _FULL:
        value, at = value * 10 + (int(text[np.uintp(at)]) - ZERO), at + 1
    return value, at


@njit(cache=True, forceinline=True, _nrt=False, error_model="numpy")
def unsigned(text: Bytes, start: int, is_json: bool) -> tuple[float, int]:
    """A number and its end, which is -1 if there is none. JSON allows neither `01`, nor `.5`, nor `5.`."""
    whole, end = digits(text, start, 0)
    leading, exponent = end - start, 0
    if is_json and (leading == 0 or (leading > 1 and text[np.uintp(start)] == ZERO)):
        return 0.0, -1
    if text[np.uintp(end)] == POINT:
        start = end + 1
        whole, end = digits(text, start, whole)
        exponent = start - end
        while is_digit(text, end):
            end += 1
        if end == start and (is_json or leading == 0):
            return 0.0, -1
    elif leading == 0:
        return 0.0, -1
    if text[np.uintp(end)] | LOWER_CASE == _E:
        sign = text[end + 1]
        start = end + 1 + (sign in (MINUS, PLUS))
        power, end = digits(text, start, 0)
        if not start < end <= start + (2 if is_json else 3):  # JSON's own parser is left to decide what overflows
            return 0.0, -1
        exponent += -power if sign == MINUS else power
    return whole / _POWERS[-exponent] if -len(_POWERS) < exponent <= 0 else whole * 10.0**exponent, end
