"""Reading strangers' files. Nothing else on this machine is read, and nothing is kept."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from kinetune.datasets.archives import is_archive, tar_to_zip
from kinetune.datasets.entries import Entry
from kinetune.datasets.listing import tidy
from kinetune.datasets.reading import read_source
from kinetune.datasets.sources import Source, discover
from kinetune.datasets.summary import Summary
from kinetune.errors import UserError
from kinetune.formats.file import File, check_size
from kinetune.formats.files import any_damage_explained
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip
from kinetune.video.uploads import uploaded_videos


def bundled(files: Sequence[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    """Names and contents, with those that must be read together as one archive."""
    if not _belong_together([name for name, _ in files]):
        yield from files
        return
    with ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, data in files:
            archive.writestr(name, data)
    yield "upload.zip", packed.getvalue()


def read_upload(file_name: str, data: bytes, options: ReadOptions | None = None) -> tuple[list[Clip], Summary]:
    """The clips in a file or an archive."""
    name = PurePosixPath(tidy(file_name).replace("\\", "/").replace("\0", "")).name[-60:].lstrip(".") or "upload"
    is_tar = is_archive(name) and not name.lower().endswith(".zip")
    with TemporaryDirectory() as folder, uploaded_videos():
        with (path := Path(folder, f"{name}.zip" if is_tar else name)).open("wb") as sink, any_damage_explained():
            if is_tar:
                tar_to_zip(io.BytesIO(data), sink, check_size)
            else:
                sink.write(data)
        try:
            if not is_archive(name):
                return read_source(Source(name, [Entry(File(str(path)), name, options or ReadOptions())]))
            source = discover(path, options)
            check_size(sum(entry.size for entry in source.entries))
            return read_source(source)
        except UserError as error:
            raise UserError(str(error).replace(str(path), name)) from None


def _belong_together(names: list[str]) -> bool:
    """A folder, or what may be the frames of one recording. That only shows when they lie together."""
    top = names[0].partition("/")[0]
    in_one_folder = top.strip(".") and all(name.startswith(f"{top}/") for name in names)
    are_json = all(name.lower().endswith(".json") for name in names)
    return len(set(names)) == len(names) > 1 and bool(in_one_folder or are_json)
