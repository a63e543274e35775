"""Access, size and overload."""

import asyncio
import threading

import httpx
import pytest
from starlette.testclient import TestClient, WebSocketDenialResponse

from kinetune import UserError
from kinetune.serving import guard
from kinetune.serving.access import KEY_VARIABLE, key_digest, require_key_beyond_loopback
from kinetune.serving.api import create_api
from kinetune.serving.champions import Served
from kinetune.serving.lanes import MAX_LONG_JOBS
from kinetune.serving.metrics import Metrics
from kinetune.settings import MAX_BODY_BYTES
from kinetune.transfer.limb_scaling import LimbScaling
from served import KEY, LOCAL, body, client_of

STREAM = "ws://127.0.0.1/v1/recognize/stream"


@pytest.fixture
def champions(recognizer):
    return {"recognition": Served(recognizer, "r", 1)}


def connected(champions):
    return httpx.AsyncClient(transport=httpx.ASGITransport(create_api(champions, Metrics())), base_url=LOCAL)


def stream_status(client, **options):
    try:
        with client.websocket_connect(STREAM, **options):
            return 101
    except WebSocketDenialResponse as refusal:
        return refusal.status_code


def test_a_key_is_needed_beyond_loopback(monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    require_key_beyond_loopback("127.0.0.1", key_digest())
    for host in "0.0.0.0", "::", "192.0.2.2", "example.org", None:
        with pytest.raises(UserError, match="needs an API key"):
            require_key_beyond_loopback(host, key_digest())
    monkeypatch.setenv(KEY_VARIABLE, "short")
    with pytest.raises(UserError, match="under 16"):
        key_digest()


def test_with_a_key_only_its_holders_are_answered(champions, demo_clips, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    client = client_of(champions, key_digest())
    for given, http, socket in (
        (f"Bearer {KEY}", 200, 101),
        ("", 401, 401),
        ("Bearer ", 401, 401),
        (f"Bearer {KEY}0", 401, 401),
    ):
        headers = {"Authorization": given, "Host": "models.example.org"}
        assert client.post("/v1/recognize", json=body(demo_clips[0]), headers=headers).status_code == http
        assert stream_status(client, headers=headers) == socket
    assert stream_status(client, subprotocols=["bearer", KEY]) == 101
    assert stream_status(client, subprotocols=["bearer", "wrong"]) == 401


@pytest.mark.parametrize(
    ("headers", "welcome"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, True),
        ({"Host": "[::1]:8000"}, True),
        ({"Origin": "https://example.org"}, False),
        ({"Origin": "null"}, False),
        ({"Host": "127.0.0.1.example.org"}, False),
    ],
)
def test_without_a_key_other_web_sites_are_kept_out(champions, demo_clips, headers, welcome):
    client = client_of(champions)
    assert client.post("/v1/recognize", json=body(demo_clips[0]), headers=headers).status_code == (
        200 if welcome else 403
    )
    assert stream_status(client, headers=headers) == (101 if welcome else 403)


@pytest.mark.parametrize(
    ("headers", "chunks_read"),
    [
        ({"Content-Length": str(MAX_BODY_BYTES + 1)}, 0),
        ({}, MAX_BODY_BYTES // 2**20 + 1),
        ({"Content-Type": "multipart/form-data; boundary=b"}, MAX_BODY_BYTES // 2**20 + 1),
    ],
)
def test_an_endless_body_is_read_no_further_than_the_limit(champions, headers, chunks_read):
    read = []

    async def endless():
        start = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.npy"\r\n\r\n'
        while True:
            read.append(1)
            yield (start if len(read) == 1 else b"").ljust(2**20)

    response = asyncio.run(connected(champions).post("/v1/recognize", content=endless(), headers=headers))
    assert (response.status_code, len(read)) == (413, chunks_read)


def test_answers_are_counted_by_route_and_unknown_paths_as_one(champions):
    client = TestClient(create_api(champions, metrics := Metrics()), LOCAL)
    for path in "/v1/recognize/batch", "/v1/transfer", "/a", "/b":
        client.post(path, json={})
    (counts,) = (family.samples for family in metrics.collect() if family.name == "kinetune_requests")
    assert {tuple(each.labels.values()): each.value for each in counts if each.name.endswith("total")} == {
        ("/v1/recognize/batch", "422"): 1,
        ("/v1/transfer", "404"): 1,
        ("other", "404"): 2,
    }


def test_a_stalled_body_gives_up_its_place(champions, monkeypatch):
    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    monkeypatch.setattr(guard, "STALL_SECONDS", 0.01)
    assert asyncio.run(connected(champions).post("/v1/recognize", content=stalled())).status_code == 408


def test_a_burst_is_answered_up_to_the_limit_and_the_rest_told_to_retry(champions, demo_clips):
    client, sent, limit = connected(champions), body(demo_clips[0].cut(0, 8)), guard.MAX_OPEN["http"]

    async def burst(count):
        return await asyncio.gather(*(client.post("/v1/recognize", json=sent) for _ in range(count)))

    responses = asyncio.run(burst(limit + 10))
    assert [response.status_code for response in responses] == [200] * limit + [503] * 10
    assert responses[-1].headers["retry-after"] == "1"
    assert all(response.is_success for response in asyncio.run(burst(limit)))


def test_large_bodies_cannot_pile_up_in_memory(champions):
    client, large = connected(champions), b"x" * MAX_BODY_BYTES

    async def burst():
        return await asyncio.gather(*(client.post("/v1/recognize", content=large) for _ in range(6)))

    assert [response.status_code for response in asyncio.run(burst())] == [422] * 4 + [503] * 2


@pytest.mark.parametrize(("repeats", "fps"), [(5, 30), (1, 1)], ids=["many frames", "slow frames"])
def test_long_transfers_hold_up_no_short_one(demo_clips, repeats, fps):
    started, release = threading.Semaphore(0), threading.Event()

    class Stuck(LimbScaling):
        def transfer(self, source, *others):
            if source.fps:
                started.release()
                assert release.wait(60)
            return super().transfer(source, *others)

    client, clip = connected({"transfer": Served(Stuck(), "t", 1)}), body(demo_clips[0])
    long = {"source": clip | {"joints": clip["joints"] * repeats, "fps": fps}, "target": clip}

    async def run():
        stuck = [asyncio.create_task(client.post("/v1/transfer", json=long)) for _ in range(MAX_LONG_JOBS)]
        for _ in stuck:
            assert await asyncio.to_thread(started.acquire, timeout=60)
        meanwhile = [await client.post("/v1/transfer", json=each) for each in ({"source": clip, "target": clip}, long)]
        release.set()
        return [response.status_code for response in meanwhile + await asyncio.gather(*stuck)]

    assert asyncio.run(run()) == [200, 503] + [200] * MAX_LONG_JOBS
