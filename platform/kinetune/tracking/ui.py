"""The MLflow UI, on loopback."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection

from kinetune.errors import UserError
from kinetune.processes import ending_children, require_free_port
from kinetune.settings import home, tracking_uri
from kinetune.tracking.connection import connect
from kinetune.tracking.views import VIEWS


@contextmanager
def ui_server(port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Yields the server's process once it answers."""
    require_free_port(port)
    connect()
    log = home() / "ui.log"
    # The default of four workers and a job runner takes gigabytes. The URI may hold a password, so it is no argument.
    command = [sys.executable, "-m", "mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1"]
    settings = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_BACKEND_STORE_URI": tracking_uri()}
    with log.open("wb") as output, ending_children(lambda: None):
        server = subprocess.Popen(command, env=os.environ | settings, cwd=home(), stdout=output, stderr=output)
        while not _answers(port):
            if server.poll() is not None:
                raise UserError(f"the MLflow server did not start; {log} says why")
            time.sleep(0.2)
        yield server


def run_pages(port: int) -> dict[str, dict[str, str]]:
    """Each experiment's pages, by title. Without the query, MLflow opens on its pages for language models."""
    pages = {}
    for found in connect().search_experiments():
        if found.name != "Default":
            runs = f"http://127.0.0.1:{port}/#/experiments/{found.experiment_id}/runs?workflowType=machine_learning"
            views = {view.title: f"{runs}&viewStateShareKey={key}" for key, view in VIEWS.items()}
            pages[found.name] = {"Sweeps, with their plots": runs} | views
    return pages


def _answers(port: int) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
