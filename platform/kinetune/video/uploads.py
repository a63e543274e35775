"""What sets a stranger's videos apart: a few bytes can be hours of work, and nothing of them may be kept."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from kinetune.errors import UserError
from kinetune.settings import MAX_REQUEST_VIDEO_FRAMES

_frames_left: ContextVar[int | None] = ContextVar("frames_left", default=None)


@contextmanager
def uploaded_videos() -> Iterator[None]:
    """The videos that are read within this share one limit on their frames."""
    token = None if are_uploaded() else _frames_left.set(MAX_REQUEST_VIDEO_FRAMES)
    try:
        yield
    finally:
        if token:
            _frames_left.reset(token)


def are_uploaded() -> bool:
    return _frames_left.get() is not None


def count_frames(frames: int) -> None:
    if (left := (_frames_left.get() or 0) - frames) < 0:
        raise UserError(f"takes the upload over the limit of {MAX_REQUEST_VIDEO_FRAMES:,} video frames; split it")
    _frames_left.set(left)
