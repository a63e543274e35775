"""The sweep command."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinetune.cli.options import reads_recordings
from kinetune.cli.output import AsJson, DataOrDemo, Name, keeping_stdout_clear, print_json
from kinetune.progress import note
from kinetune.settings import DEFAULT_NAME

if TYPE_CHECKING:
    from kinetune.formats.options import ReadOptions


class Model(StrEnum):
    recognition = "recognition"
    transfer = "transfer"


@reads_recordings
def sweep(
    options: "ReadOptions",
    data: DataOrDemo = None,
    config: Annotated[Path | None, typer.Option(help="YAML that overrides the default settings.")] = None,
    only: Annotated[Model | None, typer.Option(help="Sweep one model.")] = None,
    project_2d: Annotated[bool, typer.Option("--project-2d", help="Train the recogniser on 2-D projections.")] = False,
    minutes: Annotated[
        float | None, typer.Option(min=0.01, help="Search for this long, and not for a count of trials.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the unfinished sweep, if there is one.")] = False,
    name: Name = DEFAULT_NAME,
    as_json: AsJson = False,
) -> None:
    """Prepare the data, search both models' settings, evaluate the winners and register them."""
    from kinetune.cli.summary import print_summary
    from kinetune.cluster.jobs import require_lasting_state
    from kinetune.datasets.demo import demo_folder
    from kinetune.datasets.sources import discover
    from kinetune.sweep.config import read_config

    require_lasting_state()
    settings = read_config(config, project_2d, minutes)
    source = discover(demo_folder() if data is None else data, options)
    with keeping_stdout_clear():
        note(f"Sweeping {source.title}")
        # Only now, so that a mistake in the arguments is reported before seconds of imports.
        from kinetune.sweep.pipeline import run_sweep

        summary = run_sweep(source, settings, name, [only] if only else list(Model), resume)
    if as_json:
        print_json(summary)
    else:
        print_summary(summary, name, source, data)
