"""Commands that read and write recordings."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kinetune.cli.options import reads_recordings
from kinetune.cli.output import AsJson, keeping_stdout_clear, out, print_json, print_remarks, printable

if TYPE_CHECKING:
    from kinetune.formats.options import ReadOptions

Recordings = Annotated[str, typer.Argument(metavar="PATH", help="A file, folder, archive, manifest or prepared set.")]
_LABELS_SHOWN = 8


@reads_recordings
def inspect(path: Recordings, options: "ReadOptions", as_json: AsJson = False) -> None:
    """Say what a file or folder holds, and what was repaired, assumed or skipped."""
    from kinetune.datasets.reading import read_entries
    from kinetune.datasets.sources import discover
    from kinetune.datasets.summary import Summary

    source, summary = discover(path, options), Summary()
    for _ in read_entries(source.entries, summary):
        pass
    summary.check()
    notes = [*source.notes, *summary.describe_notes()]
    if summary.actions and not summary.people:
        notes.append("clips have no person, so validation cannot show how a model does on people it has not seen")
    facts = {
        "format": ", ".join(sorted(summary.formats)),
        "layout": ", ".join(sorted(summary.layouts)),
        "axes": sorted(summary.axes),
        "clips": summary.clips,
        "frames": summary.frames,
        "people": len(summary.people),
        "actions": len(summary.actions),
    }
    if as_json:
        remarks = {"repairs": summary.repairs, "notes": notes, "skipped": summary.skipped}
        print_json({"name": source.name, "generated": source.generated, **facts, **remarks})
        return
    facts["axes"] = ", ".join(f"{axes}-D" for axes in sorted(summary.axes))
    out.print(printable(source.title))
    for name, value in (facts | {"people": _listed(summary.people), "actions": _listed(summary.actions)}).items():
        out.print(printable(f"  {name:<8} {value}"))
    repairs = [f"{count} {repair}" for repair, count in summary.repairs.items()]
    for title, lines in ("Repaired", repairs or ["nothing"]), ("Notes", notes), ("Skipped", summary.skipped):
        if lines:
            out.print(title, *(f"  {printable(line)}" for line in lines), sep="\n")


@reads_recordings
def convert(
    path: Recordings,
    target: Annotated[Path, typer.Argument(metavar="OUT", help="A .json, .csv, .npz or .parquet file, or a folder.")],
    options: "ReadOptions",
    to_layout: Annotated[str | None, typer.Option(metavar="NAME", help="Such as body15.")] = None,
    to_format: Annotated[
        str, typer.Option(metavar="NAME", help="In a folder: openpose, json, csv, npz or parquet.")
    ] = "openpose",
    project_2d: Annotated[bool, typer.Option("--project-2d", help="Write 3-D clips as the camera sees them.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write cleaned clips in another format or layout."""
    from kinetune.datasets.export import export
    from kinetune.datasets.sources import discover

    source = discover(path, options)
    summary = export(source, target, to_layout, to_format, project_2d)
    notes = [*source.notes, *summary.describe_notes()]
    _conclude(summary.clips, target, as_json, notes, summary.skipped, repairs=summary.repairs)


@reads_recordings
def prepare(
    path: Recordings,
    folder: Annotated[
        str, typer.Option("--out", metavar="DIR", help="The folder for the shards, or s3://BUCKET/PREFIX.")
    ],
    options: "ReadOptions",
    as_json: AsJson = False,
) -> None:
    """Read and clean a data set, and write it as Parquet shards."""
    from kinetune.datasets.sources import discover
    from kinetune.sweep.prepare import prepare as write_shards

    with keeping_stdout_clear():
        info = write_shards(discover(path, options), folder).info
    _conclude(info.clips, folder, as_json, info.notes, info.skipped, repairs=info.repairs, fingerprint=info.fingerprint)


def demo(
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    people: Annotated[int, typer.Option(min=1)] = 15,
    motions: Annotated[int, typer.Option(min=1)] = 15,
    takes: Annotated[int, typer.Option(min=1)] = 2,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Write a generated data set of any size."""
    from kinetune.datasets.demo import DemoSet

    DemoSet(people, motions, takes, seed).write(folder)
    out.print(f"{people * motions * takes} generated clips are in {folder}")


def _conclude(clips: int, place: object, as_json: bool, notes: Iterable[str], skipped: list[str], **more: Any) -> None:
    if as_json:
        print_json({"clips": clips, "skipped": skipped, "notes": list(notes), **more})
    else:
        print_remarks(notes, skipped)
        out.print(f"{clips} clips are in {place}" if clips > 1 else f"1 clip is in {place}")


def _listed(counts: Counter[str]) -> str:
    names = ", ".join(list(counts)[:_LABELS_SHOWN]) + (", ..." if len(counts) > _LABELS_SHOWN else "")
    return f"{len(counts)} ({names})" if counts else "not labelled"
