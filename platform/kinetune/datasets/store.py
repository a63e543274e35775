"""A prepared data set: Parquet shards, and a small description beside them, on a local path or on S3."""

import hashlib
import json
from collections.abc import Collection, Iterable
from os import PathLike

import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import array, string

from kinetune.datasets.listing import INFO_FILE
from kinetune.datasets.origin import Origin
from kinetune.errors import UserError
from kinetune.formats import native, parquet
from kinetune.formats.file import File
from kinetune.formats.locations import Location, as_location, locate
from kinetune.schema import Schema
from kinetune.skeleton.clip import Clip

FORMAT_VERSION = native.FORMAT_VERSION


class Shard(Schema):
    file: str  # within the store
    clips: int
    people: tuple[str, ...]


class DataSetInfo(Schema):
    format_version: int = FORMAT_VERSION
    name: str
    generated: bool
    transfer_test_people: tuple[str, ...]
    aligned: bool = False  # a manifest says where in each recording the motion starts
    signature: str  # of the source files, to notice changes
    fingerprint: str
    clips: int
    skipped: list[str]
    frames: int = 0
    repairs: dict[str, int] = {}  # noqa: RUF012, as pydantic copies defaults
    notes: tuple[str, ...] = ()
    shards: tuple[Shard, ...] = ()

    @property
    def origin(self) -> Origin:
        return Origin(self.name, self.generated, self.fingerprint)


class ClipStore:
    def __init__(self, folder: PathLike[str] | str) -> None:
        self.folder = as_location(folder)
        if (info := read_info(self.folder)) is None:
            raise UserError(f"{self.folder}: holds no prepared data set; write one with `kinetune prepare`")
        self.info = info

    def read(self, people: Collection[str] | None = None, extras: Collection[str] = ()) -> list[Clip]:
        """These people's clips, by source. The `extras` "confidence" and "partner" are read only if asked for.

        Straight from the shards: Ray Data inside a trial would wait for CPUs that the trials hold.
        """
        filesystem, root = locate(self.folder)
        columns = [name for name in parquet.SCHEMA.names if name not in ("confidence", "partner") or name in extras]
        clips = []
        for shard in self.info.shards:
            if people is None or not set(people).isdisjoint(shard.people):
                try:
                    with pq.ParquetFile(f"{root}/{shard.file}", filesystem=filesystem) as stored:
                        table = stored.read(columns, use_threads=False)
                except (OSError, ValueError) as error:
                    raise UserError(f"{self.folder}: cannot read {shard.file} ({error}); prepare it again") from None
                if people is not None:
                    table = table.filter(pc.is_in(table["person"], array(list(people), string())))
                clips += parquet.from_table(table)
        return in_stored_order(clips)


def in_stored_order(clips: Iterable[Clip]) -> list[Clip]:
    return sorted(clips, key=lambda clip: (clip.source or "", clip.take or ""))


def read_info(folder: Location) -> DataSetInfo | None:
    filesystem, root = locate(folder)
    if not filesystem.get_file_info(f"{root}/{INFO_FILE}").is_file:
        return None
    path = f"{folder}/{INFO_FILE}"
    try:
        stored = json.loads(File(path).read())
        # Before anything else, as a newer version may have fields that this one refuses.
        native.check_version(stored["format_version"])
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path}: is damaged; delete the folder and prepare it again") from None
    return DataSetInfo.check(stored, path)


def clip_digest(clip: Clip) -> str:
    labels = (clip.layout, clip.units, clip.person, clip.action, clip.take, clip.split)
    digest = hashlib.sha256(repr(labels).encode())
    digest.update(clip.joints.data)
    return digest.hexdigest()


def fingerprint(digests: Iterable[str]) -> str:
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:16]
