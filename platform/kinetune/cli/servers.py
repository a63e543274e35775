"""Commands that run until Ctrl-C."""

import threading
from typing import Annotated

import typer

from kinetune.cli.output import Name, out, printable
from kinetune.errors import UserError
from kinetune.settings import DEFAULT_NAME, home, tracking_uri

Port = Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")]


def serve(port: Port = 8000, name: Name = DEFAULT_NAME) -> None:
    """Serve the champions over HTTP with Ray Serve."""
    from kinetune.serving.server import serving

    with serving(name, port) as versions:
        served = " and ".join(f"{version.model} version {version.number}" for version in versions)
        out.print(f"Serving {served} at http://127.0.0.1:{port} (Ctrl-C stops it)")
        threading.Event().wait()


def ui(port: Port = 5000) -> None:
    """Open the MLflow UI on the sweeps' runs and models."""
    from kinetune.tracking.connection import is_server
    from kinetune.tracking.ui import run_pages, ui_server

    if is_server():
        out.print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {tracking_uri()}")
        return
    with ui_server(port) as server:
        for experiment, page in run_pages(port).items():
            out.print(printable(f"Runs of {experiment}: {page}"))
        out.print(f"The MLflow UI is at http://127.0.0.1:{port} (Ctrl-C stops it)")
        server.wait()
    raise UserError(f"the MLflow server stopped; {home() / 'ui.log'} says why")


def cluster(port: Port = 8265) -> None:
    """Run a one-machine Ray cluster for `ray job submit`. Jobs start in the current folder."""
    from kinetune.cluster.environment import joins_cluster
    from kinetune.cluster.session import job_server

    if joins_cluster():
        raise UserError("RAY_ADDRESS already names a cluster; submit jobs to it, or unset the variable")
    with job_server(port) as address:
        out.print(f"Ray is at {address} (Ctrl-C stops it). In another terminal: ray job submit pipelines/sweep.py")
        threading.Event().wait()
