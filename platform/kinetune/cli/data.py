"""Commands that read and write recordings."""

from pathlib import Path
from typing import Annotated

import typer

from kinetune.cli.output import AsJson, err, out, print_json


def prepare(
    path: Annotated[Path, typer.Argument(help="A data set.")],
    folder: Annotated[Path, typer.Option("--out", help="The folder for the shards.")],
    as_json: AsJson = False,
) -> None:
    """Read and clean a data set, and write it as Parquet shards."""
    from kinetune.cluster.session import ray_session
    from kinetune.datasets.sources import discover
    from kinetune.sweep.prepare import prepare as write_shards

    source = discover(path)
    with ray_session():
        info = write_shards(source, folder).info
    if as_json:
        print_json({"clips": info.clips, "skipped": info.skipped, "fingerprint": info.fingerprint})
        return
    for reason in info.skipped:
        err.print(f"Skipped {reason}")
    out.print(f"{info.clips} clips of {info.title} are in {folder}")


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
