"""Data sets as they are downloaded. A zip archive is read in place; nothing is ever unpacked under its own name."""

import hashlib
import lzma
import shutil
import tarfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from kinetune.datasets.listing import is_clutter, tidy
from kinetune.errors import UserError
from kinetune.formats.file import File, open_zip
from kinetune.formats.files import READERS
from kinetune.formats.staging import new_file
from kinetune.progress import note
from kinetune.settings import MAX_FILE_BYTES, MAX_NESTING, MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO, home

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_UTF8_FLAG = 0x800


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_TAR_SUFFIXES))


def list_archive(path: Path) -> dict[str, File]:
    packed = path.stat().st_size
    try:
        readable = str(path if path.suffix.lower() == ".zip" else _as_zip(path, packed))
        members = [member for member in open_zip(readable).infolist() if not member.filename.endswith("/")]
    except (
        BadZipFile,
        tarfile.TarError,
        EOFError,
        lzma.LZMAError,
        zlib.error,
        NotImplementedError,
        UnicodeError,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{path}: is a damaged archive ({cause}); download it again") from None
    _check_unpacked(path, packed, sum(member.file_size for member in members))
    return by_plain_name({_name(member): File(readable, member.filename) for member in members}, str(path))


def by_plain_name(packed: dict[str, File], archive: str) -> dict[str, File]:
    """Without clutter, and with one kind of slash."""
    files = {}
    for name, file in packed.items():
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        if len(parts) > MAX_NESTING:
            raise UserError(f"{archive}: has folders more than {MAX_NESTING} deep; pack the data set itself")
        if parts and not any(map(is_clutter, parts)):
            files["/".join(parts)] = file
    # Packing a folder puts that folder around everything.
    folders = {name.partition("/")[0] if "/" in name else None for name in files}
    if len(folders) == 1 and None not in folders:
        return {name.partition("/")[2]: file for name, file in files.items()}
    return files


def _name(member: ZipInfo) -> str:
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8 names without saying so
            return tidy(member.filename.encode("cp437").decode())
    return tidy(member.filename)


def _check_unpacked(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > min(MAX_UNPACKED_BYTES, max(MAX_UNPACKED_RATIO * packed, MAX_FILE_BYTES)):
        raise UserError(
            f"{path}: unpacks to {unpacked / 2**20:,.0f} MB or more, over the limit of "
            f"{MAX_UNPACKED_BYTES // 2**30} GB or {MAX_UNPACKED_RATIO} times its size; "
            "if you trust it, unpack it and pass the folder"
        )


def _as_zip(path: Path, packed: int) -> Path:
    """A tar archive can only be read from its start, so its keypoint files are copied once into a zip archive."""
    key = hashlib.sha256(repr((path, File(str(path)).stamp())).encode()).hexdigest()[:16]
    copy = home() / "archives" / f"{key}.zip"
    if not copy.exists():
        note(f"Unpacking {path.name}, this once")
        with path.open("rb") as source, new_file(copy) as staging, staging.open("wb") as sink:
            tar_to_zip(source, sink, partial(_check_unpacked, path, packed))
    return copy


def tar_to_zip(source: IO[bytes], sink: IO[bytes], check_unpacked: Callable[[int], None]) -> None:
    """Only the files that kinetune can read. The bytes so far are checked before each is unpacked."""
    unpacked = 0
    with tarfile.open(fileobj=source) as archive, ZipFile(sink, "w") as target:
        for member in archive:
            check_unpacked(unpacked := unpacked + member.size + tarfile.BLOCKSIZE)
            if member.isfile() and PurePosixPath(member.name).suffix.lower() in READERS:
                with target.open(tidy(member.name), "w", force_zip64=True) as copy:
                    shutil.copyfileobj(archive.extractfile(member), copy)  # type: ignore[arg-type]
