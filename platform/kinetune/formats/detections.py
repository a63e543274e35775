"""From a pose estimator's detections to one person's clip."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.cleaning import lost_joints
from kinetune.skeleton.clip import Clip, check_range
from kinetune.skeleton.conversion import core_joints
from kinetune.skeleton.following import choose_person, find_people
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import Floats, Layout
from kinetune.skeleton.timeline import place, span_of

Numbers = Sequence[int] | NDArray[np.int64]
NOBODY = "shows nobody in any frame; check that the person was tracked"
_NUMBERED = re.compile(r"(.*?)(\d{1,18})(\D*)", re.DOTALL)
_MAX_PEOPLE_LISTED = 5


def follow_person(
    kind: str,
    layout: Layout,
    points: Floats,
    confidence: Floats | None,
    options: ReadOptions,
    frames: Numbers | None = None,
    written: Numbers | None = None,
) -> Clip:
    """`points` is (detections, joints, axes) and `frames` numbers each; `written` also has the frames with nobody."""
    check_range(points)
    numbers = np.arange(len(points)) if frames is None else np.asarray(frames, np.int64)
    written = np.unique(numbers if written is None else written)
    span = span_of(written)
    # Some exporters have a confidence column and never fill it.
    confidence = np.nan_to_num(confidence) if confidence is not None and (confidence > 0).any() else None
    at_zero = (lost := lost_joints(points, layout)) & ~np.isnan(points).any(axis=2)
    doubtful = np.zeros_like(lost) if confidence is None else ~lost & (confidence < options.min_confidence)
    points = np.where((lost | doubtful)[..., None], np.nan, points)

    body = points[:, core_joints(layout)]
    usable = np.flatnonzero(~np.isnan(body[..., 0]).all(axis=1))
    if not len(usable):
        low = f"has no joint with a confidence of {options.min_confidence:g} or more; lower --min-confidence"
        raise UserError(low if doubtful.any() else NOBODY)
    scores = 1 if confidence is None else confidence[:, core_joints(layout)].clip(0.5, 1)
    quality = (~np.isnan(body[..., 0]) * scores).mean(axis=1)
    people = find_people(body[usable], numbers[usable], quality[usable])
    chosen = choose_person(people, np.nanmean(body[usable, :, 0], axis=1), options.follow)
    rows = usable[people[chosen]]

    history = History(kind, first_frame=span.start, frame_step=span.step).repaired(
        {
            "missing frames kept as gaps": len(span) - len(written),
            "frames without the person kept as gaps": len(written) - len(rows),
            "joints at zero taken as missing": int(at_zero[rows].sum()),
            "low-confidence joints taken as missing": int(doubtful[rows].sum()),
            "detections of other people left out": len(usable) - len(rows),
        }
    )
    if len(people) > 1:
        listed = "; ".join(
            f"{rank} is in {len(own)} frames around x = {np.nanmean(body[usable[own], :, 0]):.4g}"
            for rank, own in enumerate(people[:_MAX_PEOPLE_LISTED], start=1)
        )
        history = history.noted(f"followed person {chosen + 1} of {len(people)} ({listed}); pick another with --follow")
    if span.step > 1:
        history = history.noted(f"frames are numbered in steps of {span.step}, and each step counts as one frame")
    placed = None if confidence is None else place(confidence[rows], numbers[rows], span, empty=0)
    return Clip(place(points[rows], numbers[rows], span), layout.name, confidence=placed, history=history)


def in_picture(clip: Clip, options: ReadOptions, units: str | None = "px") -> Clip:
    """A 2-D clip with the same scale on both axes. Fractions of the picture's width and height lack that."""
    width, height = options.size or (None, None)
    clip = replace(clip, width=width, height=height)
    if not are_fractions(clip.joints):
        return replace(clip, units=units)
    if options.size:
        return replace(clip, joints=clip.joints * np.array(options.size), units="px")
    if options.aspect:
        return replace(clip, joints=clip.joints * np.array([options.aspect, 1]))
    return clip.noted(
        "coordinates look like fractions of the picture, which was assumed to be square; "
        "give --size 1920x1080, --aspect 16:9, or width and height in the manifest"
    )


def are_fractions(points: Floats) -> bool:
    """Estimators place joints that are out of view somewhat beyond 0 to 1."""
    values = points[..., :2][~np.isnan(points[..., :2]).any(axis=-1)]
    return bool(len(values)) and values.max() < 10 and (np.quantile(values, 0.25, axis=0) >= 0).all().item()


def split_number(name: str) -> tuple[str, int | None]:
    """`walk_0012.jpg` -> (`walk_#.jpg`, 12): the name that a video's frames share, and the frame's number."""
    stem, dot, suffix = name.rpartition(".") if "." in name else (name, "", "")
    parts = _NUMBERED.fullmatch(stem[-300:])
    return (f"{stem[:-300]}{parts[1]}#{parts[3]}{dot}{suffix}", int(parts[2])) if parts else (name, None)


def by_video(pictures: Iterable[object]) -> dict[str, tuple[list[int], list[int]]]:
    """For each video among these picture names or ids: the places of its pictures, and their frame numbers."""
    videos: dict[str, tuple[list[int], list[int]]] = {}
    for index, picture in enumerate(pictures):
        video, number = split_number(str(picture))
        places, numbers = videos.setdefault(video, ([], []))
        places.append(index)
        numbers.append(number or 0)
    return videos


def video_title(pattern: str) -> str:
    """`walk_#_keypoints.json` -> `walk`."""
    return pattern.rpartition("#")[0].rstrip("_-. ") if "#" in pattern else pattern
