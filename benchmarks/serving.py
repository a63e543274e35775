"""`kinetune serve` beside stock Ray Serve and `mlflow models serve`, on the champions in KINETUNE_HOME. Needs wrk.

python benchmarks/serving.py [throughput] [latency] [operations] [recovery] [memory]
"""

import io
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import product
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
from serving_load import BOUNDARY, load, server

PATHS = {"recognition": "/v1/recognize", "transfer": "/v1/transfer"}
CONNECTIONS, SECONDS = 16, 6
SMALL, LARGE = 64, 1000  # frames
WARM_UP, MANY = 2000, 50_000  # requests, for each task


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
def kinetune(replicas: int) -> Iterator[str]:
    sizes = "--replicas", replicas, "--max-replicas", replicas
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


def npy(each: Clip) -> bytes:
    np.save(array := io.BytesIO(), each.joints)
    return array.getvalue()


def npy_request(task: str, frames: int) -> bytes:
    """One array is a body by itself; two are a form."""
    if task == "recognition":
        return npy(clip(2, frames))
    files = {"source": ("source.npy", npy(clip(2, frames))), "target": ("target.npy", npy(clip(4)))}
    form = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    return httpx.Request("POST", "/", files=files, headers=form).read()


def latency(url: str) -> None:
    row("Task", "Frames", "Body", "Library", "p50", "p99", "p50 over the library")
    for (task, path), frames in product(PATHS.items(), (SMALL, LARGE)):
        for form, query, body in (
            ("JSON", "", encoded(request(task, frames))),
            (".npy", "?layout=kinect20", npy_request(task, frames)),
        ):
            library, lone = library_milliseconds(task, frames), load(url + path + query, body, 1, 4)
            figures = (f"{value:.1f}" for value in (library, lone.p50, lone.p99, lone.p50 - library))
            row(task, frames, f"{form}, {len(body) / 1000:,.0f} kB", *figures)


def replica_processes(name: str) -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if re.match(f"ray::ServeReplica:.*:{name}", " ".join(process.cmdline())) else []
    return found


def memory(url: str) -> None:
    def follow(task: str) -> None:
        (replica,), count = replica_processes(task), 0
        for goal in range(WARM_UP, WARM_UP + MANY + 1, MANY // 4):
            while count < goal:
                count += load(url + PATHS[task], encoded(request(task)), CONNECTIONS, 5).requests
            whole = sum(each.memory_full_info().pss for each in psutil.Process().children(recursive=True))
            row(task, f"{count:,}", f"{replica.memory_info().rss / 1e6:.1f}", f"{whole / 1e6:,.0f}")

    row("Task", "Requests", "Its replica, MB", "All processes, MB")
    with ThreadPoolExecutor() as pool:
        list(pool.map(follow, PATHS))


def seconds_until(done: Callable[[], object]) -> float:
    start = time.perf_counter()
    while True:
        with suppress(httpx.TransportError):
            if done():
                return time.perf_counter() - start
        time.sleep(0.05)


def recovery(url: str) -> None:
    with httpx.Client(base_url=url, timeout=60) as http:
        asks = {task: partial(http.post, path, content=encoded(request(task))) for task, path in PATHS.items()}
        for name, ask in (asks | {"Front": partial(http.get, "/v1/layouts")}).items():
            times = []
            for _ in range(3):
                time.sleep(2)
                (replica,) = replica_processes(name)
                replica.kill()
                times.append(seconds_until(lambda ask=ask: ask().is_success))
            row(f"The only {name} replica is killed", ", ".join(f"{each:.1f} s" for each in times))


def operations(url: str) -> None:
    recognition, transfer = (encoded(request(task)) for task in PATHS)
    with ThreadPoolExecutor() as pool, httpx.Client(base_url=url, timeout=60) as http:
        address, long = url + PATHS["transfer"], encoded(request("transfer", 20_000))
        alone, beside = load(address, transfer, 1, 3), pool.submit(load, address, long, 1, 6)
        for name, result in ("alone", alone), ("beside long ones", load(address, transfer, 1, 6)):
            row(f"A short transfer {name}", f"p50 {result.p50:.1f} ms, p99 {result.p99:.1f} ms")
        row("Those long ones, of 20,000 frames", f"p50 {beside.result().p50:.0f} ms")

        flood, refusals = pool.submit(load, url + PATHS["recognition"], recognition, 256, 5, strict=False), []
        while not flood.done():
            response = http.post(PATHS["recognition"], content=recognition)
            refusals += [1000 * response.elapsed.total_seconds()] if response.status_code == 503 else []
        answers = f"{flood.result().rate:.0f} answers a second, p99 {flood.result().p99:.0f} ms"
        row("256 connections that ignore Retry-After", f"{answers}; a 503 takes {np.median(refusals):.0f} ms")

        registry = Registry()
        held, *rivals = (registry.holder("kinetune-transfer", name) for name in ("champion", "limb_scaling", "idpres"))
        other = next(version for version in rivals if version != held)
        traffic = pool.submit(load, address, transfer, 4, 8)  # raises if a request fails
        for version in other, held:
            registry.set_alias(version)
            answer = partial(http.post, PATHS["transfer"], content=transfer)
            swapped = seconds_until(lambda ask=answer, wanted=version.number: ask().json()["version"] == wanted)
            row(f"The alias moves to version {version.number}", f"{swapped:.1f} s")
        row("Requests meanwhile, none failed", traffic.result().requests)


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"  # as in a replica; PyTorch is imported later
    parts = sys.argv[1:] or ["throughput", "latency", "operations", "recovery", "memory"]
    if "throughput" in parts:
        throughput()
    if others := [part for part in parts if part != "throughput"]:
        with kinetune(1) as address:
            for part in others:
                globals()[part](address)


if __name__ == "__main__":
    main()
