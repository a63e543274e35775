"""What Serve's own processes run for us. `haproxy.py` names the hooks."""

import os
from typing import Any

import ray
from ray._common.network_utils import build_address, is_localhost
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Receive, Scope, Send

from kinetune.cluster.haproxy import BUFFER_BYTES, HOST_VARIABLE
from kinetune.settings import LOOPBACK, STALL_SECONDS, TOO_LARGE

# HAProxy can send a request again only if it had all of it when it sent the first byte. Serve has no setting for this.
_ROUTES = "    # Routes endpoint\n"
_WAIT_FOR_SHORT_BODIES = f"""\
    http-request wait-for-body time {STALL_SECONDS}s if {{ req.hdr(content-length) -m int le {BUFFER_BYTES} }}
    http-error status 408 content-type application/json string '{{"detail": "the body took over {STALL_SECONDS} s"}}'
"""
# An answer of HAProxy's own ends both connections, and with them the upload.
_CUT_OFF_LARGE_BODIES = f"""\
    http-response return status 413 content-type application/json string '{{"detail": "{TOO_LARGE}"}}' \
if {{ status 413 }}
"""
# The front takes every path, so one that no application takes means that it has not started. Serve would say 404.
_UNROUTED = "\nbackend default_backend\n"
_STARTING = """\
    http-request return status 503 content-type application/json string '{"detail": "the server is starting"}' \
hdr Retry-After 1
"""


def confine_haproxy() -> None:
    """In the controller. HAProxy alone takes the public address, and opens no metrics port on all interfaces."""
    from ray.serve._private import controller, haproxy

    class ConfinedHAProxy(haproxy.HAProxyManager.__ray_actor_class__):  # type: ignore[name-defined]
        def __init__(self, http_options: Any, *arguments: Any, **keywords: Any) -> None:
            if (host := os.environ[HOST_VARIABLE]) != LOOPBACK:
                http_options = http_options.model_copy(update={"host": host})
            _amend_template()
            super().__init__(http_options, *arguments, **keywords)

    # Ray sends the class to its actor by value, together with these.
    vars(haproxy).update(haproxy_metrics_auth_required=lambda: True, start_metrics_wsgi_server=lambda *_, **__: None)
    controller.HAProxyManager = ray.remote(num_cpus=0)(ConfinedHAProxy)  # type: ignore[misc,assignment]


def _amend_template() -> None:
    """In HAProxy's actor."""
    from ray.serve._private import haproxy

    template = haproxy.HAPROXY_CONFIG_TEMPLATE.replace(
        _ROUTES, _WAIT_FOR_SHORT_BODIES + _CUT_OFF_LARGE_BODIES + _ROUTES
    )
    haproxy.HAPROXY_CONFIG_TEMPLATE = template.replace(_UNROUTED, _UNROUTED + _STARTING)


def keep_replica_on_loopback() -> None:
    """In a replica. Each opens a gRPC port on all interfaces, and Serve has no setting for it."""
    from ray.serve._private import replica

    address, add_port = ray.util.get_node_ip_address(), replica.add_port_to_grpc_server
    if is_localhost(address):
        replica.add_port_to_grpc_server = lambda server, _: add_port(server, build_address(address, 0))


def middlewares() -> list[Middleware]:
    return [Middleware(_reading_on_demand)]


def _reading_on_demand(app: ASGIApp) -> ASGIApp:
    """To notice a client hanging up, Serve reads every body ahead, in two more tasks. This header turns that off."""

    async def marked(scope: Scope, receive: Receive, send: Send) -> None:
        scope["headers"] = [*scope["headers"], (b"x-request-disconnect-disabled", b"?1")]
        await app(scope, receive, send)

    return marked
