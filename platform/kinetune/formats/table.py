"""Delimited text as scripts and spreadsheets save it: any usual delimiter, title rows, decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np

from kinetune.errors import UserError
from kinetune.formats.text import decode, to_floats
from kinetune.skeleton.layouts import Floats

DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_COLUMNS = 16_384
_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-", "<na>"}
_SPACES = str.maketrans("\u2212", "-", " \u00a0\u202f'\u2019")
# Three digits after one mark: 1.234 or 1,234 is a fraction in one country and a thousand in the next.
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+(?:[{mark}]\d*)?") for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]  # each as long as the header
    lines: list[int]  # each row's line in the file
    delimiter: str
    short_lines: dict[int, int]  # the lines that had fewer cells than the header, and how many

    def select(self, rows: Sequence[int]) -> Self:
        return replace(self, rows=[self.rows[row] for row in rows], lines=[self.lines[row] for row in rows])

    def texts(self, column: int) -> list[str]:
        return [row[column].strip() for row in self.rows]

    def numbers(self, columns: Sequence[int]) -> Floats:
        """(rows, columns), with NaN for empty cells."""
        cells = [row[column] for row in self.rows for column in columns]
        with suppress(ValueError):
            if not self._has_decimal_commas:
                return to_floats(cells).reshape(-1, len(columns))
        return self._local_numbers(cells, columns).reshape(-1, len(columns))

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Then a column such as 1.033, 1.067 cannot be taken at face value."""
        rows = (row for row in self.rows[:20] if "," in "".join(row))
        return any(re.fullmatch(r"-?\d+,\d+", cell) for row in rows for cell in row)

    def _local_numbers(self, cells: list[str], columns: Sequence[int]) -> Floats:
        def refuse(index: int, problem: str) -> UserError:
            row, column = index // len(columns), columns[index % len(columns)]
            return UserError(f"line {self.lines[row]}, column '{self.header[column]}': '{cells[index][:40]}' {problem}")

        plain = [cell.strip().translate(_SPACES) for cell in cells]
        mark = self._decimal_mark
        values = np.full(len(cells), np.nan)
        for index, cell in enumerate(plain):
            if cell.lower() in _MISSING:
                continue
            if _EITHER.fullmatch(cell) and (mark is None or (mark not in cell and not self._groups_thousands)):
                raise refuse(index, "could be a fraction or thousands; save numbers without thousands separators")
            if mark and _GROUPED[mark].fullmatch(cell) and self._groups_thousands:
                cell = cell.replace("," if mark == "." else ".", "")
            try:
                values[index] = float(cell.replace(",", ".") if mark == "," else cell)
            except ValueError:
                raise refuse(index, "is not a number; correct it or leave the cell empty") from None
        return values

    @cached_property
    def _marked_cells(self) -> list[str]:
        cells = (cell.strip().translate(_SPACES) for row in self.rows for cell in row)
        return [cell for cell in cells if re.fullmatch(r"[-+]?[\d.,]*[.,]\d+(?:[eE][-+]?\d+)?", cell)]

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that most cells leave no doubt about."""
        marks = [max(".,", key=cell.rfind) for cell in self._marked_cells if not _EITHER.fullmatch(cell)]
        if marks:
            return max(".,", key=marks.count)
        if not any("," in cell for cell in self._marked_cells):
            return "."
        return "," if self.delimiter == ";" else None

    @cached_property
    def _groups_thousands(self) -> bool:
        return any("." in cell and "," in cell for cell in self._marked_cells)


def read_table(data: bytes, is_header: Callable[[list[str]], bool]) -> Table | None:
    """The table under the first row that `is_header` accepts; None if there is no such row."""
    text = decode(data)
    try:
        for delimiter in DELIMITERS:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            above: list[str] = []
            for row in islice(reader, MAX_TITLE_ROWS if delimiter in text or delimiter == "," else 0):
                if len(row) > MAX_COLUMNS:
                    raise UserError(f"has more than {MAX_COLUMNS:,} columns; put each frame on a row of its own")
                row = [cell.strip() for cell in row]
                for header in row, _stacked(above, row):
                    if is_header(header):
                        return _body(header, row, [(reader.line_num, cells) for cells in reader], delimiter)
                above = row
    except csv.Error as error:
        raise UserError(f"is not a sound table ({error}); look for a quotation mark that is never closed") from None
    return None


def _stacked(above: list[str], row: list[str]) -> list[str]:
    """A header in two rows, such as joints above x, y and likelihood. A merged cell spans to the next one."""
    names, group = [], ""
    for index, cell in enumerate(row):
        group = above[index] if index < len(above) and above[index] else group
        names.append(f"{group} {cell}".strip())
    return names


def _body(header: list[str], written: list[str], numbered: list[tuple[int, list[str]]], delimiter: str) -> Table:
    width, rows, lines, short_lines = len(header), [], [], {}
    for line, row in numbered:
        if not any(map(str.strip, row)) or (row[0].strip().lstrip("\ufeff") == written[0] and row[1:] == written[1:]):
            continue
        if len(row) > width and any(map(str.strip, row[width:])):
            raise UserError(
                f"line {line} has {len(row)} cells, but the header names {width} columns; "
                f"give every column a name, and quote any value that holds '{delimiter}'"
            )
        rows.append(row if len(row) == width else (row + [""] * width)[:width])
        lines.append(line)
        if len(row) < width:
            short_lines[line] = len(row)
    if not rows:
        raise UserError("has a header but no rows; export it again")
    return Table(header, rows, lines, delimiter, short_lines)


def protect(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula; after an apostrophe it stays text."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@", "'")) or text[:1] in ("\t", "\r") else text


def unprotect(cell: str) -> str:
    return cell.removeprefix("'")
