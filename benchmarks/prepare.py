"""`kinetune prepare` on generated NTU-sized files, beside line-by-line Python readers on the same cores.

    python benchmarks/prepare.py FOLDER [--files 57000] [--peer-files 3000]

The files (about 16 GB for 57,000) are written to FOLDER once and kept. The command is timed whole: starting Python and
Ray, listing, reading, cleaning and writing shards. The peers only read, and drop what they read.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice, product
from multiprocessing import Pool
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from numpy.typing import NDArray

from kinetune import read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.store import ClipStore
from kinetune.skeleton.geometry import resample

DISTINCT_CONTENTS = 240
FIELDS = ("x", "y", "z", "depthX", "depthY", "colorX", "colorY", "qw", "qx", "qy", "qz", "trackingState")
# Kinect v2's joints from the first Kinect's: the five new ones sit on the neck and the hands.
_FROM_KINECT20 = [*range(20), 2, 7, 7, 11, 11]


def skeleton_text(number: int) -> bytes:
    """Like NTU RGB+D 60: about 83 frames, two bodies in 11 of 60 actions, twelve 7-digit numbers a joint."""
    rng = np.random.default_rng(number)
    frames, bodies = int(rng.integers(40, 127)), 2 if number % 60 >= 49 else 1
    motions = [
        resample(DemoSet().perform(number, body, body), frames)[:, _FROM_KINECT20] + body for body in range(bodies)
    ]
    lines = [str(frames)]
    for frame in range(frames):
        lines.append(str(bodies))
        for body, motion in enumerate(motions):
            lines += [f"7205759403793110{body} 0 1 1 1 1 0 0.02764709 0.05745083 2", "25"]
            rest = np.hstack([rng.uniform(100, 1100, (25, 4)), rng.uniform(-1, 1, (25, 4))])
            values = np.hstack([motion[frame] + rng.normal(0, 0.004, (25, 3)), rest])
            lines += [" ".join(f"{value:.7g}" for value in joint) + " 2" for joint in values.tolist()]
    return "\r\n".join([*lines, ""]).encode()


def generate(folder: Path, count: int) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    takes = islice(product(range(1, 33), (1, 2, 3), (1, 2), range(1, 41), range(1, 61)), count)
    paths = [folder / f"S{s:03}C{c:03}P{p:03}R{r:03}A{a:03}.skeleton" for s, c, r, p, a in takes]
    if not all(path.exists() for path in paths):
        contents = [skeleton_text(number) for number in range(DISTINCT_CONTENTS)]
        for number, path in enumerate(paths):
            path.write_bytes(contents[number % DISTINCT_CONTENTS])
    return paths


def read_usually(path: Path) -> NDArray[np.float64]:
    """The way of most NTU loaders: a dictionary of floats for each joint, then a copy into an array."""
    with path.open() as file:
        frames = []
        for _ in range(int(file.readline())):
            bodies = []
            for _ in range(int(file.readline())):
                file.readline()
                lines = (file.readline() for _ in range(int(file.readline())))
                bodies.append([{k: float(v) for k, v in zip(FIELDS, line.split(), strict=True)} for line in lines])
            frames.append(bodies)
    joints = np.zeros((2, len(frames), 25, 3))
    for frame, bodies in enumerate(frames):
        for body, points in enumerate(bodies):
            for joint, point in enumerate(points):
                joints[body, frame, joint] = [point["x"], point["y"], point["z"]]
    return joints


def read_leanly(path: Path) -> NDArray[np.float64]:
    """Line by line as well, but converting only the three numbers that are needed."""
    lines = iter(path.read_text().splitlines())
    joints = np.zeros((2, int(next(lines)), 25, 3))
    for frame in range(joints.shape[1]):
        for body in range(int(next(lines))):
            next(lines)
            joints[body, frame] = [list(map(float, next(lines).split(" ", 3)[:3])) for _ in range(int(next(lines)))]
    return joints


def _read_and_drop(job: tuple[Callable[[Path], object], Path]) -> None:
    job[0](job[1])


def time_peer(reader: Callable[[Path], object], paths: list[Path], cores: int) -> float:
    with Pool(cores) as pool:
        start = time.perf_counter()
        pool.map(_read_and_drop, [(reader, path) for path in paths], chunksize=32)
        return time.perf_counter() - start


def time_prepare(paths: list[Path]) -> dict[str, float]:
    """Seconds, and the peak of the memory of all its processes (proportional set size, sampled once a second)."""
    with TemporaryDirectory(dir=paths[0].parent.parent) as scratch:
        data, shards = Path(scratch, "data"), Path(scratch, "shards")
        data.mkdir()
        for path in paths:
            (data / path.name).hardlink_to(path)
        command = [sys.executable, "-m", "kinetune", "prepare", str(data), "--out", str(shards), "--json"]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
                peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children(True)]))
                process.wait(1)
        seconds = time.perf_counter() - start
        store = ClipStore(shards)
        if store.info.clips != len(paths):
            raise SystemExit(f"{store.info.clips} of {len(paths)} clips were prepared")
        start = time.perf_counter()
        store.read(["1"])
        one_person = time.perf_counter() - start
    return {"files": len(paths), "seconds": seconds, "peak_gb": peak / 1e9, "read_one_person_seconds": one_person}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=57_000)
    parser.add_argument("--peer-files", type=int, default=3_000, help="the peers' time is scaled up from this many")
    arguments = parser.parse_args()
    paths, cores = generate(arguments.folder / "ntu", arguments.files), len(os.sched_getaffinity(0))
    for reader in read_usually, read_leanly:
        np.testing.assert_allclose(reader(paths[0])[0], read_clips(paths[0])[0].joints, rtol=1e-6)

    runs = [
        time_prepare(paths[:count]) for count in (min(200, len(paths)), len(paths) // 4, len(paths) // 2, len(paths))
    ]
    sample = paths[: arguments.peer_files]
    peers = {
        reader.__name__: time_peer(reader, sample, cores) * len(paths) / len(sample)
        for reader in (read_usually, read_leanly)
    }
    report = {
        "cores": cores,
        "gigabytes": sum(path.stat().st_size for path in paths) / 1e9,
        "prepare": runs,
        "peer_seconds": peers,
        "speed_up": {name: seconds / runs[-1]["seconds"] for name, seconds in peers.items()},
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
