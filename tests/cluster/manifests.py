"""What k8s/ renders to."""

import json
import subprocess
from base64 import b64decode
from functools import cache

import yaml

from commands import REPOSITORY

K8S = REPOSITORY / "k8s"
_CLUSTER_KEYS = {"RayJob": "rayClusterSpec", "RayService": "rayClusterConfig"}


class Manifests:
    def __init__(self, overlay):
        rendered = subprocess.run(["kubectl", "kustomize", overlay], stdout=subprocess.PIPE, check=True).stdout
        self.objects = list(yaml.safe_load_all(rendered))

    def find(self, kind, name=None):
        (found,) = (each for each in self.objects if each["kind"] == kind and name in (None, each["metadata"]["name"]))
        return found

    def ray_cluster(self, kind):
        spec = self.find(kind)["spec"]
        return spec if kind == "RayCluster" else spec[_CLUSTER_KEYS[kind]]

    def ray_groups(self, kind):
        cluster = self.ray_cluster(kind)
        return {"head": cluster["headGroupSpec"]} | {group["groupName"]: group for group in cluster["workerGroupSpecs"]}

    def pod_templates(self):
        found = {"submitter": self.find("RayJob")["spec"]["submitterPodTemplate"]}
        for each in self.objects:
            if each["kind"] in ("Deployment", "StatefulSet"):
                found[each["metadata"]["name"]] = each["spec"]["template"]
        for kind in "RayCluster", *_CLUSTER_KEYS:
            found |= {f"{kind.lower()}-{name}": group["template"] for name, group in self.ray_groups(kind).items()}
        return found

    def serve_config(self):
        return yaml.safe_load(self.find("RayService")["spec"]["serveConfigV2"])

    def environment(self, container):
        found = {}
        for source in container.get("envFrom", []):
            if "secretRef" in source:
                found |= secrets()[source["secretRef"]["name"]]
            else:
                found |= self.find("ConfigMap", source["configMapRef"]["name"])["data"]
        return found | {each["name"]: each["value"] for each in container.get("env", [])}


@cache
def secrets():
    printed = subprocess.check_output([K8S / "create-secrets", "--dry-run=client", "--output=json"], text=True)
    made = json.loads("[" + printed.replace("}\n{", "},{") + "]")
    return {each["metadata"]["name"]: {k: b64decode(v).decode() for k, v in each["data"].items()} for each in made}


def image_files():
    """What the Dockerfile copies from the repository, by its place in the image."""
    lines = [line.split() for line in (K8S / "Dockerfile").read_text().splitlines()]
    return {f"/app/{name}": REPOSITORY / name for line in lines if line[:1] == ["COPY"] for name in line[1:-1]}
