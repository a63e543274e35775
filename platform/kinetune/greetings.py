"""Libraries that announce themselves on standard error, from C++, and have no setting against it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ONE_AT_A_TIME = threading.Lock()  # or two threads could leave standard error closed


@contextmanager
def without_greeting() -> Iterator[None]:
    with _ONE_AT_A_TIME, open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        original = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(original, 2)
            os.close(original)
