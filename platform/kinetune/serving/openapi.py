"""The OpenAPI description of request bodies. Routes read theirs by hand, for speed, so FastAPI cannot infer them."""

from typing import Any, get_args

from fastapi import FastAPI, Response
from pydantic.json_schema import models_json_schema

from kinetune.formats.option_help import OPTION_HELP
from kinetune.payloads import BatchPayload, ClipPayload, IdentifyPayload, TransferPayload
from kinetune.serving.answers import Refusal
from kinetune.serving.operations import DOWNLOADS, OPERATIONS, Operation, transfer
from kinetune.settings import MAX_BODY_BYTES
from kinetune.skeleton.layouts import LAYOUTS
from kinetune.skeleton.orientation import Up

DESCRIPTION = """Action recognition, motion transfer and identification from skeleton keypoints.

OpenAPI cannot describe the WebSocket at `/v1/recognize/stream?layout=NAME&fps=30`. Each message
`{"joints": frame or frames}` is answered with the latest `segment` and its `probabilities`, and `{"finish": true}` with
all `segments`.
"""
_BINARY = {"type": "string", "format": "binary"}
_REFUSALS = {
    400: "The form is damaged.",
    401: "The server has an API key, and the request lacks it.",
    403: "The server has no API key, and the request is not from this machine.",
    404: "The task has no champion.",
    408: "The body stalled.",
    413: f"The body is over {MAX_BODY_BYTES // 2**20} MB.",
    422: "The request is wrong; `detail` says how.",
    503: "The server is busy, or the model is not running yet; `Retry-After` says for how many seconds.",
}
_NOT_FREE_TEXT: dict[str, dict[str, Any]] = {
    "layout": {"enum": list(LAYOUTS)},
    "fps": {"type": "number", "exclusiveMinimum": 0},
    "up": {"enum": list(get_args(Up))},
    "min_confidence": {"type": "number", "minimum": 0},
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """All of them, unless some are named."""
    return {status: {"model": Refusal, "description": _REFUSALS[status]} for status in statuses or _REFUSALS}


def describe_upload(files: dict[str, bool]) -> dict[str, Any]:
    """For `openapi_extra`. `files` maps each field to whether it can hold several clips."""
    fields = {name: {"type": "array", "items": _BINARY} if several else _BINARY for name, several in files.items()}
    form = {"schema": {"type": "object", "properties": fields, "required": list(files)}}
    return {
        "parameters": [
            _query(name, {"type": "string"} | _NOT_FREE_TEXT.get(name, {}), f"For files. {text}")
            for name, text in OPTION_HELP.items()
        ],
        "requestBody": {"required": True, "content": {"multipart/form-data": form}},
    }


def describe(operation: Operation) -> dict[str, Any]:
    """The keywords of `add_api_route`."""
    extra = describe_upload(operation.files)
    answer = {"model": operation.answer} if operation.answer else {"content": {DOWNLOADS["mp4"]: {"schema": _BINARY}}}
    as_json = {"application/json": {"schema": {"$ref": f"#/components/schemas/{operation.payload.__name__}"}}}
    as_array = {"application/octet-stream": {"schema": _BINARY | {"description": "A `.npy` array."}}}
    content = as_json | extra["requestBody"]["content"] | (as_array if "file" in operation.files else {})
    extra["requestBody"]["content"] = content
    if operation.run is transfer:
        extra["parameters"] += [
            _query("format", {"type": "string", "enum": ["json", *DOWNLOADS]}, "The answer's form."),
            _query("factors", {"type": "string"}, "For files: what to take from the target, such as im,hs."),
        ]
        extra["responses"] = {"200": {"content": {media: {"schema": _BINARY} for media in DOWNLOADS.values()}}}
    return {
        "operation_id": operation.run.__name__,
        "summary": operation.run.__doc__,
        "tags": [operation.task],
        "responses": {200: answer} | refusals(),
        "openapi_extra": extra,
    } | ({} if operation.answer else {"response_class": Response})


def complete(api: FastAPI, clip: dict[str, Any], has_key: bool) -> None:
    """Adds what the routes refer to. FastAPI keeps the document that it made, so this edits it in place.

    `clip` goes into the example of each request.
    """
    document = api.openapi()
    payloads = {(operation.payload, "validation"): None for operation in OPERATIONS}
    _, schemas = models_json_schema(list(payloads), ref_template="#/components/schemas/{model}")  # type: ignore[arg-type]
    document["components"]["schemas"] |= schemas["$defs"]
    examples: dict[type, Any] = {
        ClipPayload: clip,
        BatchPayload: {"clips": [clip]},
        TransferPayload: {"source": clip, "target": clip, "factors": ["hs"]},
        IdentifyPayload: {"probe": clip, "gallery": [clip | {"person": "person-1"}]},
    }
    for operation in OPERATIONS:
        content = document["paths"][operation.path]["post"]["requestBody"]["content"]
        content["application/json"]["example"] = examples[operation.payload]
    del document["paths"]["/healthz"]["get"]["responses"]["401"]
    if has_key:
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        document["paths"]["/healthz"]["get"]["security"] = []


def _query(name: str, schema: dict[str, Any], description: str) -> dict[str, Any]:
    return {"name": name, "in": "query", "schema": schema, "description": description}
