"""Putting numbered or timed frames on an even timeline."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.settings import MAX_FRAMES
from kinetune.skeleton.cleaning import WINDOW
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats

# With more gaps than this for each frame present, the numbers are ids of unrelated pictures, not a video's frames.
MAX_SPARSENESS = 50


def span_of(numbers: NDArray[np.int64]) -> range:
    """Every frame from the first number to the last. A tool that kept each n-th frame gives a step of n."""
    distinct = np.unique(numbers)
    step = int(np.gcd.reduce(np.diff(distinct))) if len(distinct) > 2 else 1
    span = range(int(distinct[0]), int(distinct[-1]) + 1, step)
    _check_length(len(span), len(distinct), f"frame numbers run from {span.start} to {span[-1]}")
    return span


def place(values: Floats, numbers: NDArray[np.int64], span: range, empty: float = np.nan) -> Floats:
    """One row for each frame of the span."""
    placed = np.full((len(span), *values.shape[1:]), empty, np.float32)
    placed[(numbers - span.start) // span.step] = values
    return placed


def even_out(clip: Clip, seconds: Floats) -> Clip:
    """The clip at a steady frame rate, given each frame's time. Frames that are nearly in step stay as they are."""
    steps = np.diff(seconds)
    if (steps < 0).any():
        raise UserError(f"time runs backwards at frame {np.argmax(steps < 0) + 1}; keep one recording in a file")
    if not steps.any():
        return clip
    step, duration = _usual_step(steps), seconds[-1] - seconds[0]
    if np.count_nonzero(steps) < len(steps) / 2:
        # A clock coarser than the frames tells only their mean rate.
        return replace(clip, fps=round(float(len(steps) / duration), 3))
    grid = steady_times(seconds)
    fps = round(float((len(grid) - 1) / duration), 3)
    if len(grid) == clip.frames and np.abs(grid - seconds).max() <= step / 2:
        return replace(clip, fps=fps)

    position = np.interp(grid, seconds, np.arange(clip.frames))
    nearest = np.rint(position).astype(np.intp)
    before = position.astype(np.intp).clip(max=clip.frames - 2)
    share = (position - before)[:, None, None]
    blended = clip.joints[before] * (1 - share) + clip.joints[before + 1] * share
    blended[steps[before] > (WINDOW + 0.5) * step] = np.nan
    # Beside a gap there is nothing to blend with, but a frame that was recorded about then still counts.
    recorded = (np.abs(seconds[nearest] - grid) <= step / 2)[:, None, None]
    joints = np.where(np.isnan(blended) & recorded, clip.joints[nearest], blended)
    confidence = None if clip.confidence is None else clip.confidence[nearest]
    history = clip.history.repaired({"clips resampled to even time steps": 1})
    return replace(clip, joints=joints, confidence=confidence, fps=fps, history=history)


def steady_times(seconds: Floats) -> Floats:
    """The times of the frames that `even_out` gives."""
    step, duration = _usual_step(np.diff(seconds)), seconds[-1] - seconds[0]
    _check_length(duration / step + 1, len(seconds), f"times span {duration:g} s in steps of {step:g} s")
    return np.linspace(seconds[0], seconds[-1], round(duration / step) + 1)


def _usual_step(steps: Floats) -> float:
    typical = np.quantile(steps[steps > 0], 0.5, method="lower")
    return float(steps[np.abs(steps - typical) <= typical / 2].mean())


def _check_length(frames: float, present: int, what: str) -> None:
    if frames > MAX_FRAMES:
        raise UserError(f"{what}, over the limit of {MAX_FRAMES:,} frames; split the recording")
    if frames > MAX_SPARSENESS * max(present, WINDOW):
        raise UserError(f"{what}, but only {present} frames are there; keep one video's frames in a file")
