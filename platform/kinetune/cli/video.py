"""Commands for videos, their weights and their renderer."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kinetune.cli.filming import NO_RENDERER
from kinetune.cli.options import reads_recordings
from kinetune.cli.output import AsJson, Name, keeping_stdout_clear, out, print_json, print_remarks, printable
from kinetune.errors import UserError
from kinetune.settings import DEFAULT_NAME
from kinetune.video import require_extra

if TYPE_CHECKING:
    from kinetune.formats.options import ReadOptions
    from kinetune.rendering.config import RendererConfig


class Preset(StrEnum):
    small = "small"
    paper = "paper"


def weights() -> None:
    """Download the pose estimator's weights, and those that training a renderer needs (80 MB)."""
    from kinetune.weights import download_weights

    require_extra()
    out.print(f"The weights are in {download_weights()}")


def align(
    path: Annotated[str, typer.Argument(metavar="FOLDER", help="Videos of one choreography, to the same music.")],
    manifest: Annotated[
        Path | None, typer.Option("--out", help="The manifest to write.", show_default="FOLDER/manifest.csv")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Put videos in step by their sound, and write their offsets as a manifest."""
    require_extra()
    from kinetune.datasets.soundtracks import align_by_sound, as_manifest
    from kinetune.datasets.sources import discover
    from kinetune.formats.staging import write_whole

    if manifest is None and Path(path).is_file():
        raise UserError(f"{path}: is a file; pass the folder that holds all the videos")
    if (manifest := manifest or Path(path, "manifest.csv")).exists():
        raise UserError(f"{manifest}: exists already; remove it, or choose another --out")
    starts, skipped = align_by_sound(discover(path))
    write_whole(as_manifest(starts, manifest.parent), manifest)
    if as_json:
        found = [{"file": start.entry.name, "seconds": start.seconds, "offset": start.frame} for start in starts]
        print_json({"out": str(manifest), "videos": found, "skipped": skipped})
        return
    print_remarks([], skipped)
    for start in starts:
        out.print(printable(f"{start.entry.name}: from {start.seconds:.2f} s, frame {start.frame}"))
    out.print(f"The offsets are in {manifest}")


@reads_recordings
def train_renderer(
    paths: Annotated[list[str], typer.Argument(metavar="VIDEO", help="Videos of one person, or folders of them.")],
    options: "ReadOptions",
    preset: Annotated[Preset, typer.Option(help="small is for CPUs; paper is 512x512, for a GPU.")] = Preset.small,
    config: Annotated[Path | None, typer.Option(help="YAML that overrides the preset's settings.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="How long to train.", show_default="the preset's")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint, if there is one.")] = False,
    alias: Annotated[str, typer.Option(help="Its name in the registry; give each person their own.")] = "champion",
    cpus: Annotated[int | None, typer.Option(min=1, help="Cores to train on.", show_default="up to 8")] = None,
    name: Name = DEFAULT_NAME,
    as_json: AsJson = False,
) -> None:
    """Learn to draw one person in any pose, and register the renderer."""
    require_extra()
    from kinetune.cluster.jobs import require_lasting_state
    from kinetune.datasets.sources import discover

    require_lasting_state()
    # MLflow would refuse these only when the training is over.
    if not re.fullmatch(r"[\w-]{1,100}", alias, re.ASCII) or re.fullmatch(rf"latest|v\d+|{NO_RENDERER}", alias.lower()):
        raise UserError(f"'{alias}' cannot be an alias; use a name of letters, digits, '_' and '-', such as ana")
    settings = _settings(preset, config, steps)
    videos = list({entry.files[0]: entry for path in paths for entry in discover(path, options).videos()}.values())
    # Only now, so that a mistake in the arguments is reported before seconds of imports.
    from kinetune.sweep import renderer_job

    with keeping_stdout_clear():
        summary = renderer_job.train_renderer(renderer_job.Job(videos, settings, name, alias, resume, cpus))
    if as_json:
        print_json(summary)
        return
    out.print("On the held-out end of each video, around the person:")
    for method, scores in summary["held_out"].items():
        out.print(f"  {method.replace('_', ' '):<20} PSNR {scores['psnr']:5.2f} dB   SSIM {scores['ssim']:.3f}")
    verdict = "is now" if summary["promoted"] else "is not"
    out.print(printable(f"{summary['model']} version {summary['version']} {verdict} @{alias}: {summary['reason']}"))


def _settings(preset: Preset, path: Path | None, steps: int | None) -> "RendererConfig":
    from kinetune.formats.yaml_file import read_yaml
    from kinetune.rendering.config import PRESETS, RendererConfig

    written: Any = path and read_yaml(path)
    if not isinstance(written or {}, dict):
        raise UserError(f"{path}: is not a mapping of settings; write lines such as 'size: 128'")
    return RendererConfig.check(
        dict(PRESETS[preset]) | (written or {}) | ({"steps": steps} if steps else {}), str(path)
    )
