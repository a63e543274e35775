"""Local files and folders that are written aside and renamed, so that a failure leaves the old and not half the new."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinetune.errors import UserError


def write_whole(data: bytes, path: Path) -> None:
    with new_file(path) as staging:
        staging.write_bytes(data)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    staging = _beside(target := path.resolve())
    try:
        yield staging
        staging.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(staging)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        staging.unlink(missing_ok=True)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears at `path` once it is whole. Frames of an earlier clip must not mix in."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path}: is not an empty folder; choose a new one")
    (staging := _beside(target := path.resolve())).mkdir()
    try:
        yield staging
        staging.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _beside(path: Path) -> Path:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError:
        if file := next((each for each in path.parents if each.is_file()), None):
            raise UserError(f"{file} is a file, so nothing can be written under it; choose another place") from None
        raise
    return path.with_name(f".{secrets.token_hex(8)}.partial")
