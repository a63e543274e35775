"""BVH motion capture, as `kinect20` joints. bvhio reads the rig; all frames are then posed at once."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.formats.rigs import Rig, kinect_joints
from kinetune.formats.text import decode, to_floats
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.history import History
from kinetune.skeleton.layouts import KINECT20, Floats
from kinetune.skeleton.orientation import orient

with warnings.catch_warnings(action="ignore"):  # it imports PyGLM by a name that is going out of use
    import bvhio

MAX_RIG_JOINTS = 500
_HEADER_END = re.compile(r"Frame Time:.*", re.IGNORECASE)


def read(file: File, options: ReadOptions) -> list[Clip]:
    text = decode(file.read()).replace("\r\n", "\n").replace("\r", "\n")
    if not (header_end := _HEADER_END.search(text)):
        raise UserError("has no 'Frame Time:' line, so it is no whole BVH file; export it again")
    stored = _read_header(text[: header_end.end()])
    nodes, parents = _flatten(stored.Root)
    channels = sum(len(node.Channels) for node in nodes)
    values = to_floats(text[header_end.end() :].split())
    frames, rest = divmod(values.size, max(channels, 1))
    # Some exporters count frames from 0, and are out by one.
    if not frames or rest or abs(frames - stored.FrameCount) > 1 or not np.isfinite(values).all():
        raise UserError(
            f"declares {stored.FrameCount} frames of {channels} channels, but holds "
            f"{np.isfinite(values).sum()} numbers; export it again"
        )
    positions, tips = _pose(nodes, parents, values.reshape(-1, channels))
    joints = kinect_joints(Rig([node.Name for node in nodes], parents), positions, tips)
    fps = round(1 / stored.FrameTime, 2) if 1e-6 < stored.FrameTime < 100 else None
    clip = orient(Clip(joints, KINECT20.name, fps=fps, history=History("bvh")), options.up)
    if (options.up or clip.history.inferred_up) != "y":
        return [clip]
    # Characters face +z, towards the viewer, where a Kinect's z points away.
    return [replace(clip, joints=clip.joints * np.array([-1, 1, -1]))]


def _read_header(header: str) -> Any:
    if header.count("{") > MAX_RIG_JOINTS:
        raise UserError(f"has a rig of more than {MAX_RIG_JOINTS} joints; export the body alone")
    # bvhio wants a file, each brace on a line of its own, and names without spaces.
    header = re.sub(r"([{}])", r"\n\1\n", header)
    header = re.sub(r"(ROOT|JOINT)[ \t]+(.+)", lambda line: f"{line[1]} {'_'.join(line[2].split())}", header)
    with TemporaryDirectory() as folder:
        path = Path(folder, "rig.bvh")
        # Its parser never notices the end of a file, so the last line must be one that it stops at.
        path.write_bytes(header.encode("ascii", "replace") + b"\nEND\n")
        try:
            return bvhio.readAsBvh(str(path), loadKeyFrames=False)
        except SyntaxError as error:
            raise UserError(f"has a damaged BVH header ({error.args[0]}); export it again") from None


def _flatten(root: Any) -> tuple[list[Any], list[int]]:
    """The joints in file order, and their parents; -1 for the root."""
    nodes: list[Any] = []
    parents, waiting = [], [(root, -1)]
    while waiting:
        node, parent = waiting.pop()
        waiting += [(child, len(nodes)) for child in reversed(node.Children)]
        nodes.append(node)
        parents.append(parent)
    return nodes, parents


def _pose(nodes: list[Any], parents: list[int], values: Floats) -> tuple[Floats, Floats]:
    """(frames, joints, 3) twice: where each joint is, and where its end site is."""
    positions = np.zeros((len(nodes), 3, len(values)))  # frames last, along which NumPy is quick
    tips, columns = np.zeros_like(positions), iter(values.T)
    unturned = np.eye(3)[..., None].repeat(len(values), axis=2)
    bases: list[Floats] = []  # each joint's own x, y and z axes
    for index, (node, parent) in enumerate(zip(nodes, parents, strict=True)):
        origin, above = (0, unturned) if parent < 0 else (positions[parent], bases[parent])
        offset, axes = list(node.Offset), above.copy()
        for channel in map(str.upper, node.Channels):
            column = next(columns)
            if channel.endswith("POSITION"):
                offset["XYZ".index(channel[0])] = column
            elif channel.endswith("ROTATION"):
                _turn(axes, "XYZ".index(channel[0]), np.radians(column))
        bases.append(axes)
        positions[index] = origin + sum(axis * length for axis, length in zip(above, offset, strict=True))
        tips[index] = positions[index] + np.tensordot(list(node.EndSite), axes, 1)
    return positions.transpose(2, 0, 1), tips.transpose(2, 0, 1)


def _turn(axes: Floats, about: int, radians: Floats) -> None:
    """In place. SciPy's Rotation takes ten times as long, and a quarter of a second to import."""
    first, second, cosine, sine = (about + 1) % 3, (about + 2) % 3, np.cos(radians), np.sin(radians)
    axes[first], axes[second] = cosine * axes[first] + sine * axes[second], cosine * axes[second] - sine * axes[first]
