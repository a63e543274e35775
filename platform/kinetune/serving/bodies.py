"""From a request to its JSON document or its keypoint files."""

from typing import Any, NamedTuple

import orjson
from fastapi import Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile

from kinetune.datasets.uploads import read_uploads
from kinetune.errors import UserError
from kinetune.formats.options import ReadOptions
from kinetune.serving import fast_json
from kinetune.settings import MAX_REQUEST_CLIPS, MAX_REQUEST_FRAMES
from kinetune.skeleton.clip import Clip
from kinetune.video import is_video

NPY_MAGIC = b"\x93NUMPY"
MAX_FILES = 10_000  # OpenPose writes one for each frame


class Upload(NamedTuple):
    field: str
    name: str
    data: bytes


class Body:
    """Holds bytes only. Parsing waits until the request has a lane to run in."""

    def __init__(self, data: bytes, uploads: list[Upload] | None, parameters: list[tuple[str, str]]) -> None:
        self.data, self.uploads, self._parameters = data, uploads, parameters
        self.is_json = uploads is None and not data.startswith(NPY_MAGIC)
        self.notes: list[str] = []
        self.is_short = False

    def as_short(self) -> "Body":
        """A copy for a job that will hold up the event loop."""
        body = Body(self.data, self.uploads, self._parameters)
        body.is_short = True
        return body

    def take(self, name: str) -> list[str]:
        """The values of a query parameter or form field. What nobody takes is a reading option."""
        values = [value for key, value in self._parameters if key == name]
        self._parameters = [(key, value) for key, value in self._parameters if key != name]
        return values

    def json(self) -> Any:
        if self._parameters:
            name = self._parameters[0][0]
            raise UserError(f"the parameter '{name}' is for files; in JSON, put 'layout' and the like in the body")
        return parse_json(self.data)

    def clips(self, field: str) -> list[Clip]:
        uploads = [Upload("file", "body.npy", self.data)] if self.uploads is None else self.uploads
        files = [(upload.name, upload.data) for upload in uploads if upload.field == field]
        if not files:
            raise UserError(f"the request has no file called '{field}'; with curl, add -F {field}=@FILE")
        clips, summary = read_uploads(files, ReadOptions.check(dict(self._parameters), "options"), check_amount)
        self.notes += [*summary.describe_notes(), *(f"skipped {reason}" for reason in summary.skipped)]
        return clips

    def clip(self, field: str) -> Clip:
        clip, *others = self.clips(field)
        if others:
            raise UserError(f"'{field}' holds {len(others) + 1} clips; send one")
        return clip

    def video(self, field: str) -> bytes | None:
        return next((each.data for each in self.uploads or [] if each.field == field and is_video(each.name)), None)


async def read_body(request: Request) -> Body:
    parameters = request.query_params.multi_items() if request.scope["query_string"] else []
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return Body(await request.body(), None, parameters)
    try:
        async with request.form(max_files=MAX_FILES) as form:
            parts = form.multi_items()
            uploads = [Upload(key, v.filename or "", await v.read()) for key, v in parts if isinstance(v, UploadFile)]
    except (FormParserError, UnicodeError) as error:
        raise UserError(f"the form is damaged ({error}); send it with curl -F, or a library") from None
    return Body(b"", uploads, parameters + [(key, value) for key, value in parts if isinstance(value, str)])


def parse_json(data: bytes) -> Any:
    try:
        return fast_json.loads(data)
    except orjson.JSONDecodeError as error:
        raise UserError(
            f"the body is not JSON ({error}); write missing joints as null, and upload files as a form (curl -F)"
        ) from None


def check_amount(clips: list[Clip]) -> list[Clip]:
    frames = sum(clip.frames for clip in clips)
    for count, limit, unit in (len(clips), MAX_REQUEST_CLIPS, "clips"), (frames, MAX_REQUEST_FRAMES, "frames"):
        if count > limit:
            raise UserError(f"the request holds {count:,} {unit}, over the limit of {limit:,}; split it")
    return clips
