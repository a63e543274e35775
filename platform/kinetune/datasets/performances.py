"""Labelled takes in the form that transfer models and judges train on."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import resample, turn
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import FRAMES, USUAL_FPS, to_motion

# An animated character has no camera, so it is seen from these sides, in degrees.
YAWS = (-90, -60, -30, 0, 30, 60, 90)


@dataclass(frozen=True, eq=False)
class Performances:
    joints: Floats  # (takes, 64, 15, 2): each a whole take, resampled
    people: NDArray[np.str_]
    motions: NDArray[np.str_]
    views: NDArray[np.intp]  # the yaw
    rates: Floats  # frames a second, after resampling

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> Self:
        """Leaves out clips that lack a person, an action or part of the body."""
        rows = []
        for clip in clips:
            if clip.person is not None and clip.action is not None:
                with suppress(UserError):
                    for yaw, view in _views(clip).items():
                        motion = to_motion(view)
                        rate = motion.fps * FRAMES / len(motion.joints)
                        rows.append((resample(motion.joints, FRAMES), clip.person, clip.action, yaw, rate))
        windows, people, motions, views, rates = zip(*rows, strict=True) if rows else [()] * 5
        joints = np.array(windows, np.float32).reshape(-1, FRAMES, len(BODY15.joints), 2)
        return cls(joints, np.array(people, str), np.array(motions, str), np.array(views, np.intp), np.array(rates))

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(*(column[rows] for column in vars(self).values()))

    @property
    def fps(self) -> float:
        return float(np.median(self.rates))

    def by(self, people: Collection[str]) -> Self:
        return self[np.isin(self.people, list(people))]

    def with_joints(self, joints: Floats) -> Self:
        return replace(self, joints=joints)

    def shared(self) -> Self:
        """The takes whose motion someone else performs too, by people who perform two or more such motions."""
        pairs = np.unique(np.stack([self.people, self.motions]), axis=1)
        people, motions = (np.unique(row, return_counts=True) for row in pairs)
        kept = np.isin(self.people, people[0][people[1] > 1]) & np.isin(self.motions, motions[0][motions[1] > 1])
        return self if kept.all() else self[kept].shared()

    def clips(self) -> list[Clip]:
        labelled = zip(self.joints, self.people.tolist(), self.motions.tolist(), strict=True)
        return [Clip(joints, BODY15.name, "m", USUAL_FPS, person, motion) for joints, person, motion in labelled]


def _views(clip: Clip) -> dict[int, Clip]:
    if clip.axes == 3 and re.search(r"\.bvh\b", clip.source or "", re.IGNORECASE):
        return {yaw: clip.with_joints(turn(clip.joints, np.radians(yaw))) for yaw in YAWS}
    return {0: clip}
