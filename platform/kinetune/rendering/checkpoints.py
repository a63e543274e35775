"""A training's last checkpoint, in a folder or on S3."""

import hashlib
from contextlib import AbstractContextManager

from filelock import FileLock, Timeout

from kinetune.errors import UserError
from kinetune.formats.storage import inside, names_in, remove_folder, storage
from kinetune.model_folder import SavedModel, holds_model, read_model
from kinetune.rendering.config import RendererConfig
from kinetune.settings import home

FORMAT_VERSION = 1
MAY_CHANGE = {"steps", "checkpoint_every"}  # so that a training can be extended


class Checkpoints:
    def __init__(self, project: str, fingerprint: str, config: RendererConfig) -> None:
        key = hashlib.sha256(f"{project} {fingerprint} {config.model_dump_json(exclude=MAY_CHANGE)}".encode())
        self._name = f"v{FORMAT_VERSION}-{key.hexdigest()[:16]}"
        self._folder = inside(storage(), "renderers", self._name)

    def locked(self) -> AbstractContextManager[object]:
        try:
            return FileLock(home() / "renderers" / f".{self._name}.lock").acquire(blocking=False)
        except Timeout:
            raise UserError("these videos are being trained on with these settings already; wait for that") from None

    def starting_point(self, resume: bool) -> SavedModel | None:
        """Days of training must not be lost for want of an option, so an unfinished one is never overwritten."""
        whole = [name for name in names_in(self._folder) if holds_model(inside(self._folder, name))]
        last = read_model(inside(self._folder, max(whole))) if whole else None
        if last and not resume and is_unfinished(last):
            step = last.description["step"]
            raise UserError(f"this training stopped at step {step}; add --resume, or delete {self._folder} to restart")
        return last if resume else None

    def keep(self, checkpoint: SavedModel) -> None:
        checkpoint.write(inside(self._folder, newest := f"step-{checkpoint.description['step']:09}"))
        for older in set(names_in(self._folder)) - {newest}:
            remove_folder(inside(self._folder, older))


def is_unfinished(checkpoint: SavedModel) -> bool:
    return checkpoint.description["step"] < checkpoint.description["config"]["steps"]
