import shutil

import psutil
import pytest

from cluster.hosts import Network


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    others = [name for name, interface in psutil.net_if_stats().items() if interface.isup and name != "lo"]
    if others or not shutil.which("kube-apiserver"):
        pytest.skip("run `make test-cluster`, which installs the servers and makes a private network")
    with Network(tmp_path_factory.mktemp("network")) as network:
        yield network
