"""Both overlays before a real Kubernetes API server with KubeRay's CRDs. No operator or kubelet runs."""

import copy
import os
import secrets
import subprocess
from importlib.metadata import version

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from ray.serve.schema import ServeDeploySchema

from cluster.manifests import K8S, Manifests
from commands import PATIENCE, REPOSITORY
from kinetune.sweep.config import read_config
from served import eventually

pytestmark = pytest.mark.cluster
DRY_RUN = ["apply", "--server-side", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]


class ApiServer:
    def __init__(self, host):
        folder, token = host.volumes["/tmp"], secrets.token_hex(16)
        key = ec.generate_private_key(ec.SECP256R1())
        (folder / "key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
        (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
        host.start(["etcd", "--data-dir=/tmp/etcd"])
        options = {
            "etcd-servers": "http://127.0.0.1:2379",
            "advertise-address": host.address,
            "cert-dir": "/tmp/certificates",
            "token-auth-file": "/tmp/tokens",
            "service-cluster-ip-range": "198.51.100.0/24",
            "service-account-issuer": "test",
            "service-account-key-file": "/tmp/key",
            "service-account-signing-key-file": "/tmp/key",
            "disable-admission-plugins": "ServiceAccount",  # no controller is there to make the default one
        }
        host.start(["kube-apiserver", *(f"--{name}={value}" for name, value in options.items())])
        self.flags = [f"--server=https://{host.address}:6443", f"--token={token}", "--insecure-skip-tls-verify"]
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}

    def call(self, *command, objects=()):
        options = {"input": yaml.dump_all(objects), "env": self._environment, "timeout": PATIENCE}
        return subprocess.run([*command, *self.flags], capture_output=True, text=True, **options)

    def must(self, *command, objects=()):
        result = self.call(*command, objects=objects)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def refusal(self, *objects):
        result = self.call("kubectl", *DRY_RUN, "--filename=-", objects=objects)
        return result.stderr if result.returncode else None


@pytest.fixture(scope="module")
def api(network, real_data):
    api = ApiServer(network.host("control-plane"))
    eventually(lambda: api.call("kubectl", "get", "--raw=/readyz").returncode == 0)
    api.must("kubectl", "create", "--filename", real_data / "kuberay-crds")
    # A dry run makes nothing, not even the namespace that its other objects need.
    api.must("kubectl", "apply", "--server-side", "--filename", K8S / "base/namespace.yaml")
    eventually(lambda: api.call("kubectl", "get", "rayclusters,rayjobs,rayservices").returncode == 0)
    return api


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def overlay(request, network):
    overlay = Manifests(folder := K8S / "overlays" / request.param)
    overlay.folder = folder
    return overlay


def as_pod(name, template):
    spec = copy.deepcopy(template["spec"])
    volumes = {volume["name"] for volume in spec["volumes"]}
    for claim in {mount["name"] for mount in spec["containers"][0]["volumeMounts"]} - volumes:
        spec["volumes"].append({"name": claim, "persistentVolumeClaim": {"claimName": claim}})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "kinetune"}, "spec": spec}


def test_the_server_accepts_every_object(api, overlay):
    accepted = api.must("kubectl", *DRY_RUN, "--kustomize", overlay.folder).splitlines()
    assert len(accepted) == len(overlay.objects)
    assert {"raycluster", "rayjob", "rayservice", "networkpolicy"} <= {line.partition(".")[0] for line in accepted}


def test_the_server_refuses_a_misspelt_field(api, overlay):
    job = copy.deepcopy(overlay.find("RayJob"))
    job["spec"]["rayClusterSpec"]["workerGroupSpecs"][0]["maxReplica"] = 3
    assert "maxReplica: field not declared" in api.refusal(job)


def test_every_pod_meets_the_restricted_security_level(api, overlay):
    """The server does not look into the templates of KubeRay's objects until the operator makes pods of them."""
    pods = [as_pod(name, template) for name, template in overlay.pod_templates().items()]
    assert api.refusal(*pods) is None
    for pod in pods:
        assert {"cpu", "memory"} <= set(pod["spec"]["containers"][0]["resources"]["limits"])
    del pods[-1]["spec"]["securityContext"]["runAsNonRoot"]
    assert 'violates PodSecurity "restricted' in api.refusal(pods[-1])


def test_secrets_are_made_once_and_are_in_no_manifest(api, overlay):
    api.call(K8S / "create-secrets")
    made = api.must("kubectl", "get", "secrets", "--namespace=kinetune", "--output=yaml")
    assert "already exists" in api.call(K8S / "create-secrets").stderr
    assert api.must("kubectl", "get", "secrets", "--namespace=kinetune", "--output=yaml") == made
    sources = [s for each in overlay.pod_templates().values() for s in each["spec"]["containers"][0].get("envFrom", [])]
    named = {source["secretRef"]["name"] for source in sources if "secretRef" in source}
    assert named == {secret["metadata"]["name"] for secret in yaml.safe_load(made)["items"]}
    assert "Secret" not in {each["kind"] for each in overlay.objects}


def test_the_service_has_the_applications_of_serve_cluster_yaml(overlay):
    expected = yaml.safe_load((REPOSITORY / "serve/cluster.yaml").read_text())
    if overlay.folder.name == "cpu":
        for application in expected["applications"]:
            for deployment in application.get("deployments", []):
                deployment.get("ray_actor_options", {}).pop("num_gpus", None)
    assert overlay.serve_config() == expected
    assert len(ServeDeploySchema.model_validate(overlay.serve_config()).applications) == len(expected["applications"])


@pytest.mark.parametrize("kind", ["RayCluster", "RayJob", "RayService"])
def test_workers_scale_from_none_and_have_gpus_only_in_that_overlay(overlay, kind):
    cluster = overlay.ray_cluster(kind)
    assert cluster["enableInTreeAutoscaling"]
    least = {group["groupName"]: group["minReplicas"] for group in cluster["workerGroupSpecs"]}
    assert least == {"cpu": 0, overlay.folder.name: 0}
    assert cluster["rayVersion"] == version("ray")


def test_the_jobs_config_is_valid():
    assert read_config(K8S / "base/sweep.yaml") != read_config(None)
