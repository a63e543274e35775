"""Wall time and peak memory of `kinetune sweep` with default settings, from an empty home.

python benchmarks/sweep.py [DATA ...] [-- SWEEP OPTIONS]; the default is the demo set and UTD-MHAD.
"""

import json
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil


def memory(root: psutil.Popen) -> int:
    """Proportional set size, which counts a page that processes share only once."""
    total = 0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def measure(arguments: list[str]) -> dict:
    with TemporaryDirectory() as home, Path(home, "summary.json").open("w+") as output:
        # An empty cache for numba too: a first run compiles.
        environment = os.environ | {"KINETUNE_HOME": home, "NUMBA_CACHE_DIR": f"{home}/numba"}
        command = [sys.executable, "-m", "kinetune", "sweep", "--json", *arguments]
        start, peak = time.perf_counter(), 0
        sweep = psutil.Popen(command, env=environment, stdout=output)
        while sweep.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, memory(sweep))
            with suppress(psutil.TimeoutExpired):
                sweep.wait(2)
        seconds = time.perf_counter() - start
        output.seek(0)
        return {"seconds": round(seconds), "peak_gb": round(peak / 1e9, 2)} | json.load(output)


if __name__ == "__main__":
    words = [*sys.argv[1:], "--"]
    sets, options = words[: words.index("--")], words[words.index("--") + 1 : -1]
    for data in sets or ["demo", f"{os.environ['KINETUNE_TEST_DATA']}/utd-mhad"]:
        print(json.dumps(measure(options if data == "demo" else ["--data", data, *options]), indent=2), flush=True)
