"""The units in which a data set is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.video import is_video

# A file, or a file for each numbered frame.
Recording = File | Mapping[int, File]


@dataclass(frozen=True, slots=True)
class Segment:
    """Frames `start` up to, but without, `end`, and Clip fields that override what the file says."""

    labels: Mapping[str, Any] = field(default_factory=dict)
    start: int | None = None
    end: int | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One recording, read once however many segments are cut from it."""

    recording: Recording
    name: str  # relative to the data set, so that moving the folder changes nothing
    options: ReadOptions
    segments: tuple[Segment, ...] = (Segment(),)
    hints: Mapping[str, Any] = field(default_factory=dict)  # Clip fields for where the file says nothing
    # Unlike the data set's other files in kind or place: if it holds no keypoints, it is no loss.
    stray: bool = False

    @property
    def files(self) -> list[File]:
        return [self.recording] if isinstance(self.recording, File) else list(self.recording.values())

    @property
    def path(self) -> Path:
        """What to pass to a command to read this recording: its file, its frames' folder, or its archive."""
        file = self.files[0]
        return Path(file.path) if isinstance(self.recording, File) or file.member else Path(file.path).parent

    @property
    def is_video(self) -> bool:
        return isinstance(self.recording, File) and is_video(self.recording.name)

    @property
    def labels(self) -> dict[str, Any]:
        """Of its first segment, as far as they are known without reading it."""
        return {**self.hints, **self.segments[0].labels}

    @property
    def size(self) -> int:
        return sum(stamp[0] for stamp in self.stamps())

    def stamps(self) -> list[tuple[int, ...]]:
        return [_stamp(file) for file in self.files]


def _stamp(file: File) -> tuple[int, ...]:
    try:
        return file.stamp()
    except (UserError, OSError):  # reading will name the file and the cause
        return (0,)
