"""Dividing a data set into shards, and writing one."""

from collections.abc import Iterator
from dataclasses import dataclass

from kinetune.datasets.entries import Entry
from kinetune.datasets.reading import read_entries
from kinetune.datasets.store import Shard, clip_digest
from kinetune.datasets.summary import Summary
from kinetune.formats import parquet
from kinetune.formats.locations import Location, locate

# Of source files. These bound a worker's memory, however large the data set is.
MAX_SHARD_ENTRIES = 400
MAX_SHARD_BYTES = 128 * 2**20
_READ_AHEAD = 16
_VIDEO_TO_KEYPOINTS = 10  # in bytes, at the least


@dataclass(frozen=True)
class Written:
    shard: Shard
    digests: list[str]
    summary: Summary


def plan_shards(entries: list[Entry]) -> list[list[Entry]]:
    """A person's recordings stay together, so that reading some people opens few shards."""
    groups: list[list[Entry]] = []
    size = 0
    for entry in sorted(entries, key=lambda entry: entry.labels.get("person", "")):
        own = entry.size // _VIDEO_TO_KEYPOINTS if entry.is_video else entry.size
        if not groups or len(groups[-1]) == MAX_SHARD_ENTRIES or size + own > MAX_SHARD_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(entry)
        size += own
    return groups


def write_shard(number: int, entries: list[Entry], folder: Location) -> Written:
    summary = Summary()
    clips = list(read_entries(_reading_ahead(entries), summary))
    # A fixed name lets a retried task overwrite its shard instead of doubling its rows.
    shard = Shard(file=f"shard-{number:05}.parquet", clips=len(clips), people=tuple(sorted(summary.people)))
    filesystem, root = locate(folder)
    with filesystem.open_output_stream(f"{root}/{shard.file}") as sink:
        sink.write(parquet.dump(*clips))
    return Written(shard, [clip_digest(clip) for clip in clips], summary)


def _reading_ahead(entries: list[Entry]) -> Iterator[Entry]:
    """The disk fetches the next files while this one is parsed."""
    for index, entry in enumerate(entries):
        for coming in entries[index + _READ_AHEAD if index else 0 : index + _READ_AHEAD + 1]:
            if not coming.is_video:  # which would crowd all else out of memory
                coming.files[0].read_ahead()
        yield entry
