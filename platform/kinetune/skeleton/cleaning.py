"""Repairs of missing and swapped joints. The timeline is always kept, so that paired performances stay in step."""

from collections import Counter
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.conversion import core_joints
from kinetune.skeleton.flicker import unswap
from kinetune.skeleton.layouts import Floats, Layout, get_layout

WINDOW = 5
MAX_MISSING_SHARE = 1 / 3
# A joint seen in fewer frames than this share is out of the picture, and spoils no frame.
MIN_SEEN_SHARE = 1 / 4
MIN_CONFIDENCE = 0.1
_MAX_PASSES = 8
_TRUNK = {"mid_hip", "hip_center", "pelvis", "spine", "chest", "thorax", "shoulder_center", "neck"}


def clean(clip: Clip) -> Clip:
    """The IDPres paper's rules (section III-A), and left/right flicker. Cleaning a clean clip changes nothing.

    A frame that lacks over a third of its body joints is blanked. A short gap takes the mean of the valid values in a
    centred five-frame window; longer gaps stay NaN.
    """
    layout = get_layout(clip.layout)
    joints, confidence, repairs = _repair(clip.joints, clip.confidence, layout)
    if np.isnan(joints[0, 0, 0]) and np.isnan(joints).all():
        raise UserError("no frame holds a usable skeleton; check that the person was tracked")
    partner = None if clip.partner is None else _repair(clip.partner, None, layout)[0]
    if joints is clip.joints and partner is clip.partner:
        return clip
    return replace(clip, joints=joints, confidence=confidence, partner=partner, history=clip.history.repaired(repairs))


def lost_joints(joints: Floats, layout: Layout) -> NDArray[np.bool_]:
    """(frames, joints): not a number, or at exactly zero, which is how trackers mark a joint that they lost."""
    axes = range(joints.shape[2])
    lost = np.logical_or.reduce([np.isnan(joints[..., axis]) for axis in axes])
    zero = np.logical_and.reduce([joints[..., axis] == 0 for axis in axes])
    trunk = [index for index, joint in enumerate(layout.joints) if joint in _TRUNK]
    if zero[:, trunk].any():
        # In data centred on the trunk, zero is a true position: the rest of the body lies around it.
        others = np.where((lost | zero)[..., None], np.nan, joints)
        low, high = np.fmin.reduce(others, axis=1), np.fmax.reduce(others, axis=1)
        margin = (high - low).max(axis=1, keepdims=True) / 4
        centred = (low < 0).any(axis=1) & ((low < margin) & (high > -margin)).all(axis=1)
        zero[:, trunk] &= ~centred[:, None]
    return lost | zero


def interpolate_gaps(joints: Floats) -> Floats:
    """Bridge every gap with a straight line, and hold the ends. A joint that is never seen stays NaN."""
    missing = np.isnan(joints)
    if not missing.any():
        return joints
    filled, frames = joints.copy(), np.arange(len(joints))
    for joint, axis in np.argwhere(missing.any(axis=0) & ~missing.all(axis=0)):
        seen = ~missing[:, joint, axis]
        filled[:, joint, axis] = np.interp(frames, frames[seen], joints[seen, joint, axis])
    return filled


def _repair(joints: Floats, confidence: Floats | None, layout: Layout) -> tuple[Floats, Floats | None, Counter[str]]:
    """The very same arrays come back when there is nothing to repair."""
    repairs: Counter[str] = Counter()
    # One repair can uncover another, such as a swap beside a filled gap.
    for _ in range(_MAX_PASSES):
        before, lost = joints, lost_joints(joints, layout)
        if any_lost := lost.any():
            repairs["joints at zero taken as missing"] += (lost & ~np.isnan(joints).any(axis=2)).sum()
            joints = np.where(lost[..., None], np.nan, joints)
        if (order := unswap(joints, layout)) is not None:
            repairs["frames with left and right swapped back"] += (order != np.arange(order.shape[1])).any(axis=1).sum()
            joints = np.take_along_axis(joints, order[..., None], axis=1)
            confidence = None if confidence is None else np.take_along_axis(confidence, order, axis=1)
        if any_lost:
            spoilt = _spoilt_frames(joints, layout)
            repairs["frames dropped for lacking over a third of the body"] += spoilt.sum()
            blanked = np.where(spoilt[:, None, None], np.nan, joints)
            joints = _fill_short_gaps(blanked)
            joints[_spoilt_frames(joints, layout)] = np.nan
            filled = np.isnan(blanked[..., 0]) & ~np.isnan(joints[..., 0])
            repairs["joints filled from neighbouring frames"] += filled.sum()
            if confidence is not None and filled.any():
                # Or a tool that reads an exported clip would take the filled joints for missing again.
                confidence = np.where(filled, MIN_CONFIDENCE, confidence)
        if joints is before or np.array_equal(joints, before, equal_nan=True):
            return before, confidence, repairs
    return joints, confidence, repairs


def _spoilt_frames(joints: Floats, layout: Layout) -> NDArray[np.bool_]:
    """Frames that hold some of the body, but too little."""
    seen = ~np.isnan(joints[:, core_joints(layout), 0])
    present = seen.any(axis=1)
    tracked = seen.sum(axis=0) >= MIN_SEEN_SHARE * present.sum()
    return present & ((~seen[:, tracked]).sum(axis=1) > MAX_MISSING_SHARE * tracked.sum())


def _fill_short_gaps(joints: Floats) -> Floats:
    missing, reach = np.isnan(joints[..., 0]), WINDOW // 2
    count, frames = len(joints), np.arange(len(joints))[:, None]
    # A gap is filled whole or not at all; nibbling at its ends would go on with each cleaning.
    last_seen = np.maximum.accumulate(np.where(missing, -reach - 1, frames), axis=0)
    next_seen = np.minimum.accumulate(np.where(missing, count + reach, frames)[::-1], axis=0)[::-1]
    frame, joint = np.nonzero(missing & (next_seen - last_seen <= WINDOW) & ~missing.all(axis=0))
    around = frame[:, None] + np.arange(-reach, reach + 1)
    windows = joints[around.clip(0, count - 1), joint[:, None]]
    windows[(around < 0) | (around >= count)] = np.nan
    filled = joints.copy()
    filled[frame, joint] = np.nanmean(windows, axis=1)
    return filled
