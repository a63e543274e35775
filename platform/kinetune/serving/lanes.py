"""Where a replica computes: short jobs on its event loop, long ones in threads beside it."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from kinetune.serving.batching import Batch
from kinetune.serving.responses import overloaded

MAX_LONG_JOBS = 16
TURN_SECONDS = 0.01
PAUSE_ROUNDS = 32

Result = TypeVar("Result")


class TooLongError(Exception):
    """From a job that took itself for short, before it starts on the real work."""


class Lanes:
    """Handing a short job to a thread would add a large share to its time, in wake-ups and contention for the GIL."""

    def __init__(self) -> None:
        self._short: deque[tuple[Callable[[], Any], asyncio.Future[Any]]] = deque()
        self._threads, self._long = ThreadPoolExecutor(MAX_LONG_JOBS, "long"), 0

    async def run(self, job: Callable[[], Result], *, long: bool) -> Result:
        loop = asyncio.get_running_loop()
        if long:
            if self._long >= MAX_LONG_JOBS:
                raise overloaded()
            self._long += 1
            running = loop.run_in_executor(self._threads, job)
            running.add_done_callback(self._long_job_ended)
            return await asyncio.shield(running)  # a thread goes on after its client has left, and still counts
        if not self._short:
            loop.call_soon(self._take_turn)
        self._short.append((job, result := loop.create_future()))
        return await result

    def _long_job_ended(self, _: object) -> None:
        self._long -= 1

    def _take_turn(self) -> None:
        """Between turns the loop takes in new requests, so that they can be counted, and refused if too many wait."""
        end, batch = time.perf_counter() + TURN_SECONDS, Batch()
        if len(self._short) == 1:
            _settle(*self._short.popleft())
        while self._short and time.perf_counter() < end:
            batch.start(partial(_settle, *self._short.popleft()))
        batch.finish()
        if self._short:
            self._pause(PAUSE_ROUNDS, time.perf_counter() + TURN_SECONDS / 2)

    def _pause(self, rounds: int, end: float) -> None:
        """The loop accepts one connection a round. Without more rounds, a burst would wait unseen in the kernel."""
        if rounds and time.perf_counter() < end:
            asyncio.get_running_loop().call_soon(self._pause, rounds - 1, end)
        else:
            self._take_turn()


def _settle(job: Callable[[], Any], result: asyncio.Future[Any]) -> None:
    if not result.cancelled():
        try:
            result.set_result(job())
        except Exception as error:
            result.set_exception(error)
