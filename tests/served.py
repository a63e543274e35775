"""What the serving tests share: request bodies, and models in a real registry."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi.testclient import TestClient

from commands import PATIENCE
from kinetune.datasets.origin import Origin
from kinetune.model_folder import read_model
from kinetune.serving.api import create_api
from kinetune.serving.metrics import Metrics
from kinetune.tracking.registry import Registry
from kinetune.tracking.runs import sweep_run

LOCAL = "http://127.0.0.1"
KEY = "0123456789abcdef"


def body(clip):
    return {"joints": np.where(np.isnan(clip.joints), None, clip.joints).tolist(), "layout": clip.layout}


def client_of(champions, key_digest=None):
    return TestClient(create_api(champions, Metrics(), key_digest), LOCAL)


def register(model, task, promote=True):
    """`model` is anything with `save`."""
    data, registry = Origin("demo", True, "demo"), Registry()
    with TemporaryDirectory() as folder, sweep_run("kinetune", data) as run:
        model.save(folder)
        version = registry.register(f"kinetune-{task}", Path(folder), run, {})
    if promote:
        registry.set_alias(version)
    return version


class Damaged:
    """A recogniser whose description is sound, but whose arrays are gone."""

    def __init__(self, recognizer):
        self._recognizer = recognizer

    def save(self, folder):
        self._recognizer.save(folder)
        read_model(folder)._replace(arrays={}).write(folder)


def eventually(condition, seconds=PATIENCE / 5, explain=lambda: "it never came true"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.1)
    return result
