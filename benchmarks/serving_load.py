"""Starting a server, and loading it with wrk."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import psutil

_SCRIPT = """
function init(arguments)
  fixed = wrk.format("POST", nil, {["Content-Type"] = arguments[2]}, io.open(arguments[1], "rb"):read("*a"))
end
function request() return fixed end
function done(summary, latency)
  local errors = summary.errors
  print(string.format("[%d, %f, %f, %f, %d, %d]", summary.requests, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, errors.status,
    errors.connect + errors.read + errors.write + errors.timeout))
end
"""
BOUNDARY = "next-file"
_MEDIA = {
    b"{": "application/json",
    b"\x93": "application/octet-stream",
    b"-": f"multipart/form-data; boundary={BOUNDARY}",
}


class Load(NamedTuple):
    requests: int
    seconds: float
    p50: float  # milliseconds
    p99: float
    refused: int
    broken: int

    @property
    def rate(self) -> float:
        """Good answers a second."""
        return (self.requests - self.refused) / self.seconds


def load(url: str, body: bytes, connections: int, seconds: int, strict: bool = True) -> Load:
    media = _MEDIA[body[:1]]
    with NamedTemporaryFile("w") as script, NamedTemporaryFile() as data:
        for file, content in (script, _SCRIPT), (data, body):
            file.write(content)
            file.flush()
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout", "30", "-s", script.name]
        output = subprocess.check_output(["wrk", *options, url, "--", data.name, media], text=True)
    result = Load(*json.loads(output.splitlines()[-1]))
    if strict and (result.refused or result.broken):
        raise RuntimeError(f"{url}: {result}")
    if (cores := strangers_share()) > 0.2:
        print(f"Disturbed: other programs are using {cores:.1f} cores", flush=True)
    return result


@contextmanager
def server(*command: object, ready: str = "Ctrl-C", times: int = 1, **variables: str) -> Iterator[subprocess.Popen]:
    """Runs the command until the block ends. It is ready once it has printed `ready` so many times."""
    with NamedTemporaryFile("w+") as log:
        options = {"stdout": log, "stderr": log, "start_new_session": True, "env": os.environ | variables}
        process = subprocess.Popen(list(map(str, command)), **options)
        try:
            while (printed := Path(log.name).read_text()).count(ready) < times:
                if process.poll() is not None:
                    raise RuntimeError(printed)
                time.sleep(0.1)
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
                process.wait()


def strangers_share() -> float:
    """Cores that other programs are using. Figures are worth little unless it is near 0."""
    others = set(psutil.process_iter()) - {psutil.Process(), *psutil.Process().children(recursive=True)}
    for _ in range(2):
        time.sleep(0.25)
        percent = 0.0
        for process in others:
            with suppress(psutil.Error):
                percent += process.cpu_percent()
    return percent / 100
