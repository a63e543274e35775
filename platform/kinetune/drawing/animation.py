"""Skeletons side by side, as an animated GIF."""

import math
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageDraw

from kinetune.skeleton.layouts import Floats, Layout

PANEL = (240, 300)
MARGIN = 28
TITLE_LETTERS = 32
FASTEST_FPS = 50  # browsers slow down anything quicker
_SIDE_COLOURS = {"left": "#0072b2", "right": "#d55e00"}
_TRUNK_COLOUR = "#444444"
_TEXT_SHADES = 12


def save_animation(panels: dict[str, Floats], layout: Layout, path: Path | IO[bytes], fps: float = 30) -> None:
    """`panels` maps a title to 2-D joints. All have one length, and share a scale so that sizes can be compared."""
    lows = np.array([joints.min(axis=(0, 1)) for joints in panels.values()])
    highs = np.array([joints.max(axis=(0, 1)) for joints in panels.values()])
    scale = ((np.array(PANEL) - 2 * MARGIN) / np.maximum((highs - lows).max(axis=0), 1e-9)).min()
    feet = np.column_stack([(lows[:, 0] + highs[:, 0]) / 2, highs[:, 1]])
    placed = [
        (joints - feet[column]) * scale + ((column + 0.5) * PANEL[0], PANEL[1] - MARGIN / 2)
        for column, joints in enumerate(panels.values())
    ]
    fps = min(max(fps, 1), 1000)
    step = math.ceil(fps / FASTEST_FPS)
    shown = [joints[::step] for joints in placed]
    background = _titled(list(panels))
    first, *rest = (_draw(background.copy(), poses, layout) for poses in zip(*shown, strict=True))
    # A GIF counts hundredths of a second. Rounding each frame's end, and not its length, keeps the whole in time.
    ends = 10 * np.round(np.arange(len(rest) + 2) * step * 100 / fps)
    durations = np.diff(ends).tolist() if rest else 1000
    first.save(path, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)


def _titled(titles: list[str]) -> Image.Image:
    """With a palette, since finding one for each frame would take ten times as long as all else."""
    picture = Image.new("RGB", (PANEL[0] * len(titles), PANEL[1]), "white")
    pen = ImageDraw.Draw(picture)
    for column, title in enumerate(titles):
        pen.text(((column + 0.5) * PANEL[0], 8), _fitted(title), _TRUNK_COLOUR, anchor="mt", font_size=14)
    return picture.quantize(_TEXT_SHADES)


def _draw(picture: Image.Image, poses: tuple[Floats, ...], layout: Layout) -> Image.Image:
    pen = ImageDraw.Draw(picture)
    for pose in poses:
        for name, joint, parent in zip(layout.joints, pose.tolist(), pose[layout.parents].tolist(), strict=True):
            colour = _SIDE_COLOURS.get(name.split("_")[0], _TRUNK_COLOUR)
            pen.line([*parent, *joint], colour, width=4)
            pen.circle(joint, 9 if name == "head" else 3, colour)
    return picture


def _fitted(title: str) -> str:
    return title if len(title) <= TITLE_LETTERS else f"{title[: TITLE_LETTERS - 3]}..."
