"""What a data set holds and what reading it did, counted clip by clip so that no clip need be kept."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Self

from kinetune.errors import UserError
from kinetune.settings import MAX_SKIPPED_SHARE
from kinetune.skeleton.clip import Clip

MAX_NOTES = 20


@dataclass
class Summary:
    clips: int = 0
    frames: int = 0
    formats: Counter[str] = field(default_factory=Counter)
    layouts: Counter[str] = field(default_factory=Counter)
    axes: Counter[int] = field(default_factory=Counter)
    people: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    repairs: Counter[str] = field(default_factory=Counter)
    notes: Counter[str] = field(default_factory=Counter)
    noted_in: list[tuple[str, str]] = field(default_factory=list)  # (note, the first clip that has it)
    inferred_ups: Counter[tuple[str, str]] = field(default_factory=Counter)  # by (kind of file, axis)
    tried: int = 0  # recordings and segments
    failed: list[str] = field(default_factory=list)  # those of them that could not be read, each with its reason
    skipped_frames: list[str] = field(default_factory=list)

    @property
    def skipped(self) -> list[str]:
        return self.failed + self.skipped_frames

    def add(self, clip: Clip) -> None:
        history = clip.history
        self.clips += 1
        self.frames += clip.frames
        self.axes[clip.axes] += 1
        for counter, value in (
            (self.formats, history.format),
            (self.layouts, clip.layout),
            (self.people, clip.person),
            (self.actions, clip.action),
        ):
            if value is not None:
                counter[value] += 1
        self.repairs.update(history.repairs)
        for note in history.notes:
            self.note(note, str(clip.source))
        if history.inferred_up:
            self.inferred_ups[f"{clip.axes}-D {clip.layout} {history.format}", history.inferred_up] += 1

    def note(self, note: str, source: str) -> None:
        if note not in self.notes:
            self.noted_in.append((note, source))
        self.notes[note] += 1

    def __iadd__(self, other: Self) -> Self:
        for each in fields(self):
            setattr(self, each.name, getattr(self, each.name) + getattr(other, each.name))
        return self

    def describe_notes(self) -> list[str]:
        """The commonest notes, each with where it applies."""
        first = dict(reversed(self.noted_in))
        lines = [
            f"{first[note]}{f' and {count - 1} more' if count > 1 else ''}: {note}"
            for note, count in self.notes.most_common(MAX_NOTES)
        ]
        return lines + ([f"and {len(self.notes) - MAX_NOTES} more notes"] if len(self.notes) > MAX_NOTES else [])

    def check(self) -> None:
        """Refuse a data set that is too broken, or too unlike itself, to learn from."""
        if len(self.failed) > MAX_SKIPPED_SHARE * self.tried:
            count = f"{len(self.failed)} of {self.tried} recordings are unreadable"
            lead = f"{count}, over the limit of {MAX_SKIPPED_SHARE:.0%}. First: " if self.tried > 1 else ""
            raise UserError(lead + self.failed[0])
        if not self.clips:
            raise UserError((self.describe_notes() or ["there are no clips; check the path"])[0])
        # `Ana` and `ana` would be two people, one of whom could test a model that was trained on the other.
        for label, names in ("person", self.people), ("action", self.actions):
            spellings: dict[str, str] = {}
            for name in names:
                plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
                if (first := spellings.setdefault(plain, name)) != name:
                    raise UserError(
                        f"the {label} '{name}' is also written '{first}'; spell them alike, or further apart"
                    )
        for kind, axes in Counter(kind for kind, _ in self.inferred_ups).items():
            if axes > 1:
                ups = ", ".join(f"{up} in {n}" for (own, up), n in self.inferred_ups.items() if own == kind)
                raise UserError(
                    f"the {kind} files do not say which way is up, and their bodies disagree ({ups}), "
                    "as when someone lies down; pass --up, or give the manifest a column 'up'"
                )
