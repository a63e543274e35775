"""A data set as transfer uses it: takes, and who trains, validates and tests."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from kinetune.datasets.choreographies import MIN_MOTIONS, cut_choreographies
from kinetune.datasets.performances import Performances
from kinetune.datasets.splits import TransferSplit, TransferUnsupported, split_for_transfer
from kinetune.skeleton.clip import Clip

NOTES_SHOWN = 3


class TransferData(NamedTuple):
    split: TransferSplit
    train: Performances
    validation: Performances
    test: Performances
    notes: tuple[str, ...] = ()  # what was left out

    @classmethod
    def of(cls, clips: Sequence[Clip], test_people: Sequence[str] = (), aligned: bool = False) -> Self:
        parts, notes = cut_choreographies(clips, aligned)
        try:
            split = split_for_transfer(parts, test_people)
        except TransferUnsupported as error:
            raise TransferUnsupported("; ".join([str(error), *notes[:NOTES_SHOWN]])) from None
        takes = Performances.of(parts)
        if len(set(takes.shared().motions)) < MIN_MOTIONS:
            raise TransferUnsupported(
                f"transfer needs people who perform {MIN_MOTIONS} or more of the same motions, or one long "
                "choreography, with the whole body in view"
            )
        return cls(split, takes.by(split.train), takes.by(split.validation), takes.by(split.test), tuple(notes))
