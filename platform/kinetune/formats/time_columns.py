"""The columns of a table that say when: frame numbers and times."""

from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.formats.columns import unit_of
from kinetune.formats.detections import split_number
from kinetune.formats.table import Table
from kinetune.skeleton.layouts import Floats

_SECONDS = {"s": 1, "sec": 1, "seconds": 1, "ms": 1e-3, "us": 1e-6, "\u00b5s": 1e-6, "ns": 1e-9}


def frame_numbers(table: Table, column: int) -> NDArray[np.int64]:
    cells = table.texts(column)
    numbers: Floats
    if all(cell[-1:].isalpha() or cell[:1].isalpha() for cell in cells):  # pictures' names
        numbers = np.array([split_number(cell)[1] for cell in cells], np.float64)
    else:
        numbers = table.numbers([column])[:, 0]
    if (wrong := ~(np.abs(numbers) < 2**53) | (numbers != np.rint(numbers))).any():
        row = int(np.argmax(wrong))
        raise UserError(f"line {table.lines[row]}: '{cells[row]}' is no frame number; give each row a whole number")
    return numbers.astype(np.int64)


def times_in_seconds(table: Table, column: int) -> Floats:
    cells, name = table.texts(column), table.header[column]
    if any(":" in cell for cell in cells):
        return np.array([_clock_seconds(cell, line) for cell, line in zip(cells, table.lines, strict=True)])
    times = table.numbers([column])[:, 0]
    times[np.isinf(times)] = np.nan
    steps = np.diff(np.unique(times[~np.isnan(times)]))
    unit = unit_of(name) or next((unit for unit in ("ms", "ns", "sec") if name.lower().endswith(unit)), "")
    if unit in _SECONDS or not len(steps):
        return times * _SECONDS.get(unit, 1)
    step = np.median(steps)
    if step == 1:  # a counter, or a clock in whole seconds: neither gives the frames' times
        return np.full(len(times), np.nan)
    # No unit is stated, but only one gives a frame rate between 1 and 1000 a second.
    return times * 1000.0 ** -max(np.floor(np.log10(step) / 3) + 1, 0)


def _clock_seconds(cell: str, line: int) -> float:
    try:
        if "-" in cell:
            return (datetime.fromisoformat(cell).replace(tzinfo=None) - datetime(2000, 1, 1)).total_seconds()
        return sum(float(part) * 60**power for power, part in enumerate(cell.replace(",", ".").split(":")[:-4:-1]))
    except ValueError:
        raise UserError(f"line {line}: '{cell}' is no time; give times in seconds") from None
