"""Repairs of missing joints. The timeline is always kept, so that paired performances stay in step."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import binary_propagation

from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import Floats

WINDOW = 5
MAX_MISSING_SHARE = 1 / 3


def clean(clip: Clip) -> Clip:
    """The IDPres paper's rules (section III-A). Cleaning a clean clip changes nothing.

    A frame that lacks over a third of its joints is blanked. A short gap takes the mean of the valid values in a
    centred five-frame window; longer gaps stay NaN.
    """
    # Trackers write zeros for a joint that they lost.
    missing = np.isnan(clip.joints).any(axis=2) | ~clip.joints.any(axis=2)
    # A joint that is at the origin throughout, such as the root of root-centred data, is no loss.
    missing &= clip.joints.any(axis=(0, 2)) | (np.count_nonzero(~clip.joints.any(axis=(0, 2))) != 1)
    if not missing.any():
        return clip
    joints = np.where(missing[..., None], np.nan, clip.joints)
    joints = _blank_spoilt_frames(_fill_short_gaps(_blank_spoilt_frames(joints)))
    if np.isnan(joints).all():
        raise UserError("no frame holds a usable skeleton; check that the person was tracked")
    return clip.with_joints(joints)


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


def _blank_spoilt_frames(joints: Floats) -> Floats:
    missing = np.isnan(joints[..., 0])
    # Joints that are out of the picture throughout spoil nothing.
    tracked = ~missing.all(axis=0)
    spoilt = missing[:, tracked].sum(axis=1) > MAX_MISSING_SHARE * tracked.sum()
    return np.where(spoilt[:, None, None], np.nan, joints)


def _fill_short_gaps(joints: Floats) -> Floats:
    padded = np.pad(joints, ((WINDOW // 2, WINDOW // 2), (0, 0), (0, 0)), constant_values=np.nan)
    windows = sliding_window_view(padded, WINDOW, axis=0)
    counts = (~np.isnan(windows)).sum(axis=-1)
    missing = np.isnan(joints)
    # A gap is filled whole or not at all; nibbling at its ends would go on with each cleaning.
    in_long_gap = binary_propagation(counts == 0, structure=np.ones((3, 1, 1)), mask=missing)
    means = np.nansum(windows, axis=-1) / np.maximum(counts, 1)
    return np.where(missing & ~in_long_gap, means, joints)
