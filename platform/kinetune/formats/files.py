"""Reading and writing any supported file, by its extension."""

from collections.abc import Callable
from pathlib import Path

from kinetune.errors import UserError
from kinetune.formats import npz, utd_mhad
from kinetune.settings import MAX_FILE_BYTES
from kinetune.skeleton.clip import Clip

READERS: dict[str, Callable[[Path], list[Clip]]] = {".mat": utd_mhad.read, ".npz": npz.read}
WRITERS: dict[str, Callable[[Clip, Path], None]] = {".npz": npz.write}


def read_file(path: Path) -> list[Clip]:
    """The file's clips, uncleaned. The caller names the file in errors."""
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise UserError(f"cannot read '{path.suffix}' files; use one of {', '.join(READERS)}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"is larger than {MAX_FILE_BYTES // 2**20} MB; split the recording")
    try:
        return reader(path)
    except UserError:
        raise
    except Exception as error:  # third-party parsers raise whatever a damaged file trips them on
        raise UserError(f"is damaged or not a {path.suffix} file ({error}); export it again") from error


def write_file(clip: Clip, path: Path) -> None:
    writer = WRITERS.get(path.suffix.lower())
    if writer is None:
        raise UserError(f"{path}: cannot write '{path.suffix}' files; use one of {', '.join(WRITERS)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    writer(clip, path)
