"""The options of every command that reads recordings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

_PANEL = "Reading recordings"


def _option(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind | None, typer.Option(metavar=metavar, help=text, rich_help_panel=_PANEL, show_default=False)]


# By the fields of ReadOptions, which checks the values and holds the defaults.
READ_OPTIONS = {
    "layout": _option(str, "NAME", "The joints' order where a file does not say, such as coco17 or h36m17."),
    "follow": _option(str, "WHO", "Among several people: 1 (the main one, and the default), 2, ..., left or right."),
    "size": _option(str, "WxH", "The picture's size, such as 1920x1080, for coordinates that are fractions of it."),
    "aspect": _option(str, "W:H", "The picture's shape, such as 16:9, if its size is not known."),
    "fps": _option(float, "RATE", "The recording's frames per second."),
    "up": _option(str, "AXIS", "Up in arrays, tables and BVH: y, -y, z or -z. By default, the way the body stands."),
    "min_confidence": _option(float, "SCORE", "Joints below this count as missing. By default 0.1."),
}


def reads_recordings(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options above, and passes them as one ReadOptions in its parameter `options`."""
    signature = inspect.signature(command)
    own = [parameter for name, parameter in signature.parameters.items() if name != "options"]
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in READ_OPTIONS.items()
    ]

    @wraps(command)
    def run(**arguments: Any) -> None:
        from kinetune.formats.options import ReadOptions

        given = {name: value for name in READ_OPTIONS if (value := arguments.pop(name, None)) is not None}
        command(**arguments, options=ReadOptions.check(given, "an option is wrong"))

    run.__signature__ = signature.replace(parameters=own + shared)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + shared}
    return run
