"""A report: tables and pictures for people, as one HTML file, and the same numbers as JSON."""

import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Template


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    rows: Sequence[dict[str, str]] = ()  # cells by column
    pictures: Sequence[Path] = ()
    is_detail: bool = False  # and so left out of the terminal


@dataclass
class Report:
    sections: list[Section] = field(default_factory=list)
    numbers: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)  # the headlines, for MLflow

    def write(self, title: str, folder: Path) -> None:
        template = Template(files(__package__).joinpath("report.html").read_text("utf-8"), autoescape=True)
        (folder / "report.html").write_text(
            template.render(title=title, sections=self.sections, inline=_inline), "utf-8"
        )
        (folder / "report.json").write_text(json.dumps(self.numbers, indent=2))


def _inline(picture: Path) -> str:
    """Within the page, so that it can be sent on, and shows in the MLflow UI."""
    return f"data:image/{picture.suffix[1:]};base64,{b64encode(picture.read_bytes()).decode()}"
