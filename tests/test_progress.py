import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

from commands import REPOSITORY
from kinetune import progress
from kinetune.cli import screens
from kinetune.datasets.demo import DemoSet
from kinetune.progress import Bar, counted


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a test says so."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    for module in progress, screens:
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(progress, "screen", screens.Log())
    return clock


def test_a_log_gets_the_outermost_loop_every_so_often_with_the_time_left(clock, capsys):
    for _ in counted(["one set"], "Idling", "sets"):
        for _ in counted(range(20), "Reading", "files"):
            for _ in counted(range(5), "Decoding", "frames"):
                clock.now += 2
    lines = capsys.readouterr().err.splitlines()
    assert (len(lines), lines[0], lines[-1]) == (
        10,
        "Reading: 1/20 files, about 3 min left",
        "Reading: 19/20 files, about 10 s left",
    )


def test_short_work_and_the_library_show_nothing(clock, capsys, monkeypatch):
    assert list(counted(range(3), "Reading", "files")) == [0, 1, 2]
    monkeypatch.setattr(progress, "screen", None)
    for _ in counted(range(3), "Reading", "files"):
        clock.now += 100
    assert capsys.readouterr() == ("", "")


def test_the_wait_for_workers_is_no_part_of_the_pace(clock, capsys):
    def results():
        clock.now += 1000
        for result in range(4):
            yield result
            clock.now += 5

    assert list(counted(results(), "Preparing", "shards", 4)) == [0, 1, 2, 3]
    assert capsys.readouterr().err == "Preparing: 1/4 shards, about 15 s left\n"


def test_resumed_work_is_paced_by_what_it_has_done_since(clock, capsys):
    bar, clock.now = Bar("Training", done_before=0.5), 20
    bar.show(0.75, "\x1b[2Jstep 3")
    assert capsys.readouterr().err == "Training: \\x1b[2Jstep 3, about 20 s left\n"


def test_a_terminal_gets_a_bar_and_its_cursor_back_while_the_output_stays_clean(tmp_path):
    DemoSet(2, 2, 1).write(tmp_path / "set")
    code = "from kinetune import progress; progress.QUIET_SECONDS = 0; import kinetune.__main__"
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "PYTHONPATH": str(REPOSITORY / "platform")}
    command = [sys.executable, "-c", code, "inspect", tmp_path / "set", "--json"]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # how a terminal says that it has ended
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert re.search(rb"\x1b\[\?25l.*Reading.*0/4 recordings.*\x1b\[\?25h", shown, re.DOTALL)
    assert result.stdout.startswith(b"{")
    assert b"Reading" not in result.stdout
