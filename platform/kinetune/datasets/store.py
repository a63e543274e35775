"""A prepared data set: Parquet shards, and a small description beside them."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

import pyarrow.dataset as ds

from kinetune.errors import UserError
from kinetune.formats import parquet
from kinetune.schema import Schema
from kinetune.skeleton.clip import Clip

FORMAT_VERSION = 1
# Parquet readers pass over names that start with an underscore.
INFO_FILE = "_dataset.json"


class DataSetInfo(Schema):
    format_version: int = FORMAT_VERSION
    name: str
    generated: bool
    transfer_test_people: tuple[str, ...]
    signature: str  # of the source files, to notice changes
    fingerprint: str  # of the clips themselves, wherever they came from
    clips: int
    skipped: list[str]

    @property
    def title(self) -> str:
        return f"{self.name} (generated)" if self.generated else self.name


class ClipStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.info = DataSetInfo.model_validate_json((folder / INFO_FILE).read_bytes())
        if self.info.format_version > FORMAT_VERSION:
            raise UserError(f"{folder}: written by a newer kinetune; upgrade to read it")

    def read(self, people: Collection[str] | None = None) -> list[Clip]:
        """Straight from the shards: Ray Data inside a trial would wait for CPUs that the trials hold."""
        wanted = None if people is None else ds.field("person").isin(list(people))
        table = ds.dataset(self.folder, format="parquet").to_table(filter=wanted)
        return parquet.from_table(table.sort_by([("source", "ascending"), ("take", "ascending")]))


def clip_digest(clip: Clip) -> str:
    labels = (clip.layout, clip.units, clip.person, clip.action, clip.take, clip.split)
    return hashlib.sha256(repr(labels).encode() + clip.joints.tobytes()).hexdigest()


def fingerprint(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:16]
