"""NTU RGB+D 60 and 120: `SsssCcccPpppRrrrAaaa.skeleton`, with Kinect v2's 25 joints for each body in view."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.formats.detections import NOBODY
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.following import choose_person
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import KINECT25, Floats
from kinetune.skeleton.timeline import place

NAME = "ntu"
_FILE_NAME = re.compile(r"S(\d{3})C(\d{3})P(\d{3})R(\d{3})A(\d{3})\.skeleton", re.IGNORECASE)
# The cross-subject protocol of both releases.
TRAINING_PEOPLE = frozenset((
    1, 2, 4, 5, 8, 9, 13, 14, 15, 16, 17, 18, 19, 25, 27, 28, 31, 34, 35, 38, 45, 46, 47, 49, 50, 52, 53, 54, 55, 56,
    57, 58, 59, 70, 74, 78, 80, 81, 82, 83, 84, 85, 86, 89, 91, 92, 93, 94, 95, 97, 98, 100, 103,
))  # fmt: skip
_ONE_PERSON_ACTIONS = frozenset(f"A{action:03}" for action in (*range(1, 50), *range(61, 106)))
_MAX_BODIES = 100


def labels(file_name: str) -> dict[str, Any]:
    """Actions keep the data set's own codes, A001 to A120."""
    if not (name := _FILE_NAME.fullmatch(file_name)):
        return {}
    setup, camera, person, repeat, action = name.groups()
    return {
        "person": str(int(person)),
        "action": f"A{action}",
        "take": f"S{setup}C{camera}R{repeat}",
        "camera": str(int(camera)),
        "split": "train" if int(person) in TRAINING_PEOPLE else "test",
    }


def read(file: File, options: ReadOptions) -> list[Clip]:
    from kinetune.formats.ntu_scanner import scan  # numba is slow to import

    count, frames, ids, points = scan(file.read())
    if not len(frames):
        raise UserError(NOBODY)
    people = _people(frames, ids, points)
    chosen = people.pop(choose_person(people, -points[:, 0, 0], options.follow))
    named, span = labels(file.name), range(count)
    # In an action for one, a second body is furniture or a reflection.
    other = people[0] if people and named.get("action") not in _ONE_PERSON_ACTIONS else None
    repairs = {
        "frames without the person kept as gaps": count - len(chosen),
        "detections of other people left out": len(frames) - len(chosen) - (0 if other is None else len(other)),
    }
    joints = place(points[chosen], frames[chosen], span)
    partner = None if other is None else place(points[other], frames[other], span)
    return [Clip(joints, KINECT25.name, "m", 30, partner=partner, history=History(NAME).repaired(repairs), **named)]


def _people(frames: NDArray[np.int64], ids: NDArray[np.int64], points: Floats) -> list[NDArray[np.intp]]:
    """Each person's rows, the one who moves most first. Kinect gives a new id to someone whom it lost for a moment."""
    if (ids == ids[0]).all() and (np.diff(frames) > 0).all():
        return [np.arange(len(ids))]
    # Files from other exporters repeat one id within a frame; there, the place in the frame tells bodies apart.
    if len(set(zip(frames.tolist(), ids.tolist(), strict=True))) < len(ids):
        ids = np.arange(len(frames)) - np.searchsorted(frames, frames)
    if len(distinct := np.unique(ids)) > _MAX_BODIES:
        raise UserError(f"has {len(distinct)} bodies, over the limit of {_MAX_BODIES}; split the recording")
    people: list[NDArray[np.intp]] = []
    for rows in sorted((np.flatnonzero(ids == body) for body in distinct), key=lambda rows: rows[0]):
        gone = [index for index, earlier in enumerate(people) if frames[earlier[-1]] < frames[rows[0]]]
        apart = {index: np.linalg.norm(points[people[index][-1], 0] - points[rows[0], 0]) for index in gone}
        if apart and apart[nearest := min(apart, key=apart.__getitem__)] < 1:  # metres
            people[nearest] = np.concatenate([people[nearest], rows])
        else:
            people.append(rows)
    return sorted(people, key=lambda rows: -len(rows) * np.sqrt(np.nansum(points[rows].var(axis=0))))
