"""A sweep's folder in the storage, which lasts until the sweep has registered its winners."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any

from kinetune.errors import UserError
from kinetune.formats.locations import Location
from kinetune.formats.storage import inside, lock, names_in, read_bytes, remove_file, remove_folder, write_bytes
from kinetune.schema import Schema

FORMAT_VERSION = 1  # of sweep.json, and of the records and checkpoints beside it
STATE_FILE = "sweep.json"
# A killed driver cannot say so, and may have run on another machine. A live one writes at every beat.
BEAT, SILENCE = 2, 10  # seconds
ABANDONED = 120  # of silence by another machine's clock


class State(Schema):
    format_version: int = FORMAT_VERSION
    id: str
    request: dict[str, str]  # the data, tasks and settings, by dotted name
    seconds: float = 0  # that the sweep has run, in all its sittings
    running: bool = True
    written: float = 0


class Journal:
    def __init__(self, sweeps: Location, state: State) -> None:
        self._sweeps, self._state, self._start = sweeps, state, time.monotonic() - state.seconds
        self.id, self.folder, self.resumed = state.id, inside(sweeps, state.id), state.written > 0
        self.completed = False  # set it, and the folder goes

    def seconds(self) -> float:
        return time.monotonic() - self._start

    def abandoned(self) -> list[State]:
        """The project's other sweeps that no driver runs."""
        others = [state for state in _states(self._sweeps) if state.id != self.id]
        return [state for state in others if not state.running or time.time() - state.written > ABANDONED]

    def _write(self, running: bool = True) -> None:
        now = self._state.model_copy(update={"seconds": self.seconds(), "running": running, "written": time.time()})
        write_bytes(inside(self.folder, STATE_FILE), now.model_dump_json(indent=2).encode())

    def _beat(self, ended: Event) -> None:
        while not ended.wait(BEAT):
            with suppress(OSError):  # the trials will report it
                self._write()

    def _close(self) -> None:
        if not self.completed:
            with suppress(OSError):
                self._write(running=False)
            return
        repeated = [state for state in self.abandoned() if state.request == self._state.request]
        for state in (self._state, *repeated):
            remove_file(inside(self._sweeps, state.id, STATE_FILE))  # first, so that half a folder is no sweep
            remove_folder(inside(self._sweeps, state.id))


@contextmanager
def open_journal(sweeps: Location, request: dict[str, Any], resume: bool = False) -> Iterator[Journal]:
    """With `resume`, that of the newest unfinished sweep with the same request, if the project has any unfinished."""
    asked = dict(_flattened(request))
    fresh = State(id=f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}", request=asked)
    with lock(sweeps):
        journal = Journal(sweeps, (_unfinished(sweeps, asked) if resume else None) or fresh)
        journal._write()
    heart = Thread(target=journal._beat, args=(ended := Event(),), daemon=True)
    heart.start()
    try:
        yield journal
    finally:
        ended.set()
        heart.join()
        journal._close()


def _unfinished(sweeps: Location, request: dict[str, str]) -> State | None:
    states = _states(sweeps)
    if same := [state for state in states if state.request == request]:
        state, deadline = same[-1], time.monotonic() + SILENCE
        while state.running and time.time() - state.written < ABANDONED and time.monotonic() < deadline:
            time.sleep(0.5)
            if _read(sweeps, state.id) != state:
                raise UserError(f"the sweep {state.id} is still running; wait for it, or stop it and resume then")
        return state
    if stopped := [state for state in states if not state.running or time.time() - state.written > SILENCE]:
        changed = ", ".join(sorted({name for name, _ in request.items() ^ stopped[-1].request.items()}))
        raise UserError(
            f"the unfinished sweep in {inside(sweeps, stopped[-1].id)} differs in {changed}; "
            "resume it as it was started, or start anew by dropping --resume or deleting that folder"
        )
    return None


def _flattened(request: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in request.items():
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value)


def _states(sweeps: Location) -> list[State]:
    """Oldest first."""
    return [state for name in sorted(names_in(sweeps)) if (state := _read(sweeps, name))]


def _read(sweeps: Location, name: str) -> State | None:
    file = inside(sweeps, name, STATE_FILE)
    try:
        stored = json.loads(read_bytes(file))
        newer = stored["format_version"] > FORMAT_VERSION
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{file}: is damaged; delete its folder") from None
    if newer:
        raise UserError(f"{file}: was written by a newer kinetune; upgrade, or use another --name")
    return State.check(stored, str(file))
