"""Long recordings of one choreography, as Dancer101 has them, cut into clips that are in step from person to person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.alignment import find_lag
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import resample
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import FRAMES, USUAL_FPS, to_motion

MIN_MOTIONS = 3  # one for the gallery, and more to probe with
MIN_FRAMES = MIN_MOTIONS * FRAMES
# Generated people who dance one choreography correlate by 0.85 or more, and two choreographies by up to 0.4.
MIN_CORRELATION = 0.45
MIN_SHARE_OF_USUAL = 0.6  # of the others' correlation
REFERENCES_TRIED = 3  # the longest recording may be the odd one


def cut_choreographies(clips: Sequence[Clip], aligned: bool) -> tuple[list[Clip], list[str]]:
    """Each 64 frames as a motion of their own, if there are too few motions otherwise, and what was left out.

    `aligned` says that recordings start at the same beat. If not, they are put in step by their motion.
    """
    actions = {clip.action for clip in clips}
    if len(actions) >= MIN_MOTIONS or np.median([clip.frames for clip in clips]) < MIN_FRAMES:
        return list(clips), []
    if all(clip.person is None for clip in clips) and actions == {None}:
        clips = [replace(clip, person=clip.take or clip.source) for clip in clips]
    fps = min(float(np.median([clip.fps or USUAL_FPS for clip in clips])), USUAL_FPS)
    by_action, left_out = defaultdict(list), []
    parts: list[Clip] = []
    for clip in clips:
        try:
            by_action[clip.action].append(_at_rate(clip, fps))
        except UserError as error:
            left_out.append((clip, str(error)))
    for recordings in by_action.values():
        lags = [0] * len(recordings) if aligned else _lags(recordings)
        for recording, lag in zip(recordings, lags, strict=True):
            if lag is None:
                left_out.append(
                    (recording, "it does not follow the others' choreography (if it does, give offsets in a manifest)")
                )
            else:
                parts += _parts(recording, lag)
    return parts, [f"transfer leaves out {clip.source or clip.person}: {reason}" for clip, reason in left_out]


def _at_rate(clip: Clip, fps: float) -> Clip:
    motion = to_motion(clip)
    if (frames := round(clip.frames * fps / motion.fps)) < MIN_FRAMES:
        raise UserError(f"it is shorter than {MIN_FRAMES} frames at {fps:g} a second")
    return replace(clip.with_joints(resample(motion.joints, frames), BODY15.name), units="m", fps=fps)


def _lags(recordings: list[Clip]) -> list[int | None]:
    """Behind the recording that the others follow best; None for one that does not follow it."""
    references = sorted(recordings, key=lambda recording: -recording.frames)[:REFERENCES_TRIED]
    tries = np.array([[find_lag(each.joints, one.joints, BODY15) for each in recordings] for one in references])
    lags, correlations = tries[np.median(tries[..., 1], axis=1).argmax()].T
    least = max(MIN_CORRELATION, MIN_SHARE_OF_USUAL * np.median(correlations))
    return [int(lag) if correlation >= least else None for lag, correlation in zip(lags, correlations, strict=True)]


def _parts(recording: Clip, lag: int) -> Iterator[Clip]:
    for start in range(lag % FRAMES, recording.frames - FRAMES + 1, FRAMES):
        motion = f"{recording.action or 'choreography'}, part {(start - lag) // FRAMES + 1}"
        yield replace(recording.cut(start, start + FRAMES), action=motion)
