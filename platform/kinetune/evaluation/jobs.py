"""A protocol as files, so that another tool can do the transfers and be scored."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinetune.errors import UserError
from kinetune.evaluation.protocol import Protocol
from kinetune.evaluation.transfers import Transfers
from kinetune.formats.file import File
from kinetune.formats.files import READERS, read_file, write_file
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.geometry import root_relative
from kinetune.skeleton.layouts import BODY15, Floats
from kinetune.skeleton.motion import FRAMES, to_motion
from kinetune.video import is_video


def write_jobs(protocol: Protocol, folder: Path) -> int:
    """`jobs.csv` names each output, its source, and its target: a file or a folder of takes. Returns how many."""

    def write(joints: Floats, name: str) -> str:
        write_file(Clip(joints, BODY15.name, "m", protocol.probes.fps), folder / name)
        return name

    sources = [write(joints, f"sources/{n + 1}.npz") for n, joints in enumerate(protocol.probes.joints)]
    crossed, transferred = protocol.targets(protocol.crossed_to), protocol.targets(protocol.partners.people)
    folders = {target: f"targets/{n + 1}" for n, target in enumerate(sorted({*crossed, *transferred}))}
    for target, name in folders.items():
        for n, joints in enumerate(protocol.takes_of(target)):
            write(joints, f"{name}/{n + 1}.npz")
    targets = sources, *([folders[target] for target in each] for each in (crossed, transferred))
    jobs = [
        (_output(kind, n), sources[n], target)
        for kind, column in zip(Transfers._fields, targets, strict=True)
        for n, target in enumerate(column)
    ]
    with (folder / "jobs.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("output", "source", "target"), *jobs])
    return len(jobs)


def read_outputs(protocol: Protocol, folder: Path) -> Transfers:
    """Each is a file of any readable format, named as in `jobs.csv`."""
    # Videos first, so that keypoints take the place of their own preview.
    files = sorted(folder.glob("*"), key=lambda path: not is_video(path.name))
    paths = {path.stem: path for path in files if path.suffix.lower() in READERS}
    names = [[_output(kind, n) for n in range(len(protocol.probes))] for kind in Transfers._fields]
    if missing := [name for column in names for name in column if name not in paths]:
        raise UserError(
            f"{folder}: lacks {len(missing)} of the outputs, such as {missing[0]}.npz; "
            "do every job that --write-jobs lists for this data"
        )
    return Transfers(*(root_relative(np.array([_read(paths[name]) for name in column]), BODY15) for column in names))


def _output(kind: str, probe: int) -> str:
    return f"{kind}-{probe + 1}"


def _read(path: Path) -> Floats:
    try:
        clip = read_file(
            File(str(path)), ReadOptions(layout=BODY15.name, up="-y") if path.suffix == ".npy" else ReadOptions()
        )[0]
        motion = to_motion(replace(clip, units=clip.units or "m"))
        if clip.frames != FRAMES or not motion.metric:
            raise UserError(f"a result must have its source's {FRAMES} frames, and be in metres like it")
        return motion.joints
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
