"""The HTTP interface."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import orjson
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from kinetune.errors import UserError
from kinetune.payloads import answer, recognition_answer, transfer_answer
from kinetune.serving.bodies import NPY_MAGIC, Uploads, is_upload, limited, parse_json, read_options


class Served(NamedTuple):
    model: Any
    name: str
    version: int


def create_api(champions: dict[str, Served]) -> FastAPI:
    """`champions` maps "recognition" and "transfer" to their models; either may be absent."""
    # FastAPI's own documentation pages would load scripts from the internet.
    api = FastAPI(title="kinetune", openapi_url=None)

    async def respond(task: str, request: Request, from_files: Callable[..., dict[str, Any]]) -> Response:
        if task not in champions:
            raise HTTPException(404, f"there is no {task} champion; run `kinetune sweep`, then restart the server")
        model, name, version = champions[task]
        request = limited(request)
        factors: list[str] = []
        if is_upload(request):
            async with request.form() as form:
                uploads = await Uploads.of_form(form, read_options(request, form))
                factors = [word.strip() for text in form.getlist("factors") for word in str(text).split(",")]
        elif (body := await request.body()).startswith(NPY_MAGIC):
            uploads = Uploads([("file", "body.npy", body)], read_options(request))
        elif request.query_params:
            raise UserError("query parameters are for files; in JSON, put 'layout' and the like in the clip")
        else:
            return _json(await run_in_threadpool(answer, model, parse_json(body)) | {"model": name, "version": version})
        result = await run_in_threadpool(from_files, model, uploads, factors)
        return _json(result | ({"notes": uploads.notes} if uploads.notes else {}) | {"model": name, "version": version})

    @api.post("/v1/recognize")
    async def recognize(request: Request) -> Response:
        return await respond("recognition", request, _recognize_files)

    @api.post("/v1/transfer")
    async def transfer(request: Request) -> Response:
        return await respond("transfer", request, _transfer_files)

    @api.get("/v1/models")
    async def models() -> Response:
        return _json({task: _describe(served) for task, served in champions.items()})

    @api.get("/healthz")
    async def health() -> Response:
        return _json({"status": "ok"})

    @api.exception_handler(UserError)
    async def refuse(request: Request, error: UserError) -> Response:
        # Readers name the command line's options, which are query parameters here.
        detail = re.sub(r"--(layout|follow|size|aspect|fps|up) (?=[\w-])", r"?\1=", str(error))
        return _json({"detail": detail}, 422)

    return api


def _recognize_files(model: Any, uploads: Uploads, factors: list[str]) -> dict[str, Any]:
    return recognition_answer(model, uploads.clip("file"))


def _transfer_files(model: Any, uploads: Uploads, factors: list[str]) -> dict[str, Any]:
    return transfer_answer(model, uploads.clip("source"), uploads.clips("target"), factors or None)


def _describe(served: Served) -> dict[str, Any]:
    model = served.model
    if model.kind == "recognizer":
        details = {"layout": model.layout_, "axes": model.axes_, "actions": model.classes_.tolist()}
    else:
        details = {"layout": "body15", "axes": 2, "factors": model.factors}
    return {"model": served.name, "version": served.version, "kind": model.kind} | details


def _json(document: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(document), status, media_type="application/json")
