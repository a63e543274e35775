"""A person's videos as square pictures with poses, for a renderer to learn from."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetune.datasets.entries import Entry
from kinetune.datasets.reading import read_source
from kinetune.datasets.sources import Source
from kinetune.errors import UserError
from kinetune.formats.video import content_digest, open_video
from kinetune.rendering.config import RendererConfig
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import height

Pictures = NDArray[np.uint8]  # (pictures, size, size, 3)
MIN_FRAMES = 10
# In heights of the body: room beyond the outermost joints, and for raised arms that the videos may not show.
_MARGIN, _MIN_SIDE = 0.15, 1.65


@dataclass(frozen=True, eq=False)
class Footage:
    pictures: Pictures
    poses: Floats  # (pictures, 15, 2), in pixels
    scenes: NDArray[np.intp]  # which video each is from
    held_out: NDArray[np.bool_]
    videos: tuple[str, ...]  # the digests of their content

    @classmethod
    def of(cls, entries: Sequence[Entry], config: RendererConfig) -> Self:
        most = max(config.max_frames // len(entries), MIN_FRAMES)
        pictures, poses = zip(*(_scene(entry, config.size, most) for entry in entries), strict=True)
        counts = [len(each) for each in poses]
        # A stretch, not scattered frames, whose neighbours in training would give them away.
        held_out = [np.arange(count) >= count - max(round(config.held_out * count), 1) for count in counts]
        scenes = np.repeat(np.arange(len(counts)), counts)
        videos = tuple(content_digest(entry.files[0]) for entry in entries)
        return cls(np.concatenate(pictures), np.concatenate(poses), scenes, np.concatenate(held_out), videos)

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(repr((self.videos, self.pictures.shape)).encode())
        digest.update(self.held_out.tobytes() + self.poses.round().tobytes())
        return digest.hexdigest()[:16]

    def training(self, scene: int) -> NDArray[np.intp]:
        return np.flatnonzero((self.scenes == scene) & ~self.held_out)

    def body_height(self, scene: int) -> float:
        return height(self.poses[self.training(scene)])

    def reference(self, scene: int) -> int:
        """The training frame in which the person stands tallest, and so shows most of themselves."""
        frames = self.training(scene)
        heads, ankles = BODY15.index("head"), [BODY15.index("left_ankle"), BODY15.index("right_ankle")]
        return int(frames[(self.poses[frames][:, ankles, 1].mean(axis=1) - self.poses[frames, heads, 1]).argmax()])


def _scene(entry: Entry, size: int, most: int) -> tuple[Pictures, Floats]:
    if any(segment.start or segment.end for segment in entry.segments):
        raise UserError(f"{entry.name}: a renderer trains on whole videos; pass the file, not a manifest's part of it")
    (clip, *_), _ = read_source(Source(entry.name, [entry]))
    poses = clip.to_layout(BODY15.name).joints
    whole = np.flatnonzero(~np.isnan(poses).any(axis=(1, 2)))
    if len(whole) < MIN_FRAMES:
        raise UserError(
            f"{entry.name}: shows the whole body in {len(whole)} frames, and a renderer needs {MIN_FRAMES}; "
            "film the person from head to foot"
        )
    chosen = whole[np.linspace(0, len(whole) - 1, min(len(whole), most)).round().astype(np.intp)]
    video = open_video(entry.files[0])
    corner, side = _view(poses[chosen], np.array(video.size))
    # Decoded straight to the scale of the view.
    scaled = np.maximum(np.rint(np.array(video.size) * size / side), 1).astype(int)
    scale = scaled / video.size
    left, top = np.rint(corner * scale).astype(int).tolist()
    frames, wanted = video.pictures(tuple(scaled.tolist()), clip.frames), set(chosen.tolist())
    box = left, top, left + size, top + size
    pictures = [np.asarray(picture.crop(box)) for number, picture in enumerate(frames) if number in wanted]
    return np.stack(pictures), (poses[chosen] * scale - (left, top)).astype(np.float32)


def _view(poses: Floats, picture: NDArray[np.intp]) -> tuple[Floats, float]:
    """The top left corner and the side of one square that holds every pose, within the picture where it can be."""
    body = height(poses)
    low, high = poses.min(axis=(0, 1)) - _MARGIN * body, poses.max(axis=(0, 1)) + _MARGIN * body
    side = float(max(*(high - low), _MIN_SIDE * body))
    corner = np.array([(low[0] + high[0] - side) / 2, high[1] - side])
    return corner.clip(np.minimum(picture - side, 0), np.maximum(picture - side, 0)), side
