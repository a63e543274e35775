"""A transfer's target, encoded."""

from dataclasses import dataclass
from typing import Self

from kinetune.errors import UserError
from kinetune.skeleton.layouts import Floats

# Per factor, "im" (individual motion) or "hs" (human structure): one row for each window, or one row for all.
Identity = dict[str, Floats]


@dataclass(frozen=True, eq=False)
class Person:
    """From `model.person(clips)`. Only that model can use it."""

    name: str | None
    standardised: Identity  # at a standard height, for sources whose true size is unknown
    metric: Identity | None  # at the person's own size, if that is known
    encoder: object

    def blend(self, other: Self, share: float = 0.5) -> Self:
        """Someone `share` of the way from this person to the other."""
        if not isinstance(other, Person) or other.encoder is not self.encoder:
            raise UserError("a blend needs two people from one model's `person(clips)`")
        if not 0 <= share <= 1:
            raise UserError(f"the share must be from 0 to 1, not {share}")

        def mixed(own: Identity, theirs: Identity) -> Identity:
            return {factor: (1 - share) * code + share * theirs[factor] for factor, code in own.items()}

        metric = mixed(self.metric, other.metric) if self.metric and other.metric else None
        return type(self)(None, mixed(self.standardised, other.standardised), metric, self.encoder)
