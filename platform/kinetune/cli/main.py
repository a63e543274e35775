"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import sys

import typer

from kinetune.cli import data
from kinetune.cli.output import err
from kinetune.errors import UserError

app = typer.Typer(
    help="From skeleton recordings to tuned, tracked and served models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (data.inspect, data.convert, data.prepare, data.demo):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="kinetune")
    except (UserError, OSError) as error:
        err.print(f"Error: {error}")
        sys.exit(2)
