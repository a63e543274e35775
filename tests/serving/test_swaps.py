"""From an alias in a real MLflow store to a replica's model."""

import asyncio
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from kinetune.serving import fleet as fleet_module
from kinetune.serving import watcher as watcher_module
from kinetune.serving.fleet import Fleet
from kinetune.serving.front import create_front
from kinetune.serving.replica import Replica
from kinetune.serving.watcher import Watcher
from kinetune.tracking.registry import Registry
from kinetune.transfer.limb_scaling import LimbScaling
from served import LOCAL, Damaged, register

pytestmark = pytest.mark.ray


def check_in(fleet, replica):
    for _ in range(2):
        asyncio.run(replica.take_up(fleet.check_in(replica.report())))


def test_only_a_version_that_answers_replaces_the_one_in_hand(recognizer, monkeypatch):
    watcher, first = Watcher("kinetune"), register(recognizer, "recognition")

    def state(watcher=watcher):
        watcher.refresh()
        return watcher.champions["recognition"].version, watcher.problems["recognition"]

    assert state() == (1, None)
    assert "kinetune-transfer has no champion" in watcher.problems["transfer"]
    register(Damaged(recognizer), "recognition")
    assert state() == (1, "version 2 failed to load: KeyError: 'seen'")
    assert state(Watcher("kinetune")) == state()  # after a restart too
    register(LimbScaling(), "recognition")
    assert state() == (1, "version 3 failed to load: it is a limb_scaling, not a recognition model")
    Registry().set_alias(first)
    assert state() == (1, None)

    monkeypatch.setattr(watcher_module, "RETRY_SECONDS", 0)
    files = Path(register(recognizer, "recognition").source.removeprefix("file://"))
    away = files.rename(files.with_name("away"))
    assert "cannot read kinetune-recognition version 4" in state()[1]
    away.rename(files)
    assert state() == (4, None)


def test_readiness_waits_for_every_champion_but_not_for_a_later_one(recognizer):
    register(LimbScaling(), "transfer")
    (watcher := Watcher("kinetune")).refresh()
    check_in(early := Fleet(watcher), Replica("transfer"))
    register(recognizer, "recognition")
    watcher.refresh()
    check_in(late := Fleet(watcher), Replica("transfer"))
    assert (early.is_ready(), late.is_ready()) == (True, False)
    check_in(late, Replica("recognition"))
    assert late.is_ready()


def test_the_front_does_not_deny_a_champion_whose_application_is_still_to_come(recognizer):
    register(recognizer, "recognition")
    front = TestClient(create_front(Fleet(watcher := Watcher("kinetune"))), LOCAL)

    def statuses():
        return [front.post(path, json={}).status_code for path in ("/v1/recognize", "/v1/transfer")]

    assert statuses() == [503, 503]  # it has not asked the registry yet
    watcher.refresh()
    assert statuses() == [503, 404]
    assert front.post("/v1/recognize", json={}).headers["retry-after"] == "1"


def test_the_front_shows_what_replicas_really_have(monkeypatch):
    fleet, (one, two) = Fleet(watcher := Watcher("kinetune")), (Replica("transfer") for _ in range(2))
    register(LimbScaling(), "transfer")
    watcher.refresh()
    assert not fleet.is_ready()
    for replica in one, two:
        check_in(fleet, replica)
    assert fleet.is_ready()

    register(LimbScaling(), "transfer")
    watcher.refresh()
    check_in(fleet, one)
    assert fleet.models()["transfer"]["version"] == 1
    asyncio.run(two.take_up((good := watcher.champions["transfer"])._replace(saved=good.saved._replace(kind="new"))))
    fleet.check_in(two.report())
    assert two.champions["transfer"].version == 1
    assert f"{two.id} failed to load the champion: unknown kind" in fleet.models()["transfer"]["problem"]
    two.metrics.requests.labels("/v1/transfer", 200).inc(7)
    check_in(fleet, two)
    assert fleet.models()["transfer"].items() >= {"version": 2, "replicas": 2, "problem": None}.items()
    samples = [s[:3] for family in text_string_to_metric_families(fleet.prometheus().decode()) for s in family.samples]
    assert ("kinetune_model_version", {"task": "transfer"}, 2) in samples
    assert ("kinetune_requests_total", {"replica": two.id, "route": "/v1/transfer", "status": "200"}, 7) in samples

    monkeypatch.setattr(fleet_module, "SILENCE_SECONDS", 0)
    assert not fleet.is_ready()
    assert fleet.models()["transfer"]["version"] is None
