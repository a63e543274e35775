"""Running kinetune as its users do: as a program, with a home folder of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from mlflow import MlflowClient

REPOSITORY = Path(__file__).parents[1]
QUICK = REPOSITORY / "tune_configs" / "quick.yaml"
KINETUNE = [sys.executable, "-m", "kinetune"]
PATIENCE = 600  # seconds; only a hang gets there


class User:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        # Anything that would make Ray or MLflow behave must come from kinetune itself.
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "MLFLOW_", "TUNE_", "KINETUNE_", "DO_NOT"))
        }
        self.environment = inherited | {"HOME": str(folder), "PYTHONPATH": str(REPOSITORY / "platform")}
        self.tracking_uri = f"sqlite:///{folder}/.kinetune/mlflow.db"

    def call(self, command, cwd=None):
        options = {"env": self.environment, "cwd": cwd or self.folder, "timeout": PATIENCE}
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)

    def run(self, *arguments):
        return self.call([*KINETUNE, *arguments])

    def json(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    @contextmanager
    def running(self, *arguments, until="Ctrl-C", cwd=None):
        """Starts a command, waits for it to print `until`, and at the end presses Ctrl-C and expects a clean exit."""
        with self.started([*KINETUNE, *arguments], log := self.folder / f"{arguments[0]}.log", cwd) as process:
            deadline = time.monotonic() + PATIENCE
            while until not in log.read_text():
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield process
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            assert process.wait(PATIENCE) == 130, log.read_text()
            assert "Traceback" not in log.read_text()
            assert [each.cmdline() for each in self.processes()] == []

    @contextmanager
    def started(self, command, log, cwd=None):
        """At the end, kills all that this user has running."""
        with log.open("w") as output:
            options = {"env": self.environment, "cwd": cwd or self.folder, "stdout": output, "stderr": output}
            process = subprocess.Popen(list(map(str, command)), start_new_session=True, **options)
        try:
            yield process
        finally:
            for each in self.processes():
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.kill()

    def processes(self):
        """Those that this user started. Ray overwrites its workers' environment, so they go by their folder."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.folder) or Path(process.cwd()).is_relative_to(self.folder):
                    found.append(process)
        return found

    def mlflow(self):
        return MlflowClient(self.tracking_uri, self.tracking_uri)

    def runs(self, experiment="kinetune"):
        client = self.mlflow()
        return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])

    def aliases(self):
        return {model.name: model.aliases for model in self.mlflow().search_registered_models()}
