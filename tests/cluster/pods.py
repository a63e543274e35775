"""Runs the rendered pods on hosts, doing what the kubelet and KubeRay 1.7 would with their fields."""

import secrets
import shlex
from contextlib import suppress
from functools import cached_property

import httpx

from served import eventually


class Pod:
    def __init__(self, network, manifests, name, template, environment=()):
        spec = template["spec"]
        (self._container,) = spec["containers"]
        mounts = {mount["name"]: mount["mountPath"] for mount in self._container["volumeMounts"]}
        self.host = network.host(name, dict.fromkeys(mounts.values()), spec["securityContext"]["runAsUser"])
        self.address = self.host.address
        self.host.environment |= manifests.environment(self._container) | dict(environment)
        for volume in spec["volumes"]:
            if "configMap" in volume:
                for file, text in manifests.find("ConfigMap", volume["configMap"]["name"])["data"].items():
                    (self.host.volumes[mounts[volume["name"]]] / file).write_text(text)

    def start(self, command=None):
        command = command or self._container["command"] + self._container.get("args", [])
        self.process = self.host.start(command, self._container.get("workingDir", "/app"))
        return self

    def kill(self):
        self.host.kill(self.process)

    def ready(self):
        if hook := self._container.get("lifecycle", {}).get("postStart"):
            result = self.host.call(hook["exec"]["command"])
            assert result.returncode == 0, result.stdout
        for kind in "startupProbe", "readinessProbe", "livenessProbe":
            if probe := self._container.get(kind):
                eventually(lambda probe=probe: self._passes(probe))
        return self

    def _passes(self, probe):
        assert self.process.poll() is None, self.host.log.read_text()
        if "exec" in probe:
            return self.host.call(probe["exec"]["command"]).returncode == 0
        with suppress(httpx.TransportError):
            url = f"http://{self.address}:{probe['httpGet']['port']}{probe['httpGet']['path']}"
            return httpx.get(url, trust_env=False).is_success


class RayCluster:
    """The cluster of a RayJob or a RayService. The test adds its workers, as no autoscaler runs."""

    def __init__(self, network, manifests, kind):
        self._network, self._manifests, self._kind, self.pods = network, manifests, kind, []
        self._groups, token = manifests.ray_groups(kind), secrets.token_hex(16)
        self._access = {"RAY_AUTH_MODE": manifests.ray_cluster(kind)["authOptions"]["mode"], "RAY_AUTH_TOKEN": token}
        self.head = self._start("head", "127.0.0.1", ["--head", "--dashboard-host=0.0.0.0", "--no-monitor"])
        url, authorised = f"http://{self.head.address}:8265", {"Authorization": f"Bearer {token}"}
        self.dashboard = httpx.Client(base_url=url, headers=authorised, timeout=60, trust_env=False)

    @cached_property
    def submitter(self):
        template = self._manifests.pod_templates()["submitter"]
        return Pod(self._network, self._manifests, "submitter", template, self._access | {"PYTHONUNBUFFERED": "1"})

    def submission(self, *options):
        """The submitter's command for the RayJob."""
        entrypoint = shlex.split(self._manifests.find("RayJob")["spec"]["entrypoint"])
        return ["ray", "job", "submit", f"--address=http://{self.head.host.name}:8265", *options, "--", *entrypoint]

    def add_worker(self, group):
        return self._start(group, self.head.host.name, [f"--address={self.head.host.name}:6379"])

    def wait_for_nodes(self):
        def addresses():
            listed = self.dashboard.get("/api/v0/nodes").raise_for_status().json()["data"]["result"]["result"]
            return {node["node_ip"] for node in listed}

        for pod in self.pods:
            pod.ready()
        eventually(lambda: addresses() == {pod.address for pod in self.pods})

    def power_off(self):
        self.dashboard.close()
        for pod in self.pods:
            pod.host.power_off()

    def _start(self, group, head, flags):
        template, name = self._groups[group]["template"], f"{self._kind.lower()}-{group}-{len(self.pods)}"
        (container,) = template["spec"]["containers"]
        limits = container["resources"]["limits"]
        parameters = {"num-cpus": limits["cpu"], "num-gpus": limits.get("nvidia.com/gpu", 0)}
        parameters |= {"dashboard-agent-listen-port": 52365, "metrics-export-port": 8080}
        parameters |= self._groups[group]["rayStartParams"]
        start = shlex.join(["ray", "start", "--block", *flags, *(f"--{k}={v}" for k, v in parameters.items())])
        pod = Pod(self._network, self._manifests, name, template, self._access | {"RAY_ADDRESS": f"{head}:6379"})
        self.pods.append(pod)
        return pod.start(["bash", "-c", " && ".join([*container.get("args", []), start])])
