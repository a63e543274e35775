import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    monkeypatch.setenv("KINETUNE_HOME", str(tmp_path / "kinetune-home"))
    for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("KINETUNE_TEST_DATA"):
        pytest.skip("KINETUNE_TEST_DATA is not set")
    return Path(os.environ["KINETUNE_TEST_DATA"])
