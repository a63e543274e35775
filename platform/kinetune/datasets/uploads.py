"""Reading strangers' files. Nothing else on this machine is read, and nothing is kept."""

import io
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from kinetune.datasets.archives import by_plain_name, is_archive, tar_to_zip
from kinetune.datasets.entries import Entry
from kinetune.datasets.listing import tidy
from kinetune.datasets.reading import read_source
from kinetune.datasets.sources import Source, discover, from_files
from kinetune.datasets.summary import Summary
from kinetune.errors import UserError
from kinetune.formats.file import File, check_size
from kinetune.formats.files import any_damage_explained
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip
from kinetune.video.uploads import uploaded_videos


def read_uploads(
    files: Sequence[tuple[str, bytes]], options: ReadOptions, check: Callable[[list[Clip]], object] = len
) -> tuple[list[Clip], Summary]:
    """Files by name and content. `check` sees the clips so far, and may raise to end the reading."""
    clips: list[Clip] = []
    summary = Summary()
    with uploaded_videos():
        for found, own in _each(files, options):
            check(clips := clips + found)
            summary += own
    return clips, summary


def _each(files: Sequence[tuple[str, bytes]], options: ReadOptions) -> Iterator[tuple[list[Clip], Summary]]:
    if _belong_together([name for name, _ in files]):
        listed = by_plain_name({tidy(name): File("", tidy(name), data) for name, data in files}, "the upload")
        yield read_source(from_files(Path("upload"), listed, options, "the upload"))
        return
    for given, data in files:
        name = PurePosixPath(tidy(given).replace("\\", "/").replace("\0", "")).name[-60:].lstrip(".") or "upload"
        if is_archive(name):
            yield _read_archive(name, data, options)
        else:
            yield read_source(Source(name, [Entry(File("", name, data), name, options)]))


def _read_archive(name: str, data: bytes, options: ReadOptions) -> tuple[list[Clip], Summary]:
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "upload.zip")).open("wb") as sink, any_damage_explained():
            if name.lower().endswith(".zip"):
                sink.write(data)
            else:
                tar_to_zip(io.BytesIO(data), sink, check_size)
        try:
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
