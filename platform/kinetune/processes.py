"""Running servers: a free port before, and no process left behind after."""

import errno
import os
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from kinetune.errors import UserError
from kinetune.settings import LOOPBACK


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


def require_free_port(port: int, host: str = LOOPBACK) -> None:
    try:
        socket.create_server((host, port)).close()
    except OSError as error:
        remedy = "--host" if error.errno == errno.EADDRNOTAVAIL else "--port"
        raise UserError(
            f"cannot listen on {host} port {port} ({os.strerror(error.errno or 0)}); choose another with {remedy}"
        ) from None


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]
