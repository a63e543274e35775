"""From the bytes of a request to clips or JSON."""

from typing import Any, Self

import orjson
from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message

from kinetune.datasets.reading import read_upload
from kinetune.errors import UserError
from kinetune.formats.options import ReadOptions
from kinetune.settings import MAX_BODY_BYTES
from kinetune.skeleton.clip import Clip

NPY_MAGIC = b"\x93NUMPY"


def limited(request: Request) -> Request:
    """The same request, refused as soon as its body is known to be too large."""
    too_large = HTTPException(413, f"the body is over {MAX_BODY_BYTES // 2**20} MB; send shorter clips")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > MAX_BODY_BYTES:
            raise too_large
        return message

    return Request(request.scope, receive)


def is_upload(request: Request) -> bool:
    return request.headers.get("content-type", "").startswith("multipart/form-data")


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise UserError(
            f"the body is not JSON ({error}); write missing joints as null, and upload files as a form (curl -F)"
        ) from None


def read_options(request: Request, form: FormData | None = None) -> ReadOptions:
    """The command line's reading options, as query parameters or form fields."""
    fields = {name: value for name, value in (form or {}).items() if isinstance(value, str) and name != "factors"}
    return ReadOptions.check(dict(request.query_params) | fields, "options")


class Uploads:
    """Keypoint files by form field."""

    def __init__(self, files: list[tuple[str, str, bytes]], options: ReadOptions) -> None:
        self._files, self._options = files, options
        self.notes: list[str] = []

    @classmethod
    async def of_form(cls, form: FormData, options: ReadOptions) -> Self:
        uploads = [(field, value) for field, value in form.multi_items() if isinstance(value, UploadFile)]
        return cls([(field, upload.filename or "", await upload.read()) for field, upload in uploads], options)

    def clips(self, field: str) -> list[Clip]:
        files = [(name, data) for given, name, data in self._files if given == field]
        if not files:
            raise UserError(f"the request has no file called '{field}'; with curl, add -F {field}=@FILE")
        found = []
        for name, data in files:
            clips, summary = read_upload(name, data, self._options)
            found += clips
            self.notes += [*summary.describe_notes(), *(f"skipped {reason}" for reason in summary.skipped)]
        return found

    def clip(self, field: str) -> Clip:
        clip, *others = self.clips(field)
        if others:
            raise UserError(f"'{field}' holds {len(others) + 1} clips; send one")
        return clip
