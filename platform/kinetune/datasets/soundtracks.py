"""Videos of one choreography, put in step by the music that they share."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kinetune.datasets.entries import Entry
from kinetune.datasets.sources import Source
from kinetune.errors import UserError
from kinetune.formats.files import any_damage_explained
from kinetune.formats.video import open_video
from kinetune.progress import counted
from kinetune.skeleton.timeline import steady_times
from kinetune.video.music import find_delay, onsets

REFERENCES_TRIED = 3  # the longest recording may be the odd one
_LABELS = ("person", "action", "take")


class Start(NamedTuple):
    """The first moment of the music that every video of its choreography holds."""

    entry: Entry
    seconds: float  # from the video's first picture
    frame: int


def align_by_sound(source: Source) -> tuple[list[Start], list[str]]:
    """Each action's videos among themselves, and those that could not be placed, each with the reason."""
    by_action: dict[str | None, list[Entry]] = {}
    for entry in source.videos():
        by_action.setdefault(entry.labels.get("action"), []).append(entry)
    skipped: list[str] = []
    starts = [start for entries in by_action.values() for start in _starts(entries, skipped)]
    if not starts:
        raise UserError(skipped[0] if skipped else f"{source.name}: has no two videos of one action; add the others")
    return starts, skipped


def as_manifest(starts: list[Start], folder: Path) -> bytes:
    """For a manifest that will lie in `folder`. A video whose folders name nobody is a person of its own."""
    writer = csv.writer(text := io.StringIO())
    writer.writerow(["path", *_LABELS, "offset", "start"])
    for entry, _, frame in starts:
        labels = {"person": entry.name.rpartition(".")[0], "action": "choreography"} | entry.labels
        writer.writerow([os.path.relpath(entry.path, folder.resolve()), *map(labels.get, _LABELS), frame, 0])
    return text.getvalue().encode()


def _starts(entries: list[Entry], skipped: list[str]) -> list[Start]:
    heard = []
    for entry in counted(entries, "Listening", "videos"):
        with _skipping(entry, skipped):
            if entry.files[0].member is not None:
                raise UserError("lies in an archive, where a manifest cannot name it; unpack that first")
            video = open_video(entry.files[0])
            heard.append((entry, onsets(video), steady_times(video.times) - video.times[0]))
    if len(heard) < 2:
        skipped += [f"{entry.name}: is the only video of its action that has sound; add others" for entry, *_ in heard]
        return []
    references = sorted((sound for _, sound, _ in heard), key=len, reverse=True)[:REFERENCES_TRIED]
    tries = ([find_delay(sound, reference) for _, sound, _ in heard] for reference in references)
    delays = min(tries, key=lambda each: each.count(None))
    known = [delay for delay in delays if delay is not None]
    starts = []
    for (entry, _, times), delay in zip(heard, delays, strict=True):
        with _skipping(entry, skipped):
            if delay is None or len(known) < 2:
                raise UserError("does not share the others' music; if it shows their choreography, give its offset")
            if (seconds := delay - min(known)) > times[-1]:
                raise UserError("ends before another video begins; align the parts of the music separately")
            starts.append(Start(entry, seconds, int(np.abs(times - seconds).argmin())))
    return starts


@contextmanager
def _skipping(entry: Entry, skipped: list[str]) -> Iterator[None]:
    try:
        with any_damage_explained():
            yield
    except UserError as error:
        skipped.append(f"{entry.name}: {error}")
