"""Text and JSON, as every reader takes them."""

import json
import re
from collections import Counter
from typing import Any

import numpy as np

from kinetune.errors import UserError
from kinetune.settings import MAX_NESTING
from kinetune.skeleton.layouts import Floats

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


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
    structure = re.sub(rb"\\.", b"", data).translate(None, _NOT_STRUCTURE)
    brackets = np.frombuffer(b"".join(structure.split(b'"')[::2]), np.uint8)
    opening = (brackets == ord("[")) | (brackets == ord("{"))
    if np.cumsum(opening.view(np.int8) * 2 - 1, dtype=np.int32).max(initial=0) > MAX_NESTING:
        raise UserError(f"is nested more than {MAX_NESTING} levels deep, which no keypoint file is; check the file")
    try:
        return json.loads(text, object_pairs_hook=_unique_keys)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise UserError(
            f"is not valid JSON at {where} ({error.msg}); it may be cut short, so export it again"
        ) from None


def as_numbers(values: Any, what: str) -> Floats:
    """Nested JSON lists as an array, with NaN for null."""
    try:
        return np.array(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise UserError(f"its {what} are not lists of numbers of one length; export it again") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise UserError(f"has the key '{Counter(key for key, _ in pairs).most_common(1)[0][0]}' twice; keep one")
    return mapping
