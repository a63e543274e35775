"""Text and JSON, as every reader takes them."""

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import orjson

from kinetune.errors import UserError
from kinetune.settings import MAX_NESTING
from kinetune.skeleton.layouts import Floats

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_AS_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")  # 1 and -1


def decode(data: bytes) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"line {line} is not UTF-8 text; save the file as UTF-8 ('CSV UTF-8' in Excel)") from None
    if "\0" in text:
        raise UserError("is not UTF-8 text; save the file as UTF-8 ('CSV UTF-8' in Excel)")
    return text


def parse_json(data: bytes) -> Any:
    text = decode(data)
    if _depth(data) > MAX_NESTING:
        raise UserError(f"is nested more than {MAX_NESTING} levels deep, which no keypoint file is; check the file")
    try:
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise UserError(
            f"is not valid JSON at {where} ({error.msg}); it may be cut short, so export it again"
        ) from None


def _depth(data: bytes) -> int:
    structure = re.sub(rb"\\.", b"", data).translate(_AS_STEPS, _NOT_STRUCTURE)
    return np.frombuffer(b"".join(structure.split(b'"')[::2]), np.int8).cumsum(dtype=np.int32).max(initial=0)


def as_numbers(values: Any, what: str) -> Floats:
    """Nested JSON lists as an array, with NaN for null."""
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise UserError(f"its {what} are not lists of numbers of one length; export it again") from None


def to_floats(words: list[str]) -> Floats:
    """NaN for an empty word, and a ValueError for one that is no number."""
    listed = ",".join([word or "null" for word in words] if "" in words else words).encode()
    # Most files spell numbers as JSON does, and orjson reads those three times as fast as Python.
    if not listed.translate(None, b"0123456789+-.eE,nul"):
        with suppress(ValueError):
            return np.array(orjson.loads(b"[%s]" % listed), np.float64).reshape(len(words))
    return np.array([word or "nan" for word in words], np.float64)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise UserError(f"has the key '{Counter(key for key, _ in pairs).most_common(1)[0][0]}' twice; keep one")
    return mapping
