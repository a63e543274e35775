"""Labelled takes in the form that transfer models and judges train on."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import FRAMES, to_window


@dataclass(frozen=True)
class Performances:
    joints: Floats  # (takes, 64, 15, 2)
    people: NDArray[np.str_]
    motions: NDArray[np.str_]

    @classmethod
    def of(cls, clips: Sequence[Clip]) -> Self:
        """Leaves out clips that lack a person, an action or part of the body."""
        windows, people, motions = [], [], []
        for clip in clips:
            if clip.person is not None and clip.action is not None:
                with suppress(UserError):
                    windows.append(to_window(clip))
                    people.append(clip.person)
                    motions.append(clip.action)
        joints = np.array(windows, np.float32).reshape(-1, FRAMES, len(BODY15.joints), 2)
        return cls(joints, np.array(people, str), np.array(motions, str))

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(self.joints[rows], self.people[rows], self.motions[rows])

    def by(self, people: Collection[str]) -> Self:
        return self[np.isin(self.people, list(people))]

    def shared(self) -> Self:
        """The takes whose motion someone else performs too, by people who perform two or more such motions."""
        pairs = np.unique(np.stack([self.people, self.motions]), axis=1)
        people, motions = (np.unique(row, return_counts=True) for row in pairs)
        kept = np.isin(self.people, people[0][people[1] > 1]) & np.isin(self.motions, motions[0][motions[1] > 1])
        return self if kept.all() else self[kept].shared()

    def clips(self) -> list[Clip]:
        labelled = zip(self.joints, self.people.tolist(), self.motions.tolist(), strict=True)
        return [Clip(joints, BODY15.name, "m", person=person, action=motion) for joints, person, motion in labelled]
