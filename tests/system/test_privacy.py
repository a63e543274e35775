"""Nothing leaves the machine and nothing answers strangers, on a machine that has a network."""

import json
import subprocess
import sys

import pytest

from commands import PATIENCE, REPOSITORY

pytestmark = [pytest.mark.ray, pytest.mark.slow]
UNSHARE = ["unshare", "--net", "--map-root-user"]


def test_by_default_everything_stays_on_loopback(tmp_path):
    if subprocess.run(["sh", "-c", " ".join([*UNSHARE, "ip link add name near type veth peer name far"])]).returncode:
        pytest.skip("cannot make a network namespace here")
    command = [*UNSHARE, sys.executable, REPOSITORY / "tests" / "watched_host.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert result.returncode == 0, result.stderr
    seen = json.loads(result.stdout)
    assert seen["control"] == {"sent_to": ["192.0.2.1"], "listening_on": ["0.0.0.0"]}
    for command in ("sweep", "serve", "ui", "cluster"):
        assert seen[command] == {"sent_to": [], "listening_on": ["127.0.0.1"]}, command

    assert "needs an API key" in seen["without a key"]
    assert seen["serve --host"] == {"sent_to": [], "listening_on": ["127.0.0.1", "192.0.2.2"]}
    assert seen["public ports"] == [8000]
    assert seen["statuses"] == [
        {"/healthz": 200, "/metrics": 401, "/v1/recognize": 401, "stream": 401},
        {"/healthz": 200, "/metrics": 200, "/v1/recognize": 422, "stream": 101},
    ]
