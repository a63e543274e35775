"""Labelling a stream that has no clip boundaries.

The recogniser knows whole actions, so every few frames it scores windows of several lengths that end there. Dynamic
programming keeps the best way to cover the stream so far with such windows and with gaps.
"""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kinetune.errors import UserError
from kinetune.progress import counted
from kinetune.recognition.inputs import check_fits
from kinetune.recognition.threads import one_thread
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats

if TYPE_CHECKING:
    from kinetune.recognition.trained import TrainedRecognizer

HOPS_PER_ACTION = 12
WINDOW_LENGTHS = 8
LEAST_STRETCH = 1.2
STILLNESS = 0.5  # of the movement in the calmest training clips
MAX_FPS = 1000


class Segment(NamedTuple):
    start: int
    end: int  # the first frame after it
    action: Any
    probability: float


class _Cover(NamedTuple):
    """The best cover of the stream up to some frame."""

    gain: float
    last: Segment | None = None
    probabilities: Floats | None = None
    before: _Cover | None = None


class Stream:
    """Takes constant time per frame, and keeps only the longest window's frames and the segments found."""

    def __init__(self, recognizer: TrainedRecognizer, layout: str, fps: float) -> None:
        if not 0 < fps <= MAX_FPS:
            raise UserError(f"fps must be above 0 and at most {MAX_FPS}, not {fps}")
        self._recognizer, self._layout = recognizer, layout
        shortest, usual, longest = recognizer.durations_ * fps
        # Even if all training clips are equally long, windows must stretch and shrink to meet an action's ends.
        shortest, longest = min(shortest, usual / LEAST_STRETCH), max(longest, usual * LEAST_STRETCH)
        self._hop = max(1, round(usual / HOPS_PER_ACTION))
        hops = np.geomspace(shortest / self._hop, longest / self._hop, WINDOW_LENGTHS).round().clip(min=1)
        self._lengths: list[int] = np.unique(hops.astype(int)).tolist()  # in hops
        self._recent: deque[tuple[Floats, Floats]] = deque(maxlen=self._lengths[-1] * self._hop)
        self._covers = deque([_Cover(0.0)], maxlen=self._lengths[-1])
        self.frames = 0

    def push(self, joints: ArrayLike, partner: ArrayLike | None = None) -> Segment | None:
        """Takes one frame (joints, axes) or several, and returns the latest action. Later frames can revise it."""
        frames = np.array(joints, float, ndmin=3)
        others = np.full(frames.shape, np.nan) if partner is None else np.array(partner, float, ndmin=3)
        clip = Clip(frames, self._layout, partner=others)
        check_fits(clip, self._recognizer.layout_, self._recognizer.axes_)
        if self._recent and self._recent[-1][0].shape != clip.joints.shape[1:]:
            raise UserError("the stream changed between 2-D and 3-D joints; start a new one")
        for pair in counted(zip(clip.joints, others, strict=True), "Segmenting", "frames", clip.frames):
            self._recent.append(pair)
            self.frames += 1
            if self.frames % self._hop == 0:
                self._covers.append(self._extended(self._hop))
        return self._covers[-1].last

    @property
    def probabilities(self) -> Floats | None:
        """Of each action, for the latest segment; None before the first."""
        return self._covers[-1].probabilities

    def finish(self) -> list[Segment]:
        """All segments so far, in order."""
        rest = self.frames % self._hop
        cover: _Cover | None = self._extended(rest) if rest else self._covers[-1]
        segments = []
        while cover and cover.last:
            segments.append(cover.last)
            cover = cover.before
        return segments[::-1]

    def _features(self, window: Clip) -> Floats | None:
        """None if nobody is in view, or if they keep still: the features would magnify the sensor's noise."""
        front_end = self._recognizer.front_end_
        try:
            window = self._recognizer.prepare(window)
            moves = front_end.movement(window) >= STILLNESS * self._recognizer.least_movement_
        except UserError:
            return None
        return front_end.transform(window) if moves else None

    @one_thread
    def _extended(self, step: int) -> _Cover:
        """The best cover up to now, `step` frames after the last one."""
        recognizer, best, found = self._recognizer, self._covers[-1].gain, None
        joints, others = (np.array(frames) for frames in zip(*self._recent, strict=True))
        for hops in (hops for hops in self._lengths if hops <= len(self._covers)):
            length = (hops - 1) * self._hop + step
            partner = None if np.isnan(others[-length:]).all() else others[-length:]
            features = self._features(Clip(joints[-length:], self._layout, partner=partner))
            if features is None:
                continue
            # Calibration saw exactly cut clips. A window that beats motion in general is an action, if a less neat one.
            excess = recognizer.bank_.best_score(features) - min(recognizer.calibration_.least_score, 0)
            if (gain := self._covers[-hops].gain + length * excess) > best:
                best, found = gain, (hops, length, features)
        if found is None:
            return self._covers[-1]
        hops, length, features = found
        probabilities = recognizer.calibration_.probabilities(recognizer.bank_.scores(features))
        action = recognizer.classes_[probabilities.argmax()].item()
        segment = Segment(self.frames - length, self.frames, action, float(probabilities.max()))
        return _Cover(best, segment, probabilities, self._covers[-hops])
