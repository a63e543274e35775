"""`kinetune serve` beside stock Ray Serve and `mlflow models serve`, on the champions in KINETUNE_HOME. Needs wrk.

python benchmarks/serving.py [throughput] [latency] [memory] [operations]
"""

import io
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from common import data_folder, row
from kinetune import Clip, read_clips
from kinetune.models import build_model
from kinetune.processes import free_port
from kinetune.settings import tracking_uri
from kinetune.skeleton.geometry import resample
from kinetune.tracking.registry import Registry
from serving_load import load, server

PATHS = {"recognition": "/v1/recognize", "transfer": "/v1/transfer"}
CONNECTIONS, SECONDS = 16, 6
SMALL, LARGE = 64, 1000  # frames


@cache
def clip(person: int, frames: int = SMALL) -> Clip:
    (take,) = read_clips(data_folder("utd-mhad") / f"a5_s{person}_t1_skeleton.mat")
    return Clip(np.resize(resample(take.joints, SMALL), (frames, 20, 3)), take.layout)


def request(task: str, frames: int = SMALL) -> dict[str, Any]:
    """With all the digits that Python's json writes."""
    source, target = ({"joints": c.joints.tolist(), "layout": c.layout} for c in (clip(2, frames), clip(4)))
    return source if task == "recognition" else {"source": source, "target": target}


def encoded(document: Any) -> bytes:
    return json.dumps(document).encode()


@cache
def champion(task: str) -> Any:
    registry = Registry()
    return build_model(registry.read(registry.holder(f"kinetune-{task}")))


@contextmanager
def kinetune(replicas: int, most: int | None = None) -> Iterator[str]:
    sizes = "--replicas", replicas, "--max-replicas", most or replicas
    with server(sys.executable, "-m", "kinetune", "serve", "--port", port := free_port(), *sizes):
        yield f"http://127.0.0.1:{port}"


def rate(url: str, document: Any) -> float:
    load(url, encoded(document), CONNECTIONS, 2)
    return load(url, encoded(document), CONNECTIONS, SECONDS).rate


def our_rates(processes: int) -> Iterator[float]:
    with kinetune(processes) as url:
        yield from (rate(url + path, request(task)) for task, path in PATHS.items())


def stock_rates(processes: int) -> Iterator[float]:
    with server(sys.executable, Path(__file__).with_name("serving_stock.py"), port := free_port(), processes):
        yield from (rate(f"http://127.0.0.1:{port}{path}", request(task)) for task, path in PATHS.items())


def mlflow_rates(processes: int) -> Iterator[float]:
    # Ray gives its workers one thread each, which is the faster setting here.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {"MLFLOW_TRACKING_URI": tracking_uri(), "OMP_NUM_THREADS": "1", "PATH": path}
    for task in PATHS:
        command = ["mlflow", "models", "serve", "-m", f"models:/kinetune-{task}@champion", "--env-manager", "local"]
        options = "--port", (port := free_port()), "--workers", processes
        with server(sys.executable, "-m", *command, *options, ready="startup complete", times=processes, **variables):
            yield rate(f"http://127.0.0.1:{port}/invocations", {"inputs": request(task)})


def throughput() -> None:
    print("Champions:", *(champion(task).kind for task in PATHS))
    row("Task", "Processes", "kinetune", "Stock Serve", "mlflow models serve")
    for processes in 1, 2:
        rates = [list(measure(processes)) for measure in (our_rates, stock_rates, mlflow_rates)]
        for task, ours, *peers in zip(PATHS, *rates, strict=True):
            row(task, processes, f"{ours:.0f}", *(f"{peer:.0f} ({ours / peer:.1f}x)" for peer in peers))


def library_milliseconds(task: str, frames: int) -> float:
    model, source, target, times = champion(task), clip(2, frames), clip(4), []
    for _ in range(200):
        start = time.perf_counter()
        model.predict_proba([source]) if task == "recognition" else model.transfer(source, target)
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))


def latency() -> None:
    row("Task", "Frames", "Body", "Library", "p50", "p99", "p50 over the library")
    with kinetune(1) as url:
        for task, path in PATHS.items():
            for frames in SMALL, LARGE:
                bodies = {"JSON": ("", encoded(request(task, frames)))}
                if task == "recognition":
                    np.save(array := io.BytesIO(), clip(2, frames).joints)
                    bodies[".npy"] = "?layout=kinect20", array.getvalue()
                for form, (query, body) in bodies.items():
                    library, lone = library_milliseconds(task, frames), load(url + path + query, body, 1, 5)
                    figures = (f"{value:.2f}" for value in (library, lone.p50, lone.p99, lone.p50 - library))
                    row(task, frames, f"{form}, {len(body) / 1000:,.0f} kB", *figures)


def replica_processes(task: str) -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if f"kinetune-{task}:{task}" in " ".join(process.cmdline()) else []
    return found


def memory() -> None:
    row("Requests", "Replica, MB", "All processes, MB")
    with kinetune(1) as url:
        (replica,), count, shown = replica_processes("recognition"), 0, -1
        while count <= 100_000 + 5_000:
            count += load(url + PATHS["recognition"], encoded(request("recognition")), CONNECTIONS, 5).requests
            if count // 25_000 > shown or count > 105_000:
                whole = sum(each.memory_full_info().pss for each in psutil.Process().children(recursive=True))
                row(f"{count:,}", f"{replica.memory_info().rss / 1e6:.1f}", f"{whole / 1e6:,.0f}")
                shown = count // 25_000


def seconds_until(done: Callable[[], object]) -> str:
    start = time.perf_counter()
    while not done():
        time.sleep(0.02)
    return f"{time.perf_counter() - start:.1f} s"


def operations() -> None:
    bodies = {task: encoded(request(task)) for task in PATHS}
    with kinetune(1) as url, ThreadPoolExecutor() as pool, httpx.Client(base_url=url, timeout=60) as http:

        def ask(task: str) -> httpx.Response:
            return http.post(PATHS[task], content=bodies[task])

        for task in PATHS:
            for _ in range(3):
                (replica,) = replica_processes(task)
                replica.kill()
                row(f"The only {task} replica is killed", seconds_until(lambda task=task: ask(task).is_success))
                time.sleep(2)

        transfer, long = url + PATHS["transfer"], encoded(request("transfer", 20_000))
        alone, beside = load(transfer, bodies["transfer"], 1, 3), pool.submit(load, transfer, long, 1, 6)
        for name, result in ("alone", alone), ("beside long ones", load(transfer, bodies["transfer"], 1, 6)):
            row(f"A short transfer {name}", f"p50 {result.p50:.1f} ms, p99 {result.p99:.1f} ms")
        row("Those long ones, of 20,000 frames", f"p50 {beside.result().p50:.0f} ms")

        flood = load(url + PATHS["recognition"], bodies["recognition"], 512, 5, strict=False)
        row("512 connections that ignore Retry-After", f"{flood.rate:.0f} answers a second", flood)

        registry = Registry()
        other = registry.holder("kinetune-transfer", "idpres")
        held = registry.holder("kinetune-transfer")
        other = other if other != held else registry.version(held.model, 1)
        traffic = pool.submit(load, transfer, bodies["transfer"], 4, 8)  # raises if a request fails
        for version in other, held:
            registry.set_alias(version)
            swapped = seconds_until(lambda wanted=version.number: ask("transfer").json()["version"] == wanted)
            row(f"The alias moves to version {version.number}", swapped)
        row("Requests meanwhile, none failed", traffic.result().requests)


if __name__ == "__main__":
    os.environ["OMP_NUM_THREADS"] = "1"  # as in a replica; PyTorch is imported later
    for name in sys.argv[1:] or ("throughput", "latency", "memory", "operations"):
        globals()[name]()
