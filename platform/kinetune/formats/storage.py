"""Whole files in a folder or on S3. A reader sees a file's old contents or its new ones, never a part."""

import hashlib
import os
import shutil
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from kinetune.formats.locations import Location, as_location, is_remote, locate
from kinetune.formats.staging import new_file
from kinetune.settings import home


def storage() -> Location:
    """Where shards, referees and sweeps in progress are kept. Every node of a cluster must see it."""
    return as_location(os.environ.get("KINETUNE_STORAGE") or home())


def inside(folder: Location, *names: str) -> Location:
    return "/".join([str(folder), *names]) if is_remote(folder) else Path(folder, *names)


def read_bytes(file: Location) -> bytes:
    if not is_remote(file):
        with open(file, "rb", buffering=0) as source:  # noqa: PTH123, as a Path costs more than reading a small file
            return source.read()
    filesystem, path = locate(file)
    while True:
        with filesystem.open_input_file(path) as source:
            contents = source.read()
        # pyarrow asks for the size and then for that many bytes, which cuts short a file that is replaced in between.
        if len(contents) == filesystem.get_file_info(path).size:
            return contents


def write_bytes(file: Location, contents: bytes) -> None:
    if is_remote(file):
        filesystem, path = locate(file)
        with filesystem.open_output_stream(path) as sink:
            sink.write(contents)
        return
    with new_file(Path(file)) as staging, staging.open("wb") as sink:
        sink.write(contents)
        sink.flush()
        os.fsync(sink.fileno())  # or a machine that loses power may keep the new name with no contents


def is_file(file: Location) -> bool:
    filesystem, path = locate(file)
    return filesystem.get_file_info(path).is_file


def names_in(folder: Location) -> list[str]:
    from pyarrow.fs import FileSelector

    filesystem, path = locate(folder)
    return [found.base_name for found in filesystem.get_file_info(FileSelector(path, allow_not_found=True))]


def remove_file(file: Location) -> None:
    filesystem, path = locate(file)
    with suppress(FileNotFoundError):
        filesystem.delete_file(path)


def remove_folder(folder: Location) -> None:
    if not is_remote(folder):
        shutil.rmtree(folder, ignore_errors=True)
        return
    filesystem, path = locate(folder)
    with suppress(FileNotFoundError):
        filesystem.delete_dir(path)


def lock(folder: Location) -> AbstractContextManager[object]:
    """One writer at a time. S3 has no locks, so there it holds among this machine's processes only."""
    from filelock import FileLock  # it imports asyncio, which reading a model should not wait for

    beside = home() / hashlib.sha256(str(folder).encode()).hexdigest()[:16] if is_remote(folder) else Path(folder)
    beside.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(beside.with_name(f".{beside.name}.lock"))
