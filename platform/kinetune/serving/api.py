"""The HTTP interface of the models."""

from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from fastapi import FastAPI, Request, Response, WebSocket
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, HTTPConnection

from kinetune.errors import UserError
from kinetune.serving import openapi, stream
from kinetune.serving.bodies import Body, read_body
from kinetune.serving.champions import Served
from kinetune.serving.guard import Guard
from kinetune.serving.lanes import Lanes, TooLongError
from kinetune.serving.metrics import Metrics
from kinetune.serving.operations import DOWNLOADS, OPERATIONS, Download, Operation
from kinetune.serving.responses import detail, json_response, refusal

SHORT_BODY_BYTES = 2**18  # some hundreds of frames, or a few milliseconds


def uncrowned(task: str) -> HTTPException:
    return HTTPException(404, f"there is no {task} champion; /v1/models names the command that makes one")


def create_api(
    champions: Mapping[str, Served],
    metrics: Metrics,
    key_digest: bytes | None = None,
    prefix: str = "/",
    absent: Callable[[str], HTTPException] = uncrowned,
) -> FastAPI:
    """`champions` holds the models by task, and may change at any time. `prefix` is where Serve mounts the app."""
    api = FastAPI(title="kinetune", version="1", description=openapi.DESCRIPTION, openapi_url=None)
    api.state.lanes = lanes = Lanes()

    def champion(task: str) -> Served:
        if task not in champions:
            raise absent(task)
        return champions[task]

    def route(operation: Operation) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def respond(request: Request) -> Response:
            served, body = champion(operation.task), await read_body(request)
            # A small upload can unpack to a large one, and drawing takes longer than any model.
            long = operation.slow or body.uploads is not None or len(body.data) > SHORT_BODY_BYTES
            if not long and request.query_params.get("format", "json") == "json":
                with suppress(TooLongError):
                    return await lanes.run(lambda: _answer(operation, served, body.as_short()), long=False)
            return await lanes.run(lambda: _answer(operation, served, body), long=True)

        return respond

    for operation in OPERATIONS:
        # The first takes the requests, as FastAPI's kind of route adds 0.1 ms. The second is for the document.
        api.add_route(operation.path, route(operation), ["POST"], include_in_schema=False)
        api.add_api_route(operation.path, route(operation), methods=["POST"], **openapi.describe(operation))

    @api.websocket("/v1/recognize/stream")
    async def recognize_stream(socket: WebSocket) -> None:
        await stream.follow(socket, champion("recognition"), lanes)

    async def refuse(connection: HTTPConnection, error: Exception) -> Response:
        return refusal(error)

    for kind in UserError, HTTPException, ClientDisconnect:
        api.add_exception_handler(kind, refuse)
    api.add_middleware(Guard, key_digest, metrics, prefix, api.routes)  # built at the first request, with every route
    return api


def _answer(operation: Operation, served: Served, body: Body) -> Response:
    headers = {"X-Model-Version": str(served.version)}
    try:
        result = operation.run(served.model, body)
    except UserError as error:  # what one version refuses, another may take
        return json_response(detail(error), 422, headers)
    if isinstance(result, Download):
        headers["Content-Disposition"] = f'attachment; filename="{operation.run.__name__}.{result.format}"'
        return Response(result.data, headers=headers, media_type=DOWNLOADS[result.format])
    notes = {"notes": body.notes} if body.notes else {}
    return json_response(result | notes | {"model": served.name, "version": served.version}, headers=headers)
