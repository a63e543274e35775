"""All that the pose estimator saw in a video, before anyone is chosen to follow."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from kinetune.pose.blazepose import BlazePose
from kinetune.pose.watching import watch
from kinetune.progress import counted
from kinetune.skeleton.layouts import MEDIAPIPE33, Floats
from kinetune.video.reading import Video

# The network sees a person at 256 pixels, so larger pictures would only take longer.
WORKING_SIDE = 1280


class Sightings(NamedTuple):
    joints: Floats  # (sightings, 33, 2), in pixels of the upright picture
    confidence: Floats
    frames: NDArray[np.int64]  # of each sighting
    times: Floats  # of each frame
    size: NDArray[np.int64]

    @classmethod
    def of(cls, video: Video, estimator: BlazePose) -> Self:
        size, joints = video.fitted(WORKING_SIDE), len(MEDIAPIPE33.joints)
        pictures = counted(video.pictures(size), "Finding poses", "frames", len(video.times))
        seen = [(frame, pose) for frame, poses in enumerate(watch(estimator, pictures)) for pose in poses]
        points = np.reshape([pose.joints for _, pose in seen], (-1, joints, 2)) * np.divide(video.size, size)
        confidence = np.reshape([pose.confidence for _, pose in seen], (-1, joints))
        frames = np.array([frame for frame, _ in seen], np.int64)
        return cls(points.astype(np.float32), confidence.astype(np.float32), frames, video.times, np.array(video.size))

    @classmethod
    def load(cls, data: bytes) -> Self:
        return cls(**load(data))

    def dump(self) -> bytes:
        return save(self._asdict())
