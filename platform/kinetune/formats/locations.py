"""Local paths and `s3://` addresses."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

from kinetune.errors import UserError

Location = Path | str


def is_remote(location: Location) -> bool:
    return str(location).startswith("s3:/")


def as_location(location: os.PathLike[str] | str) -> Location:
    """An absolute Path, or an `s3://bucket/prefix` string. Path() folds the two slashes into one, which is undone."""
    text = os.fspath(location)
    if is_remote(text):
        return "s3://" + text.removeprefix("s3:").strip("/")
    if ":/" in text and len(scheme := text.partition(":/")[0]) > 1 and scheme.isalpha():
        raise UserError(f"{text}: {scheme} addresses are not supported; use a local path or s3://")
    return Path(text).expanduser().resolve()


def locate(location: Location) -> tuple[Any, str]:
    """A pyarrow file system and the path on it."""
    from pyarrow import fs

    if not is_remote(location):
        return fs.LocalFileSystem(), Path(location).as_posix()
    # Lacking credentials, the AWS client would ask the cloud's metadata address for some.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    path = str(location).removeprefix("s3://")
    return _bucket(path.partition("/")[0], os.environ.get("AWS_ENDPOINT_URL")), path


@lru_cache
def _bucket(name: str, endpoint: str | None) -> Any:
    from pyarrow import fs

    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if not region:
        region = "us-east-1" if endpoint else fs.resolve_s3_region(name)
    return fs.S3FileSystem(region=region, endpoint_override=endpoint)
