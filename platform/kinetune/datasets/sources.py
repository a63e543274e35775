"""Finding the recordings under a path, and what the folder convention says about each."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from kinetune.errors import UserError
from kinetune.formats import utd_mhad
from kinetune.formats.files import READERS

# A folder with this file holds generated people, and every report says so.
GENERATED_MARKER = "GENERATED.txt"


@dataclass(frozen=True)
class Entry:
    """One unit of reading. `labels` are Clip fields that override what the file says."""

    path: Path
    name: str  # relative to the data set, so that moving the folder changes nothing
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    name: str
    entries: list[Entry]
    generated: bool = False
    transfer_test_people: tuple[str, ...] = ()  # where a benchmark's protocol fixes them

    def signature(self) -> str:
        """Changes when a file is added, removed, relabelled or written to. Opens no file."""
        digest = hashlib.sha256(repr((self.name, self.generated, self.transfer_test_people)).encode())
        for entry in self.entries:
            stat = entry.path.stat()
            digest.update(repr((entry, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode())
        return digest.hexdigest()[:16]


def discover(path: Path) -> Source:
    if not path.exists():
        raise UserError(f"{path}: no such file or folder; check the path")
    root = path.resolve()
    if root.is_file():
        return Source(root.name, [Entry(root, str(path))])
    names = sorted(file.relative_to(root) for file in root.rglob("*") if file.suffix.lower() in READERS)
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    if not names:
        raise UserError(f"{path}: holds no recordings; kinetune reads {', '.join(READERS)} files")
    if benchmark := [name for name in names if utd_mhad.FILE_NAME.fullmatch(name.name)]:
        entries = [Entry(root / name, name.name) for name in benchmark]
        return Source("utd-mhad", entries, transfer_test_people=("7", "8"))
    entries = [Entry(root / name, name.as_posix(), _folder_labels(name)) for name in names]
    return Source(root.name, entries, generated=(root / GENERATED_MARKER).exists())


def _folder_labels(name: Path) -> dict[str, str]:
    """`<person>/<action>/<take>`."""
    if len(name.parts) != 3:
        return {}
    return {"person": name.parts[0], "action": name.parts[1], "take": name.stem}
