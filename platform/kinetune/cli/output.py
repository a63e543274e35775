"""What every command shares: the consoles and the common options."""

import json
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, redirect_stdout
from typing import Annotated, Any

import typer
from rich.console import Console

# Markup is off because labels and file names are users' text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
DataOrDemo = Annotated[
    str | None, typer.Option(metavar="PATH", help="A data set.", show_default="the generated demo set")
]
Name = Annotated[str, typer.Option("--name", help="Keeps this project's experiments and models apart from others'.")]


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def keeping_stdout_clear() -> AbstractContextManager[object]:
    """Around work on Ray, which prints a cluster's warnings where they would spoil --json."""
    return redirect_stdout(sys.stderr)


def print_remarks(notes: Iterable[str], skipped: Iterable[str]) -> None:
    """What reading assumed and left out, on standard error."""
    for note in notes:
        err.print(f"Note: {printable(note)}")
    for reason in skipped:
        err.print(f"Skipped {printable(reason)}")


def printable(text: str) -> str:
    """Labels and file names are users' text, and must not steer the terminal."""
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)
