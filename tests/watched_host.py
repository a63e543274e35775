"""Runs kinetune's commands in an empty network namespace, and prints where each sent packets and listened.

The namespace gets a second interface and a default route. With loopback alone, a careless bind would look harmless
and a probe would have nowhere to go. The route ends at the other end of the same cable, where this script listens.
"""

import ipaddress
import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from commands import QUICK, User

NETWORK = """
link set lo up
link add lan type veth peer name far
address add 192.0.2.2/24 dev lan
link set lan up
link set far up
neighbour add 192.0.2.1 lladdr 02:00:00:00:00:01 dev lan
route add default via 192.0.2.1
"""
IPV4 = 0x0800
LAN, KEY = "192.0.2.2", "0123456789abcdef"


@contextmanager
def watched(seen, name):
    addresses, done = set(), threading.Event()

    def watch():
        while not done.wait(0.2):
            listening = [c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN"]
            addresses.update(str(getattr(ip, "ipv4_mapped", None) or ip) for ip in map(ipaddress.ip_address, listening))

    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as wire:
        wire.bind(("far", IPV4))
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        yield
        done.set()
        watcher.join()
        destinations = set()
        with suppress(BlockingIOError):
            while True:
                destinations.add(socket.inet_ntoa(wire.recv(2048)[16:20]))
    seen[name] = {"sent_to": sorted(destinations), "listening_on": sorted(addresses)}


def statuses(address, headers):
    found = {
        path: httpx.get(f"http://{address}{path}", headers=headers).status_code for path in ("/healthz", "/metrics")
    }
    found["/v1/recognize"] = httpx.post(f"http://{address}/v1/recognize", headers=headers).status_code
    try:
        with connect(f"ws://{address}/v1/recognize/stream", additional_headers=headers, proxy=None):
            return found | {"stream": 101}
    except InvalidStatus as refusal:
        return found | {"stream": refusal.response.status_code}


def main(folder):
    assert not any(interface.isup for interface in psutil.net_if_stats().values()), "this is no empty namespace"
    subprocess.run(["ip", "-batch", "-"], input=NETWORK, text=True, check=True)
    user, seen = User(folder), {}
    with watched(seen, "control"), socket.create_server(("", 0)), socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.sendto(b"", ("192.0.2.1", 9))
        time.sleep(1)
    user.run("demo", "dances", "--people", 3, "--motions", 3)
    with watched(seen, "sweep"):
        user.json("sweep", "--data", "dances", "--config", QUICK)
    with watched(seen, "serve"), user.running("serve"):
        httpx.get("http://127.0.0.1:8000/healthz").raise_for_status()
        time.sleep(1)
    seen["without a key"] = user.run("serve", "--host", LAN).stderr
    user.environment["KINETUNE_API_KEY"] = KEY
    with watched(seen, "serve --host"), user.running("serve", "--host", LAN):
        seen["public ports"] = [
            c.laddr.port for c in psutil.net_connections() if c.status == "LISTEN" and c.laddr.ip == LAN
        ]
        seen["statuses"] = [statuses(f"{LAN}:8000", headers) for headers in ({}, {"Authorization": f"Bearer {KEY}"})]
    del user.environment["KINETUNE_API_KEY"]
    with watched(seen, "ui"), user.running("ui"):
        assert (
            "kinetune-recognition"
            in httpx.get("http://127.0.0.1:5000/api/2.0/mlflow/registered-models/search", timeout=60).text
        )
        httpx.get("http://127.0.0.1:5000/").raise_for_status()
    with watched(seen, "cluster"), user.running("cluster"):
        time.sleep(3)
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
