"""Registered models and their aliases."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mlflow.artifacts import download_artifacts
from mlflow.exceptions import MlflowException

from kinetune.errors import UserError
from kinetune.formats.locations import Location
from kinetune.model_folder import SavedModel, read_model
from kinetune.settings import tracking_uri
from kinetune.tracking import pyfunc
from kinetune.tracking.connection import connect, store_lock
from kinetune.tracking.names import CHAMPION, check_name
from kinetune.tracking.outages import patiently
from kinetune.tracking.runs import Run

VERSIONS_SHOWN = 10


class Version(NamedTuple):
    model: str
    number: int
    source: str
    tags: dict[str, str]


class Registry:
    def __init__(self) -> None:
        self._client = connect()

    def register(self, model: str, folder: Location, run: Run, tags: dict[str, str]) -> Version:
        """The run's version of `model`, which has its own copy of the files before it exists."""
        with store_lock():
            patiently(lambda: self._exists(model) or self._client.create_registered_model(model))
        return patiently(lambda: self._registered_by(run, model) or self._add(model, folder, run, tags))

    def holder(self, model: str, alias: str = CHAMPION) -> Version | None:
        return patiently(lambda: self._holder(model, alias))

    def _holder(self, model: str, alias: str) -> Version | None:
        try:
            found = self._client.get_model_version_by_alias(check_name(model), alias)
        except MlflowException as error:
            # The first is for a missing model, the second for a missing alias.
            if error.error_code in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                return None
            raise
        return Version(model, int(found.version), str(found.source), found.tags)

    def holders(self, model: str) -> dict[str, Version]:
        """By alias."""
        aliases = self._client.get_registered_model(model).aliases if self._exists(model) else {}
        return {alias: self.version(model, int(number)) for alias, number in aliases.items()}

    def crowned(self) -> list[str]:
        """The models that have a champion."""
        return [found.name for found in self._client.search_registered_models() if CHAMPION in found.aliases]

    def require(self, model: str) -> None:
        if not self._exists(model):
            known = ", ".join(found.name for found in self._client.search_registered_models()) or "none"
            raise UserError(f"there is no model called {model}; the registry has: {known}")

    def version(self, model: str, number: int) -> Version:
        self.require(model)
        try:
            found = self._client.get_model_version(model, str(number))
        except MlflowException:
            # Each store fails in its own way on a number that is out of range, so the list of versions decides.
            numbers = sorted(int(each.version) for each in self._client.search_model_versions(f"name = '{model}'"))
            if number in numbers:
                raise
            latest = ", ".join(map(str, numbers[-VERSIONS_SHOWN:])) or "none"
            raise UserError(f"{model} has no version {number}; its latest are: {latest}") from None
        return Version(model, number, str(found.source), found.tags)

    def set_alias(self, version: Version, alias: str = CHAMPION) -> None:
        try:
            patiently(lambda: self._client.set_registered_model_alias(version.model, alias, str(version.number)))
        except MlflowException as error:
            raise UserError(f"cannot set the alias '{alias}' ({error.message}); choose another") from None

    def read(self, version: Version) -> SavedModel:
        with TemporaryDirectory() as scratch:
            try:
                packaged = patiently(
                    lambda: download_artifacts(version.source, dst_path=scratch, tracking_uri=tracking_uri())
                )
                return read_model(pyfunc.unpack(Path(packaged)))
            except (MlflowException, OSError) as error:
                raise UserError(
                    f"cannot read {version.model} version {version.number} ({error}); promote another"
                ) from None

    def _registered_by(self, run: Run, model: str) -> Version | None:
        """A sweep that was cut short may have got this far."""
        for found in self._client.search_model_versions(f"name = '{model}' AND run_id = '{run.id}'"):
            return self.version(model, int(found.version))
        return None

    def _add(self, model: str, folder: Location, run: Run, tags: dict[str, str]) -> Version:
        with TemporaryDirectory() as scratch:
            read_model(folder).write(saved := Path(scratch, "saved"))  # which also shows that it is whole
            pyfunc.package(saved, Path(scratch, "model"))
            self._client.log_artifacts(run.id, f"{scratch}/model", model)
        source = f"{self._client.get_run(run.id).info.artifact_uri}/{model}"
        return Version(model, int(self._client.create_model_version(model, source, run.id, tags).version), source, tags)

    def _exists(self, model: str) -> bool:
        return bool(self._client.search_registered_models(f"name = '{check_name(model)}'"))
