"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import closing
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from kinetune import progress
from kinetune.cli import data, evaluate, inference, registry, screens, servers, sweep, video
from kinetune.cli.output import err, printable
from kinetune.errors import UserError
from kinetune.processes import unwind_on_termination
from kinetune.settings import wait_without_spinning


class _PlainFlags:
    """Typer's help puts `<bool>` after a flag, as if it took a value."""

    def get_params(self, context: Any) -> list[Any]:
        parameters: list[Any] = super().get_params(context)  # type: ignore[misc]
        for flag in (each for each in parameters if getattr(each, "is_flag", False)):
            flag.metavar = ""
        return parameters


class _Group(_PlainFlags, TyperGroup): ...


class _Command(_PlainFlags, TyperCommand): ...


app = typer.Typer(
    cls=_Group,
    help="From skeleton recordings to tuned, tracked and served models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Tune, track and serve": [sweep.sweep, evaluate.evaluate, servers.ui, servers.serve, servers.cluster],
    "Use a model": [inference.recognize, inference.transfer, registry.promote, registry.export],
    "Video": [video.weights, video.align, video.train_renderer, inference.render],
    "Data": [data.inspect, data.convert, data.prepare, data.demo],
}
for panel, commands in COMMANDS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=panel)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"kinetune {version('kinetune')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(100_000)  # imports make a million objects, and collecting among them took a fifth of a command
    atexit.register(gc.freeze)  # and collecting them on the way out, a tenth
    wait_without_spinning()
    unwind_on_termination()
    if not os.environ.get("KINETUNE_DEBUG"):
        _silence_libraries()
    progress.screen = screen = screens.Terminal() if err.is_interactive else screens.Log()
    try:
        with closing(screen):
            app(arguments, prog_name="kinetune")
    except (UserError, OSError) as error:
        err.print(f"Error: {printable(str(error))}")
        sys.exit(2)


def _silence_libraries() -> None:
    """Ray, MLflow and Optuna narrate their work. What a user needs of it, kinetune says itself."""
    logging.disable(logging.ERROR)
    warnings.simplefilter("ignore")
    warnings.filterwarnings("default", module="kinetune", category=UserWarning)
    warnings.filterwarnings("ignore", "Glyph")  # a figure's font lacks a letter of some label
    warnings.showwarning = lambda message, *details, **more: err.print(f"Warning: {message}")
