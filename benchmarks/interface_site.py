"""The champions as each interface reaches them, and the transport that no such interface can do without."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple

import httpx
import orjson
import psutil
from websockets.sync.client import connect

from kinetune.processes import free_port
from kinetune.settings import tracking_uri
from kinetune.tracking.registry import Registry

KINETUNE = [sys.executable, "-m", "kinetune"]
# Models of the default size, trained for a moment, since their time does not depend on their weights.
BRIEF = {
    "recognition": {"features": {"trials": 1}, "size": {"trials": 1}},
    "transfer": {"model": {"steps": 8}, "search": {"trials": 1}, "judge": {"steps": 10}},
}
Call = Callable[[], object]


class Command(NamedTuple):
    arguments: Callable[[], list]  # anew for each run, as some commands need a new folder
    script: str | None = None  # a Python program that makes the same library calls
    fresh_storage: bool = False  # so that it finds no shards or judges


class Remote(NamedTuple):
    call: Call
    bare: Call  # the same exchange with bare_server.py, once `call` has been made


class Scaled(NamedTuple):
    """A part of the work, or a time that follows from a rule."""

    call: Call | None
    factor: float


def to_json(request: dict) -> bytes:
    return orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)


class Site:
    def __init__(self, server: psutil.Process, port: int, bare_port: int) -> None:
        self.server, self._ports = server, (port, bare_port)
        self._stored: bytes | None = None
        self._http, self._bare = (httpx.Client(base_url=f"http://127.0.0.1:{n}", timeout=600) for n in self._ports)

    def is_up(self) -> bool:
        with suppress(httpx.TransportError):
            return self._http.get("/healthz").is_success
        return False

    @cached_property
    def pyfuncs(self) -> dict:
        import mlflow

        mlflow.set_tracking_uri(tracking_uri())
        tasks = ("recognition", "transfer", "identity")
        return {task: mlflow.pyfunc.load_model(f"models:/kinetune-{task}@champion") for task in tasks}

    def model(self, task: str):
        return self.pyfuncs[task]._model_impl.model

    def post(self, path: str, **body) -> Remote:
        """Encoding a request is the client's work, and is not timed."""
        request = self._http.build_request("POST", path, **body)
        sent = {"content": request.read(), "headers": {"Content-Type": request.headers["Content-Type"]}}
        target = request.url.raw_path.decode()

        def call(client: httpx.Client) -> httpx.Response:
            return client.post(target, **sent).raise_for_status()

        answer = call(self._http)
        return Remote(partial(call, self._http), self._answering(answer.content, partial(call, self._bare)))

    def converse(self, path: str, messages: list[str]) -> Remote:
        """Each message after the answer to the one before."""

        def call(port: int) -> list:
            with connect(f"ws://127.0.0.1:{port}{path}", proxy=None) as socket:
                return [socket.send(message) or socket.recv() for message in messages]

        ours, bare = (partial(call, port) for port in self._ports)
        return Remote(ours, self._answering(ours()[-2].encode(), bare))

    def as_requests(self, task: str, path: str, request: dict) -> dict:
        as_json = {"content": to_json(request), "headers": {"Content-Type": "application/json"}}
        return {"pyfunc": partial(self.pyfuncs[task].predict, request), "HTTP": self.post(path, **as_json)}

    def _answering(self, answer: bytes, call: Call) -> Call:
        def stored_first() -> object:
            if self._stored is not answer:
                kind = "application/json" if answer.startswith(b"{") else "application/octet-stream"
                self._bare.put("/", content=answer, headers={"Content-Type": kind}).raise_for_status()
                self._stored = answer
            return call()

        return stored_first


@contextmanager
def served(data: Path, log: IO[str]) -> Iterator[Site]:
    """Also leaves `brief.yaml`, and the folders `recognition` and `transfer` with the champions."""
    Path("brief.yaml").write_text(json.dumps(BRIEF))
    subprocess.run([*KINETUNE, "sweep", "--data", data, "--config", "brief.yaml"], stdout=log, stderr=log, check=True)
    registry = Registry()
    registry.set_alias(registry.holder("kinetune-transfer", "idpres"))  # limb scaling may have won so brief a sweep
    for task in "recognition", "transfer":
        registry.read(registry.holder(f"kinetune-{task}")).write(task)
    port, bare_port = free_port(), free_port()
    with ExitStack() as stack:

        def start(*command: object) -> psutil.Popen:
            process = stack.enter_context(psutil.Popen(list(map(str, command)), stdout=log, stderr=log))
            stack.callback(process.terminate)
            return process

        start(sys.executable, Path(__file__).with_name("bare_server.py"), bare_port)
        site = Site(server := start(*KINETUNE, "serve", "--port", port, "--max-replicas=1"), port, bare_port)
        while not site.is_up():
            assert server.poll() is None, f"the server did not start; see {log.name}"
            time.sleep(1)
        yield site
