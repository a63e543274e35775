"""Commands that use a trained model."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kinetune.cli.filming import Filming, RendererOption, View, ViewOption
from kinetune.cli.options import reads_recordings
from kinetune.cli.output import AsJson, Name, err, out, print_json, print_remarks, printable
from kinetune.cli.registry import chosen_model
from kinetune.errors import UserError
from kinetune.progress import counted
from kinetune.settings import DEFAULT_NAME

if TYPE_CHECKING:
    from kinetune.formats.options import ReadOptions
    from kinetune.skeleton.clip import Clip

ModelFolder = Annotated[
    Path | None, typer.Option("--model", help="A saved model's folder.", show_default="the champion")
]


@reads_recordings
def recognize(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Recordings, or folders of them.")],
    options: "ReadOptions",
    segments: Annotated[bool, typer.Option("--segments", help="Cut long recordings into actions.")] = False,
    model: ModelFolder = None,
    name: Name = DEFAULT_NAME,
    as_json: AsJson = False,
) -> None:
    """Name the action in each recording."""
    from kinetune.payloads import recognition_answer

    recognizer, results = chosen_model("recognition", model, name), []
    clips = _read(files, options)
    for clip in counted(clips, "Recognising", "clips"):
        try:
            found = (
                [s._asdict() for s in recognizer.segment(clip)] if segments else [recognition_answer(recognizer, clip)]
            )
        except UserError as error:
            raise UserError(f"{clip.source}: {error}") from None
        results += [{"file": clip.source} | result for result in found]
    if as_json:
        print_json({"results": results})
        return
    for result in results:
        where = f"{result['file']} [{result['start']}:{result['end']}]" if segments else result["file"]
        label = f"{result['action']} ({result['probability']:.0%})"
        out.print(printable(f"{where}: unknown; nearest is {label}" if result.get("unknown") else f"{where}: {label}"))
    if not results:
        out.print("No known action was found")


@reads_recordings
def transfer(
    source: Annotated[str, typer.Argument(help="The motion.")],
    targets: Annotated[list[str], typer.Argument(help="Recordings of the person who should perform it.")],
    options: "ReadOptions",
    result: Annotated[Path, typer.Option("--out", help="Keypoints, a GIF or an MP4, by extension.")],
    take: Annotated[
        list[str] | None,
        typer.Option(metavar="FACTOR", help="Only this from the target: im (style), hs (body) or mc (motion)."),
    ] = None,
    blend: Annotated[list[str] | None, typer.Option(metavar="FILE", help="A second person, to mix in.")] = None,
    share: Annotated[
        float | None, typer.Option(min=0, max=1, help="How much of the second person.", show_default="0.5")
    ] = None,
    view: ViewOption = View.alone,
    renderer: RendererOption = None,
    model: ModelFolder = None,
    name: Name = DEFAULT_NAME,
    as_json: AsJson = False,
) -> None:
    """Have the target person perform the source's motion."""
    from kinetune.drawing.animation import save_animation
    from kinetune.formats.files import WRITERS, write_file
    from kinetune.skeleton.layouts import BODY15

    if (suffix := result.suffix.lower()) not in ("", *(suffixes := (".mp4", ".gif", *WRITERS))):
        raise UserError(
            f"{result}: cannot write '{result.suffix}' files; use one of {', '.join(suffixes)}, or a folder"
        )
    if suffix != ".mp4" and (view != View.alone or renderer):
        raise UserError(f"{result}: --view and --renderer are for videos; end --out in .mp4")
    if share is not None and not blend:
        raise UserError("--share needs a second person; pass their recordings with --blend")
    _refuse_overwriting(result, [source, *targets, *(blend or ())])
    filming = Filming(source, view, renderer, name) if suffix == ".mp4" else None
    chosen = chosen_model("transfer", model, name)  # before reading, which for videos takes a while
    motion = _read_one(source, options)
    main_person = options.model_copy(update={"follow": 1})
    people, second = _read(targets, main_person), _read(blend or [], main_person)
    if len(names := {clip.person for clip in people} - {None}) > 1:
        print_remarks([f"the target's clips are labelled as {len(names)} people, whose average is taken"], [])
    clip = chosen.transfer(
        motion,
        chosen.person(people).blend(chosen.person(second), 0.5 if share is None else share) if second else people,
        take,
    )
    if projected := any(each.axes == 3 for each in (motion, *people, *second)):
        err.print("3-D input was projected to the camera's 2-D view")
    if filming:
        if model is None:  # whoever names a folder may have no registry
            filming.use_renderer_of(targets)
        filming.write(clip, result)
    elif suffix == ".gif":
        result.parent.mkdir(parents=True, exist_ok=True)
        save_animation({"": clip.joints}, BODY15, result, clip.fps or 30)
    else:
        write_file(clip, result)
    _conclude(clip, result, filming, as_json, layout=clip.layout, projected=projected)


@reads_recordings
def render(
    source: Annotated[str, typer.Argument(help="A recording.")],
    options: "ReadOptions",
    result: Annotated[Path, typer.Option("--out", help="An MP4 file.")],
    view: ViewOption = View.alone,
    renderer: RendererOption = None,
    name: Name = DEFAULT_NAME,
    as_json: AsJson = False,
) -> None:
    """Write a recording's motion as a video, of a figure or of a renderer's person."""
    if result.suffix.lower() != ".mp4":
        raise UserError(f"{result}: videos are written as MP4; end --out in .mp4")
    _refuse_overwriting(result, [source])
    filming = Filming(source, view, renderer, name)
    filming.write(clip := _read_one(source, options), result)
    _conclude(clip, result, filming, as_json)


def _refuse_overwriting(result: Path, inputs: list[str]) -> None:
    if result.resolve() in [Path(path).resolve() for path in inputs]:
        raise UserError(f"{result}: is one of the inputs; choose another --out")


def _conclude(clip: "Clip", result: Path, filming: Filming | None, as_json: bool, **facts: Any) -> None:
    renderer = filming and filming.renderer_name
    if as_json:
        print_json({"out": str(result), "frames": clip.frames, **facts} | ({"renderer": renderer} if filming else {}))
    else:
        out.print(f"{clip.frames} frames are in {result}" + (f", drawn by the renderer {renderer}" if renderer else ""))


def _read_one(path: str, options: "ReadOptions") -> "Clip":
    clip, *others = _read([path], options)
    if others:
        raise UserError(f"{path}: holds {len(others) + 1} clips; name one")
    return clip


def _read(paths: list[str], options: "ReadOptions") -> list["Clip"]:
    from kinetune.datasets.reading import read_source
    from kinetune.datasets.sources import discover

    found = []
    for path in paths:
        clips, summary = read_source(source := discover(path, options))
        print_remarks(summary.describe_notes(), summary.skipped)
        folder = Path(path).is_dir() or source.entries[0].files[0].member
        found += [replace(clip, source=_within(path, clip.source, len(clips))) for clip in clips] if folder else clips
    return found


def _within(folder: str, name: str | None, clips: int) -> str:
    """Pose estimators give every output the same name, so only the folder tells them apart."""
    return folder if clips == 1 else f"{folder.rstrip('/')}/{name}"
