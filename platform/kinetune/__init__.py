"""From skeleton recordings to tuned, tracked and served models for action recognition and motion transfer."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `import kinetune` pays for neither PyTorch nor numba.
_EXPORTS = {
    "ActionRecognizer": "kinetune.recognition.recognizer",
    "CDHMM": "kinetune.recognition.cdhmm",
    "Clip": "kinetune.skeleton.clip",
    "UserError": "kinetune.errors",
    "load_model": "kinetune.models",
    "read_clips": "kinetune.datasets.reading",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'kinetune' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
