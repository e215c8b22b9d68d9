# SPDX-License-Identifier: BSD-3-Clause
import itertools
import os

import pytest

pytest.register_assert_rewrite("kube")

from kube import (NODES, Tenant, kubectl, leases, on_node, ports, wait_for,  # noqa: E402
                  wait_until_ready)

NUMBERS = itertools.count(os.getpid() * 100)


@pytest.fixture
def tenant():
    """Once its pods have gone, nothing of theirs may be left on a node or in the cluster."""
    assert "CLUSTER" in os.environ, "run these tests with scripts/cluster.sh"
    wait_until_ready()
    made = Tenant(f"t{next(NUMBERS)}")
    yield made
    print(kubectl("-n", made.name, "get", "events"))
    print(kubectl("-n", "vecnet", "logs", "--prefix", "--tail=25", "--all-containers", "-l",
                  "app.kubernetes.io/name", check=False))
    kubectl("-n", made.name, "delete", "pods", "--all")
    wait_for(lambda: all(ports(node).keys() == {"uplink", "vEth0"} for node in NODES),
             "the ports to go")
    wait_for(lambda: not leases(), "the addresses to be released")
    for node in NODES:
        wait_for(lambda: not on_node("run", node, "find", "/run/cdi", "/run/vecring/k8s",
                                     "/var/lib/vecnet-k8s/agent/claims", "-mindepth", "1"),
                 "the files to go")
