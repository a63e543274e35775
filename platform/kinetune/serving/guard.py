"""What every request passes before any of its body is read: access, size and room. It also counts the answers."""

import asyncio
import os
import time
from collections import Counter
from collections.abc import Iterable
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kinetune.cluster.haproxy import HOST_VARIABLE
from kinetune.serving.access import check_access
from kinetune.serving.metrics import Metrics
from kinetune.serving.responses import overloaded, refusal
from kinetune.settings import MAX_BODY_BYTES, STALL_SECONDS, TOO_LARGE

MAX_OPEN = {"http": 128, "websocket": 64}  # in one replica
MAX_HELD_BYTES = 4 * MAX_BODY_BYTES
_CLIENT_LEFT = 499  # as proxies count it


class Guard:
    def __init__(
        self, app: ASGIApp, key_digest: bytes | None, metrics: Metrics, prefix: str, routes: Iterable[Any]
    ) -> None:
        self._routes = {route.path for route in routes}
        self._app, self._key_digest, self._metrics, self._prefix = app, key_digest, metrics, prefix.rstrip("/")
        self._open: Counter[str] = Counter()
        self._held_bytes = 0
        for kind in MAX_OPEN:
            metrics.open.labels(kind).set_function(lambda kind=kind: self._open[kind])  # type: ignore[misc]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] not in MAX_OPEN:
            return await self._app(scope, receive, send)
        # Serve mounts an application at its route prefix, but our routes are written whole.
        scope["root_path"] = scope.get("root_path", "").removesuffix(self._prefix)
        path, start, status = scope["path"].removeprefix(scope["root_path"]), time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = 101 if message["type"] == "websocket.accept" else message.get("status", status)
            await send(message)

        try:
            await self._admit(scope, receive, send_and_note)
        except asyncio.CancelledError:
            status = _CLIENT_LEFT
            raise
        finally:
            # Strangers' paths must not become labels without end.
            route = path if path in self._routes else "other"
            self._metrics.requests.labels(route, status).inc()
            if scope["type"] == "http":
                self._metrics.seconds.labels(route).observe(time.perf_counter() - start)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        kind, headers = scope["type"], dict(scope["headers"])
        try:
            check_access(scope, headers, self._key_digest)
            _check_size(declared := int(headers.get(b"content-length", 0)))
            if self._open[kind] >= MAX_OPEN[kind] or self._held_bytes + declared > MAX_HELD_BYTES:
                raise overloaded()
        except HTTPException as error:
            return await refusal(error)(scope, receive, send)
        received = 0

        async def receive_within_limits() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, f"no part of the body came for {STALL_SECONDS} seconds") from None
            received += (size := len(message.get("body", b"")))
            self._held_bytes += size
            _check_size(received)
            if size and self._held_bytes > MAX_HELD_BYTES:
                raise overloaded()
            return message

        self._open[kind] += 1
        try:
            await self._app(scope, receive_within_limits if scope.get("method") == "POST" else receive, send)
        finally:
            self._open[kind] -= 1
            self._held_bytes -= received


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        # Our HAProxy hangs up by itself. If a replica does, it can lose the answer, or leave the client hanging.
        raise HTTPException(413, TOO_LARGE, None if HOST_VARIABLE in os.environ else {"Connection": "close"})
