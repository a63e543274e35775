"""Public benchmarks, known by their files' names wherever the download put them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from kinetune.datasets.entries import Recording
from kinetune.datasets.folders import repeats_below
from kinetune.formats import kinder_gator, msr_action3d, ntu, penn_action, utd_mhad
from kinetune.formats.file import File
from kinetune.settings import MAX_CONFIG_BYTES


@dataclass(frozen=True)
class Benchmark:
    name: str
    labels: Callable[[str], dict[str, Any]]  # from a file's name; empty for a file that is not this benchmark's
    transfer_test_people: tuple[str, ...] = ()


BENCHMARKS = (
    Benchmark(ntu.NAME, ntu.labels),
    Benchmark(utd_mhad.NAME, utd_mhad.labels, ("7", "8")),
    Benchmark(msr_action3d.NAME, msr_action3d.labels),
    Benchmark(kinder_gator.NAME, kinder_gator.labels, kinder_gator.TEST_PEOPLE),
    Benchmark(penn_action.NAME, penn_action.labels),
)
_MSR_CLIP = re.compile(rb"a\d\d_s\d\d_e\d\d")
_NTU_CLIP = re.compile(rb"S\d{3}C\d{3}P\d{3}R\d{3}A\d{3}")


def find_benchmark(recordings: Mapping[str, Recording]) -> tuple[Benchmark, dict[str, dict[str, Any]]] | None:
    """The benchmark that these recordings are, and the labels of its files."""
    for benchmark in BENCHMARKS:
        labels = {name: found for name in recordings if (found := benchmark.labels(name.rpartition("/")[2]))}
        # A full UTD-MHAD download has a depth and an inertial file beside each skeleton.
        if labels and 2 * len(labels) > sum(not name.endswith(("_depth.mat", "_inertial.mat")) for name in recordings):
            paths = [tuple(name.split("/")) for name in labels]
            sorted_by_user = all(len(parts) == 3 for parts in paths) and repeats_below(paths)
            return None if sorted_by_user else (benchmark, labels)
    return None


def standard_files(benchmark: Benchmark, names: list[str], files: Mapping[str, File]) -> tuple[list[str], list[str]]:
    """The files that published results use, and a note on each kind left out."""
    # Of two copies of a clip, such as MSR Action3D's two variants, one in metres sorts last and stays.
    by_clip = {_clip_id(name): name for name in sorted(names, key=lambda name: name.lower().endswith("3d.txt"))}
    notes = [f"left out {copies} second copies of clips"] if (copies := len(names) - len(by_clip)) else []
    for name, file in files.items():
        if name.endswith(".txt") and not benchmark.labels(file.name) and 0 < file.stamp()[0] < MAX_CONFIG_BYTES:
            unwanted = _listed_out(benchmark, name, file, set(by_clip))
            if unwanted and len(unwanted) < len(by_clip):
                by_clip = {clip: path for clip, path in by_clip.items() if clip not in unwanted}
                notes.append(f"left out {len(unwanted)} files, as {name} asks")
    kept = set(by_clip.values())
    return [name for name in names if name in kept], notes


def _clip_id(name: str) -> str:
    return name.rpartition("/")[2].rpartition(".")[0].partition("_skeleton")[0]


def _listed_out(benchmark: Benchmark, name: str, file: File, clips: set[str]) -> set[str]:
    if benchmark.name == ntu.NAME and "missing" in name.lower():
        return clips & {clip.decode() for clip in _NTU_CLIP.findall(file.read())}
    if benchmark.name == msr_action3d.NAME and "used" in name.lower():
        return clips - {clip.decode() for clip in _MSR_CLIP.findall(file.read())}
    return set()
