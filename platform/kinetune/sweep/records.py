"""What is stored of each trial. These files are the truth: Tune's state and MLflow's runs are made from them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from kinetune.formats.locations import Location
from kinetune.formats.storage import inside, is_file, names_in, read_bytes, remove_file, write_bytes

READERS = 8  # S3 answers each request slowly, and many at once


class Entry(BaseModel):
    """A moment at which a trial stored its work."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    time: float
    progress: float
    step: int
    metrics: dict[str, float]  # empty between rungs
    curves: list[tuple[str, int, float]]


class Record(BaseModel):
    number: int  # from 1, in the order proposed
    point: dict[str, Any]
    state: Literal["open", "finished", "stopped", "failed"] = "open"
    entries: list[Entry] = []
    attempts: int = 0
    seconds: float = 0  # spent in the trial's own code
    tags: dict[str, str] = {}

    @property
    def scored(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.metrics]


@dataclass(frozen=True)
class Records:
    """One search's folder."""

    folder: Location

    def read(self, number: int) -> Record:
        return Record.model_validate_json(read_bytes(self._file(number)))

    def read_all(self) -> list[Record]:
        numbers = sorted(int(name.removesuffix(".json")) for name in names_in(self.folder) if name.endswith(".json"))
        with ThreadPoolExecutor(READERS) as pool:
            return list(pool.map(self.read, numbers))

    def has(self, number: int) -> bool:
        return is_file(self._file(number))

    def write(self, record: Record) -> None:
        write_bytes(self._file(record.number), record.model_dump_json().encode())
        if record.state != "open":
            remove_file(self.checkpoint(record.number))

    def checkpoint(self, number: int) -> Location:
        """Each takes the place of the one before."""
        return inside(self.folder, f"{number}.checkpoint")

    def output(self, number: int) -> Location:
        """Whole once the record says `finished`."""
        return inside(self.folder, str(number))

    def close(self) -> None:
        """Later searches build on this one's winner, so it takes no more trials, whatever time is left."""
        write_bytes(inside(self.folder, "closed"), b"")

    def is_closed(self) -> bool:
        return is_file(inside(self.folder, "closed"))

    def _file(self, number: int) -> Location:
        return inside(self.folder, f"{number}.json")
