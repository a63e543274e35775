"""The files in a folder or an archive, by their names within it."""

import os
import re
import unicodedata
from pathlib import Path

from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.settings import MAX_NESTING

# Parquet readers pass over names that start with an underscore.
INFO_FILE = "_dataset.json"
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini"}


def list_folder(root: Path) -> dict[str, File]:
    """Links are followed, but nothing is listed twice through them. Shards that were prepared here are left out."""
    files = {}
    waiting, visited = [(str(root), "")], {os.path.realpath(root)}
    for folder, prefix in waiting:
        if prefix.count("/") > MAX_NESTING:
            raise UserError(f"{root}: has folders more than {MAX_NESTING} deep; point at the data set itself")
        with os.scandir(folder) as scan:
            found = sorted((item for item in scan if not is_clutter(item.name)), key=lambda item: item.is_symlink())
        if prefix and any(item.name == INFO_FILE for item in found):
            continue
        for item in found:
            if not item.is_dir():
                files[prefix + tidy(item.name)] = File(item.path)
            elif (real := os.path.realpath(item.path)) not in visited and not root.is_relative_to(real):
                visited.add(real)
                waiting.append((item.path, f"{prefix}{tidy(item.name)}/"))
    return files


def is_clutter(name: str) -> bool:
    """What operating systems and editors leave behind."""
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def tidy(name: str) -> str:
    """One spelling for accents, which macOS stores apart from their letters, and no bytes that are not text."""
    return name if name.isascii() else unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def natural_order(name: str) -> tuple[str, str]:
    """`take_2` before `take_10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold()), name
