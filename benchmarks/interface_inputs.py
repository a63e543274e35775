"""The generated input of interfaces.py."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import scipy.io

import common  # noqa: F401  puts the tests' folder on the path
import sample_files
from kinetune import Clip, read_clips
from kinetune.datasets.demo import DemoSet
from kinetune.formats.files import write_file
from kinetune.settings import MAX_ANIMATION_FRAMES

SEED = 104_729  # used for nothing else
FORMATS = ("OpenPose", "AlphaPose", "MMPose", "table", "Parquet", ".npz", ".npy", "BVH", "MATLAB", "NTU", "MSR")


class Inputs:
    """A recording of this many frames, and a data set of these people's takes of fifteen motions."""

    def __init__(self, frames: int, people: int, takes: int) -> None:
        self.frames, self.clips, self.folder = frames, 15 * people * takes, Path(f"inputs-{frames}")
        DemoSet(people, 15, takes, SEED).write(data := self.folder / "data")
        self.data, self.all = data, read_clips(data)
        own = np.concatenate([clip.joints for clip in self.all if clip.person == "person-1"])
        self.clip, self.target = Clip(own[:frames], "kinect20", "m", 30), self.all[-1]
        self.file, self.target_file = self.save(self.clip, "clip.npz"), self.save(self.target, "target.npz")
        self.gallery = self.all[:: self.clips // (people * 2 if takes == 1 else 500)]
        self.references, self.pictures = len(self.gallery), min(frames, MAX_ANIMATION_FRAMES)

    def save(self, clip: Clip, name: str) -> Path:
        write_file(clip, self.folder / name)
        return self.folder / name


def parse_json(file: Path) -> object:
    return json.loads(file.read_bytes())


@cache
def recordings(inputs: Inputs) -> dict[str, tuple[Path, Callable[[Path], object]]]:
    """Each format's file, and the stock call that only decodes it."""
    clip, folder, save = inputs.clip, inputs.folder, sample_files.save
    jitter = np.random.default_rng(SEED).normal(0, 1, (inputs.frames, 33, 3))
    picture = sample_files.pixels("coco17", inputs.frames) + jitter[:, :17, :2]
    ntu = [{0: pose} for pose in sample_files.kinect("kinect25", inputs.frames) + jitter[:, :25] / 200]
    msr = sample_files.kinect(sample_files.MSR_ORDER, inputs.frames) + jitter[:, :20] / 200
    rig, _, motion = sample_files.bvh_text().partition("Frames: ")
    moves = np.random.default_rng(SEED).normal(0, 1, (inputs.frames, len(motion.splitlines()[-1].split())))
    bvh = f"{rig}Frames: {inputs.frames}\nFrame Time: 0.0333\n{sample_files.table([], moves.round(4), ' ').lstrip()}"
    np.save(folder / "clip.npy", picture)
    scipy.io.savemat(folder / "a1_s1_t1_skeleton.mat", {"d_skel": clip.joints.transpose(1, 2, 0)})

    def words(file: Path) -> object:
        return file.read_text().split()

    def frame_files(folder: Path) -> object:
        return [parse_json(file) for file in folder.iterdir()]

    return {
        "OpenPose": (inputs.save(clip.to_2d().to_layout("body15"), "openpose"), frame_files),
        "AlphaPose": (save(folder / "alphapose.json", sample_files.coco_results(picture)), parse_json),
        "MMPose": (save(folder / "mmpose.json", sample_files.mmpose_frames(picture)), parse_json),
        "table": (save(folder / "table.csv", sample_files.wide_table(picture)), pyarrow.csv.read_csv),
        "Parquet": (inputs.save(clip, "clip.parquet"), pyarrow.parquet.read_table),
        ".npz": (inputs.file, lambda file: dict(np.load(file))),
        ".npy": (folder / "clip.npy", np.load),
        "BVH": (save(folder / "clip.bvh", bvh), words),
        "MATLAB": (folder / "a1_s1_t1_skeleton.mat", scipy.io.loadmat),
        "NTU": (save(folder / "S001C001P001R001A001.skeleton", sample_files.ntu_text(ntu)), words),
        "MSR": (save(folder / "a01_s01_e01_skeleton3D.txt", sample_files.msr_text(msr)), words),
    }
