"""The options of every command that reads recordings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from kinetune.formats.option_help import OPTION_HELP

_PANEL = "Reading recordings"


def _option(name: str, kind: Any, metavar: str) -> inspect.Parameter:
    option = typer.Option(metavar=metavar, help=OPTION_HELP[name], rich_help_panel=_PANEL, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


# The fields of ReadOptions, which checks the values and holds the defaults.
_OPTIONS = [
    _option("layout", str, "NAME"),
    _option("follow", str, "WHO"),
    _option("size", str, "WxH"),
    _option("aspect", str, "W:H"),
    _option("fps", float, "RATE"),
    _option("up", str, "AXIS"),
    _option("min_confidence", float, "SCORE"),
]


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options above, and passes them as one ReadOptions in its parameter `options`."""
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "options"]

    @wraps(command)
    def run(**arguments: Any) -> None:
        from kinetune.formats.options import ReadOptions

        given = {name: value for name in OPTION_HELP if (value := arguments.pop(name, None)) is not None}
        command(**arguments, options=ReadOptions.check(given, "an option is wrong"))

    run.__signature__ = signature.replace(parameters=own + _OPTIONS)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + _OPTIONS}
    return run
