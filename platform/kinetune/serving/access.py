"""Who may ask: anyone with the API key, or without one, programs on this machine."""

import hashlib
import os
import secrets
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException
from starlette.types import Scope

from kinetune.errors import UserError

KEY_VARIABLE = "KINETUNE_API_KEY"
MIN_KEY_LENGTH = 16
SUBPROTOCOL = "bearer"


def key_digest() -> bytes | None:
    """Only the digest travels to replicas, so that the key shows up in none of Ray's records."""
    if not (key := os.environ.get(KEY_VARIABLE, "").strip()):
        return None
    if len(key) < MIN_KEY_LENGTH:
        raise UserError(f"{KEY_VARIABLE} has under {MIN_KEY_LENGTH} characters; make one with `openssl rand -hex 16`")
    return hashlib.sha256(key.encode()).digest()


def require_key_beyond_loopback(host: str, digest: bytes | None) -> None:
    if digest is None and not _is_loopback(host):
        raise UserError(f"listening on {host} needs an API key; set {KEY_VARIABLE}, say to `openssl rand -hex 16`")


def check_access(scope: Scope, headers: dict[bytes, bytes], digest: bytes | None) -> None:
    if digest is None:
        _require_local_caller(headers)
    elif not _is_public(scope["path"].removeprefix(scope["root_path"])):
        given = hashlib.sha256(_given_key(scope, headers)).digest()
        if not secrets.compare_digest(given, digest):
            raise HTTPException(401, "send the API key as `Authorization: Bearer KEY`", {"WWW-Authenticate": "Bearer"})


def _is_public(path: str) -> bool:
    """The page and the documentation, which hold no data, and the probe of a load balancer."""
    return path in ("/", "/healthz", "/docs", "/openapi.json") or path.startswith(("/page/", "/docs/"))


def _given_key(scope: Scope, headers: dict[bytes, bytes]) -> bytes:
    # Browsers let a script set no header of a WebSocket but this one.
    match scope.get("subprotocols"):
        case [first, key] if first == SUBPROTOCOL:
            return key.encode()
    scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
    return key.strip() if scheme.lower() == b"bearer" else b""


def _require_local_caller(headers: dict[bytes, bytes]) -> None:
    """Loopback alone does not keep out the web sites that are open in this machine's browser."""
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
    with suppress(ValueError):
        if all(_is_loopback(urlsplit(url.decode()).hostname) for url in (b"//" + host, origin) if url):
            return
    raise HTTPException(403, f"without an API key only this machine is answered; set {KEY_VARIABLE} on the server")


def _is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return host in ("127.0.0.1", "localhost") or ip_address(host or "").is_loopback
    return False
