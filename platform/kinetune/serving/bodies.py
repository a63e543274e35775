"""From the bytes of a request to clips or JSON."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from fastapi import HTTPException, Request
from starlette.datastructures import FormData, UploadFile
from starlette.types import Message

from kinetune.datasets.reading import read_clips
from kinetune.errors import UserError
from kinetune.settings import MAX_BODY_BYTES
from kinetune.skeleton.clip import Clip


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
        raise UserError(f"the body is not JSON ({error}); write missing joints as null") from None


def uploaded_clips(form: FormData, field: str) -> list[Clip]:
    uploads = [upload for upload in form.getlist(field) if isinstance(upload, UploadFile)]
    if not uploads:
        raise UserError(f"the form has no file called '{field}'; with curl, add -F {field}=@FILE")
    return [clip for upload in uploads for clip in _read(upload)]


def uploaded_clip(form: FormData, field: str) -> Clip:
    clip, *others = uploaded_clips(form, field)
    if others:
        raise UserError(f"'{field}' holds {len(others) + 1} clips; send one")
    return clip


def _read(upload: UploadFile) -> list[Clip]:
    with TemporaryDirectory() as folder:
        # Readers go by the end of the name; the rest of what the client sent never reaches the file system.
        path = Path(folder, "upload-" + re.sub(r"[^\w.-]", "_", upload.filename or "", flags=re.ASCII)[-100:])
        path.write_bytes(upload.file.read())
        try:
            return read_clips(path)
        except UserError as error:
            raise UserError(str(error).replace(str(path), upload.filename or "upload")) from None
