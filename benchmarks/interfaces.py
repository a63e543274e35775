"""Every feature through every interface that offers it, on a small input and on one ten times the usual size.

python benchmarks/interfaces.py [FEATURE ...]. With no feature named, it rewrites the table in docs/interfaces.md.
"""

import json
import logging
import os
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from common import seconds
from interface_cases import FEATURES, Case, Inputs, Site
from kinetune.processes import free_port
from sweep import memory

DOCS = Path(__file__).parents[1] / "docs" / "interfaces.md"
HEADER = "| Feature | Input | Interface | Small | Large | Growth | Large: its cost | Peak MB |"
KINETUNE = [sys.executable, "-m", "kinetune"]
TIME_FOR_REPEATS = 1.0  # seconds


def run_command(arguments: list) -> tuple[float, int]:
    """Its time, and the memory of all its processes."""
    start, peak = time.perf_counter(), 0
    command = psutil.Popen([*KINETUNE, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=log)
    # Reading a process's memory takes a core for milliseconds, so long commands are looked at less often.
    while True:
        try:
            code = command.wait(max(0.1, (time.perf_counter() - start) / 20))
            assert code == 0, f"kinetune {arguments[0]} failed; see {log.name}"
            return time.perf_counter() - start, peak
        except psutil.TimeoutExpired:
            peak = max(peak, memory(command))


def run_call(call: Callable[[], object], server: psutil.Process | None) -> tuple[float, int]:
    """Its median time once warm, and the memory that it adds: the arrays of this process, or the server's replicas."""
    first = seconds(call)
    took = seconds(call, max(1, min(31, int(TIME_FOR_REPEATS / first))))
    if server is None:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return took, peak
    replicas = [each for each in server.children(recursive=True) if "ServeReplica" in " ".join(each.cmdline())]
    for each in replicas:
        Path(f"/proc/{each.pid}/clear_refs").write_text("5")  # which resets the high-water mark
    before = sum(map(high_water, replicas))
    call()
    return took, sum(map(high_water, replicas)) - before


def high_water(process: psutil.Process) -> int:
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0])


def measure(interface: str, case: Case, server: psutil.Process) -> tuple[float, int]:
    if isinstance(case, list):
        return run_command(case)
    return run_call(case, server if interface.startswith(("HTTP", "WebSocket")) else None)


def shown(time: float) -> str:
    return f"{time:.3g} s" if time >= 0.9995 else f"{1000 * time:.3g} ms"


def rows(name: str, site: Site, sizes: tuple[Inputs, Inputs], server: psutil.Process) -> Iterator[str]:
    """The library is set against a baseline by ratio, and every other interface against the library by what it adds."""
    unit, cases = FEATURES[name]
    small, large = (cases(inputs, site) for inputs in sizes)
    few, many = (getattr(inputs, unit) for inputs in sizes)
    times: list[float] = []
    for interface in small:
        (short, _), (long, peak) = (measure(interface, each[interface], server) for each in (small, large))
        lead = "| | |" if times else f"| {name} | {few:,} and {many:,} {unit} |"
        if not times:
            cost = ""
        elif interface == "library" or "library" not in small:
            cost = f"{long / times[0]:.1f}x"
        else:
            cost = f"{1000 * (long - times[list(small).index('library')]):+,.0f} ms"
        times.append(long)
        growth = long / short / (many / few)
        yield f"{lead} {interface} | {shown(short)} | {shown(long)} | {growth:.2f} | {cost} | {peak / 1e6:,.0f} |"


@contextmanager
def served(small: Inputs) -> Iterator[tuple[Site, psutil.Process]]:
    """Models of the default size, trained for a moment, since their time does not depend on their weights."""
    brief = {
        "recognition": {"features": {"trials": 1}, "size": {"trials": 1}},
        "transfer": {"model": {"steps": 8}, "search": {"trials": 1}, "judge": {"steps": 10}},
    }
    Path("brief.yaml").write_text(json.dumps(brief))
    run_command(["sweep", "--data", small.data, "--config", "brief.yaml"])
    site = Site(free_port())
    server = psutil.Popen([*KINETUNE, "serve", "--port", str(site.port), "--max-replicas=1"], stdout=log, stderr=log)
    try:
        while not site.is_up():
            assert server.poll() is None, f"the server did not start; see {log.name}"
            time.sleep(1)
        yield site, server
    finally:
        server.terminate()
        server.wait()


def main(features: list[str]) -> None:
    sizes = Inputs(frames=64, people=6, takes=1), Inputs(frames=3000, people=30, takes=10)
    with served(sizes[0]) as (site, server):
        start_up = seconds(lambda: subprocess.run([*KINETUNE, "--help"], stdout=subprocess.DEVNULL, check=True), 9)
        print(*(lines := [f"| `--help` | | CLI | {shown(start_up)} | | | | |"]))
        for name in [name for name in FEATURES if not features or name.split()[0] in features]:
            for line in rows(name, site, sizes, server):
                print(line, flush=True)
                lines.append(line)
    if not features:
        before, _, rest = DOCS.read_text().partition(HEADER)
        table = "\n".join([HEADER, "|---" * (HEADER.count("|") - 1) + "|", *lines])
        DOCS.write_text(before + table + "".join(rest.partition("\n\n")[1:]))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    (build := DOCS.parents[1] / "build").mkdir(exist_ok=True)
    with TemporaryDirectory() as folder, (build / "interfaces.log").open("w") as log:
        os.chdir(folder)
        os.environ["KINETUNE_HOME"] = f"{folder}/home"
        main(sys.argv[1:])
