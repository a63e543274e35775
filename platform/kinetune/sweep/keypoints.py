"""Filling the cache of keypoints for many videos at once, on Ray Data actors that each load the estimator once."""

import logging
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from typing import Any

from kinetune.datasets.entries import Entry
from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.files import any_damage_explained
from kinetune.settings import home
from kinetune.video import require_extra
from kinetune.weights import POSE_VARIABLE, pose_weights

Session = Callable[[], AbstractContextManager[object]]


def estimate_keypoints(entries: Iterable[Entry], session: Session) -> None:
    """A video that cannot be read is passed over here. Reading the data set names it, and counts it."""
    if not (videos := {entry.files[0] for entry in entries if entry.is_video}):
        return
    from kinetune.formats.video import cache_file, estimator

    require_extra()
    estimator()  # so that bad weights are reported once, and before Ray starts
    waiting = {}
    for file in videos:
        with suppress(UserError), any_damage_explained():
            if not (cached := cache_file(file)).exists():
                waiting[cached] = file
    if len(waiting) > 1:
        with session():
            # The longest first, or one of them could be left to run alone at the end.
            _spread(sorted(waiting.values(), key=lambda file: -file.stamp()[0]))


def video_environment() -> dict[str, Any]:
    """A cluster that was started elsewhere knows nothing of this shell's cache and weights."""
    return {"env_vars": {"KINETUNE_HOME": str(home()), POSE_VARIABLE: str(pose_weights())}}


def ray_data() -> Any:
    import ray.data  # slow to import, and a set of one shard does without

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)  # importing it turns on a running commentary
    return ray.data


def _spread(files: list[File]) -> None:
    import ray

    data, cpus = ray_data(), max(int(ray.cluster_resources().get("CPU", 0)), 1)
    pool = data.ActorPoolStrategy(
        min_size=1, initial_size=min(cpus, len(files)), max_size=len(files), max_tasks_in_flight_per_actor=1
    )
    rows = data.from_items(
        [{"path": file.path, "member": file.member or ""} for file in files], override_num_blocks=len(files)
    )
    rows.map(_Estimator, compute=pool, num_cpus=1, runtime_env=video_environment()).materialize()


class _Estimator:
    def __call__(self, row: dict[str, str]) -> dict[str, str]:
        from kinetune.formats.video import sightings

        with suppress(UserError), any_damage_explained():
            sightings(File(row["path"], row["member"] or None))
        return row
