"""Opening the tracking store."""

import os

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from kinetune.errors import UserError
from kinetune.settings import home, tracking_uri
from kinetune.tracking.outages import patiently


def store_lock() -> FileLock:
    """Held by whoever creates the store or moves an alias. Two processes that migrate one SQLite file crash."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / ".mlflow.lock", is_singleton=True)


def fail_fast() -> None:
    """For a process that asks again anyway. By default a server that hangs holds each call for minutes."""
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "10")


def connect() -> MlflowClient:
    with store_lock():
        try:
            client = MlflowClient(tracking_uri(), tracking_uri())
            patiently(lambda: client.search_registered_models(max_results=1))
        except (MlflowException, SQLAlchemyError) as error:
            cause = str(error).splitlines()[0].partition(". ")[0]
            raise UserError(
                f"cannot open MLflow ({cause}); check MLFLOW_TRACKING_URI, "
                "which should be like sqlite:////folder/mlflow.db or http://host:5000"
            ) from None
    return client
