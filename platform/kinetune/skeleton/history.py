"""What reading and cleaning did to a clip."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self


@dataclass(frozen=True)
class History:
    format: str | None = None
    repairs: Mapping[str, int] = field(default_factory=dict)  # what was repaired, and how often
    notes: tuple[str, ...] = ()  # what was assumed or chosen
    skipped: tuple[str, ...] = ()  # unreadable frame files, each with its reason
    inferred_up: str | None = None  # the file's up axis, where only the body could tell
    # The clip's frames as its file numbers them, which is how a manifest refers to them.
    first_frame: int = 0
    frame_step: int = 1

    def repaired(self, counts: Mapping[str, int]) -> Self:
        return replace(self, repairs=dict(Counter(self.repairs) + Counter({k: int(n) for k, n in counts.items()})))

    def noted(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))
