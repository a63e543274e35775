"""A file to read, wherever it is: on disk, inside a zip archive, in a store on S3, or in memory."""

import os
import stat
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from zipfile import ZipFile

from kinetune.errors import UserError
from kinetune.formats.locations import is_remote, locate
from kinetune.formats.storage import read_bytes
from kinetune.settings import MAX_FILE_BYTES


class NotKeypointsError(UserError):
    """The file is sound but holds something else, as a data set's notes and lists do."""


class File(NamedTuple):
    path: str
    member: str | None = None  # within the zip archive at `path`
    content: bytes | None = None  # of an upload, which has a name as its `member`, and no path

    @property
    def name(self) -> str:
        return (self.member or self.path).replace(os.sep, "/").rpartition("/")[2]

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.name.rpartition(".")
        return dot + suffix.lower() if dot else ""

    def stamp(self) -> tuple[int, ...]:
        """The size in bytes, then whatever else changes when the file is written to."""
        if self.content is not None:
            return (len(self.content),)
        if self.member is not None:
            if not self.path or (member := open_zip(self.path).NameToInfo.get(self.member)) is None:
                raise UserError("is not in the archive; check the path")
            return member.file_size, member.CRC
        if is_remote(self.path):
            filesystem, path = locate(self.path)
            info = filesystem.get_file_info(path)
            return info.size or 0, info.mtime_ns or 0
        status = os.stat(self.path)  # noqa: PTH116, as a Path costs more than the call
        if not stat.S_ISREG(status.st_mode):
            raise UserError("is not a file, nor a folder with recordings; check the path")
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def read_ahead(self) -> None:
        """Asks the system to fetch a local file in the background, where it can."""
        if self.member is None and hasattr(os, "posix_fadvise"):
            with suppress(OSError):  # reading will report it
                handle = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
                try:
                    os.posix_fadvise(handle, 0, 0, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(handle)

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        check_size(size := self.stamp()[0], limit)
        if not size:
            raise UserError("is empty; export it again")
        if self.content is not None:
            return self.content
        if self.member is not None:
            with open_zip(self.path).open(self.member) as member:
                return member.read(size)
        return read_bytes(self.path)


def check_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise UserError(f"holds {size / 2**20:,.0f} MB, over the limit of {limit // 2**20} MB; split it")


def open_zip(path: str) -> ZipFile:
    # Listing a large archive takes far longer than reading one member. A forked process must not share the handle.
    return _open_zip(path, File(path).stamp(), os.getpid())


@lru_cache(maxsize=4)
def _open_zip(path: str, *_version: object) -> ZipFile:
    return ZipFile(path)
