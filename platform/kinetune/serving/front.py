"""The routes that need no model: the page, the documentation, status and metrics."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from kinetune.datasets.demo import FPS, DemoSet
from kinetune.payloads import ClipPayload
from kinetune.serving import answers, openapi
from kinetune.serving.api import create_api, uncrowned
from kinetune.serving.bodies import Body, read_body
from kinetune.serving.fleet import Fleet
from kinetune.serving.responses import json_response, to_json, unavailable
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import KINECT20, LAYOUTS
from kinetune.skeleton.motion import FRAMES

PAGE = Path(__file__).with_name("page")
# Should a label ever get into the page as markup, it could still run nothing.
_PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"}
_SAMPLE_PEOPLE, _SAMPLE_MOTIONS = (12, 13, 14), (0, 1, 2)
_EXAMPLE_FRAMES = 2


def create_front(fleet: Fleet, key_digest: bytes | None = None) -> FastAPI:
    def absent(task: str) -> HTTPException:
        """Serve sends a model's requests here for as long as it knows no application for them."""
        if fleet.lacks_champion(task):
            return uncrowned(task)
        return unavailable(f"the {task} application is not running; wait for it, or list it in the Serve config")

    # The models' routes are here too, so that the document lists them.
    api = create_api({}, fleet.metrics, key_digest, absent=absent)

    def documented(answer: Any, *refused: int) -> dict[str, Any]:
        good = answer if isinstance(answer, dict) else {"model": answer}
        return {"tags": ["service"], "responses": {200: good} | openapi.refusals(401, 403, 503, *refused)}

    @api.get("/v1/models", summary="What is being served, and any problem", **documented(answers.Models))
    async def models() -> Response:
        return json_response(fleet.models())

    @api.get("/healthz", summary="200 once the champions are loaded", **documented(answers.Health))
    async def health() -> Response:
        if fleet.is_ready():
            return json_response({"status": "ok"})
        raise unavailable("the champions are not loaded; /v1/models says why")

    @api.get("/metrics", summary="For Prometheus", **documented({"content": {"text/plain": {}}}))
    async def metrics() -> Response:
        return Response(fleet.prometheus(), media_type=CONTENT_TYPE_LATEST)

    @api.get("/v1/layouts", summary="Every layout's joints", **documented(dict[str, answers.Layout]))
    async def layouts() -> Response:
        return json_response({name: {"joints": each.joints, "parents": each.parents} for name, each in LAYOUTS.items()})

    @api.get("/v1/samples", summary="Generated clips to try", **documented(answers.Clips))
    async def samples() -> Response:
        return Response(_samples(), media_type="application/json")

    upload = openapi.describe_upload({"file": True})

    @api.post(
        "/v1/read",
        summary="Keypoint files as clips",
        openapi_extra=upload,
        **documented(answers.Clips, 400, 408, 413, 422),
    )
    async def read(request: Request) -> Response:
        body = await read_body(request)
        return await api.state.lanes.run(lambda: _read(body), long=True)

    @api.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers=_PAGE_POLICY)

    @api.get("/openapi.json", include_in_schema=False)
    async def document() -> Response:
        return json_response(api.openapi())

    @api.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        # By default these files come from the internet, and so does a validator's badge.
        return get_swagger_ui_html(
            openapi_url="openapi.json",
            title="kinetune API",
            swagger_js_url="docs/swagger-ui-bundle.js",
            swagger_css_url="docs/swagger-ui.css",
            swagger_favicon_url="page/icon.svg",
            swagger_ui_parameters={"validatorUrl": None},
        )

    api.mount("/page", StaticFiles(directory=PAGE))
    api.mount("/docs", StaticFiles(directory=str(files("fastapi_offline") / "static")))
    openapi.complete(api, _example(), has_key=key_digest is not None)
    del api.openapi()["paths"]["/metrics"]["get"]["responses"]["200"]["content"]["application/json"]
    return api


def _read(body: Body) -> Response:
    return json_response(
        {"clips": [_named(clip.source or "", clip) for clip in body.clips("file")], "notes": body.notes}
    )


@cache
def _samples() -> bytes:
    clips = [
        _named(
            f"person-{person + 1}, dance-{motion + 1} (generated)",
            Clip(DemoSet().perform(motion, person, person).round(4), KINECT20.name, "m", FPS),
        )
        for person in _SAMPLE_PEOPLE
        for motion in _SAMPLE_MOTIONS
    ]
    return to_json({"clips": clips})


def _example() -> dict[str, Any]:
    """A clip short enough to read in the documentation."""
    joints = DemoSet().perform(0, 0, 0)[:: FRAMES // _EXAMPLE_FRAMES].astype(float).round(2)
    return {"joints": joints.tolist(), "layout": KINECT20.name}


def _named(name: str, clip: Clip) -> dict[str, Any]:
    return {"name": name, "clip": {field: getattr(clip, field) for field in ClipPayload.model_fields}}
