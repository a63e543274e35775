"""A video's pictures and sound, as a player would show them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from PIL import Image

from kinetune.errors import UserError
from kinetune.settings import MAX_FRAMES, MAX_VIDEO_SIDE
from kinetune.skeleton.layouts import Floats

# FFmpeg goes by content, and a playlist that is called clip.mp4 would have it open other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,avi,matroska"}
_MAX_SECONDS_SHORT = 0.5
_DAMAGED = "is a damaged video, or none at all ({}); copy or export it again, as MP4"


class Video:
    """Frames are decoded as they are asked for, and none is kept. The caller names the file in errors."""

    def __init__(self, content: Path | bytes) -> None:
        self._content = content
        with self._opened() as container:
            if not container.streams.video:
                raise UserError(_DAMAGED.format("it has no pictures"))
            stream = container.streams.video[0]
            if max(stream.cctx.width, stream.cctx.height) > MAX_VIDEO_SIDE:
                raise UserError(f"has pictures over the limit of {MAX_VIDEO_SIDE} pixels a side; scale it down")
            self.has_sound = any(each.cctx for each in container.streams.audio)
            self._pixel_aspect = float(stream.sample_aspect_ratio or 1)
            self.times = _frame_times(container)  # in seconds
        with self._opened() as container:
            if (first := next(container.decode(video=0), None)) is None:
                raise UserError(_DAMAGED.format("no frame can be decoded"))
            self._quarter_turns = round(first.rotation / 90) % 4
            sides = round(first.width * self._pixel_aspect), first.height
            self.size = (sides[1], sides[0]) if self._quarter_turns % 2 else sides  # upright

    def fitted(self, longest_side: int) -> tuple[int, int]:
        """The size at which neither side is longer than this."""
        scale = min(1, longest_side / max(self.size))
        return max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))

    def pictures(self, size: tuple[int, int], count: int | None = None) -> Iterator[Image.Image]:
        """Upright, at this size: one for each of `times`, or `count` at even steps from the first to the last."""
        numbers = np.arange(len(self.times))
        if count is not None:
            numbers = np.rint(np.interp(np.linspace(self.times[0], self.times[-1], count), self.times, numbers))
        width, height = size[::-1] if self._quarter_turns % 2 else size
        reformatter, left = VideoReformatter(), len(numbers)
        with self._opened() as container:
            container.streams.video[0].cctx.thread_count = 1  # there is a worker for each core already
            showings = np.bincount(numbers.astype(np.intp))
            for times_shown, frame in zip(showings, container.decode(video=0), strict=False):
                if frame.is_corrupt:
                    raise UserError(_DAMAGED.format(f"part of the picture at {frame.time or 0:.1f} s is lost"))
                if times_shown:
                    pixels = reformatter.reformat(frame, width, height, "rgb24", interpolation="AREA", threads=1)
                    picture = Image.fromarray(pixels.to_ndarray()).rotate(90 * self._quarter_turns, expand=True)
                    yield from [picture] * times_shown
                    left -= times_shown
            # A video that was cut without encoding it again starts with a few frames that cannot be shown.
            if left > _MAX_SECONDS_SHORT * len(numbers) / max(self.times[-1] - self.times[0], 1):
                raise UserError(_DAMAGED.format(f"{left} frames cannot be decoded"))
            yield from [picture] * left

    def sound(self, rate: int, layout: str) -> Iterator[Floats]:
        """Blocks of (channels, samples), from the moment of the first picture."""
        resampler, ahead = av.AudioResampler("fltp", layout, rate), None
        with self.sound_track() as (container, track):
            for frame in container.decode(track):
                if ahead is None:
                    start = self.times[0] if frame.time is None else frame.time
                    ahead = round((self.times[0] - min(start, self.times[-1])) * rate)
                    for silent in range(-ahead, 0, -rate):
                        yield np.zeros((av.AudioLayout(layout).nb_channels, min(silent, rate)), np.float32)
                frame.pts = None
                for block in resampler.resample(frame):
                    if ahead < block.samples:
                        yield np.asarray(block.to_ndarray()[:, max(ahead, 0) :], np.float32)
                    ahead -= block.samples

    @contextmanager
    def sound_track(self) -> Iterator[tuple[InputContainer, av.AudioStream]]:
        """The first that can be decoded; phones add spatial ones that cannot."""
        with self._opened() as container:
            yield container, next(each for each in container.streams.audio if each.cctx)

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        with io.BytesIO(self._content) if isinstance(self._content, bytes) else self._content.open("rb") as stream:
            try:
                with av.open(stream, "r", container_options=_CONTAINERS) as container:
                    yield container
            except av.FFmpegError as error:
                raise UserError(_DAMAGED.format(error.strerror)) from None


def _frame_times(container: InputContainer) -> Floats:
    """From the packets, with no decoding, so that a file that is too long or cut off is refused at once."""
    stream, times, end = container.streams.video[0], [], 0.0
    for packet in container.demux():
        if (stamp := packet.dts if packet.pts is None else packet.pts) is None or not packet.size:
            continue
        tick = float(packet.time_base)
        end = max(end, (stamp + (packet.duration or 1)) * tick)
        if packet.stream_index == stream.index and not packet.is_discard:
            times.append(stamp * tick)
            if len(times) > MAX_FRAMES:
                raise UserError(f"is over the limit of {MAX_FRAMES:,} frames; split the video")
    stated = (container.duration or 0) / av.time_base
    if container.format.name == "avi":  # whose duration FFmpeg shortens to fit what is left of the file
        stated = stream.frames * float(stream.time_base)
    if not times or stated - end > _MAX_SECONDS_SHORT:
        raise UserError(_DAMAGED.format(f"it breaks off after {end:.1f} of its {stated:.1f} s"))
    return np.sort(times)  # packets come in the order of decoding
