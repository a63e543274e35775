"""Joints from arrays and tables, which state neither units nor axes."""

import numpy as np

from kinetune.formats import mediapipe
from kinetune.formats.detections import in_picture
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import MEDIAPIPE33
from kinetune.skeleton.orientation import orient

_NEAREST = 0.4  # metres: a Kinect sees nothing closer


def interpret(clip: Clip, options: ReadOptions) -> Clip:
    if clip.layout == MEDIAPIPE33.name and options.up is None:
        return mediapipe.interpret(clip, options)
    if clip.axes == 2:
        clip = in_picture(clip, options, units="px" if options.size else clip.units)
    # A Kinect's z is the distance from the camera, also for someone who lies along it.
    from_kinect = clip.axes == 3 and clip.layout.startswith("kinect") and np.nanmin(clip.joints[..., 2]) > _NEAREST
    return orient(clip, options.up, z_is_depth=bool(from_kinect))
