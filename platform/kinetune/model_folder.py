"""The saved form of every model: `model.json` and `arrays.safetensors`, with no pickle."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from kinetune.errors import UserError
from kinetune.formats.storage import inside, is_file, read_bytes, write_bytes

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
ARRAYS_FILE = "arrays.safetensors"

Arrays = dict[str, NDArray[Any]]


class SavedModel(NamedTuple):
    kind: str
    description: dict[str, Any]
    arrays: Arrays

    def write(self, folder: Path | str) -> None:
        write_bytes(inside(folder, ARRAYS_FILE), pack(self.arrays))
        # Last, so that a folder with a description is a whole model.
        header = {"format_version": FORMAT_VERSION, "kind": self.kind}
        write_bytes(inside(folder, DESCRIPTION_FILE), json.dumps(header | self.description, indent=2).encode())


def pack(arrays: Arrays) -> bytes:
    """Safetensors would store a strided array's memory as it lies."""
    return save({name: np.array(array, order="C") for name, array in arrays.items()})


def holds_model(folder: Path | str) -> bool:
    return is_file(inside(folder, DESCRIPTION_FILE))


def read_model(folder: Path | str) -> SavedModel:
    try:
        description = json.loads(read_bytes(inside(folder, DESCRIPTION_FILE)))
        version, kind = description.pop("format_version"), description.pop("kind")
        arrays = load(read_bytes(inside(folder, ARRAYS_FILE)))
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, SafetensorError) as error:
        raise UserError(f"{folder}: is not a saved kinetune model ({error})") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{folder}: was saved by a newer kinetune (format {version}); upgrade to load it")
    return SavedModel(kind, description, arrays)


def nest(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
