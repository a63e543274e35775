"""What a cluster can run, now or once its autoscaler has added a node."""

import time
from dataclasses import dataclass

import ray
from ray.autoscaler.v2.utils import is_autoscaler_v2
from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply  # type: ignore[attr-defined]
from ray.experimental.internal_kv import internal_kv_get_gcs_client
from ray.util.placement_group import PlacementGroup

from kinetune.errors import UserError
from kinetune.progress import note

NODE_PATIENCE = 1200  # seconds; a GPU machine has a large image to fetch
NOTICEABLE_WAIT = 15


@dataclass(frozen=True)
class Request:
    cpus: int = 1  # on one node, as threads
    gpus: float = 0
    helpers: int = 0  # further CPUs, on any nodes

    @property
    def bundles(self) -> list[dict[str, float]]:
        return [{"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {}), *[{"CPU": 1.0}] * self.helpers]

    def __str__(self) -> str:
        cpus = self.cpus + self.helpers
        return f"{cpus} CPU{'s' * (cpus > 1)}" + (f" and {self.gpus:g} of a GPU" if self.gpus else "")


def slots(request: Request) -> int:
    """How many such requests the present nodes could hold, were they idle."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    total = 0
    for node in nodes:
        by_cpus = int(node.get("CPU", 0) // request.cpus)
        # A share cannot span two cards.
        total += min(by_cpus, int(node.get("GPU", 0)) * int(1 / request.gpus + 1e-6)) if request.gpus else by_cpus
    return min(total, int(sum(node.get("CPU", 0) for node in nodes) // (request.cpus + request.helpers)))


def can_meet(request: Request) -> bool:
    """An autoscaler does not publish what it could add, so it is asked for the request, and its verdict awaited."""
    if slots(request):
        return True
    if not is_autoscaler_v2(fetch_from_server=True):
        return False
    group, start, told = ray.util.placement_group(request.bundles), time.monotonic(), False
    try:
        while not slots(request):
            if _is_infeasible(group):
                note(f"The cluster can add no node with {request}")
                return False
            if (waited := time.monotonic() - start) > NODE_PATIENCE:
                raise UserError(f"no node with {request} came up in {NODE_PATIENCE // 60} minutes; see `ray status`")
            if waited > NOTICEABLE_WAIT and not told:
                note(f"Waiting for the cluster to add a node with {request}")
                told = True
            time.sleep(0.2)
    finally:
        ray.util.remove_placement_group(group)
    return True


def require(request: Request) -> None:
    if not can_meet(request):
        raise UserError(
            f"a trial asks for {request}, which the cluster cannot give, nor add; add a node, or lower cpus_per_trial"
        )


def _is_infeasible(group: PlacementGroup) -> bool:
    status = GetClusterStatusReply.FromString(internal_kv_get_gcs_client().get_cluster_status(timeout_s=30))
    return any(group.id.hex() in each.details for each in status.autoscaling_state.infeasible_gang_resource_requests)
