"""Where state lives, and the limits on input."""

import os
from pathlib import Path

DEFAULT_NAME = "kinetune"
LOOPBACK = "127.0.0.1"

MAX_FILE_BYTES = 256 * 2**20
MAX_CONFIG_BYTES = 2**20
MAX_NESTING = 32  # of JSON, YAML and folders
MAX_FRAMES = 1_000_000
MAX_PEOPLE_IN_FRAME = 100
MAX_UNPACKED_BYTES = 64 * 2**30
# Keypoint text shrinks about tenfold; an archive that grows far more is not keypoints.
MAX_UNPACKED_RATIO = 100
MAX_BODY_BYTES = 32 * 2**20
TOO_LARGE = f"the body is over {MAX_BODY_BYTES // 2**20} MB; send shorter clips"
STALL_SECONDS = 30  # that a request's body may keep the service waiting
MAX_REQUEST_CLIPS = 1000
MAX_REQUEST_FRAMES = 100_000
MAX_ANIMATION_FRAMES = 1800
MAX_REQUEST_VIDEO_FRAMES = 1800
MAX_VIDEO_SIDE = 8192
# More unreadable files than this share of a data set is a wrong folder or format, not bad luck.
MAX_SKIPPED_SHARE = 0.1


def home() -> Path:
    """The folder that holds shards, judges, sweeps and the embedded MLflow store."""
    return Path(os.environ.get("KINETUNE_HOME") or "~/.kinetune").expanduser().resolve()


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or embedded_tracking_uri()


def tracks_on_server() -> bool:
    return tracking_uri().startswith(("http:", "https:", "databricks"))


def embedded_tracking_uri() -> str:
    return f"sqlite:///{home() / 'mlflow.db'}"


def wait_without_spinning() -> None:
    """Before PyTorch loads. On a busy machine, its threads would spin while the one that they wait for has no core."""
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
