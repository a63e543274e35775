"""Replacing a store's contents all at once: shards are written aside, and appear only when all are there."""

import re
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from kinetune.datasets.listing import INFO_FILE, is_clutter
from kinetune.datasets.store import DataSetInfo, read_info
from kinetune.errors import UserError
from kinetune.formats.locations import Location, locate
from kinetune.formats.storage import inside, names_in, write_bytes

_SHARD = re.compile(r"shard-\d+\.parquet")
_STAGING = "_staging-"

# Writes shards into the folder that it is given, and describes them.
Writer = Callable[[Location], DataSetInfo]


def is_whole(folder: Location, info: DataSetInfo) -> bool:
    """Whether the folder shows exactly the shards that its description lists."""
    return {name for name in names_in(folder) if _SHARD.fullmatch(name)} == {shard.file for shard in info.shards}


def publish(folder: Location, write: Writer) -> None:
    if isinstance(folder, Path) and folder.is_file():
        raise UserError(f"{folder}: is a file; choose a new folder")
    names = [name for name in names_in(folder) if not (is_clutter(name) or name.startswith(_STAGING))]
    # Shards without a description are someone else's.
    if others := [name for name in names if name != INFO_FILE and not (_SHARD.fullmatch(name) and INFO_FILE in names)]:
        raise UserError(f"{folder}: holds other files, such as {min(others)}; choose an empty folder")
    if isinstance(folder, Path):
        _by_renaming(folder, write)
    else:
        _by_copying(folder, write)


def _by_renaming(folder: Path, write: Writer) -> None:
    # Beside the store, where no reader of it looks. A new name each time keeps a dead run's workers out.
    for leftover in folder.parent.iterdir():
        if re.fullmatch(rf"\.{re.escape(folder.name)}\.[0-9a-f]{{16}}\.(partial|old)", leftover.name):
            shutil.rmtree(leftover, ignore_errors=True)
    staging = folder.with_name(f".{folder.name}.{secrets.token_hex(8)}.partial")
    staging.mkdir()
    try:
        _write_info(staging, write(staging))
        if folder.exists():
            folder.rename(staging.with_suffix(".old"))
        staging.rename(folder)
        for hidden in staging.with_suffix(".old").glob("*"):
            if is_clutter(hidden.name):  # such as .git or .gitignore, which are not ours to delete
                hidden.rename(folder / hidden.name)
        shutil.rmtree(staging.with_suffix(".old"), ignore_errors=True)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _by_copying(folder: str, write: Writer) -> None:
    """S3 cannot rename a folder, but it replaces one object at once, so the description is what switches."""
    filesystem, root = locate(folder)
    staging = _STAGING + secrets.token_hex(8)
    try:
        info = write(f"{folder}/{staging}")
        staged = tuple(shard.model_copy(update={"file": f"{staging}/{shard.file}"}) for shard in info.shards)
        _write_info(folder, info.model_copy(update={"shards": staged}))
        # Parquet readers that list the folder get the new set as well, and never a mix of old and new.
        for name in filter(_SHARD.fullmatch, names_in(folder)):
            filesystem.delete_file(f"{root}/{name}")
        for shard in info.shards:
            filesystem.copy_file(f"{root}/{staging}/{shard.file}", f"{root}/{shard.file}")
        _write_info(folder, info)
    finally:
        with suppress(OSError):
            current = read_info(folder)
            in_use = {shard.file.partition("/")[0] for shard in current.shards} if current else set()
            for name in set(names_in(folder)) - in_use:
                if name.startswith(_STAGING):
                    filesystem.delete_dir(f"{root}/{name}")


def _write_info(folder: Location, info: DataSetInfo) -> None:
    write_bytes(inside(folder, INFO_FILE), info.model_dump_json(indent=2).encode())
