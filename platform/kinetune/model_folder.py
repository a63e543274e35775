"""The saved form of every model: `model.json` and `arrays.safetensors`, with no pickle."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from kinetune.errors import UserError

FORMAT_VERSION = 1
DESCRIPTION_FILE = "model.json"
ARRAYS_FILE = "arrays.safetensors"

Arrays = dict[str, NDArray[Any]]


class SavedModel(NamedTuple):
    kind: str
    description: dict[str, Any]
    arrays: Arrays

    def write(self, folder: Path | str) -> None:
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ARRAYS_FILE).write_bytes(save({name: np.array(a, order="C") for name, a in self.arrays.items()}))
        # Last, so that a folder with a description is a whole model.
        header = {"format_version": FORMAT_VERSION, "kind": self.kind}
        (folder / DESCRIPTION_FILE).write_text(json.dumps(header | self.description, indent=2))


def read_model(folder: Path | str) -> SavedModel:
    folder = Path(folder)
    try:
        description = json.loads((folder / DESCRIPTION_FILE).read_bytes())
        version, kind = description.pop("format_version"), description.pop("kind")
        arrays = load_file(folder / ARRAYS_FILE)
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise UserError(f"{folder}: is not a saved kinetune model ({error})") from None
    if version > FORMAT_VERSION:
        raise UserError(f"{folder}: was saved by a newer kinetune (format {version}); upgrade to load it")
    return SavedModel(kind, description, arrays)


def nest(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}
