"""Answers as JSON, and the ways in which a request is turned down."""

import re
from collections.abc import Mapping
from typing import Any

import orjson
from starlette.exceptions import HTTPException
from starlette.responses import Response

RETRY_AFTER_SECONDS = 1


def to_json(document: Any) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_SERIALIZE_NUMPY)


def json_response(document: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(document), status, headers, "application/json")


def unavailable(reason: str) -> HTTPException:
    return HTTPException(503, reason, {"Retry-After": str(RETRY_AFTER_SECONDS)})


def overloaded() -> HTTPException:
    return unavailable("the server is busy; try again shortly")


def detail(error: Exception) -> dict[str, str]:
    # Readers name the command line's options, which are query parameters here.
    text = error.detail if isinstance(error, HTTPException) else str(error)
    text = re.sub(r"--(layout|follow|size|aspect|fps|up) (?=[\w-])", r"?\1=", text)
    # The cause may quote the request, which can be long, and need not be valid text.
    return {"detail": text[:1000].encode(errors="replace").decode()}


def refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return json_response(detail(error), error.status_code, error.headers)
    return json_response(detail(error), 422)
