"""Filling the cache of keypoints for many videos at once, on Ray Data actors that each load the estimator once."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kinetune.cluster.data import ray_data
from kinetune.datasets.entries import Entry
from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.files import any_damage_explained
from kinetune.formats.staging import write_whole
from kinetune.formats.video import cache_file, estimator, open_video
from kinetune.progress import counted
from kinetune.video import require_extra
from kinetune.weights import pose_weights


def estimate_keypoints(entries: Iterable[Entry]) -> None:
    """A video that cannot be read is passed over here. Reading the data set names it, and counts it."""
    if not (videos := {entry.files[0] for entry in entries if entry.is_video}):
        return
    require_extra()
    estimator()  # so that bad weights are reported once, and before Ray starts
    waiting = {}
    for file in videos:
        with suppress(UserError), any_damage_explained():
            if not (cached := cache_file(file)).exists():
                waiting[cached] = file
    if len(waiting) > 1:
        with ray_data() as data:
            _spread(data, waiting)


def _spread(data: Any, waiting: dict[Path, File]) -> None:
    """The weights go out and the keypoints come back through Ray, so other nodes need to see only the videos."""
    import ray

    jobs = [{"cache": str(cached), "path": file.path, "member": file.member or ""} for cached, file in waiting.items()]
    cpus = max(int(ray.cluster_resources().get("CPU", 0)), 1)
    pool = data.ActorPoolStrategy(
        min_size=1, initial_size=min(cpus, len(jobs)), max_size=len(jobs), max_tasks_in_flight_per_actor=1
    )
    seen = data.from_items(jobs, override_num_blocks=len(jobs)).map(
        _Estimator, fn_constructor_args=[pose_weights().read_bytes()], compute=pool, num_cpus=1
    )
    batches = seen.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
    for row in counted((row for batch in batches for row in batch.to_pylist()), "Finding poses", "videos", len(jobs)):
        if row["sightings"]:
            write_whole(row["sightings"], Path(row["cache"]))


class _Estimator:
    def __init__(self, weights: bytes) -> None:
        from kinetune.pose.blazepose import BlazePose

        self._networks = BlazePose(weights)

    def __call__(self, job: dict[str, str]) -> dict[str, Any]:
        from kinetune.pose.sightings import Sightings

        found = b""
        with suppress(UserError), any_damage_explained():
            found = Sightings.of(open_video(File(job["path"], job["member"] or None)), self._networks).dump()
        return {"cache": job["cache"], "sightings": found}
