"""The copies of a clip that a recogniser trains on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from kinetune.recognition.config import RecognizerConfig
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import mirror, turn
from kinetune.skeleton.layouts import Floats, get_layout

# A camera is seldom straight ahead, and a 2-D clip cannot be turned afterwards.
VIEWS = np.radians([0, -35, 35])


def copies(clip: Clip, axes: int, config: RecognizerConfig) -> list[Clip]:
    """The clip itself comes first. All have `axes` axes."""
    clips = [clip]
    if config.project_2d and clip.axes == 3:
        clips = [_moved(clip, partial(turn, radians=view)) for view in VIEWS]
    if config.mirror:
        clips += [_moved(each, partial(mirror, layout=get_layout(clip.layout))) for each in clips]
    if clip.partner is not None and not np.isnan(clip.partner).all(axis=0).any():
        # Which of two people a file lists first is chance.
        clips += [replace(each, joints=each.partner, partner=each.joints) for each in clips if each.partner is not None]
    return [each.to_2d() for each in clips] if axes == 2 else clips


def _moved(clip: Clip, move: Callable[[Floats], Floats]) -> Clip:
    return replace(clip, joints=move(clip.joints), partner=None if clip.partner is None else move(clip.partner))
