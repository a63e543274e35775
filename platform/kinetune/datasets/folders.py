"""Labels from the folders that recordings lie in: `<person>/<action>/<take>`, and its shorter forms."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from kinetune.datasets.entries import Recording
from kinetune.formats.file import File

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("validation", "valid", "val", "dev"), "validation"
)
_TAKE = re.compile(r"(take|trial|rep|clip|video|vid|sample|seq|rec|recording|t)?[\W_]*\d+", re.IGNORECASE)

Parts = tuple[str, ...]


def label_by_folders(recordings: Mapping[str, Recording]) -> tuple[dict[str, dict[str, str]], str | None]:
    """Each recording's labels, and the convention that was found."""
    paths = {name: _parts(name, recording) for name, recording in recordings.items()}
    depth = Counter(map(len, paths.values())).most_common(1)[0][0]
    # The levels are judged by the recordings at the usual depth; a take that is a folder may lie one deeper.
    usual = {name: parts for name, parts in paths.items() if len(parts) == depth}
    framed = not any(isinstance(recordings[name], File) for name in usual)
    alone = len({parts[:-1] for parts in usual.values()}) == len(usual)
    skip, split_level = _outer_levels(list(usual.values()), alone)
    inner = [parts[skip:] for parts in usual.values()]
    if alone and _folder_is_take(inner, framed):
        inner = [parts[:-1] for parts in inner]
    roles = _roles(inner)
    labels = {}
    for name, parts in paths.items():
        own = parts[skip:]
        found = dict(zip(roles, own, strict=False)) if len(own) >= len(roles) else {"take": parts[-1]}
        if len(own) > len(roles) == 3 and len(parts) != depth:
            found["take"] = "/".join(own[2:])
        if split_level is not None and len(parts) > split_level and parts[split_level].lower() in SPLITS:
            found["split"] = SPLITS[parts[split_level].lower()]
        labels[name] = found
    levels = ["split"] * (split_level is not None) + list(roles)
    return labels, "/".join(f"<{level}>" for level in levels) if len(levels) > 1 else None


def repeats_below(paths: list[Parts]) -> bool:
    """Whether second-level names come again under different first-level ones, as actions do under people."""
    parents = defaultdict(set)
    for parts in paths:
        parents[parts[1]].add(parts[0])
    return any(len(found) > 1 for found in parents.values())


def _parts(name: str, recording: Recording) -> Parts:
    path = PurePosixPath(name)
    return (*path.parent.parts, path.stem if isinstance(recording, File) else path.name)


def _outer_levels(paths: list[Parts], alone: bool) -> tuple[int, int | None]:
    """How many levels only wrap the data set or split it, and which of them is the split."""
    skip, split_level = 0, None
    while len(paths[0]) - skip > 1:
        names = {parts[skip].lower() for parts in paths}
        if split_level is None and names <= SPLITS.keys():
            split_level = skip
        elif len(names) > 1 or len(paths[0]) - skip <= 3 + (
            alone and _folder_is_take([p[skip:] for p in paths], False)
        ):
            break
        skip += 1
    return skip, split_level


def _folder_is_take(paths: list[Parts], framed: bool) -> bool:
    """Whether the folder that each recording has to itself names the take, as those of OpenPose and AlphaPose do."""
    if len(paths[0]) == 1:
        return False
    if len(paths[0]) > 3:
        return not all(_TAKE.fullmatch(parts[-1]) for parts in paths) or all(_TAKE.fullmatch(p[-2]) for p in paths)
    same_names = len({parts[-1] for parts in paths}) == 1 and not _TAKE.fullmatch(paths[0][-1])
    return framed or (same_names and (len(paths[0]) == 3 or paths[0][-1].startswith("alphapose")))


def _roles(paths: list[Parts]) -> Parts:
    if len(paths[0]) == 3:
        return "person", "action", "take"
    if len(paths[0]) != 2:
        return ("take",) if len(paths[0]) == 1 else ()
    takes = all(_TAKE.fullmatch(parts[1]) for parts in paths)
    return ("person", "action") if repeats_below(paths) and not takes else ("action", "take")
