"""What runs and registered models say of the data behind them."""

from typing import NamedTuple


class Origin(NamedTuple):
    name: str
    generated: bool
    fingerprint: str  # of the clips themselves, wherever they came from

    @property
    def title(self) -> str:
        return title_of(self.name, self.generated)

    @property
    def tags(self) -> dict[str, str]:
        return {"data": self.title, "data_fingerprint": self.fingerprint}


def title_of(name: str, generated: bool) -> str:
    """A data set's name wherever its figures appear."""
    return f"{name} (generated)" if generated else name
