"""The one record that every reader returns and every model takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.conversion import convert_joints
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import Floats, get_layout

# Far beyond any picture or room, and small enough that squares stay finite in float32.
MAX_COORDINATE = 1e9


@dataclass(frozen=True, eq=False)
class Clip:
    """One person's motion: `joints` is (frames, joints, 2 or 3) float32, with NaN for missing.

    2-D clips are pictures: y points down, and a person who faces the camera has their left at +x.
    3-D clips are Kinect's camera space: y points up, z away from the camera, and that person's left is at -x.
    """

    joints: Floats
    layout: str
    units: str | None = None  # "m", "px", or None when unknown
    fps: float | None = None
    person: str | None = None
    action: str | None = None
    take: str | None = None
    split: str | None = None  # "train", "validation" or "test", where the data set says
    source: str | None = None
    camera: str | None = None
    width: int | None = None  # of the picture, in pixels
    height: int | None = None
    confidence: Floats | None = None  # (frames, joints), from a pose estimator
    partner: Floats | None = None  # like `joints`: the other person of a two-person action
    history: History = field(default_factory=History, repr=False)

    def __post_init__(self) -> None:
        joints, expected = np.asarray(self.joints), len(get_layout(self.layout).joints)
        if joints.ndim != 3 or joints.shape[1] != expected or joints.shape[2] not in (2, 3) or not len(joints):
            raise UserError(
                f"joints have shape {joints.shape}, but layout {self.layout} needs (frames, {expected}, 2 or 3) "
                "with at least one frame"
            )
        for name, shape in ("joints", joints.shape), ("confidence", joints.shape[:2]), ("partner", joints.shape):
            if (values := getattr(self, name)) is not None:
                if np.shape(values) != shape:
                    raise UserError(f"{name} has shape {np.shape(values)}, but the joints need {shape}")
                check_range(values)
                object.__setattr__(self, name, np.ascontiguousarray(values, np.float32))

    @property
    def frames(self) -> int:
        return len(self.joints)

    @property
    def axes(self) -> int:
        return self.joints.shape[2]

    def with_joints(self, joints: Floats, layout: str | None = None) -> Self:
        """The same labels on other joints. Confidence and partner belong to the old ones, and are dropped."""
        return replace(self, joints=joints, layout=layout or self.layout, confidence=None, partner=None)

    def to_layout(self, name: str) -> Self:
        if name == self.layout:
            return self
        source, target = get_layout(self.layout), get_layout(name)
        return replace(self, layout=name, **self._arrays(lambda values: convert_joints(values, source, target)))

    def to_2d(self) -> Self:
        """A 3-D clip as the camera sees it, without perspective."""
        if self.axes == 2:
            return self
        return replace(self, **self._arrays(lambda values: -values[..., :2] if values.ndim == 3 else values))

    def cut(self, start: int, end: int) -> Self:
        """Frames `start` up to, but without, `end`. Frames before the first show nobody."""

        def window(values: Floats) -> Floats:
            lead = np.full((max(-start, 0), *values.shape[1:]), np.nan if values.ndim == 3 else 0, np.float32)
            return np.concatenate([lead, values[max(start, 0) : end]])

        return replace(self, **self._arrays(window))

    def noted(self, *notes: str) -> Self:
        return replace(self, history=self.history.noted(*notes))

    def _arrays(self, change: Callable[[Floats], Floats]) -> dict[str, Any]:
        arrays = {"joints": self.joints, "confidence": self.confidence, "partner": self.partner}
        return {name: change(values) for name, values in arrays.items() if values is not None}


def check_range(values: Floats) -> None:
    if (np.abs(values) > MAX_COORDINATE).any():
        raise UserError(f"a coordinate is infinite or beyond {MAX_COORDINATE:g}; mark missing joints as NaN or null")


def as_clips(clips: Clip | Iterable[Clip]) -> list[Clip]:
    """One clip or several, as a list."""
    found = [clips] if isinstance(clips, Clip) else list(clips)
    if not all(isinstance(clip, Clip) for clip in found):
        raise UserError(
            "models take clips; use read_clips, or wrap each (frames, joints, axes) array as Clip(joints, layout)"
        )
    return found
