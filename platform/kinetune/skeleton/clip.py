"""The one record that every reader returns and every model takes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.layouts import Floats, convert_joints, get_layout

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

    def __post_init__(self) -> None:
        joints, expected = np.asarray(self.joints), len(get_layout(self.layout).joints)
        if joints.ndim != 3 or joints.shape[1] != expected or joints.shape[2] not in (2, 3) or not len(joints):
            raise UserError(
                f"joints have shape {joints.shape}, but layout {self.layout} needs (frames, {expected}, 2 or 3) "
                "with at least one frame"
            )
        if (np.abs(joints) > MAX_COORDINATE).any():
            raise UserError(
                f"a coordinate is infinite or beyond {MAX_COORDINATE:g}; mark missing joints as NaN or null"
            )
        object.__setattr__(self, "joints", np.ascontiguousarray(joints, np.float32))

    @property
    def frames(self) -> int:
        return len(self.joints)

    @property
    def axes(self) -> int:
        return self.joints.shape[2]

    def with_joints(self, joints: Floats, layout: str | None = None) -> Self:
        """The same labels on other joints."""
        return replace(self, joints=joints, layout=layout or self.layout)

    def to_layout(self, name: str) -> Self:
        if name == self.layout:
            return self
        return self.with_joints(convert_joints(self.joints, get_layout(self.layout), get_layout(name)), name)

    def to_2d(self) -> Self:
        """A 3-D clip as the camera sees it, without perspective."""
        return self if self.axes == 2 else self.with_joints(-self.joints[..., :2])
