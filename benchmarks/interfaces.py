"""Every feature through every interface that offers it, on a small input and on one ten times the usual size.

python benchmarks/interfaces.py [FEATURE or TABLE ...]. It rewrites each table of docs/interfaces.md that it ran whole.
"""

import gc
import logging
import os
import re
import select
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import psutil

from common import seconds
from interface_cases import TABLES, Case, Cases
from interface_inputs import Inputs
from interface_site import KINETUNE, Call, Command, Remote, Scaled, Site, served
from sweep import memory

DOCS = Path(__file__).parents[1] / "docs" / "interfaces.md"
COLUMNS = ["", "Interface", "Small", "Large", "Growth", "Ratio", "Adds, small", "Adds, large", "Peak MB"]
LONG = 6  # seconds; work that takes longer is run once
TIME_FOR_REPEATS = 1.0


class Cost(NamedTuple):
    seconds: float
    memory: int | None = None
    transport: float | None = None  # a remote call's with no model; a command's as a script


def typical(call: Call) -> float:
    """The median time once warm."""
    first = seconds(call)
    return first if first > LONG else seconds(call, max(3, min(41, int(TIME_FOR_REPEATS / first))))


def run_program(command: list, environment: dict | None = None) -> tuple[float, int]:
    """Its time, and the memory of all its processes."""
    start, peak = time.perf_counter(), 0
    program = psutil.Popen(list(map(str, command)), env=os.environ | (environment or {}), stdout=log, stderr=log)
    ended = os.pidfd_open(program.pid)
    # Reading a process's memory takes a core for milliseconds, so long commands are looked at less often.
    while not select.select([ended], [], [], max(0.1, (time.perf_counter() - start) / 20))[0]:
        peak = max(peak, memory(program))
    took = time.perf_counter() - start
    os.close(ended)
    assert program.wait() == 0, f"{command} failed; see {log.name}"
    return took, peak


def run_command(case: Command) -> Cost:
    def ours() -> tuple[float, int]:
        storage = {"KINETUNE_STORAGE": mkdtemp(dir=Path.cwd())} if case.fresh_storage else {}
        return run_program([*KINETUNE, *case.arguments()], storage)

    def settled(run: Callable[[], tuple[float, int]]) -> tuple[float, int]:
        first = run()
        return first if first[0] > LONG else median(run() for _ in range(3))

    return Cost(*settled(ours), case.script and settled(lambda: run_program([sys.executable, "-c", case.script]))[0])


def added_here(call: Call) -> int:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def added_to_replicas(call: Call, server: psutil.Process) -> int:
    def high_water() -> int:
        return sum(1024 * int((each / "status").read_text().partition("VmHWM:")[2].split()[0]) for each in replicas)

    children = server.children(recursive=True)
    replicas = [Path(f"/proc/{each.pid}") for each in children if "ServeReplica" in " ".join(each.cmdline())]
    for each in replicas:
        (each / "clear_refs").write_text("5")  # which resets the high-water mark
    before = high_water()
    call()
    return high_water() - before


def measure(case: Case, site: Site, with_memory: bool) -> Cost:
    match case:
        case Command():
            return run_command(case)
        case Scaled(call, factor):
            return Cost(factor * (typical(call) if call else 1))
        case Remote(call, bare):
            return Cost(typical(call), added_to_replicas(call, site.server), typical(bare))
    return Cost(typical(case), added_here(case) if with_memory else None)


def shown(time: float) -> str:
    return f"{time:.3g} s" if abs(time) >= 0.9995 else f"{1000 * time:.3g} ms" if abs(time) >= 1e-4 else "0 ms"


def added(interface: str, cases: Cases, costs: dict[str, Cost]) -> str:
    """Over the library's time, with the transport's in brackets."""
    if interface == "library" or "library" not in cases or interface == next(iter(cases)):
        return ""
    own, library = costs[interface], costs["library"].seconds
    transport = own.transport and own.transport - library * isinstance(cases[interface], Command)
    return shown(own.seconds - library) + (f" ({shown(transport)})" if transport else "")


def rows(
    name: str, unit: str, make: Callable[[Inputs, Site], Cases], site: Site, sizes: list[Inputs]
) -> Iterator[list]:
    cases, (few, many) = [make(inputs, site) for inputs in sizes], (getattr(inputs, unit) for inputs in sizes)
    baseline = next(iter(cases[0]))
    costs = small, large = [
        {interface: measure(case, site, own is cases[1] and interface != baseline) for interface, case in own.items()}
        for own in cases
    ]
    for interface in small:
        short, (long, peak, _) = small[interface].seconds, large[interface]
        yield [
            f"**{name}**, {few:,} and {many:,} {unit}" if interface == baseline else "",
            f"*{interface}*" if interface == baseline else interface,
            shown(short),
            shown(long),
            f"{long / short / (many / few):.2f}",
            "" if interface == baseline else f"{float(f'{long / large[baseline].seconds:.2g}'):,g}",
            *(added(interface, *each) for each in zip(cases, costs, strict=True)),
            "" if peak is None else f"{max(peak, 0) / 1e6:,.0f}",
        ]


def line(cells: list) -> str:
    return f"| {' | '.join(cells)} |".replace("  ", " ")


def main(features: list[str]) -> None:
    sizes = [Inputs(frames=64, people=6, takes=1), Inputs(frames=3000, people=30, takes=10)]
    page = DOCS.read_text()
    with served(sizes[0].data, log) as site:
        gc.freeze()  # or a call that allocates would pay for searching this script's own libraries and inputs
        print(sentence := f"`kinetune --help` takes {shown(run_command(Command(lambda: ['--help'])).seconds)}.")
        page = page if features else re.sub(r"`kinetune --help` takes .*?s\.", sentence, page)
        for heading, table in TABLES.items():
            lines = [line(COLUMNS), "|---" * len(COLUMNS) + "|"]
            whole = not features or heading in features
            for name in [name for name in table if whole or name in features]:
                lines += (own := [line(cells) for cells in rows(name, *table[name], site, sizes)])
                print(*own, sep="\n", flush=True)
            text = "\n".join([f"## {heading}\n", *lines, ""])
            page = re.sub(rf"## {heading}\n\n(\|.*\n)*", text, page) if whole else page
    DOCS.write_text(page)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    (build := DOCS.parents[1] / "build").mkdir(exist_ok=True)
    with TemporaryDirectory() as folder, (build / "interfaces.log").open("w") as log:
        os.chdir(folder)
        os.environ["KINETUNE_HOME"] = f"{folder}/home"
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        main(sys.argv[1:])
