"""From a path to clean clips."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from typing import Any

from kinetune.datasets.entries import Entry, Segment
from kinetune.datasets.sources import Source, discover
from kinetune.datasets.summary import Summary
from kinetune.errors import UserError
from kinetune.formats.file import NotKeypointsError
from kinetune.formats.files import read_file
from kinetune.formats.options import ReadOptions
from kinetune.progress import counted
from kinetune.settings import MAX_FRAMES
from kinetune.skeleton.cleaning import clean
from kinetune.skeleton.clip import Clip


def read_clips(path: str | PathLike[str], options: ReadOptions | None = None, **changes: Any) -> list[Clip]:
    """The cleaned clips in a file, folder, archive or manifest. One bad file among many is skipped with a warning.

    Keywords are the fields of `ReadOptions`: `layout`, `follow`, `size`, `aspect`, `fps`, `up` and `min_confidence`.
    Each clip's `history` says what was repaired and assumed.
    """
    options = ReadOptions.check(dict(options or {}) | changes, "read_clips")
    clips, summary = read_source(discover(path, options))
    for reason in summary.skipped:
        warnings.warn(f"skipped {reason}", stacklevel=2)
    return clips


def read_source(source: Source) -> tuple[list[Clip], Summary]:
    summary = Summary()
    clips = list(read_entries(source.entries, summary))
    summary.check()
    return clips, summary


def read_entries(entries: Iterable[Entry], summary: Summary) -> Iterator[Clip]:
    """The entries' clips, one by one. The summary counts them, and takes note of what could not be read."""
    for entry in counted(entries, "Reading", "recordings"):
        try:
            clips = read_file(entry.recording, entry.options)
        except UserError as error:
            if entry.stray and isinstance(error, NotKeypointsError):
                summary.note(f"left out, as it {error}", entry.name)
            else:
                summary.tried += len(entry.segments)
                summary.failed += [f"{_name(entry, segment)}: {error}" for segment in entry.segments]
            continue
        for index, clip in enumerate(clips):
            summary.skipped_frames += [f"{entry.name}: frame file {reason}" for reason in clip.history.skipped]
            yield from _segments(clip, entry, f"#{index + 1}" if len(clips) > 1 else "", summary)


def _segments(whole: Clip, entry: Entry, number: str, summary: Summary) -> Iterator[Clip]:
    known = {name: value for name, value in entry.hints.items() if getattr(whole, name) is None}
    if whole.action is not None and known.get("person") == whole.action:
        del known["person"]  # <action>/<take> folders, which looked like <person>/<action>
    if entry.options.fps:
        known["fps"] = entry.options.fps / whole.history.frame_step
    cleaned = None
    for segment in entry.segments:
        summary.tried += 1
        name = _name(entry, segment) + number
        try:
            # Cleaned before it is cut, so that a gap at a segment's edge is filled from both sides.
            cleaned = cleaned or clean(whole)
            clip = replace(_cut(cleaned, segment), source=whole.source or name, **{**known, **segment.labels})
        except UserError as error:
            summary.failed.append(f"{name}: {error}")
            continue
        if len(entry.segments) > 1:
            clip = replace(clip, take=segment.labels.get("take") or name)
            if cleaned.history.repairs:
                cleaned = replace(cleaned, history=replace(cleaned.history, repairs={}))  # counted once
        summary.add(clip)
        yield clip


def _cut(clip: Clip, segment: Segment) -> Clip:
    if segment.start is None and segment.end is None:
        return clip
    step = clip.history.frame_step
    # A file that starts later than frame 1 has left out its video's first frames, which still count.
    first = clip.history.first_frame if clip.history.first_frame > 1 else 0
    last = first + clip.frames * step
    start, end = segment.start or 0, last if segment.end is None else segment.end
    if not max(start, first) < end <= last or first - start > MAX_FRAMES:
        raise UserError(f"the recording has frames {first} to {last - 1} only; correct start and end in the manifest")
    return clean(clip.cut(-((first - start) // step), -((first - end) // step)))


def _name(entry: Entry, segment: Segment) -> str:
    name = entry.name if entry.options.follow == 1 else f"{entry.name} (person {entry.options.follow})"
    return (
        name if segment.start is None and segment.end is None else f"{name}[{segment.start or 0}:{segment.end or ''}]"
    )
