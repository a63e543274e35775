"""The files in serve/ on a real cluster, behind an API key, with a real MLflow server. The tests run in order."""

import json
import socket
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import psutil
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families
from ray.serve.schema import ServeDeploySchema
from websockets.sync.client import connect

import browsing
from commands import REPOSITORY, User
from kinetune import ActionRecognizer
from kinetune.cluster.haproxy import BUFFER_BYTES
from kinetune.identity.config import JudgeConfig
from kinetune.identity.judge import GaitJudge
from kinetune.processes import free_port
from kinetune.serving.deployments import FRONT, PREFIXES
from kinetune.serving.guard import MAX_OPEN
from kinetune.serving.operations import OPERATIONS
from kinetune.settings import MAX_BODY_BYTES
from kinetune.tracking.registry import Registry
from served import KEY, Damaged, body, eventually, register

pytestmark = [pytest.mark.ray, pytest.mark.slow]
PROGRAMS = Path(sys.executable).parent
AUTHORISED = {"Authorization": f"Bearer {KEY}"}
CLIENTS = 4


@pytest.fixture(scope="module")
def site(tmp_path_factory, recognizer, demo_clips):
    user, keeper = (User(tmp_path_factory.mktemp(name)) for name in ("user", "mlflow"))
    port, mlflow_port = free_port(), free_port()
    user.environment |= {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{mlflow_port}", "KINETUNE_API_KEY": KEY}
    config = yaml.safe_load((REPOSITORY / "serve/config.yaml").read_text())
    config["http_options"]["port"] = port
    two = {"name": "recognition", "autoscaling_config": {"min_replicas": 2, "max_replicas": 2}}
    eager = {"min_replicas": 1, "max_replicas": 2, "upscale_delay_s": 0, "look_back_period_s": 12}
    config["applications"][1]["deployments"] = [two]
    config["applications"][2]["deployments"] = [{"name": "transfer", "autoscaling_config": eager}]
    (user.folder / "config.yaml").write_text(yaml.dump(config))
    (user.folder / "front.yaml").write_text(yaml.dump(config | {"applications": config["applications"][:1]}))
    url, dashboard = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    client = httpx.Client(base_url=url, headers=AUTHORISED, timeout=120)
    with ExitStack() as mlflow, ExitStack() as cluster, client as http:
        mlflow.enter_context(keeper.running("ui", "--port", mlflow_port))
        site = SimpleNamespace(user=user, http=http, url=url, port=port, mlflow=mlflow, cluster=cluster)
        site.clip, site.action = json.dumps(body(demo_clips[-1])), demo_clips[-1].action
        cluster.enter_context(user.running("cluster", "--port", dashboard.rpartition(":")[2]))
        # Serve builds applications in any order. The awkward one, with the front ahead, is made certain here.
        deploy(site, "front.yaml", dashboard)
        with pytest.MonkeyPatch.context() as patch:
            use_registry(site, patch)
            site.first = register(recognizer, "recognition")
        explain = partial(state, site)
        eventually(lambda: served(site) and status(site, "/v1/recognize") == 503, explain=explain)
        deploy(site, "config.yaml", dashboard)
        eventually(lambda: status(site, "/v1/recognize") == 422 and len(answering(site)) == 2, explain=explain)
        eventually(lambda: len(samples(site, "kinetune_memory_bytes")) == 5, explain=explain)  # the front and four more
        yield site


def deploy(site, file, dashboard):
    deployed = site.user.call([PROGRAMS / "serve", "deploy", file, "--address", dashboard])
    assert deployed.returncode == 0, deployed.stderr


def state(site):
    counts = [(each.labels, each.value) for each in samples(site, "kinetune_requests_total")]
    return f"/v1/models: {models(site)}\nrequests: {counts}"


@pytest.fixture
def registry(site, monkeypatch):
    use_registry(site, monkeypatch)
    return Registry()


def use_registry(site, patch):
    patch.setenv("MLFLOW_TRACKING_URI", site.user.environment["MLFLOW_TRACKING_URI"])
    patch.setenv("KINETUNE_HOME", str(site.user.folder / "tests"))


def models(site):
    with suppress(httpx.TransportError, ValueError):
        return site.http.get("/v1/models").json()
    return {}


def served(site, task="recognition"):
    return models(site).get(task, {})


def recognize(site):
    return site.http.post("/v1/recognize", content=site.clip)


def status(site, path):
    """Of an empty request; None if the connection broke."""
    with suppress(httpx.TransportError):
        return site.http.post(path, json={}).status_code


def samples(site, name, **labels):
    with suppress(httpx.HTTPError):
        families = text_string_to_metric_families(site.http.get("/metrics").raise_for_status().text)
        return [s for each in families for s in each.samples if s.name == name and s.labels.items() >= labels.items()]
    return []


def counted(site, **labels):
    """Requests by recogniser. The front has counted those that came before any recogniser did."""
    found = Counter()
    for each in samples(site, "kinetune_requests_total", route="/v1/recognize", **labels):
        found[each.labels["replica"]] += each.value
    del found["front"]
    return found


def answering(site):
    """The recognisers that have had a request. /v1/models counts a new replica before HAProxy knows of it."""
    return set(counted(site))


def streaming(site):
    return connect(f"ws://127.0.0.1:{site.port}/v1/recognize/stream", additional_headers=AUTHORISED, proxy=None)


@contextmanager
def unfinished_requests(site, path, count, size=2 * BUFFER_BYTES):
    """Shorter ones would wait in HAProxy, and never reach a replica."""
    head = f"POST {path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {size}\r\n\r\n{{"
    with ExitStack() as stack:
        connections = [
            stack.enter_context(socket.create_connection(("127.0.0.1", site.port), 60)) for _ in range(count)
        ]
        for connection in connections:
            connection.sendall(head.encode())
        yield connections


def status_line_of_huge_request(site):
    with unfinished_requests(site, "/v1/recognize", 1, size=2**40) as (connection,):
        return connection.recv(12)


def replicas(site, name):
    found = []
    for process in site.user.processes():
        with suppress(psutil.Error):
            found += [process] if f":{name}" in " ".join(process.cmdline()[:1]) else []
    return found


@contextmanager
def traffic(site):
    """Counts the answers to a steady flow of requests, by status and version."""
    seen, done = Counter(), threading.Event()

    def client():
        while not done.wait(0.01):
            try:
                response = recognize(site)
                seen.update([(response.status_code, response.is_success and response.json()["version"])])
            except httpx.TransportError:
                seen.update(["broken"])

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client) for _ in range(CLIENTS)]
        try:
            eventually(lambda: seen)
            yield seen
        finally:
            done.set()
    for each in clients:
        each.result()


@pytest.mark.parametrize("name", ["config.yaml", "cluster.yaml"])
def test_the_config_files_match_rays_schema_and_the_command(name):
    config = ServeDeploySchema.model_validate(yaml.safe_load((REPOSITORY / "serve" / name).read_text()))
    expected = {FRONT: "/"} | {f"{FRONT}-{task}": prefix for task, prefix in PREFIXES.items() if task != "renderer"}
    assert {app.name: app.route_prefix for app in config.applications} == expected
    assert all(each.name == app.args["task"] for app in config.applications for each in app.deployments)


def test_recognition_serves_alone_until_a_transfer_champion_appears(site, registry, idpres, demo_clips):
    pair = {"source": body(demo_clips[0]), "target": body(demo_clips[-1])}
    assert site.http.get("/healthz").status_code == 200
    assert recognize(site).json()["action"] == site.action
    assert site.http.post("/v1/transfer", json=pair).status_code == 404
    assert "has no champion" in served(site, "transfer")["problem"]
    register(idpres, "transfer")
    eventually(lambda: served(site, "transfer")["version"] == 1)
    joints = site.http.post("/v1/transfer", json=pair).json()["joints"]
    assert idpres.transfer(demo_clips[0], demo_clips[-1]).joints == pytest.approx(np.array(joints), abs=1e-5)


def test_moving_the_alias_swaps_and_rolls_back_without_a_failed_request(site, registry, recognizer, demo_clips):
    with traffic(site) as seen:
        register(Damaged(recognizer), "recognition")
        assert "version 2 failed to load" in eventually(lambda: served(site)["problem"])
        assert served(site)["version"] == 1
        register(ActionRecognizer().fit(demo_clips, [clip.action.upper() for clip in demo_clips]), "recognition")
        eventually(lambda: served(site)["version"] == 3 and seen[200, 3])
        assert {recognize(site).json()["action"] for _ in range(8)} == {site.action.upper()}
        registry.set_alias(site.first)
        eventually(lambda: served(site)["version"] == 1)
        assert {recognize(site).json()["action"] for _ in range(8)} == {site.action}
    assert set(seen) == {(200, 1), (200, 3)}


def test_a_stream_outlives_changes_among_the_replicas(site, demo_clips):
    with streaming(site) as stream:
        stream.send(json.dumps({"joints": demo_clips[-1].joints.tolist()}))
        assert json.loads(stream.recv())["frames"] == 64
        (old,) = replicas(site, "transfer")
        old.kill()
        eventually(lambda: status(site, "/v1/transfer") == 422)
        stream.send('{"finish": true}')
        assert [segment["action"] for segment in json.loads(stream.recv())["segments"]] == [site.action]


def test_too_large_a_body_is_refused_before_it_is_sent(site):
    for _ in range(30):  # a hang-up races with the upload
        assert status_line_of_huge_request(site) == b"HTTP/1.1 413"
        chunks = iter([b" " * 2**20] * (10 * MAX_BODY_BYTES // 2**20))
        refused = site.http.post("/v1/recognize", content=chunks)
        assert (refused.status_code, refused.json()["detail"][:22]) == (413, "the body is over 32 MB")
        assert len(list(chunks)) > 7 * MAX_BODY_BYTES // 2**20


def test_overload_is_refused_and_counted(site):
    def refusals():
        return sum(counted(site, status="503").values())

    with unfinished_requests(site, "/v1/recognize", 2 * MAX_OPEN["http"] + 20):
        eventually(lambda: refusals() == 20)
        refused = recognize(site)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert status(site, "/v1/transfer") == 422
    eventually(lambda: recognize(site).is_success)


def test_load_on_one_model_adds_replicas_of_that_model_only(site):
    assert len(replicas(site, "transfer")) == 1
    with unfinished_requests(site, "/v1/transfer", 40):
        eventually(lambda: served(site, "transfer")["replicas"] == 2)
    assert len(replicas(site, "identity")) == 1


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(site, registry, demo_takes, tmp_path):
    register(GaitJudge.train(demo_takes, JudgeConfig(steps=2)), "identity")
    eventually(lambda: served(site, "identity")["version"])
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"
    )
    options = ["--checks", checks, "--max-examples", "15", "--seed", "0", "--phases", "examples,coverage,fuzzing"]
    command = [PROGRAMS / "schemathesis", "run", f"{site.url}/openapi.json", "-H", f"Authorization: Bearer {KEY}"]
    result = site.user.call([*command, *options], cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    assert "Tested: 12" in result.stdout
    document = site.http.get("/openapi.json").json()
    for operation in (each for each in OPERATIONS if each.task != "renderer"):
        example = document["paths"][operation.path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert site.http.post(operation.path, json=example).json()["version"] == 1


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_from_a_sample_to_a_download(site, idpres, width):
    with browsing.opened(site.url, width) as page:
        browsing.try_a_sample(page, idpres)


def test_the_page_takes_files_and_keeps_their_text_as_text(site, registry, demo_clips, tmp_path):
    marked = ActionRecognizer().fit(demo_clips, [browsing.MARKUP + clip.action for clip in demo_clips])
    version = register(marked, "recognition")
    try:
        eventually(lambda: served(site)["version"] == version.number)
        with browsing.opened(site.url) as page:
            browsing.try_files(page, demo_clips, tmp_path)
    finally:
        registry.set_alias(site.first)
        eventually(lambda: served(site)["version"] == 1)


def test_the_documentation_needs_no_other_host(site):
    with browsing.opened(site.url) as page:
        browsing.read_the_docs(page)


def test_without_mlflow_killed_replicas_come_back_and_only_requests_in_flight_fail(site):
    site.mlflow.close()
    assert "MLflow does not answer" in eventually(lambda: served(site)["problem"])
    with traffic(site) as seen:
        (front,), (victim, _) = replicas(site, "Front"), replicas(site, "recognition")
        before = answering(site)
        front.kill()
        victim.kill()
        eventually(lambda: len(now := answering(site)) == 2 and now != before)
    assert seen.total() - seen[200, 1] <= CLIENTS


def test_a_short_request_that_a_dying_replica_took_is_answered_by_another(site):
    """A killed process keeps its sockets open for some milliseconds. A stopped one does so for as long as we like."""
    dying, _ = replicas(site, "recognition")
    dying.suspend()
    with ThreadPoolExecutor(1) as pool:
        try:
            (held,) = eventually(lambda: wait([pool.submit(recognize, site)], timeout=2).not_done)
        finally:
            dying.kill()
        assert held.result().json()["version"] == 1


def test_serve_run_starts_it_on_a_ray_of_its_own_even_while_mlflow_is_down(site):
    """That Ray has Serve's own proxy, as on a cluster or a Mac, where every other test has HAProxy."""
    site.cluster.close()
    # What kinetune does to keep a Ray of its own off the network.
    (site.user.folder / "ray_bootstrap_config.yaml").write_text("{}")
    site.user.environment |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with site.user.started([PROGRAMS / "serve", "run", "config.yaml"], site.user.folder / "run.log"):
        eventually(lambda: status(site, "/v1/recognize") == 422 and served(site).get("version") == 1)
        assert recognize(site).json()["action"] == site.action
        assert site.http.post("/v1/recognize", content=site.clip, headers={"Authorization": ""}).status_code == 401
        assert status_line_of_huge_request(site) == b"HTTP/1.1 413"
        with streaming(site) as stream:
            stream.send('{"finish": true}')
            assert json.loads(stream.recv())["segments"] == []
