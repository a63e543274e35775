"""From a path to clean clips."""

import warnings
from dataclasses import replace
from os import PathLike
from pathlib import Path

from kinetune.datasets.sources import Entry, discover
from kinetune.errors import UserError
from kinetune.formats.files import read_file
from kinetune.settings import MAX_SKIPPED_SHARE
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip


def read_clips(path: str | PathLike[str]) -> list[Clip]:
    """The cleaned clips in a file or folder. An unreadable file among many is skipped with a warning."""
    source = discover(Path(path))
    clips, skipped = read_entries(source.entries)
    check_skipped(skipped, len(source.entries))
    for reason in skipped:
        warnings.warn(f"skipped {reason}", stacklevel=2)
    return clips


def read_entries(entries: list[Entry]) -> tuple[list[Clip], list[str]]:
    """The clips, and a line for each entry that could not be read."""
    clips: list[Clip] = []
    skipped = []
    for entry in entries:
        try:
            clips += [clean(replace(clip, source=entry.name, **entry.labels)) for clip in read_file(entry.path)]  # type: ignore[arg-type]
        except (UserError, OSError) as error:
            skipped.append(f"{entry.name}: {error}")
    return clips, skipped


def check_skipped(skipped: list[str], total: int) -> None:
    if len(skipped) > MAX_SKIPPED_SHARE * total:
        count = f"{len(skipped)} of {total} files are unreadable, over the limit of {MAX_SKIPPED_SHARE:.0%}. First: "
        raise UserError((count if total > 1 else "") + skipped[0])
