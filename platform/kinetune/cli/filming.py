"""How `transfer` and `render` write a motion as a video."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinetune.cli.registry import chosen_model
from kinetune.errors import UserError
from kinetune.video import is_video, require_extra

if TYPE_CHECKING:
    from kinetune.rendering.renderer import Renderer
    from kinetune.skeleton.clip import Clip

NO_RENDERER = "none"


class View(StrEnum):
    alone = "alone"
    beside = "beside"
    over = "over"


ViewOption = Annotated[View, typer.Option(help="In an MP4: alone, or beside or over the source video.")]
RendererOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Who is drawn in an MP4: a renderer's alias or folder, or none for a figure."),
]


class Filming:
    """Checks the choices before the slow work, and writes the video after it."""

    def __init__(self, source: str, view: View, renderer: str | None, project: str) -> None:
        require_extra()
        if view != View.alone and not is_video(source):
            raise UserError(f"{source}: is not a video, which --view {view} needs; leave that out")
        if view == View.over and renderer not in (None, NO_RENDERER):
            raise UserError("a renderer draws its own scene, which would hide the source; use --view beside")
        self._source, self._view, self._project = source, view, project
        self._is_open = renderer is None and view != View.over
        self.renderer_name = None if renderer == NO_RENDERER else renderer
        self._renderer = self._named(self.renderer_name) if self.renderer_name else None

    def use_renderer_of(self, targets: Iterable[str]) -> None:
        """Unless the user has chosen: a registered renderer that learned from one of these videos, if there is one."""
        from kinetune.datasets.sources import discover
        from kinetune.formats.video import content_digest
        from kinetune.tracking.names import model_name
        from kinetune.tracking.registry import Registry

        if not self._is_open:
            return
        entries = (entry for path in targets for entry in discover(path).entries)
        if videos := {content_digest(entry.files[0]) for entry in entries if entry.is_video}:
            holders = Registry().holders(model_name(self._project, "renderer"))
            fitting = [alias for alias, each in holders.items() if videos & set(each.tags.get("videos", "").split())]
            if fitting:
                self.renderer_name = max(fitting, key=lambda alias: holders[alias].number)
                self._renderer = chosen_model("renderer", None, self._project, self.renderer_name)

    def write(self, clip: "Clip", path: Path) -> None:
        from kinetune.drawing.film import save_film
        from kinetune.formats.file import File
        from kinetune.formats.staging import new_file
        from kinetune.formats.video import open_video

        try:
            source = open_video(File(self._source)) if is_video(self._source) else None
            with new_file(path) as staging:
                rendered = self._renderer.render(clip) if self._renderer else None
                save_film(clip, staging, self._view.value, source, rendered)
        except UserError as error:
            raise UserError(f"{self._source}: {error}") from None

    def _named(self, name: str) -> "Renderer":
        from kinetune.model_folder import holds_model

        return chosen_model("renderer", Path(name) if "/" in name or holds_model(name) else None, self._project, name)
