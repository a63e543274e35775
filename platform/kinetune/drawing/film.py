"""A motion as a video: alone, beside the video that it came from, or over it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from PIL import Image

from kinetune.drawing.figure import draw_figure
from kinetune.progress import counted
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats
from kinetune.skeleton.motion import USUAL_FPS, height, to_motion

if TYPE_CHECKING:
    from kinetune.video.reading import Video

View = Literal["alone", "beside", "over"]
SIDE = 512
MAX_SIDE_OVER = 1280
_BACKGROUND, _FLOOR = "#f6f5f2", "#e2e0da"
_MARGIN = 0.15  # of the body's height


class Film(NamedTuple):
    pictures: Iterator[Image.Image]
    size: tuple[int, int]


def save_film(
    clip: Clip,
    path: Path,
    view: View = "alone",
    source: Video | None = None,
    rendered: Iterator[Image.Image] | None = None,
) -> None:
    """The clip as a figure, or else as `rendered` draws it, with the sound of `source`. Only `alone` needs none."""
    from kinetune.video.writing import write_video

    motion = to_motion(clip)
    if view == "over" and source:
        film = _over(motion.joints / motion.scale, source)
    else:
        film = _alone(motion.joints) if rendered is None else _enlarged(rendered)
    if view == "beside" and source:
        film = _beside(film, source, clip.frames)
    write_video(
        counted(film.pictures, "Drawing", "frames", clip.frames), film.size, clip.fps or USUAL_FPS, path, source
    )


def _alone(joints: Floats) -> Film:
    body, low, high = height(joints), joints.min(axis=(0, 1)), joints.max(axis=(0, 1))
    scale = SIDE / ((high - low).max() + 2 * _MARGIN * body)
    poses = (joints - (low + high) / 2) * scale + SIDE / 2
    stage = Image.new("RGB", (SIDE, SIDE), _BACKGROUND)
    stage.paste(_FLOOR, (0, round(np.quantile(poses[..., 1].max(axis=1), 0.1) - 0.1 * body * scale), SIDE, SIDE))
    return Film((_with_figure(stage, pose, body * scale) for pose in poses), stage.size)


def _over(joints: Floats, source: Video) -> Film:
    width, tall = source.fitted(MAX_SIDE_OVER)
    size = _even(width), _even(tall)
    poses = joints * np.divide(size, source.size)
    pairs, body = zip(source.pictures(size, len(poses)), poses, strict=True), height(poses)
    return Film((_with_figure(picture, pose, body) for picture, pose in pairs), size)


def _enlarged(rendered: Iterator[Image.Image]) -> Film:
    """Players would show a small picture small, and H.264 would halve the little colour detail that it has."""
    first = next(rendered)
    size = (max(first.width, SIDE),) * 2
    return Film((picture.resize(size, Image.Resampling.BICUBIC) for picture in chain([first], rendered)), size)


def _beside(film: Film, source: Video, frames: int) -> Film:
    width, tall = film.size
    left = _even(min(source.size[0] * tall / source.size[1], 4 * tall))

    def joined(original: Image.Image, made: Image.Image) -> Image.Image:
        both = Image.new("RGB", (left + width, tall))
        both.paste(original)
        both.paste(made, (left, 0))
        return both

    return Film(map(joined, source.pictures((left, tall), frames), film.pictures), (left + width, tall))


def _with_figure(background: Image.Image, pose: Floats, body: float) -> Image.Image:
    draw_figure(picture := background.copy(), pose, body)
    return picture


def _even(length: float) -> int:
    """H.264 stores colour for pairs of pixels."""
    return max(2, 2 * round(length / 2))
