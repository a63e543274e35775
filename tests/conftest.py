import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def one_torch_thread():
    """On a busy machine, threads that wait for one another make small networks many times slower."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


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


@pytest.fixture(scope="session")
def weights():
    from kinetune.errors import UserError
    from kinetune.weights import perceptual_weights, pose_weights

    try:
        return pose_weights(), perceptual_weights()
    except UserError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def demo_clips():
    from kinetune.datasets.demo import DemoSet

    return list(DemoSet(people=9, motions=6, takes=2).clips())


@pytest.fixture(scope="session")
def demo_takes(demo_clips):
    from kinetune.datasets.performances import Performances

    return Performances.of(demo_clips)


@pytest.fixture(scope="session")
def recognizer(demo_clips):
    from kinetune import ActionRecognizer

    return ActionRecognizer().fit([clip for clip in demo_clips if clip.person != "person-9"])


@pytest.fixture(scope="session")
def idpres(demo_takes):
    from kinetune.transfer.config import IDPresConfig
    from kinetune.transfer.training import train

    return train(demo_takes, IDPresConfig(width=16, steps=10))
