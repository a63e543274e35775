"""Live recognition over a WebSocket. A stream keeps the model version that it started with."""

from contextlib import suppress
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect

from kinetune.errors import UserError
from kinetune.payloads import Joints
from kinetune.schema import Schema
from kinetune.serving.access import SUBPROTOCOL
from kinetune.serving.bodies import parse_json
from kinetune.serving.champions import Served
from kinetune.serving.lanes import Lanes
from kinetune.serving.responses import detail, to_json
from kinetune.skeleton.layouts import get_layout

MAX_MESSAGE_BYTES = 2**20
SHORT_MESSAGE_BYTES = 2**13  # a few frames


class _Options(Schema):
    layout: str | None = None
    fps: float = 30


class _Message(Schema):
    joints: Joints | None = None
    partner: Joints | None = None
    finish: bool = False


class _Session:
    def __init__(self, served: Served, options: _Options) -> None:
        self._actions = [str(action) for action in served.model.classes_]
        self._stream = served.model.stream(options.layout and get_layout(options.layout).name, options.fps)

    def answer(self, data: bytes) -> dict[str, Any]:
        if len(data) > MAX_MESSAGE_BYTES:
            raise UserError(f"the message is over {MAX_MESSAGE_BYTES // 2**20} MB; send fewer frames at a time")
        message, stream = _Message.check(parse_json(data), "message"), self._stream
        if message.joints is None and not message.finish:
            raise UserError("message: needs 'joints', or 'finish': true")
        latest = None if message.joints is None else stream.push(message.joints, message.partner)
        if message.finish:
            return {"frames": stream.frames, "segments": [segment._asdict() for segment in stream.finish()]}
        probabilities = latest and dict(zip(self._actions, stream.probabilities.tolist(), strict=True))
        return {"frames": stream.frames, "segment": latest and latest._asdict(), "probabilities": probabilities}


async def follow(socket: WebSocket, served: Served, lanes: Lanes) -> None:
    async def send(answer: dict[str, Any]) -> None:
        await socket.send_text(to_json(answer | {"model": served.name, "version": served.version}).decode())

    with suppress(WebSocketDisconnect):
        await socket.accept(SUBPROTOCOL if SUBPROTOCOL in socket.scope.get("subprotocols", ()) else None)
        try:
            session = _Session(served, _Options.check(dict(socket.query_params), "options"))
        except UserError as error:
            await send(detail(error))
            await socket.close(WS_1008_POLICY_VIOLATION)
            return
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            data = message.get("bytes") or (message.get("text") or "").encode()
            try:
                answer = await lanes.run(partial(session.answer, data), long=len(data) > SHORT_MESSAGE_BYTES)
            except (UserError, HTTPException) as error:
                answer = detail(error)  # one bad frame should not end a live feed
            await send(answer)
            if "segments" in answer:
                await socket.close()
                return
