"""Where state lives, and the limits on input."""

import os
from pathlib import Path

DEFAULT_NAME = "kinetune"

MAX_FILE_BYTES = 512 * 2**20
MAX_BODY_BYTES = 32 * 2**20
# More unreadable files than this share of a data set is a wrong folder or format, not bad luck.
MAX_SKIPPED_SHARE = 0.1


def home() -> Path:
    """The folder that holds shards, judges, sweeps and the embedded MLflow store."""
    return Path(os.environ.get("KINETUNE_HOME") or "~/.kinetune").expanduser().resolve()


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or embedded_tracking_uri()


def embedded_tracking_uri() -> str:
    return f"sqlite:///{home() / 'mlflow.db'}"
