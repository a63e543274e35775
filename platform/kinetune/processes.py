"""Running servers: a free port before, and no process left behind after."""

import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from kinetune.errors import UserError


@contextmanager
def ending_children(stop: Callable[[], object]) -> Iterator[None]:
    """On the way out, calls `stop` and then kills whatever was started inside and is still alive."""
    spared = set(psutil.Process().children(recursive=True))
    try:
        yield
    finally:
        # An impatient second Ctrl-C must not cut the clean-up short.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        started = set(psutil.Process().children(recursive=True)) - spared
        try:
            stop()
        finally:
            for process in started:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(started, timeout=2)
            signal.signal(signal.SIGINT, interrupt)


def unwind_on_termination() -> None:
    """Treats SIGTERM and a closed terminal as Ctrl-C, so that runs are closed and processes ended."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # under nohup it must stay ignored
        signal.signal(signal.SIGHUP, signal.default_int_handler)


def require_free_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UserError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another with --port"
        ) from None
