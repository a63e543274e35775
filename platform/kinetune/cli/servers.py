"""Commands that run until Ctrl-C."""

import os
import threading
import time
from contextlib import suppress
from ipaddress import IPv4Address
from typing import Annotated, Any

import typer

from kinetune.cli.output import Name, out, printable
from kinetune.errors import UserError
from kinetune.progress import note
from kinetune.settings import DEFAULT_NAME, LOOPBACK, home, tracking_uri, tracks_on_server

Port = Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")]


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    host: Annotated[str, typer.Option(help="An IPv4 address. Any but loopback needs KINETUNE_API_KEY.")] = LOOPBACK,
    replicas: Annotated[int, typer.Option(min=1, help="Of each model, at least.")] = 1,
    max_replicas: Annotated[
        int | None, typer.Option(min=1, help="Of each model, under load.", show_default="the cores, up to 4")
    ] = None,
    gpus: Annotated[float, typer.Option(min=0, max=1, help="A GPU's share for each neural network's replica.")] = 0,
    name: Name = DEFAULT_NAME,
) -> None:
    """Serve the champions over HTTP with Ray Serve, and follow the registry as they change."""
    try:
        host = str(IPv4Address(LOOPBACK if host == "localhost" else host))
    except ValueError:
        raise UserError(f"--host '{host}' is no IPv4 address; 0.0.0.0 stands for all of this machine's") from None
    if max_replicas is not None and max_replicas < replicas:
        raise UserError("--max-replicas is below --replicas; raise it")
    from kinetune.serving.server import serving

    with serving(
        name, host, port, (replicas, max_replicas or max(replicas, min(os.cpu_count() or 1, 4))), gpus
    ) as models:
        shown = _show_changes(models(), set())
        out.print(f"Try it at http://{LOOPBACK if host == '0.0.0.0' else host}:{port} (Ctrl-C stops it)")
        while True:
            time.sleep(2)
            with suppress(Exception):  # Serve is replacing the front
                shown = _show_changes(models(), shown)


def _show_changes(models: dict[str, dict[str, Any]], shown: set[str]) -> set[str]:
    lines = [f"Serving {model['model']} version {model['version']}" for model in models.values() if model["version"]]
    lines += [f"Note on {task}: {model['problem']}" for task, model in models.items() if model["problem"]]
    for line in lines:
        if line not in shown:
            out.print(printable(line))
    return set(lines)


def ui(port: Port = 5000) -> None:
    """Open the MLflow UI on the sweeps' runs and models."""
    if tracks_on_server():
        out.print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {tracking_uri()}")
        return
    note("Starting MLflow")
    from kinetune.tracking.ui import run_pages, ui_server

    with ui_server(port) as server:
        if not (experiments := run_pages(port)):
            out.print("There are no runs yet; `kinetune sweep` makes some")
        for experiment, pages in experiments.items():
            out.print(printable(experiment), style="bold")
            for title, page in pages.items():
                out.print(f"  {title}: {page}")
        out.print(f"The champions: http://127.0.0.1:{port}/#/models")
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
