"""Machines made of Linux namespaces, on one network that leads nowhere.

Each has its own address, processes and read-only root, and runs as a user without privileges. They share this
machine's programs and nothing else. A host's first process reads a pipe from pytest, so however pytest ends, the
kernel ends the host with all its processes, mounts and links.
"""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path

import psutil

from cluster.manifests import image_files
from commands import PATIENCE

HOME = "/home/kinetune"
_SUBNET = "192.0.2"  # reserved for documentation
_NAMESPACES = ["--net", "--mount", "--pid", "--uts", "--ipc"]
_SYSTEM = ["/bin", "/dev", "/etc", "/lib", "/lib64", "/sbin", "/sys", "/usr"]


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Network(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.names = folder, folder / "hosts"
        self._numbers = count(2)
        self.names.write_text("127.0.0.1 localhost\n")
        ip("link add name lan type bridge", f"address add {_SUBNET}.1/24 dev lan", "link set lan up")
        self.callback(ip, "link delete lan")

    def host(self, name, volumes=None, user=1000):
        """`volumes` maps a mount point to a folder, or to None for a new one."""
        address = f"{_SUBNET}.{next(self._numbers)}"
        with self.names.open("a") as names:
            names.write(f"{address} {name}\n")
        host = Host(name, address, self, {"/tmp": None, HOME: None} if volumes is None else volumes, user)
        self.callback(host.power_off)
        return host


class Host:
    def __init__(self, name, address, network, volumes, user):
        self.name, self.address, self.folder, self._user = name, address, network.folder / name, user
        self.log, self._started = self.folder / "log", []
        self.volumes = {point: source or self.folder / point.strip("/") for point, source in volumes.items()}
        for folder in self.folder / "root", *self.volumes.values():
            folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "passwd").write_text(f"kinetune:x:{user}:{user}::{HOME}:/bin/sh\n")
        own = {"/etc/hosts": network.names, "/etc/passwd": self.folder / "passwd"}
        script = _boot_script(name, self.folder / "root", self.volumes | _programs() | image_files() | own)
        command = ["unshare", *_NAMESPACES, "--fork", "--kill-child", "sh", "-ec", script]
        self._keeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._keeper.stdout.readline() == b"up\n"
        (self._first,) = psutil.Process(self._keeper.pid).children()
        # Not the host's name: the kernel takes a while to remove the link of a host that has ended.
        self._link = f"to{self._first.pid}"
        ip(f"link add {self._link} up master lan type veth peer name eth0 netns {self._first.pid}")
        inside = f"ip link set lo up; ip address add {address}/24 dev eth0; ip link set eth0 up"
        subprocess.run(["nsenter", f"--target={self._first.pid}", "--net", "sh", "-ec", inside], check=True)
        self.environment = {k: v for k, v in os.environ.items() if k.startswith(("OPENBLAS_", "LD_"))} | {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(_conda_prefix() / "bin"), os.defpath]),
            "PYTHONPATH": "/app/platform",  # where an image has it installed
            "HOME": HOME,
            "LANG": "C.UTF-8",
            "RAY_worker_niceness": "0",  # or one host's trials would wait for all the other hosts' daemons
        }

    def entrance(self, cwd="/app"):
        """The words that make a command run here."""
        enter = ["nsenter", f"--target={self._first.pid}", *_NAMESPACES]
        return [*enter, "unshare", f"--map-user={self._user}", f"--map-group={self._user}", f"--wd={cwd}"]

    def call(self, command):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL, "text": True}
        return subprocess.run([*self.entrance(), *command], env=self.environment, timeout=PATIENCE, **options)

    def start(self, command, cwd="/app"):
        with self.log.open("a") as log:
            options = {"env": self.environment, "stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self._started.append(subprocess.Popen([*self.entrance(cwd), *command], **options))
        return self._started[-1]

    def kill(self, process):
        """Ends a command that was started here, and all that it started."""
        children = psutil.Process(process.pid).children(recursive=True)
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        psutil.wait_procs(children, PATIENCE)
        process.wait(PATIENCE)

    def power_off(self):
        """The cable goes first, so that no peer is told."""
        if self._keeper.poll() is None:
            ip(f"link delete {self._link}")
            self._keeper.communicate(timeout=PATIENCE)
            for process in self._started:
                process.wait(PATIENCE)


def _conda_prefix():
    return Path(shutil.which("weed")).resolve().parents[1]


def _programs():
    python = [sys.prefix, sys.base_prefix, *(path for path in sys.path if path.endswith("site-packages"))]
    return {str(path): Path(path) for path in [*_SYSTEM, *python, _conda_prefix()] if Path(path).exists()}


def _boot_script(name, root, mounts):
    lines = [["hostname", name], ["mount", "-t", "tmpfs", "root", root], ["cd", root], ["mkdir", "proc", "old"]]
    for point, source in mounts.items():
        target = Path(f".{point}")
        lines.append(["mkdir", "-p", target if source.is_dir() else target.parent])
        if source.is_file() and not point.startswith("/etc/"):
            lines.append(["touch", target])
        lines.append(["mount", "--rbind", source, target])
    lines += [["mount", "-t", "proc", "proc", "proc"], ["mount", "-t", "tmpfs", "shm", "dev/shm"]]
    lines += [["pivot_root", ".", "old"], ["umount", "--lazy", "/old"], ["mount", "-o", "remount,bind,ro", "/"]]
    # The shell stays, to reap orphans.
    lines += [["echo", "up"], ["cat"], ["exit"]]
    return "PATH=$PATH:/usr/sbin:/sbin\n" + "\n".join(shlex.join(map(str, line)) for line in lines)
