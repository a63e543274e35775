"""Requests that are already waiting share their passes through a network. None waits for company.

A small network takes little longer for ten windows than for one. Each request runs the library's own `transfer` in a
greenlet, which is paused wherever that calls the network; the paused calls are then made as one.
"""

from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from greenlet import getcurrent, greenlet

from kinetune.skeleton.layouts import Floats
from kinetune.transfer.base import TransferModel
from kinetune.transfer.person import Identity

Rows = Floats | Identity  # an array, or several by name, with a row for each window or one for all


class _Call(NamedTuple):
    method: Callable[..., Rows]
    windows: Floats
    people: tuple[Identity, ...]

    @property
    def kind(self) -> Hashable:
        """Calls can be joined if they are of one method, and their people are described by the same factors."""
        return self.method, *map(frozenset, self.people)


class _Job(greenlet):
    pass


def batchable(model: TransferModel) -> TransferModel:
    """The same model, but for jobs in a `Batch`."""
    twin = copy(model)
    vars(twin).update(encode=partial(_call, model.encode), perform=partial(_call, model.perform))
    return twin


class Batch:
    """Jobs must catch their own errors."""

    def __init__(self) -> None:
        self._paused: dict[Hashable, dict[_Job, _Call]] = {}

    def start(self, job: Callable[[], None]) -> None:
        """Runs the job up to its first call of a network, or to its end."""
        self._note(started := _Job(job), started.switch())

    def finish(self) -> None:
        while self._paused:
            calls = self._paused.pop(next(iter(self._paused)))
            try:
                results: list[Rows | None] = [*_together(list(calls.values()))]
            except Exception:
                results = [None] * len(calls)  # each tries alone, so that only the one at fault fails
            for job, result in zip(calls, results, strict=True):
                self._note(job, job.switch(result))

    def _note(self, job: _Job, call: _Call | None) -> None:
        if call:
            self._paused.setdefault(call.kind, {})[job] = call


def _call(method: Callable[..., Rows], windows: Floats, *people: Identity) -> Rows:
    job: Any = getcurrent()
    result = job.parent.switch(_Call(method, windows, people)) if isinstance(job, _Job) else None
    return method(windows, *people) if result is None else result


def _together(calls: list[_Call]) -> list[Rows]:
    counts = [len(call.windows) for call in calls]
    people = (_stacked(each, counts) for each in zip(*(call.people for call in calls), strict=True))
    result = calls[0].method(np.concatenate([call.windows for call in calls]), *people)
    parts = [slice(end - count, end) for count, end in zip(counts, np.cumsum(counts).tolist(), strict=True)]
    if isinstance(result, dict):
        return [{factor: codes[part] for factor, codes in result.items()} for part in parts]
    return [result[part] for part in parts]


def _stacked(people: tuple[Identity, ...], counts: list[int]) -> Identity:
    def rows(codes: Floats, count: int) -> Floats:
        return codes if len(codes) == count else codes.repeat(count, axis=0)

    return {
        factor: np.concatenate([rows(person[factor], count) for person, count in zip(people, counts, strict=True)])
        for factor in people[0]
    }
