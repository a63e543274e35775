"""Writing a source's clips in another format or layout."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from kinetune.datasets.reading import read_entries
from kinetune.datasets.sources import GENERATED_MARKER, Source
from kinetune.datasets.summary import Summary
from kinetune.errors import UserError
from kinetune.formats.files import WRITERS, write_file
from kinetune.formats.staging import new_folder, write_whole
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import get_layout

# An OpenPose recording is a folder, which has no extension.
_SUFFIXES = {"openpose": ""} | {suffix[1:]: suffix for suffix in WRITERS}


def export(source: Source, target: Path, layout: str | None, kind: str, project_2d: bool = False) -> Summary:
    """To a file, whose extension gives the format, or to a new folder with a recording of this kind for each clip."""
    if kind not in _SUFFIXES:
        raise UserError(f"unknown format '{kind}'; use one of {', '.join(_SUFFIXES)}")
    if layout:
        get_layout(layout)
    inputs = (Path(file.path) for entry in source.entries for file in entry.files)
    if target.is_file() and any(path.exists() and path.samefile(target) for path in inputs):
        raise UserError(f"{target}: is also the input, which would be lost; choose another name")
    summary = Summary()
    clips = _converted(source, layout, project_2d, summary)
    first = list(islice(clips, 2))
    if len(first) == 1 and (target.suffix or kind == "openpose"):
        write_file(first[0], target)
    elif target.suffix.lower() == ".parquet":
        from kinetune.formats import parquet  # pyarrow is slow to import

        write_whole(parquet.dump(*first, *clips), target)
    elif target.suffix:
        raise UserError(
            f"{target}: holds one clip, but {source.name} has several; "
            "write a .parquet file, or a folder with --to-format"
        )
    else:
        with new_folder(target) as folder:
            for number, clip in enumerate(chain(first, clips), start=1):
                # Flat, since each file carries its labels; a label is no safe name for a folder.
                title = re.sub(r"[\W_]+", "-", "-".join(filter(None, (clip.person, clip.action, clip.take))))[:50]
                write_file(clip, folder / f"{number:05}-{title.strip('-') or 'clip'}{_SUFFIXES[kind]}")
            if source.generated:
                (folder / GENERATED_MARKER).write_text(f"Converted from {source.name}, which is generated.\n")
    return summary


def _converted(source: Source, layout: str | None, project_2d: bool, summary: Summary) -> Iterator[Clip]:
    """Fails after the last clip if too many were unreadable, which is before anything is put in place."""
    for clip in read_entries(source.entries, summary):
        try:
            converted = clip.to_layout(layout or clip.layout)
        except UserError as error:
            raise UserError(f"{clip.source}: {error}") from None
        yield converted.to_2d() if project_2d else converted
    summary.check()
