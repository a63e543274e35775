"""Reading and writing any supported file, by its extension."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from kinetune import video
from kinetune.errors import UserError
from kinetune.formats import json_file, kinder_gator, msr_action3d, openpose
from kinetune.formats.file import File, NotKeypointsError
from kinetune.formats.npy import PICKLE_REFUSAL
from kinetune.formats.options import ReadOptions
from kinetune.formats.staging import new_folder, write_whole
from kinetune.settings import MAX_FRAMES
from kinetune.skeleton.clip import Clip

# Modules by name, so that reading one format does not pay for the libraries of the others.
READERS = {
    ".json": "json_file",
    ".csv": "csv_table",
    ".tsv": "csv_table",
    ".npy": "npy",
    ".npz": "npz",
    ".parquet": "parquet",
    ".bvh": "bvh",
    ".mat": "matlab",
    ".skeleton": "ntu",
    ".txt": "msr_action3d",
} | dict.fromkeys(video.SUFFIXES, "video")
WRITERS = {".json": "openpose", ".csv": "own_csv", ".npz": "npz", ".parquet": "parquet"}
REFUSALS = (
    dict.fromkeys((".pkl", ".pickle", ".pt", ".pth", ".joblib"), PICKLE_REFUSAL)
    | dict.fromkeys((".xlsx", ".xls", ".ods"), "is a workbook; save the sheet as 'CSV UTF-8'")
    | dict.fromkeys((".rar", ".7z"), "is an archive that kinetune cannot open; unpack it first")
    | dict.fromkeys((".fbx", ".glb", ".gltf", ".c3d"), "is an animation that kinetune cannot open; export it as BVH")
)


def read_file(file: File | Mapping[int, File], options: ReadOptions) -> list[Clip]:
    """The uncleaned clips of a file, or of a recording's numbered frame files. The caller names the file in errors."""
    with any_damage_explained():
        clips = _reader(file).read(file, options) if isinstance(file, File) else json_file.read_frames(file, options)
    if not clips:
        raise UserError("holds no clips; export it again")
    if (frames := max(clip.frames for clip in clips)) > MAX_FRAMES:
        raise UserError(f"has {frames:,} frames, over the limit of {MAX_FRAMES:,}; split the recording")
    return clips


def write_file(clip: Clip, path: Path) -> None:
    """By the extension. A path without one becomes a folder with an OpenPose file for each frame."""
    if not path.suffix:
        with new_folder(path) as folder:
            for number, frame in enumerate(openpose.dump_frames(clip)):
                (folder / f"{path.name}_{number:012}_keypoints.json").write_bytes(frame)
    elif path.suffix.lower() in WRITERS:
        write_whole(dump_clip(clip, path.suffix.lower()), path)
    else:
        raise UserError(f"{path}: cannot write '{path.suffix}' files; use one of {', '.join(WRITERS)}, or a folder")


def dump_clip(clip: Clip, suffix: str) -> bytes:
    return _module(WRITERS[suffix]).dump(clip)


def _reader(file: File) -> Any:
    file.stamp()  # a file that is not there has no extension to complain about
    if file.suffix in REFUSALS:
        raise NotKeypointsError(REFUSALS[file.suffix])
    if file.suffix not in READERS:
        raise UserError(f"cannot read '{file.suffix}' files; use one of {', '.join(READERS)}")
    if file.suffix == ".txt" and not msr_action3d.is_named_like(file.name):
        return _module("csv_table")
    return kinder_gator if kinder_gator.labels(file.name) else _module(READERS[file.suffix])


def _module(name: str) -> Any:
    return import_module(f"kinetune.formats.{name}")


@contextmanager
def any_damage_explained() -> Iterator[None]:
    try:
        with np.errstate(over="ignore", invalid="ignore"):  # the Clip refuses what overflows
            yield
    except (UserError, ImportError):
        raise
    except Exception as error:  # parsers raise whatever a damaged file trips them on
        if isinstance(error, OSError) and error.strerror:
            raise UserError(f"cannot be opened ({error.strerror}); check the path and its permissions") from error
        cause = f"no {error}" if isinstance(error, KeyError) else str(error)[:200]
        raise UserError(f"is damaged or not what its extension says ({cause}); export it again") from error
