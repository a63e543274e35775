"""Long recordings of one choreography, as Dancer101 has them, cut into clips that are in step from person to person."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from kinetune.errors import UserError
from kinetune.skeleton.alignment import find_lag
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import resample
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import FRAMES, USUAL_FPS, to_motion

MIN_MOTIONS = 3  # one for the gallery, and more to probe with
# Two people who dance one choreography correlate by far more, and two choreographies by far less.
MIN_CORRELATION = 0.3


def cut_choreographies(clips: Sequence[Clip], aligned: bool) -> list[Clip]:
    """Each 64 frames as a motion of their own, if there are too few motions otherwise. Other data is left as it is.

    `aligned` says that recordings start at the same beat. If not, they are put in step by their motion.
    """
    actions = {clip.action for clip in clips}
    if len(actions) >= MIN_MOTIONS or np.median([clip.frames for clip in clips]) < MIN_MOTIONS * FRAMES:
        return list(clips)
    if all(clip.person is None for clip in clips) and actions == {None}:
        clips = [replace(clip, person=clip.take or clip.source) for clip in clips]
    fps = min(float(np.median([clip.fps or USUAL_FPS for clip in clips])), USUAL_FPS)
    by_action = defaultdict(list)
    for clip in clips:
        with suppress(UserError):
            motion = to_motion(clip)
            joints = resample(motion.joints, max(1, round(clip.frames * fps / motion.fps)))
            by_action[clip.action].append(
                Clip(joints, BODY15.name, "m", fps, clip.person, clip.action, split=clip.split)
            )
    return [part for recordings in by_action.values() for part in _parts(recordings, aligned)]


def _parts(recordings: list[Clip], aligned: bool) -> Iterator[Clip]:
    reference = max(recordings, key=lambda recording: recording.frames).joints
    lags = [(0, 1.0) if aligned else find_lag(each.joints, reference, BODY15) for each in recordings]
    for recording, (lag, correlation) in zip(recordings, lags, strict=True):
        if correlation >= MIN_CORRELATION:
            for start in range(lag % FRAMES, recording.frames - FRAMES + 1, FRAMES):
                motion = f"{recording.action or 'choreography'}, part {(start - lag) // FRAMES + 1}"
                yield replace(recording.cut(start, start + FRAMES), action=motion)
