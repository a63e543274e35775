"""Finding a model in the embedded store without MLflow, whose import takes longer than a command's own work."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

from kinetune.model_folder import DESCRIPTION_FILE
from kinetune.settings import embedded_tracking_uri, tracking_uri
from kinetune.tracking.names import no_champion

_SOURCE = """
    SELECT source FROM model_versions JOIN registered_model_aliases USING (name, version)
    WHERE name = ? AND alias = ?
"""


def local_holder(model: str, alias: str) -> Path | None:
    """Its saved folder. None leaves the answer, or the reason for there being none, to the Registry."""
    if (store := _store()) is None:
        return None
    try:
        with closing(sqlite3.connect(f"{store.as_uri()}?mode=ro", uri=True)) as database:
            sources = [urlsplit(source) for (source,) in database.execute(_SOURCE, [model, alias])]
    except sqlite3.Error:
        return None
    folders = [Path(unquote(source.path)) for source in sources if source.scheme == "file"]
    return next((file.parent for folder in folders for file in folder.glob(f"data/*/{DESCRIPTION_FILE}")), None)


def require_store(project: str, task: str | None = None) -> None:
    """Before a first sweep, MLflow would spend seconds on making a database, only to find nothing in it."""
    if (store := _store()) and not store.exists():
        raise no_champion(project, task, [])


def _store() -> Path | None:
    return Path(tracking_uri().removeprefix("sqlite:///")) if tracking_uri() == embedded_tracking_uri() else None
