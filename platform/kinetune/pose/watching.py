"""Everyone's joints in every frame. A person who was found is looked for where they just were."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from kinetune.pose.blazepose import BlazePose, Pose, Region

MAX_PEOPLE = 4  # the largest in view; each costs a run of the network in every frame
# Frames between two searches for newcomers, and between two searches of an empty scene.
SEARCH_EVERY, EMPTY_SEARCH_EVERY = 15, 3
_SAME_PERSON = 0.2  # in radii of the larger region
_MAX_TILES = 4


def watch(estimator: BlazePose, pictures: Iterable[Image.Image]) -> Iterator[list[Pose]]:
    poses: list[Pose] = []
    for number, picture in enumerate(pictures):
        known = len(poses)
        poses = _distinct([estimator.pose(picture, pose.region) for pose in poses])
        if len(poses) < known or number % (SEARCH_EVERY if poses else EMPTY_SEARCH_EVERY) == 0:
            newcomers = [_settled(estimator, picture, region) for region in _search(estimator, picture, poses)]
            poses = sorted(_distinct([*poses, *newcomers]), key=lambda pose: -pose.region.radius)[:MAX_PEOPLE]
        yield poses


def _search(estimator: BlazePose, picture: Image.Image, poses: list[Pose]) -> list[Region]:
    regions = [pose.region for pose in poses]
    for view in _views(*picture.size):
        for found in estimator.find(picture, view):
            if not any(_coincide(found, region) for region in regions):
                regions.append(found)
    return sorted(regions[len(poses) :], key=lambda region: -region.radius)[: 2 * MAX_PEOPLE]


def _views(width: int, height: int) -> list[Region]:
    """The whole picture, and squares along it. The detector sees 224 pixels, too few for a person in a wide room."""
    size, side = np.array([width, height]), min(width, height)
    tiles = min(math.ceil(2 * max(size) / side) - 1, _MAX_TILES)
    centres = np.linspace([side / 2] * 2, size - side / 2, tiles if tiles > 1 else 0)
    return [Region(size / 2, np.array([0, -max(size) / 2])), *(Region(at, np.array([0, -side / 2])) for at in centres)]


def _settled(estimator: BlazePose, picture: Image.Image, region: Region) -> Pose | None:
    """The detector's region is rough. A second look sharpens the joints, and drops most things that are not people."""
    first = estimator.pose(picture, region)
    return first and estimator.pose(picture, first.region)


def _distinct(poses: list[Pose | None]) -> list[Pose]:
    """When people cross, two regions can end up on one of them."""
    kept: list[Pose] = []
    for pose in filter(None, poses):
        if not any(_coincide(pose.region, other.region) for other in kept):
            kept.append(pose)
    return kept


def _coincide(one: Region, other: Region) -> bool:
    return bool(np.linalg.norm(one.centre - other.centre) < _SAME_PERSON * max(one.radius, other.radius))
