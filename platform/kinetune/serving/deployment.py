"""The Ray Serve deployment that holds the champions."""

import numpy as np
import ray
from fastapi import FastAPI
from ray import serve
from ray._common.network_utils import build_address, is_localhost
from ray.serve._private import replica

from kinetune.model_folder import SavedModel
from kinetune.models import build_model
from kinetune.serving.api import Served, create_api
from kinetune.skeleton.clip import Clip
from kinetune.skeleton.layouts import get_layout


# It reserves no CPU, so that serving does not starve a sweep on the same small cluster.
@serve.deployment(
    ray_actor_options={"num_cpus": 0}, max_ongoing_requests=16, logging_config={"enable_access_log": False}
)
@serve.ingress()
class Champions:
    def __init__(self, champions: dict[str, tuple[SavedModel, str, int]]) -> None:
        _keep_replica_on_loopback()
        self._served = {task: Served(build_model(saved), name, n) for task, (saved, name, n) in champions.items()}
        if recognition := self._served.get("recognition"):
            # Compiled code loads on first use, which should not be a user's request.
            model = recognition.model
            shape = (2, len(get_layout(model.layout_).joints), model.axes_)
            model.predict([Clip(np.random.default_rng(0).normal(size=shape), model.layout_)])

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_api(self._served)


def _keep_replica_on_loopback() -> None:
    """Every replica opens a gRPC port on all interfaces, and Serve has no setting for it."""
    address, add_port = ray.util.get_node_ip_address(), replica.add_port_to_grpc_server
    if is_localhost(address):
        replica.add_port_to_grpc_server = lambda server, _: add_port(server, build_address(address, 0))
