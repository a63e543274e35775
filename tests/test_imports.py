"""What a fresh process pays for."""

import os
import subprocess
import sys

FIT = """
import sys
from numba.core.event import install_recorder
from kinetune import ActionRecognizer
from kinetune.datasets.demo import DemoSet

clips = list(DemoSet(people=2, motions=2, takes=1).clips())
with install_recorder("numba:compile") as compilations:
    ActionRecognizer().fit(clips).predict(clips)
print(len(compilations.buffer), *sorted({"ray", "mlflow", "torch"} & set(sys.modules)))
"""


def output_of(code, **variables):
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | variables, text=True).split()


def test_the_recogniser_compiles_once_and_needs_no_heavy_library(tmp_path):
    first, second = (output_of(FIT, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert int(first[0]) > 0
    assert second == ["0"]


def test_help_imports_nothing_numerical():
    assert output_of("import sys, kinetune.cli.main; print('numpy' in sys.modules)") == ["False"]
