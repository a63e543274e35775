"""Joints from arrays and tables, which state neither units nor axes."""

from kinetune.formats import mediapipe
from kinetune.formats.detections import in_picture
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import MEDIAPIPE33
from kinetune.skeleton.orientation import orient


def interpret(clip: Clip, options: ReadOptions) -> Clip:
    if clip.layout == MEDIAPIPE33.name and options.up is None:
        return mediapipe.interpret(clip, options)
    if clip.axes == 2:
        clip = in_picture(clip, options, units="px" if options.size else clip.units)
    # A Kinect's axes are known, and must hold for someone who lies on the floor as well.
    return orient(clip, options.up or ("y" if clip.axes == 3 and clip.layout.startswith("kinect") else None))
