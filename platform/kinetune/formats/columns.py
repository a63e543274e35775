"""What the columns of a keypoint table mean, from their names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from kinetune.errors import UserError
from kinetune.skeleton.naming import joint_named, squash

CONFIDENCE = "confidence"
_VALUES = {axis: axis for axis in "xyz"} | dict.fromkeys(
    ("confidence", "conf", "c", "visibility", "vis", "v", "score", "s", "likelihood", "probability", "prob", "p"),
    CONFIDENCE,
)
# For each role, its names in order of preference.
_ROLES = {
    "frame": ("frame", "frameid", "frameidx", "frameindex", "framenumber", "framenum", "frameno", "framenr",
              "framecount", "frames", "imageid", "bodypartscoords"),
    "time": ("time", "timestamp", "t", "seconds", "timesec", "times", "timems", "timestampms", "timestamps",
             "timeseconds", "timestampsec", "elapsed"),
    "joint": ("landmarkname", "jointname", "keypointname", "landmark", "joint", "keypoint", "bodypart", "landmarkid",
              "landmarkindex", "landmarkidx", "jointid", "jointindex", "keypointid", "keypointindex", "part", "point",
              "name", "id", "index"),
    "person": ("person", "subject", "performer", "participant", "userid", "subjectid", "personid"),
    "track": ("trackid", "track", "bodyid", "poseid", "personindex", "personidx", "detection"),
    "action": ("action", "label", "class", "activity"),
    "take": ("take", "trial", "clip", "clipid", "sequence", "video", "videoid", "videoname"),
}  # fmt: skip
_UNIT = re.compile(r"[(\[](.*?)[)\]]")
_NUMBERED = re.compile(r"([a-z]*?)(\d{1,4})")
MIN_JOINTS = 4


@dataclass(frozen=True)
class Columns:
    roles: dict[str, int]
    # A wide table has a set of x, y, z and confidence for each joint's name or number; a long one has one, under None.
    values: dict[str | int | None, dict[str, int]]

    @property
    def is_long(self) -> bool:
        return None in self.values


def names_joints(header: list[str]) -> bool:
    return find_columns(tuple(header)) is not None


def unit_of(name: str) -> str | None:
    """`Time (ms)` -> `ms`."""
    return unit[1].strip().lower() if (unit := _UNIT.search(name)) else None


@lru_cache(maxsize=64)
def find_columns(header: tuple[str, ...]) -> Columns | None:
    names = [squash(_UNIT.sub("", name[:100])) for name in header]
    roles = {
        role: names.index(spelt)
        for role, spellings in _ROLES.items()
        if (spelt := next((name for name in spellings if name in names), None))
    }
    # Joints by name, and by number after each prefix: `pose_0_x` and `face_0_x` are different things.
    groups: dict[str | None, list[tuple[str | int | None, str, int]]] = {}
    for column, name in enumerate(names):
        if parsed := _parse(name):
            groups.setdefault(parsed[0], []).append((parsed[1], parsed[2], column))
    usable = {prefix: found for prefix, found in groups.items() if len(_complete(found)) >= MIN_JOINTS}
    if usable:
        preferred = [None] if None in usable else [prefix for prefix in usable if str(prefix).startswith("pose")]
        if len(usable) > 1 and not preferred:
            raise UserError(f"has several sets of numbered joints ({', '.join(map(str, usable))}); keep the body's")
        found = usable[(preferred or list(usable))[0]]
        roles.pop("joint", None)
    elif "joint" in roles:
        found = [(None, _VALUES[name], column) for column, name in enumerate(names) if name in _VALUES]
    else:
        return None
    if not (values := _complete(found)):
        return None
    _refuse_doubts(header, names, found, roles)
    return Columns(roles, values)


def _parse(name: str) -> tuple[str | None, str | int, str] | None:
    """(prefix of a numbered joint, joint, value), for the value's name at either end."""
    for spelling, value in _VALUES.items():
        for rest in {name.removesuffix(spelling), name.removeprefix(spelling)} - {name}:
            if joint := joint_named(rest):
                return None, joint, value
    for at_end in True, False:
        for spelling, value in _VALUES.items():
            rest = name.removesuffix(spelling) if at_end else name.removeprefix(spelling)
            if rest != name and (numbered := _NUMBERED.fullmatch(rest)) and (at_end or not numbered[1]):
                return numbered[1], int(numbered[2]), value
    inner = re.fullmatch(r"([a-z]+?)(x|y|z|visibility|conf)(\d{1,4})", name)
    return (inner[1], int(inner[3]), _VALUES[inner[2]]) if inner else None


def _complete(found: Sequence[tuple[str | int | None, str, int]]) -> dict[str | int | None, dict[str, int]]:
    joints: dict[str | int | None, dict[str, int]] = {}
    for joint, value, column in found:
        joints.setdefault(joint, {}).setdefault(value, column)
    return {joint: columns for joint, columns in joints.items() if {"x", "y"} <= columns.keys()}


def _refuse_doubts(
    header: tuple[str, ...],
    names: list[str],
    found: Sequence[tuple[str | int | None, str, int]],
    roles: dict[str, int],
) -> None:
    axes = {value for _, value, _ in found} - {CONFIDENCE}
    counts = Counter((joint, value) for joint, value, _ in found)
    repeated = [column for joint, value, column in found if value in axes and counts[joint, value] > 1]
    repeated += [column for column in roles.values() if names.count(names[column]) > 1]
    if repeated:
        raise UserError(f"has more than one column for '{header[repeated[0]]}'; keep one")
    for joint, _, column in found:
        if lacking := {axis for axis in axes if not counts[joint, axis]}:
            raise UserError(f"has the column '{header[column]}', but not that joint's {min(lacking)}; add or rename it")
