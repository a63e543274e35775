"""Who trains, who validates and who tests. Splits depend on labels alone, never on a seed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from kinetune.datasets.listing import natural_order
from kinetune.errors import UserError
from kinetune.skeleton.clip import Clip

FOLDS = 4
MIN_GROUP = 2  # a transfer needs two people, in each of the three groups
OTHER_TEST = "name other test people in a manifest's column 'split'"


class RecognitionUnsupported(UserError):
    """The data has no actions to tell apart, or too few takes of them."""


class TransferUnsupported(UserError):
    """The data cannot train or score motion transfer; the message says what it lacks."""


class RecognitionSplit(NamedTuple):
    """Positions in the list of clips."""

    train: list[int]
    test: list[int]
    folds: list[list[int]]  # each is held out of `train` in turn
    validation: str  # how the folds were made, in words


class TransferSplit(NamedTuple):
    train: tuple[str, ...]
    validation: tuple[str, ...]
    test: tuple[str, ...]


def in_order(names: Iterable[str | None]) -> list[str]:
    """Distinct names, with person-2 before person-10."""
    return sorted({name for name in names if name is not None}, key=natural_order)


def split_for_recognition(clips: Sequence[Clip], test_cameras: Collection[str] = ()) -> RecognitionSplit:
    """The data set's own split if it has one; otherwise a quarter of the people, or of each action's clips, test."""
    labelled = [index for index, clip in enumerate(clips) if clip.action is not None]
    if len({clips[index].action for index in labelled}) < 2:
        raise RecognitionUnsupported(
            "recognition needs clips of two or more actions; "
            "use <person>/<action>/<take> folders or a manifest.csv with an action column"
        )
    if test_cameras:
        test = [index for index in labelled if clips[index].camera in test_cameras]
        if len(test) in (0, len(labelled)):
            cameras = ", ".join(in_order(clip.camera for clip in clips)) or "none"
            raise UserError(f"test_cameras must name some but not all of this data's cameras ({cameras})")
    else:
        test = [index for index in labelled if clips[index].split == "test"]
    if not test:
        by_person = _by_person(clips, labelled, FOLDS, least=3)
        test = (by_person or _by_clip(clips, labelled))[-1]
    train = sorted(set(labelled) - set(test))
    if named := [index for index in train if clips[index].split == "validation"]:
        split = RecognitionSplit(train, test, [named], "the data set's own validation clips")
    elif folds := _by_person(clips, train, FOLDS, least=2):
        split = RecognitionSplit(train, test, folds, f"{len(folds)} folds of held-out training people")
    else:
        caveat = "folds of clips, not of people, so accuracy on new people may be lower"
        split = RecognitionSplit(train, test, _by_clip(clips, train), caveat)
    if len(train) <= len({clips[index].action for index in train}) or len(split.folds[0]) == len(train):
        raise RecognitionUnsupported(
            "there are too few training clips to validate on; record three or more takes of each action"
        )
    return split


def _by_person(clips: Sequence[Clip], indices: list[int], parts: int, least: int) -> list[list[int]]:
    people = in_order(clips[index].person for index in indices)
    if len(people) < least or any(clips[index].person is None for index in indices):
        return []
    part_of: dict[str | None, int] = {person: rank % parts for rank, person in enumerate(people)}
    return _grouped((part_of[clips[index].person], index) for index in indices)


def _by_clip(clips: Sequence[Clip], indices: list[int]) -> list[list[int]]:
    dealt: Counter[str | None] = Counter()
    parts = []
    for index in indices:
        parts.append((dealt[clips[index].action] % FOLDS, index))
        dealt[clips[index].action] += 1
    return _grouped(parts)


def _grouped(parts: Iterable[tuple[int, int]]) -> list[list[int]]:
    groups = defaultdict(list)
    for part, index in parts:
        groups[part].append(index)
    return [groups[part] for part in sorted(groups)] or [[]]


def split_for_transfer(clips: Sequence[Clip], test_people: Sequence[str] = ()) -> TransferSplit:
    """The last fifth of the people test and the fifth before them validate, unless the data set names them."""
    people = in_order(clip.person for clip in clips if clip.action is not None)
    held_out = max(MIN_GROUP, round(len(people) / 5))

    def named(split: str) -> set[str | None]:
        return {clip.person for clip in clips if clip.split == split}

    if test_people:
        test, named_validation = [person for person in people if person in test_people], set()
    else:
        test, named_validation = [p for p in people if p in named("test")] or people[-held_out:], named("validation")
    rest = [person for person in people if person not in test]
    validation = [person for person in rest if person in named_validation] or rest[-held_out:]
    split = TransferSplit(tuple(p for p in rest if p not in validation), tuple(validation), tuple(test))
    if len(people) < 3 * MIN_GROUP:
        raise TransferUnsupported(
            f"transfer needs {3 * MIN_GROUP} or more labelled people, {MIN_GROUP} each to train, validate and test; "
            f"this data has {len(people)}"
        )
    if min(map(len, split)) < MIN_GROUP:
        own = f", which tests on {', '.join(test_people)}," if test_people else ""
        raise TransferUnsupported(
            f"transfer needs {MIN_GROUP} people each to train, validate and test, and the data set's own split{own} "
            f"leaves {'/'.join(str(len(group)) for group in split)}; add people, or {OTHER_TEST}"
        )
    return split
