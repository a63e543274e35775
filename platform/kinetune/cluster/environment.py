"""Settings that Ray reads from the environment, some of them when it is first imported."""

import os

from kinetune.settings import wait_without_spinning

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, workers would get an empty environment and hang
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow holds the curves
    "TUNE_GLOBAL_CHECKPOINT_S": "1e9",  # a sweep stores its own state
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the sweep limits them for each kind of request
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints tables however quiet it is told to be
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Tune would swallow Ctrl-C and let half a search pick a champion
}


def joins_cluster() -> bool:
    """Whether the user, or `ray job submit`, named a cluster to run on."""
    return os.environ.get("RAY_ADDRESS", "") not in ("", "local")


def configure() -> None:
    wait_without_spinning()
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    if not joins_cluster():
        # Despite its name, this is what keeps Ray's ports on loopback on Linux too.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
