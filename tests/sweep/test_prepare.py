import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import httpx
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pyarrow.fs import FileSelector, S3FileSystem

from kinetune import Clip, UserError, read_clips
from kinetune.cli.screens import Log
from kinetune.datasets import shards
from kinetune.datasets.sources import discover
from kinetune.datasets.store import ClipStore
from kinetune.formats.files import write_file
from kinetune.formats.locations import locate
from kinetune.formats.storage import inside, read_bytes, write_bytes
from kinetune.sweep.prepare import is_prepared, prepare
from sample_files import kinect, save

PEOPLE, TAKES = ("ana", "bo", "cy"), 4
JOINTS = kinect("kinect20").astype(np.float32)


@pytest.fixture
def data(tmp_path):
    for person in PEOPLE:
        for take in range(TAKES):
            clip = Clip(JOINTS + take, "kinect20", "m", partner=JOINTS)
            write_file(clip, tmp_path / f"data/{person}/wave/{take}.npz")
    return tmp_path / "data"


def rows(folder):
    """As a reader that knows nothing of kinetune counts them."""
    filesystem, root = locate(folder)
    return pq.read_table(root, filesystem=filesystem).num_rows


def test_pandas_and_duckdb_read_the_shards(data, tmp_path):
    prepare(discover(data), tmp_path / "out")
    frame = pd.read_parquet(tmp_path / "out")
    row = frame[(frame.person == "bo") & (frame["take"] == "2")].iloc[0]
    np.testing.assert_array_equal(row.joints.reshape(row.frames, -1, row["axes"]), JOINTS + 2)
    query = "SELECT person, count(*), max(len(joints)) FROM read_parquet(?) GROUP BY 1 ORDER BY 1"
    assert duckdb.execute(query, [f"{tmp_path}/out/*.parquet"]).fetchall() == [(p, TAKES, JOINTS.size) for p in PEOPLE]
    assert pq.read_schema(tmp_path / "out/shard-00000.parquet").metadata[b"kinetune_format"] == b"1"


def test_a_repeat_writes_nothing_and_a_change_is_noticed(data):
    out = data / "shards"  # inside the data set, where it must not be taken for more recordings
    first = prepare(discover(data), out).info
    written = (out / "shard-00000.parquet").stat().st_mtime_ns
    assert prepare(discover(data), out).info == first
    assert (out / "shard-00000.parquet").stat().st_mtime_ns == written

    changed = data / "ana/wave/0.npz"
    before = changed.stat()
    write_file(Clip(JOINTS + 9, "kinect20", "m", partner=JOINTS), changed)
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed.stat().st_size == before.st_size
    store = prepare(discover(data), out)
    np.testing.assert_array_equal(store.read(["ana"])[0].joints, JOINTS + 9)
    assert (store.info.fingerprint != first.fingerprint, rows(out)) == (True, 12)

    (out / "shard-00000.parquet").unlink()
    assert not is_prepared(discover(data), out)


def test_other_files_in_the_folder_are_never_deleted(data, tmp_path):
    prepare(discover(data), tmp_path / "out")
    hidden = save(tmp_path / "out/.gitignore", "*")
    (data / "ana/wave/0.npz").unlink()
    assert prepare(discover(data), tmp_path / "out").info.clips == 11
    notes = save(tmp_path / "out/notes.txt", "mine")
    (data / "ana/wave/1.npz").unlink()
    with pytest.raises(UserError, match=r"holds other files, such as notes\.txt"):
        prepare(discover(data), tmp_path / "out")
    assert notes.exists()
    assert hidden.exists()


def test_a_newer_store_is_refused(data, tmp_path):
    info = prepare(discover(data), tmp_path / "out").info
    save(tmp_path / "out/_dataset.json", info.model_dump() | {"format_version": 2, "novelty": 1})
    with pytest.raises(UserError, match="newer kinetune"):
        ClipStore(tmp_path / "out")


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A bucket on a real SeaweedFS server."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(8)]
    names = [f"-{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    folder = tmp_path_factory.mktemp("seaweed")
    command = ["weed", "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.volumeSizeLimitMB=16"]
    command += ["-master.telemetry=false", "-s3.port.iceberg=0"]
    command += [f"{name}={port}" for name, port in zip(names, ports, strict=True)]
    with pytest.MonkeyPatch.context() as patch:
        settings = {
            "ACCESS_KEY_ID": "test",
            "SECRET_ACCESS_KEY": "test",
            "ENDPOINT_URL": f"http://127.0.0.1:{ports[0]}",
        }
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        server = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + 60
            while server.poll() is None and time.monotonic() < deadline:
                with suppress(OSError), socket.create_connection(("127.0.0.1", ports[0])):
                    break
                time.sleep(0.2)
            locate("s3://clips")
            assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
            admin = S3FileSystem(
                endpoint_override=settings["ENDPOINT_URL"], region="us-east-1", allow_bucket_creation=True
            )
            admin.create_dir("clips")
            # SeaweedFS's removal of empty folders can take a new file along.
            bucket, keep = f"http://127.0.0.1:{ports[6]}/buckets/clips?tagging", "Seaweed-X-Amz-Allow-Empty-Folders"
            httpx.put(bucket, headers={keep: "true"}, trust_env=False).raise_for_status()
            yield "s3://clips"
        finally:
            server.kill()
            server.wait()


@pytest.fixture(params=["disk", pytest.param("s3", marks=pytest.mark.ray)])
def out(request, tmp_path):
    return str(tmp_path / "out") if request.param == "disk" else f"{request.getfixturevalue('s3')}/{tmp_path.name}"


def test_a_store_is_a_data_set_too(data, out):
    prepare(discover(data), out)
    assert [clip.source for clip in read_clips(out)] == [clip.source for clip in read_clips(data)]


def test_a_file_that_is_being_replaced_is_read_whole(out):
    file, whole = inside(out, "record"), [b"x" * size + b"." for size in range(100)]
    write_bytes(file, whole[0])
    with ThreadPoolExecutor(1) as pool:
        writes = [pool.submit(write_bytes, file, contents) for contents in whole]
        while not writes[-1].done():
            assert read_bytes(file) in whole
    assert read_bytes(file) == whole[-1]


def test_a_failed_run_leaves_the_old_set(data, out):
    prepare(discover(data), out)
    for take in range(TAKES):
        save(data / f"ana/wave/{take}.npz", "broken")
    with pytest.raises(UserError, match="4 of 12 recordings are unreadable"):
        prepare(discover(data), out)
    assert len(ClipStore(out).read()) == rows(out) == 12


KILLED = """
import os, signal, sys
from kinetune.datasets import publishing
from kinetune.datasets.sources import discover
from kinetune.sweep.prepare import prepare

write_info = publishing._write_info
def die(*arguments):
    if sys.argv[3] == "after":
        write_info(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)
publishing._write_info = die
prepare(discover(sys.argv[1]), sys.argv[2])
"""


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_killed_run_leaves_a_whole_set_and_the_next_tidies_up(data, out, tmp_path, moment):
    prepare(discover(data), out)
    shutil.rmtree(data / "cy")
    command = [sys.executable, "-c", KILLED, data, out, moment]
    assert (
        subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}).returncode
        == -signal.SIGKILL
    )
    switched = moment == "after" and out.startswith("s3")
    assert (len(ClipStore(out).read()), rows(out)) == (8 if switched else 12, 12)
    assert len(prepare(discover(data), out).read()) == rows(out) == 8
    filesystem, root = locate(out)
    left = [found.base_name for found in filesystem.get_file_info(FileSelector(root, recursive=True)) if found.is_file]
    assert sorted(left) == ["_dataset.json", "shard-00000.parquet"]
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.ray
def test_ray_data_writes_what_one_process_does(data, tmp_path, request, monkeypatch):
    from kinetune.cluster.session import ray_session

    save(data / "bo/wave/1.npz", "broken")
    source = discover(data)
    alone = prepare(source, tmp_path / "alone")
    monkeypatch.setattr(shards, "MAX_SHARD_ENTRIES", TAKES)
    places = [tmp_path / "out", *([f"{request.getfixturevalue('s3')}/by-ray"] if shutil.which("weed") else [])]
    with ray_session():
        stores = [prepare(source, place) for place in places]
    for store in stores:
        assert [shard.people for shard in store.info.shards] == [("ana",), ("bo",), ("cy",)]
        assert (store.info.fingerprint, rows(store.folder)) == (alone.info.fingerprint, 11)
        assert [clip.source for clip in store.read()] == [clip.source for clip in alone.read()]
        assert [reason.partition(":")[0] for reason in store.info.skipped] == ["bo/wave/1.npz"]
    assert json.loads((tmp_path / "out/_dataset.json").read_text())["format_version"] == 1

    # A trial opens only its people's shards, and only the columns that it asks for.
    (tmp_path / "out/shard-00000.parquet").unlink()
    store = pickle.loads(pickle.dumps(stores[0]))
    assert [(clip.person, clip.partner) for clip in store.read(["cy"])] == [("cy", None)] * TAKES
    np.testing.assert_array_equal(store.read(["cy"], extras=["partner"])[0].partner, JOINTS)


@pytest.mark.ray
@pytest.mark.parametrize(("start_seconds", "starts"), [(1e6, False), (-1, True)])
def test_ray_is_started_only_if_that_saves_time(data, tmp_path, monkeypatch, capsys, start_seconds, starts):
    monkeypatch.setattr(shards, "MAX_SHARD_ENTRIES", TAKES)
    monkeypatch.setattr("kinetune.cluster.data.START_SECONDS", start_seconds)
    monkeypatch.setattr("kinetune.progress.screen", Log())
    told = []
    store = prepare(discover(data), tmp_path / "out", lambda: told.append(True))
    assert [shard.people for shard in store.info.shards] == [(p,) for p in PEOPLE]
    assert ("Starting Ray" in capsys.readouterr().err, len(told), rows(tmp_path / "out")) == (starts, starts, 12)
