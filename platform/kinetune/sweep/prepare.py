"""Reading, cleaning and sharding a data set with Ray Data."""

import pickle
import time
from collections.abc import Callable, Iterator
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from kinetune.cluster.data import is_at_hand, ray_data, repays_starting
from kinetune.datasets.demo import demo_path
from kinetune.datasets.entries import Entry
from kinetune.datasets.publishing import is_whole, publish
from kinetune.datasets.shards import Written, plan_shards, write_shard
from kinetune.datasets.sources import Source
from kinetune.datasets.store import FORMAT_VERSION, ClipStore, DataSetInfo, fingerprint, read_info
from kinetune.datasets.summary import Summary
from kinetune.formats.locations import Location, as_location
from kinetune.formats.storage import inside, lock, storage
from kinetune.progress import counted
from kinetune.sweep.keypoints import estimate_keypoints

Job = tuple[int, list[Entry], Location]  # the arguments of write_shard


def default_folder(source: Source) -> Location:
    return inside(storage(), "shards", f"v{FORMAT_VERSION}-{source.signature()}")


def files_for_workers(source: Source) -> list[str]:
    """A few of those that other nodes will read. None, where the driver reads all."""
    if videos := [entry.files[0].path for entry in source.entries if entry.is_video]:
        return [videos[0], videos[-1]] if videos[1:] else []
    first, last = (entry.files[0].path for entry in (source.entries[0], source.entries[-1]))
    # The demo set is in the driver's own home.
    return [] if len(plan_shards(source.entries)) == 1 or Path(first).is_relative_to(demo_path()) else [first, last]


def is_prepared(source: Source, folder: PathLike[str] | str) -> bool:
    return _holds(as_location(folder), source.signature())


def prepare(source: Source, folder: PathLike[str] | str, start_ray: Callable[[], None] = lambda: None) -> ClipStore:
    """The source's shards in `folder` (a path or `s3://...`), written unless they are there already.

    `start_ray` is called before shards are spread, for a caller that wants Ray to outlast them.
    """
    location = as_location(folder)
    with lock(location):
        # Taken before any file is read, so that a file that changes meanwhile is noticed the next time.
        signature = source.signature()
        if not _holds(location, signature):
            publish(location, partial(_write_shards, source, signature, start_ray))
    return ClipStore(location)


def _holds(folder: Location, signature: str) -> bool:
    info = read_info(folder)
    return info is not None and info.signature == signature and is_whole(folder, info)


def _write_shards(source: Source, signature: str, start_ray: Callable[[], None], folder: Location) -> DataSetInfo:
    estimate_keypoints(source.entries)
    # Videos' keypoints are now in the driver's own cache.
    can_spread = bool(files_for_workers(source)) and not any(entry.is_video for entry in source.entries)
    jobs = [(number, group, folder) for number, group in enumerate(plan_shards(source.entries))]
    written = sorted(_write(jobs, can_spread, start_ray), key=lambda each: each.shard.file)
    summary = Summary()
    for each in written:
        summary += each.summary
    summary.check()
    return DataSetInfo(
        name=source.name,
        generated=source.generated,
        transfer_test_people=source.transfer_test_people,
        aligned=source.aligned,
        signature=signature,
        fingerprint=fingerprint(digest for each in written for digest in each.digests),
        clips=summary.clips,
        frames=summary.frames,
        skipped=sorted(summary.skipped),
        repairs=summary.repairs,
        notes=(*source.notes, *summary.describe_notes()),
        shards=tuple(each.shard for each in written),
    )


def _write(jobs: list[Job], can_spread: bool, start_ray: Callable[[], None]) -> list[Written]:
    """On Ray if it is at hand. Otherwise here, unless a shard's time shows that the rest would repay starting it."""
    written: list[Written] = []
    seconds = 0.0
    for job in counted(jobs, "Preparing", "shards"):
        if can_spread and (is_at_hand() or repays_starting(seconds * (len(jobs) - len(written)))):
            start_ray()
            break
        start = time.perf_counter()
        written.append(write_shard(*job))
        seconds = time.perf_counter() - start
    rest = jobs[len(written) :]
    return [*written, *counted(_on_ray(rest), "Preparing", "shards", len(rest))] if rest else written


def _on_ray(jobs: list[Job]) -> Iterator[Written]:
    """Workers write the shards themselves: only file names go out to them, and only counts come back."""
    # As bytes, since Ray Data's blocks are Arrow tables. They pass between this job's processes, and are never stored.
    items = [{"job": pickle.dumps(job)} for job in jobs]
    with ray_data() as data:
        for row in data.from_items(items, override_num_blocks=len(items)).map(_run_job).iter_rows():
            yield pickle.loads(row["written"])


def _run_job(row: dict[str, Any]) -> dict[str, Any]:
    return {"written": pickle.dumps(write_shard(*pickle.loads(row["job"])))}
