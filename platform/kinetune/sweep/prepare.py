"""Reading, cleaning and sharding a data set with Ray Data."""

import pickle
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from kinetune.datasets.entries import Entry
from kinetune.datasets.publishing import is_whole, locked, publish
from kinetune.datasets.shards import Written, plan_shards, write_shard
from kinetune.datasets.sources import Source
from kinetune.datasets.store import FORMAT_VERSION, ClipStore, DataSetInfo, fingerprint, read_info
from kinetune.datasets.summary import Summary
from kinetune.formats.locations import Location, as_location
from kinetune.settings import home
from kinetune.sweep.keypoints import Session, estimate_keypoints, ray_data, video_environment


def default_folder(source: Source) -> Path:
    return home() / "shards" / f"v{FORMAT_VERSION}-{source.signature()}"


def is_prepared(source: Source, folder: PathLike[str] | str) -> bool:
    return _holds(as_location(folder), source.signature())


def prepare(source: Source, folder: PathLike[str] | str, session: Session = nullcontext) -> ClipStore:
    """The source's shards in `folder` (a path or `s3://...`), written unless they are there already.

    More than one shard, or more than one new video, needs Ray: a running one, or the one that `session` starts.
    """
    location = as_location(folder)
    with locked(location):
        # Taken before any file is read, so that a file that changes meanwhile is noticed the next time.
        signature = source.signature()
        if not _holds(location, signature):
            publish(location, partial(_write_shards, source, signature, session))
    return ClipStore(location)


def _holds(folder: Location, signature: str) -> bool:
    info = read_info(folder)
    return info is not None and info.signature == signature and is_whole(folder, info)


def _write_shards(source: Source, signature: str, session: Session, folder: Location) -> DataSetInfo:
    estimate_keypoints(source.entries, session)
    groups = plan_shards(source.entries)
    if len(groups) == 1:
        written = [write_shard(0, groups[0], folder)]
    else:
        with session():
            written = sorted(_stream(groups, folder), key=lambda each: each.shard.file)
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


def _stream(groups: list[list[Entry]], folder: Location) -> Iterator[Written]:
    """Workers write the shards themselves: only file names go out to them, and only counts come back."""
    has_videos = any(entry.is_video for group in groups for entry in group)
    options = {"runtime_env": video_environment()} if has_videos else {}
    # As bytes, since Ray Data's blocks are Arrow tables. They pass between this job's processes, and are never stored.
    jobs = [{"job": pickle.dumps((number, group, folder))} for number, group in enumerate(groups)]
    for row in ray_data().from_items(jobs, override_num_blocks=len(jobs)).map(_run_job, **options).iter_rows():
        yield pickle.loads(row["written"])


def _run_job(row: dict[str, Any]) -> dict[str, Any]:
    return {"written": pickle.dumps(write_shard(*pickle.loads(row["job"])))}
