"""`.npz` files: ours, with an array `joints`, a string `layout` and the clip's labels, or anyone's with one array."""

import io
from zipfile import ZipFile

import numpy as np

from kinetune.errors import UserError
from kinetune.formats import native, npy
from kinetune.formats.file import File, NotKeypointsError, check_size
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip

_JOINT_KEYS = ("joints", "keypoints", "keypoint", "reconstruction")
_CONFIDENCE_KEYS = ("confidence", "scores", "keypoint_scores", "keypoint_score")


def read(file: File, options: ReadOptions) -> list[Clip]:
    with ZipFile(io.BytesIO(file.read())) as archive:
        check_size(sum(member.file_size for member in archive.infolist()))
        arrays = {name.removesuffix(".npy"): npy.load(archive.read(name)) for name in archive.namelist()}
    if {"joints", "layout"} <= arrays.keys():
        if arrays["joints"].dtype.kind not in "fiu":
            raise UserError(f"'joints' holds {arrays['joints'].dtype} values; save them as floats")
        labels = {name: array.item() for name, array in arrays.items() if array.size == 1}
        return [native.restore("npz", labels, arrays["joints"], arrays.get("confidence"), arrays.get("partner"))]
    confidence = next((arrays.pop(key) for key in _CONFIDENCE_KEYS if key in arrays), None)
    names = [key for key in _JOINT_KEYS if key in arrays][:1] or [key for key in arrays if arrays[key].ndim >= 3]
    if len(names) != 1:
        raise NotKeypointsError(f"holds the arrays {', '.join(list(arrays)[:8])}; name the one to read 'joints'")
    return [npy.from_array("npz", arrays[names[0]], confidence, options)]


def dump(clip: Clip) -> bytes:
    arrays = {"joints": clip.joints, "confidence": clip.confidence, "partner": clip.partner}
    stream = io.BytesIO()
    np.savez(stream, **native.describe(clip), **{name: a for name, a in arrays.items() if a is not None})  # type: ignore[arg-type]
    return stream.getvalue()
