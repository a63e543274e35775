"""Waiting for a tracking server that is down."""

import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import TypeVar

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from kinetune.errors import UserError
from kinetune.settings import tracking_uri, tracks_on_server

Result = TypeVar("Result")
PATIENCE = 600  # seconds
# While the server answers, a call that fails this often has another cause than an outage that has just ended.
TRIES = 3
_waiting = Event()


class TrackingUnavailable(UserError):
    pass


@contextmanager
def waiting_out_outages() -> Iterator[None]:
    """For work that is dearer than the wait. Leaving also ends the waits in other threads."""
    _waiting.set()
    try:
        yield
    finally:
        _waiting.clear()


def stop_waiting() -> None:
    _waiting.clear()


def patiently(call: Callable[[], Result]) -> Result:
    """`call` must be safe to repeat: the server may have acted before it failed to answer."""
    deadline, tries = time.monotonic() + PATIENCE, 0
    while True:
        try:
            return call()
        except (MlflowException, OSError):
            if not tracks_on_server():
                raise
            if _answers():
                if (tries := tries + 1) == TRIES:
                    raise
            elif _waiting.is_set() and time.monotonic() < deadline:
                warnings.warn(f"MLflow does not answer; waiting up to {PATIENCE // 60} minutes for it", stacklevel=1)
                time.sleep(1)
            else:
                raise TrackingUnavailable("MLflow does not answer; start it, or check MLFLOW_TRACKING_URI") from None


def _answers() -> bool:
    try:
        MlflowClient(tracking_uri()).search_experiments(max_results=1)
    except MlflowException:
        return False
    return True
