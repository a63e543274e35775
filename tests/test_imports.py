"""What a fresh process pays for."""

import os
import subprocess
import sys

import pytest

from kinetune import ActionRecognizer
from kinetune.formats.files import write_file
from served import register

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


@pytest.mark.ray
def test_recognize_follows_the_champion_without_importing_mlflow_or_scikit_learn(recognizer, demo_clips, tmp_path):
    write_file(demo_clips[0], tmp_path / "clip.npz")
    command = f"app(['recognize', {str(tmp_path / 'clip.npz')!r}], standalone_mode=False)"
    heavy = "print(*{'ray', 'mlflow', 'torch', 'sklearn'} & set(sys.modules))"
    shouting = ActionRecognizer().fit(demo_clips, [clip.action.upper() for clip in demo_clips])
    for model, promote, action in [
        (recognizer, True, "dance-1"),
        (shouting, False, "dance-1"),
        (shouting, True, "DANCE-1"),
    ]:
        register(model, "recognition", promote)
        _, named, _, *imported = output_of(f"import sys; from kinetune.cli.main import app; {command}; {heavy}")
        assert (named, imported) == (action, [])
