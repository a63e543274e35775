"""Following people through frames whose detections come in no fixed order."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.settings import MAX_PEOPLE_IN_FRAME
from kinetune.skeleton.layouts import Floats

Follow = int | Literal["left", "right"]

# How far a person may be from where they were expected, in body sizes: at once, per frame unseen, and at most.
REACH, REACH_PER_FRAME, MAX_REACH = 0.6, 0.1, 2.0
# Among equally good matches, someone seen a moment ago beats someone who left long ago.
_COST_PER_FRAME, _MAX_COSTLY_FRAMES = 0.02, 10
# A track waits this many frames for each one that it was seen in, so a false detection is soon forgotten.
_MEMORY = 10
_MAX_TRACKS_KEPT = 2 * MAX_PEOPLE_IN_FRAME
# A track with less than this share of the main one's weight is a passer-by or a false detection.
_MIN_WEIGHT_SHARE = 0.1
_NO_MATCH = 1e6


@dataclass
class _Track:
    pose: Floats
    frame: int
    size: float
    velocity: Floats
    rows: list[int] = field(default_factory=list)

    def expected(self, frame: int) -> Floats:
        return self.pose + self.velocity * min(frame - self.frame, _MAX_COSTLY_FRAMES)

    def extend(self, row: int, pose: Floats, frame: int, size: float) -> None:
        shifts = (pose - self.pose)[~np.isnan(pose - self.pose)[:, 0]]
        if len(shifts) and frame > self.frame:
            self.velocity = 0.7 * self.velocity + 0.3 * np.median(shifts, axis=0) / (frame - self.frame)
        self.pose = np.where(np.isnan(pose), self.expected(frame), pose)
        self.frame, self.size = frame, 0.7 * self.size + 0.3 * size
        self.rows.append(row)


def find_people(poses: Floats, frames: NDArray[np.int64], quality: Floats) -> list[NDArray[np.intp]]:
    """Each person's rows of `poses` (detections, joints, axes), the main one first: large, clear and long in view."""
    order = np.argsort(frames, kind="stable")
    starts = np.flatnonzero(np.diff(frames[order])) + 1
    if len(starts) + 1 == len(frames):
        return [order]
    groups = np.split(order, starts)
    if (crowd := max(map(len, groups))) > MAX_PEOPLE_IN_FRAME:
        raise UserError(
            f"has {crowd} people in one frame, over the limit of {MAX_PEOPLE_IN_FRAME}; check the frame numbers"
        )
    sizes = np.linalg.norm(np.nanmax(poses, axis=1) - np.nanmin(poses, axis=1), axis=1) + 1e-9
    tracks: list[_Track] = []
    recent: list[_Track] = []
    for rows in groups:
        frame = int(frames[rows[0]])
        recent = [track for track in recent if frame - track.frame <= _MEMORY * len(track.rows)]
        matches = _match(recent, poses[rows], sizes[rows], frame)
        for place, row in enumerate(rows):
            if (track := matches.get(place)) is None:
                track = _Track(poses[row], frame, sizes[row], np.zeros(poses.shape[2]))
                tracks.append(track)
                recent.append(track)
            track.extend(row, poses[row], frame, sizes[row])
        recent = sorted(recent, key=lambda track: -track.frame)[:_MAX_TRACKS_KEPT]
    weights = sizes * quality

    def lightness(rows: NDArray[np.intp]) -> float:
        return -weights[rows].sum()

    fragments = sorted((np.array(track.rows) for track in tracks), key=lightness)
    joined = _join(fragments[:_MAX_TRACKS_KEPT], np.nanmean(poses, axis=1), sizes, frames)
    return sorted(joined + fragments[_MAX_TRACKS_KEPT:], key=lightness)


def choose_person(people: list[NDArray[np.intp]], across: Floats, follow: Follow) -> int:
    """An index into `people`. `across` is each detection's position from the picture's left to its right."""
    if isinstance(follow, int):
        if follow > len(people):
            raise UserError(f"shows only {len(people)} {'people' if people[1:] else 'person'}; lower --follow {follow}")
        return follow - 1
    regulars = [index for index, rows in enumerate(people) if len(rows) >= _MIN_WEIGHT_SHARE * len(people[0])]
    return (min if follow == "left" else max)(regulars, key=lambda index: float(across[people[index]].mean()))


def _join(
    fragments: list[NDArray[np.intp]], centres: Floats, sizes: Floats, frames: NDArray[np.int64]
) -> list[NDArray[np.intp]]:
    """Tracks of one size and place that are never seen together are one person, who left and came back."""
    people: list[tuple[Floats, Any, NDArray[np.intp]]] = []
    for rows in fragments:
        centre, size = np.median(centres[rows], axis=0), np.median(sizes[rows])
        for index, (own_centre, own_size, own_rows) in enumerate(people):
            alike = _mismatch(np.linalg.norm(centre - own_centre), size, own_size) < REACH
            if alike and not np.isin(frames[rows], frames[own_rows]).any():
                people[index] = own_centre, own_size, np.concatenate([own_rows, rows])
                break
        else:
            people.append((centre, size, rows))
    return [rows for *_, rows in people]


def _mismatch(distance: Any, size: Any, other_size: Any) -> Any:
    """The distance in body sizes, with something added for bodies of unlike size."""
    return distance / np.maximum(size, other_size) + np.abs(np.log(size / other_size)) / 4


def _match(tracks: list[_Track], poses: Floats, sizes: Floats, frame: int) -> dict[int, _Track]:
    from scipy.optimize import linear_sum_assignment  # slow to import, and most files show one person

    if not tracks:
        return {}
    expected = np.stack([track.expected(frame) for track in tracks])
    unseen = np.array([frame - track.frame - 1 for track in tracks])[:, None]
    track_sizes = np.array([track.size for track in tracks])[:, None]
    apart = np.linalg.norm(expected[:, None] - poses, axis=3)
    shared = (~np.isnan(apart)).sum(axis=2)
    cost = _mismatch(np.nansum(apart, axis=2) / np.maximum(shared, 1), sizes, track_sizes)
    allowed = (shared > 0) & (cost < np.minimum(REACH + REACH_PER_FRAME * unseen, MAX_REACH))
    cost += _COST_PER_FRAME * np.minimum(unseen, _MAX_COSTLY_FRAMES)
    # Leaving a detection unmatched has a price, or one good match would be given up for two poor ones.
    unmatched = np.where(allowed, cost, _NO_MATCH).min(axis=0).clip(max=MAX_REACH + 1) + REACH / 4
    costs = np.vstack([np.where(allowed, cost, _NO_MATCH), np.where(np.eye(len(poses)), unmatched, _NO_MATCH)])
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {int(place): tracks[track] for track, place in pairs if track < len(tracks)}
