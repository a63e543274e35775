"""Whether the other nodes see the files that this one does."""

import secrets
from collections.abc import Sequence

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from kinetune.errors import UserError
from kinetune.formats.locations import Location
from kinetune.formats.storage import inside, is_file, remove_file, write_bytes

STORAGE_REMEDY = (
    "set KINETUNE_STORAGE to s3://bucket/prefix, with the AWS_* variables on every node, "
    "or to a folder that every node mounts at the same path"
)
DATA_REMEDY = (
    "put the data where every node mounts it at the same path, "
    "or run `kinetune prepare DATA --out s3://bucket/prefix` and sweep that"
)


def require_shared(storage: Location, data_files: Sequence[Location]) -> None:
    """By a fresh file, since a node may have a folder of its own under the same name."""
    here = ray.get_runtime_context().get_node_id()
    nodes = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here and node["Resources"].get("CPU")]
    if not nodes:
        return
    write_bytes(probe := inside(storage, f".probe-{secrets.token_hex(8)}"), b"")
    try:
        looks = [
            _look.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)).remote(
                probe, data_files
            )
            for node in nodes
        ]
        for node, look in zip(nodes, looks, strict=True):
            try:
                problem = ray.get(look)
            except (ray.exceptions.TaskUnschedulableError, ray.exceptions.NodeDiedError):
                continue  # it has left the cluster
            if problem:
                raise UserError(f"the node {node['NodeManagerAddress']} {problem}")
    finally:
        remove_file(probe)


@ray.remote(num_cpus=0)
def _look(probe: Location, data_files: Sequence[Location]) -> str | None:
    storage = str(probe).rpartition("/")[0]
    try:
        if not is_file(probe):
            return f"cannot see {storage}; {STORAGE_REMEDY}"
        write_bytes(probe, b"")
    except OSError as error:
        return f"cannot use {storage} ({error}); {STORAGE_REMEDY}"
    return next((f"cannot see {file}; {DATA_REMEDY}" for file in data_files if not is_file(file)), None)
