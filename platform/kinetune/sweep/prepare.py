"""Reading, cleaning and sharding a data set with Ray Data."""

import shutil
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
import ray
from filelock import FileLock

from kinetune.datasets.reading import check_skipped, read_entries
from kinetune.datasets.sources import Entry, Source
from kinetune.datasets.store import FORMAT_VERSION, INFO_FILE, ClipStore, DataSetInfo, clip_digest, fingerprint
from kinetune.errors import UserError
from kinetune.formats import parquet
from kinetune.settings import home

FILES_PER_SHARD = 256


def default_folder(source: Source) -> Path:
    return home() / "shards" / f"v{FORMAT_VERSION}-{source.signature()}"


def is_prepared(source: Source, folder: Path) -> bool:
    return (folder / INFO_FILE).exists() and ClipStore(folder).info.signature == source.signature()


def prepare(source: Source, folder: Path) -> ClipStore:
    """The source's shards in `folder`, written unless they are there already. Needs a running Ray."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if not is_prepared(source, folder):
            if folder.exists() and any(folder.iterdir()) and not (folder / INFO_FILE).exists():
                raise UserError(f"{folder}: holds other files; choose an empty folder")
            # Written aside and renamed, so that an interrupted run never leaves half a set.
            staging = folder.with_name(f".{folder.name}.partial")
            shutil.rmtree(staging, ignore_errors=True)
            staging.mkdir()
            (staging / INFO_FILE).write_text(_write_shards(source, staging).model_dump_json(indent=2))
            shutil.rmtree(folder, ignore_errors=True)
            staging.rename(folder)
    return ClipStore(folder)


def _write_shards(source: Source, folder: Path) -> DataSetInfo:
    signature = source.signature()
    groups = [
        source.entries[start : start + FILES_PER_SHARD] for start in range(0, len(source.entries), FILES_PER_SHARD)
    ]
    shards = ray.data.range(len(groups), override_num_blocks=len(groups))
    written = shards.map(_write_shard, fn_kwargs={"groups": groups, "folder": folder}).take_all()
    skipped = sorted(str(reason) for shard in written for reason in shard["skipped"])
    check_skipped(skipped, len(source.entries))
    digests = [str(digest) for shard in written for digest in shard["digests"]]
    return DataSetInfo(
        name=source.name,
        generated=source.generated,
        transfer_test_people=source.transfer_test_people,
        signature=signature,
        fingerprint=fingerprint(digests),
        clips=len(digests),
        skipped=skipped,
    )


def _write_shard(row: dict[str, Any], groups: list[list[Entry]], folder: Path) -> dict[str, Any]:
    clips, skipped = read_entries(groups[row["id"]])
    # A fixed name lets a retried task overwrite its shard instead of doubling its rows.
    pq.write_table(parquet.to_table(clips), folder / f"shard-{row['id']:05}.parquet")
    return {"digests": [clip_digest(clip) for clip in clips], "skipped": skipped}
