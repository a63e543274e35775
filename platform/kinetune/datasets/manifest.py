"""`manifest.csv`: a row for each clip, which may be a whole recording or a segment of one."""

import math
import posixpath
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from kinetune.datasets.entries import Entry, Recording, Segment
from kinetune.datasets.folders import SPLITS
from kinetune.datasets.listing import tidy
from kinetune.errors import UserError
from kinetune.formats.columns import names_joints
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.formats.table import Table, read_table
from kinetune.skeleton.naming import squash

_LABELS = ("person", "action", "take", "camera", "split")
_FRAMES = ("start", "end", "offset")
_NUMBERS = (*_FRAMES, "fps", "width", "height")
COLUMNS = ("path", *_LABELS, *_NUMBERS, "layout", "follow", "up")
_SYNONYMS = {
    **dict.fromkeys(("file", "filename", "filepath"), "path"),
    **dict.fromkeys(("subject", "subjectid", "personid", "participant", "performer"), "person"),
    **dict.fromkeys(("label", "class", "activity"), "action"),
    **{"startframe": "start", "endframe": "end", "framerate": "fps"},
}

# The recordings at a path that a row gives, by their names.
Resolver = Callable[[str], dict[str, Recording]]


def is_manifest(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])manifest([^a-z/][^/]*)?\.[ct]sv$", name, re.IGNORECASE))


def lists_recordings(file: File) -> bool:
    """Whether a table of any name is a manifest: it has a column of paths, and none of joints."""
    try:
        return file.suffix in (".csv", ".tsv") and bool(read_table(file.read(), _is_header))
    except (UserError, OSError):  # reading it as a recording will say what is wrong
        return False


def _is_header(header: list[str]) -> bool:
    return "path" in map(_column, header) and not names_joints(header)


def read_manifest(file: File, resolve: Resolver, options: ReadOptions) -> tuple[list[Entry], list[str]]:
    """The entries and notes. The caller names the file in errors."""
    table = read_table(file.read(), _is_header)
    if table is None:
        raise UserError("has no column 'path'; start it with the header path,person,action")
    rows, notes = _rows(table)
    found: dict[tuple[str, ReadOptions], tuple[Recording, list[Segment]]] = {}
    first_lines: dict[object, int] = {}
    for line, row in zip(table.lines, rows, strict=True):
        try:
            segment, own_options = _segment(row), _options(row, options)
            for name, recording in resolve(posixpath.normpath(row["path"].replace("\\", "/"))).items():
                # The same frames under two labels could land on both sides of a split.
                first = first_lines.setdefault((name, segment.start, segment.end, own_options.follow), line)
                if first != line:
                    raise UserError(f"names the same frames of {name} as line {first}; keep one of the rows")
                found.setdefault((name, own_options), (recording, []))[1].append(segment)
        except UserError as error:
            raise UserError(f"line {line}: {error}") from None
    entries = [
        Entry(recording, name, own_options, tuple(segments), {"take": posixpath.splitext(name)[0]})
        for (name, own_options), (recording, segments) in found.items()
    ]
    return entries, notes


def _column(name: str) -> str:
    return _SYNONYMS.get(squash(name), squash(name))


def _rows(table: Table) -> tuple[list[dict[str, Any]], list[str]]:
    """Each row's filled cells by column, and a note on columns that mean nothing here."""
    names = list(map(_column, table.header))
    columns: dict[str, list[Any]] = {}
    unused = []
    for index, (name, written) in enumerate(zip(names, table.header, strict=True)):
        if name in columns:
            raise UserError(f"has two columns for '{name}'; keep one")
        if name in _NUMBERS:
            columns[name] = [None if math.isnan(number) else number for number in table.numbers([index])[:, 0].tolist()]
        elif name in COLUMNS:
            columns[name] = [" ".join(tidy(cell).split()) if name != "path" else cell for cell in table.texts(index)]
        elif meant := get_close_matches(name, [column for column in COLUMNS if column not in names], 1, 0.75):
            raise UserError(f"has the unknown column '{written}'; call it '{meant[0]}', or something unlike that")
        elif name:
            unused.append(written)
    rows = [
        {name: cell for name, cell in zip(columns, cells, strict=True) if cell not in ("", None)}
        for cells in zip(*columns.values(), strict=True)
    ]
    return rows, [f"the manifest's columns {', '.join(unused)} are not used"] if unused else []


def _segment(row: dict[str, Any]) -> Segment:
    if "path" not in row:
        raise UserError("has no path; fill it in or delete the row")
    for name in _FRAMES:
        if name in row and not (row[name] >= 0 and row[name].is_integer()):
            raise UserError(f"{name} is {row[name]:g}, but counts frames from 0; give a whole number, not seconds")
    labels = {name: row[name] for name in _LABELS if name in row}
    if "split" in labels:
        if labels["split"].lower() not in SPLITS:
            raise UserError(f"the split '{labels['split']}' is unknown; use train, validation or test")
        labels["split"] = SPLITS[labels["split"].lower()]
    offset = int(row.get("offset", 0))
    start = offset + int(row.get("start", 0)) if offset or "start" in row else None
    end = offset + int(row["end"]) if "end" in row else None
    if end is not None and end <= (start or 0):
        raise UserError("end is not after start; end is the first frame that the segment leaves out")
    return Segment(labels, start, end)


def _options(row: dict[str, Any], options: ReadOptions) -> ReadOptions:
    own: dict[str, Any] = {name: row[name] for name in ("fps", "layout", "follow", "up") if name in row}
    if ("width" in row) != ("height" in row):
        raise UserError("has only one of width and height; give both")
    if "width" in row:
        own["size"] = row["width"], row["height"]
    return ReadOptions.check(dict(options) | own, "a value is wrong") if own else options
