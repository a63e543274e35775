"""Transport alone: a bare uvicorn server that decodes each request and encodes a stored answer, with no model between.

python benchmarks/bare_server.py PORT. PUT stores the answer that later requests get.
"""

import sys

import orjson
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket

answer: object = b""


async def respond(request: Request) -> Response:
    global answer
    kind = request.headers.get("content-type", "")
    if request.method == "PUT":
        answer = await (request.json() if kind == "application/json" else request.body())
    elif kind.startswith("multipart/"):
        async with request.form(max_files=10_000) as form:
            for _, file in form.multi_items():
                await file.read()
    else:
        orjson.loads(await request.body())
    return Response(answer if isinstance(answer, bytes) else orjson.dumps(answer))


async def follow(socket: WebSocket) -> None:
    await socket.accept()
    async for message in socket.iter_text():
        orjson.loads(message)
        await socket.send_text(orjson.dumps(answer).decode())


if __name__ == "__main__":
    routes = [Route("/{path:path}", respond, methods=["POST", "PUT"]), WebSocketRoute("/{path:path}", follow)]
    uvicorn.run(Starlette(routes=routes), port=int(sys.argv[1]), log_level="warning")
