"""Videos, through the pose estimator. What it saw is kept, so that a video is looked at once."""

from __future__ import annotations

import hashlib
import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from safetensors import SafetensorError

from kinetune.errors import UserError
from kinetune.formats.detections import follow_person
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.formats.staging import write_whole
from kinetune.settings import home
from kinetune.skeleton.cleaning import clean, interpolate_gaps
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import MEDIAPIPE33
from kinetune.skeleton.motion import USUAL_FPS
from kinetune.skeleton.timeline import even_out
from kinetune.video import require_extra, uploads
from kinetune.weights import POSE_VARIABLE, pose_weights

if TYPE_CHECKING:
    from kinetune.pose.blazepose import BlazePose
    from kinetune.pose.sightings import Sightings
    from kinetune.video.reading import Video

CACHE_VERSION = 1  # raise it when the estimator would see something else
SMOOTHING_SECONDS = 1 / 40
MIN_SIGHTINGS = 3  # a shape in the background passes for a person in a frame or two


def read(file: File, options: ReadOptions) -> list[Clip]:
    seen = sightings(file)
    if len(seen.frames) < min(MIN_SIGHTINGS, len(seen.times)):
        raise UserError("shows nobody; film the person from head to foot, filling a third of the picture or more")
    frames = np.arange(len(seen.times))
    clip = follow_person("video", MEDIAPIPE33, seen.joints, seen.confidence, options, seen.frames, frames)
    width, height = seen.size.tolist()
    # Cleaned first, as blending frames would smear a swap of left and right beyond repair.
    clip = even_out(clean(replace(clip, units="px", width=width, height=height)), seen.times)
    return [_steadied(clip)]


def open_video(file: File) -> Video:
    require_extra()
    from kinetune.video.reading import Video

    if not file.stamp()[0]:
        raise UserError("is empty; copy or export it again")
    return Video(Path(file.path) if file.member is None else file.read())


def sightings(file: File) -> Sightings:
    require_extra()
    from kinetune.pose.sightings import Sightings

    if uploads.are_uploaded():
        uploads.count_frames(len((video := open_video(file)).times))
        return Sightings.of(video, estimator())
    with suppress(OSError, SafetensorError):
        return Sightings.load(cache_file(file).read_bytes())
    seen = Sightings.of(open_video(file), estimator())
    with suppress(OSError):  # a full or read-only home costs only time
        write_whole(seen.dump(), cache_file(file))
    return seen


def cache_file(file: File) -> Path:
    weights = content_digest(File(str(pose_weights())))
    return home() / "keypoints" / f"v{CACHE_VERSION}-{weights[:8]}-{content_digest(file)}.safetensors"


def content_digest(file: File) -> str:
    """The same under any name, and on any machine."""
    return _digest(file, file.stamp())


def estimator() -> BlazePose:
    return _estimator(path := pose_weights(), File(str(path)).stamp(), threading.get_ident())


@lru_cache(maxsize=2**16)
def _digest(file: File, _version: object) -> str:
    if file.member is not None:
        return hashlib.sha256(file.read()).hexdigest()[:32]
    with Path(file.path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


@lru_cache(maxsize=4)
def _estimator(path: Path, _version: object, _thread: int) -> BlazePose:
    """One for each thread, as a network holds the picture that it works on."""
    from PIL import Image

    from kinetune.pose.blazepose import BlazePose, Region

    try:
        loaded = BlazePose(path.read_bytes())
        for network in loaded.find, loaded.pose:
            network(Image.new("RGB", (2, 2)), Region(np.ones(2), np.array([0, -1.0])))
    except Exception as error:  # a file of another kind can trip on anything
        raise UserError(
            f"{path} is not a BlazePose model ({error}); set {POSE_VARIABLE} to a MediaPipe pose landmarker's "
            ".task file, or unset it"
        ) from None
    return loaded


def _steadied(clip: Clip) -> Clip:
    """Each frame is estimated by itself, so a person who stands still would tremble."""
    from scipy.ndimage import gaussian_filter1d  # slow to import

    sigma = SMOOTHING_SECONDS * min(clip.fps or USUAL_FPS, 1000)
    smooth = gaussian_filter1d(interpolate_gaps(clip.joints), max(sigma, 0.1), axis=0, mode="nearest")
    return replace(clip, joints=np.where(np.isnan(clip.joints), np.nan, smooth))
