"""Serve's HAProxy mode for a private cluster: requests go from a C proxy straight to a replica's own HTTP port."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from unittest.mock import patch

from kinetune.processes import free_port

HOST_VARIABLE = "KINETUNE_HAPROXY_HOST"
BUFFER_BYTES = 2**17  # a clip then passes in one piece
_FILES = {
    "CONFIG_FILE_LOC": "cfg",
    "SOCKET_PATH": "admin",
    "EXPORTER_SOCKET_PATH": "stats",
    "SERVER_STATE_FILE": "state",
}
_SETTINGS = {
    "ENABLE_HA_PROXY": "1",
    "CONTROLLER_CALLBACK_IMPORT_PATH": "kinetune.cluster.serve_hooks.confine_haproxy",
    "HTTP_PROXY_CALLBACK_IMPORT_PATH": "kinetune.cluster.serve_hooks.middlewares",
    "RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "HAPROXY_NBTHREAD": "1",  # one thread outruns a machine full of Python replicas
    "HAPROXY_TUNE_BUFSIZE": str(BUFFER_BYTES),
    # A killed replica's sockets take requests until its memory is freed. No request changes anything, so ask again.
    "HAPROXY_RETRY_ON": "conn-failure empty-response",
    "HAPROXY_RETRIES": "5",  # Serve gives a replica up after three refusals, and then holds the request for a new one
    "HAPROXY_METRICS_ENABLED": "0",  # a Python process would parse a log line for every request
    "HAPROXY_LOG_TARGET": "stderr local0 warning #",  # or that line goes to the syslog port; '#' cuts Ray's level off
    "HAPROXY_HEALTH_CHECK_RISE": "1",
    # HAProxy is reloaded whenever a replica comes or goes, and would cut live streams two minutes later.
    "HAPROXY_HARD_STOP_AFTER_S": "86400",
    "PORT_QUARANTINE_S": "150",  # its usual value, which would grow with the line above
}


@contextmanager
def haproxy_mode(host: str) -> Iterator[None]:
    """Ray's processes inherit these settings. Ray ships HAProxy for Linux only; elsewhere Serve keeps its own proxy."""
    # Not in TMPDIR, which may be too long for the path of a socket.
    with TemporaryDirectory(prefix="kinetune-", dir="/tmp") as folder:
        # Fixed paths and ports are the default, on which two servers would collide.
        private = {f"HAPROXY_{name}": f"{folder}/{file}" for name, file in _FILES.items()}
        private |= {"HAPROXY_SERVER_STATE_BASE": folder, "FALLBACK_PROXY_HTTP_PORT": str(free_port())}
        settings = {f"RAY_SERVE_{name}": value for name, value in (_SETTINGS | private).items()}
        with patch.dict(os.environ, settings | {HOST_VARIABLE: host} if sys.platform == "linux" else {}):
            yield
