"""Takes of one motion by two people, from which every model's training samples are drawn."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import TransferUnsupported
from kinetune.skeleton.alignment import align
from kinetune.skeleton.layouts import BODY15, Floats

# Everyone is paired with as many others as stay within this, and with one at least.
MAX_PAIRS = 12_000


class Pairs(NamedTuple):
    """Pairs lie in order of couple, then motion. A couple is two people seen from one side."""

    sources: NDArray[np.intp]  # rows of the takes
    targets: NDArray[np.intp]
    firsts: NDArray[np.intp]  # (couples, motions): where each of a couple's motions starts among the pairs
    counts: NDArray[np.intp]  # and how many pairs it has; 0 pads the rows


@lru_cache(maxsize=1)  # a worker's trials share them
def find_pairs(takes: Performances) -> Pairs:
    rng, repertoires = np.random.default_rng(0), _repertoires(takes)
    pairs: list[tuple[int, int]] = []
    couples = []
    for people in repertoires.values():
        for own in people.values():
            others = [other for other in people.values() if other is not own and len(own.keys() & other.keys()) > 1]
            for number in rng.permutation(len(others))[: max(1, MAX_PAIRS // len(takes))]:
                shared = sorted(own.keys() & others[number].keys())
                couples.append([len(own[motion]) for motion in shared])
                for motion in shared:
                    pairs += zip(own[motion], rng.choice(others[number][motion], len(own[motion])), strict=True)
    if not couples:
        raise TransferUnsupported("transfer needs two training people who perform two or more of the same motions")
    counts = np.array([np.pad(each, (0, max(map(len, couples)) - len(each))) for each in couples])
    sources, targets = np.array(pairs).T.copy()
    return Pairs(sources, targets, counts.cumsum().reshape(counts.shape) - counts, counts)


@lru_cache(maxsize=1)
def targets_in_step(takes: Performances) -> Floats:
    """Each pair's target, retimed to follow its source."""
    pairs = find_pairs(takes)
    rows = zip(pairs.sources, pairs.targets, strict=True)
    return np.array([align(takes.joints[target], takes.joints[source], BODY15) for source, target in rows])


def _repertoires(takes: Performances) -> dict[int, dict[str, dict[str, list[int]]]]:
    """Rows by view, person and motion."""
    rows: dict[int, dict[str, dict[str, list[int]]]] = defaultdict(lambda: defaultdict(dict))
    for row, (view, person, motion) in enumerate(zip(takes.views, takes.people, takes.motions, strict=True)):
        rows[view][person].setdefault(motion, []).append(row)
    return rows
