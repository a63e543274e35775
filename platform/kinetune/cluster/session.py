"""A connection to Ray: the cluster that RAY_ADDRESS names, or a private one that ends with the session."""

import logging
import os
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import ray
from ray._common.utils import reset_ray_address
from ray._private import services
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.utils import write_ray_address

import kinetune
from kinetune.cluster.environment import joins_cluster
from kinetune.cluster.haproxy import haproxy_mode
from kinetune.errors import UserError
from kinetune.greetings import without_greeting
from kinetune.processes import ending_children, require_free_port, unwind_on_termination
from kinetune.progress import note
from kinetune.settings import LOOPBACK, home

# Clips travel as Parquet files, so Ray's default of 30% of memory would be reserved for nothing.
OBJECT_STORE_BYTES = 512 * 2**20
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def ray_session(http_host: str = LOOPBACK) -> Iterator[None]:
    if ray.is_initialized():
        yield
    elif joins_cluster():
        with _joined():
            yield
    else:
        with private_cluster(http_host, include_dashboard=False):
            yield


@contextmanager
def job_server(port: int) -> Iterator[str]:
    """A one-machine cluster that `ray job submit` finds by itself. Yields the dashboard's address."""
    require_free_port(port)
    # Jobs inherit this environment, and `python` in their command must be the one that has kinetune's dependencies.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ["KINETUNE_HOME"] = str(home())
    with private_cluster(include_dashboard=True, dashboard_port=port) as context:
        write_ray_address(context.address_info["gcs_address"])
        try:
            yield f"http://{context.dashboard_url}"
        finally:
            reset_ray_address()


@contextmanager
def _joined() -> Iterator[None]:
    # Workers get the driver's own copy of the package, not whichever one is installed on their node.
    code = {"py_modules": [str(Path(kinetune.__file__).parent)], "excludes": ["__pycache__"]}
    try:
        ray.init(os.environ["RAY_ADDRESS"], runtime_env=code, **_QUIET)
    except (ConnectionError, ValueError, ray.exceptions.AuthenticationError) as error:
        raise UserError(f"cannot join Ray at {os.environ['RAY_ADDRESS']} ({error}); fix or unset RAY_ADDRESS") from None
    unwind_on_termination()
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def private_cluster(http_host: str = LOOPBACK, **options: Any) -> Iterator[Any]:
    """`http_host` is where Serve's one public port will listen. Every other port stays on loopback."""
    with TemporaryDirectory(prefix="kinetune-") as decoy_home, haproxy_mode(http_host), ending_children(ray.shutdown):
        note("Starting Ray")
        with _no_cloud_probe(Path(decoy_home)):
            # "local", or Ray would join any cluster that it finds on this machine.
            context = ray.init("local", object_store_memory=OBJECT_STORE_BYTES, **_QUIET, **options)
        unwind_on_termination()  # Ray has just put in its own handler, which aborts
        yield context


@contextmanager
def _no_cloud_probe(decoy_home: Path) -> Iterator[None]:
    """Ray's API server asks cloud metadata addresses who it runs on, unless its HOME holds a cluster config.

    Only that one process gets another HOME, so that workers and jobs keep the user's files and credentials.
    """
    (decoy_home / "ray_bootstrap_config.yaml").write_text("{}")
    with without_greeting():
        ensure_token_if_auth_enabled()
    (decoy_home / ".ray").symlink_to(Path.home() / ".ray")
    start_api_server = services.start_api_server

    def start_with_decoy_home(*arguments: Any, **keywords: Any) -> Any:
        with patch.dict(os.environ, HOME=str(decoy_home), PYTHONUSERBASE=site.getuserbase()):
            return start_api_server(*arguments, **keywords)

    with patch.object(services, "start_api_server", start_with_decoy_home):
        yield
