"""The rules of succession, against a real MLflow store."""

import pytest

from kinetune import UserError
from kinetune.datasets.origin import Origin
from kinetune.processes import free_port
from kinetune.sweep.champions import Contender, crown
from kinetune.tracking.registry import Registry
from kinetune.tracking.runs import sweep_run
from kinetune.tracking.ui import ui_server
from kinetune.transfer.limb_scaling import LimbScaling
from searching import NO_DATA

pytestmark = pytest.mark.ray


@pytest.fixture
def enter(tmp_path):
    LimbScaling().save(tmp_path / "model")

    def enter(data, beats, generated=False, validation="people 5, 6", project="kinetune"):
        info = Origin(data, generated, data)
        with sweep_run(project, info) as run:
            contender = Contender("transfer", tmp_path / "model", run, validation, {"champion": beats}, {})
            return crown([contender], info, project)[0]

    return enter


def champion(project="kinetune"):
    return Registry().holder(f"{project}-transfer").number


def better(holder):
    return isinstance(holder, LimbScaling)


def worse(holder):
    return False


def test_on_the_same_data_only_a_better_model_takes_over(enter):
    assert enter("lab", worse)["promoted"]
    assert "does not beat version 1" in enter("lab", worse)["reason"]
    assert champion() == 1
    assert enter("lab", better)["promoted"]
    assert champion() == 3


def test_only_real_data_after_demo_data_takes_over_unasked(enter):
    enter("demo", worse, generated=True)
    assert not enter("larger demo", better, generated=True)["promoted"]
    assert "real data displaces version 1" in enter("lab", worse)["reason"]
    refused = [
        enter("demo", better, generated=True),
        enter("field", better),
        enter("lab", better, validation="people 1, 2"),
    ]
    for claim in refused:
        assert "--name" in claim["reason"]
        assert f"kinetune promote kinetune-transfer {claim['version']}" in claim["reason"]
    assert enter("field", worse, project="field")["promoted"]
    assert (champion(), champion("field")) == (3, 1)


def test_an_unknown_version_or_name_is_a_users_error(enter):
    enter("lab", worse)
    with pytest.raises(UserError, match="no version 9"):
        Registry().version("kinetune-transfer", 9)
    with pytest.raises(UserError, match="cannot be a name"):
        enter("lab", worse, project="x' OR name LIKE '%")


def test_a_tracking_server_serves_as_well_as_the_embedded_store(enter, monkeypatch, tmp_path):
    port = free_port()
    with ui_server(port):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("KINETUNE_HOME", str(tmp_path / "another machine"))
        enter("lab", worse)
        assert enter("lab", better)["promoted"]  # which needs the holder's files from the server
        assert champion() == 2


def test_registering_again_after_an_interruption_adds_no_version(tmp_path):
    LimbScaling().save(tmp_path / "model")
    for _ in range(2):
        with sweep_run("kinetune", NO_DATA, "the same sweep") as run:
            contender = Contender("transfer", tmp_path / "model", run, "", {"champion": worse}, {})
            (claim,) = crown([contender], NO_DATA, "kinetune")
        assert (claim["version"], claim["promoted"]) == (1, True)


def test_a_half_written_model_is_not_registered(enter, tmp_path):
    enter("lab", worse)
    (tmp_path / "model/arrays.safetensors").write_bytes(b"\x08\0\0")
    with pytest.raises(UserError, match="not a saved kinetune model"):
        enter("lab", better)
    assert champion() == 1
    with pytest.raises(UserError, match="no version 2"):
        Registry().version("kinetune-transfer", 2)
