# SPDX-License-Identifier: BSD-3-Clause
"""Each part restarts under traffic: frames on a VLAN and on a VXLAN, and TCP beside them."""

import re

import pytest

from kube import DEPLOY, get, kubectl, leases, on_node, ports, wait_for, wait_until_ready, without

LINKS = ["net1", "net2"]
ECHO = ("busybox httpd -p 8080 -h /usr/bin; exec vecnet-l2fwd -T 0 --mac-updating"
        " -i vecring:net1/eth0 -i vecring:net2/eth0")


class Pair:
    """Frames go to node2 by the VLAN, and come back by the VXLAN."""

    def __init__(self, tenant):
        classes = [tenant.network(vlan=10), tenant.network(vni=10),
                   tenant.network(vni=20, interface="kernel", range="10.0.20.0/24")]
        self.echo = tenant.pod("echo", "node2", *classes, script=ECHO)
        self.tester = tenant.pod("tester", "node1", *classes).running()
        self.before = self.echo.running().status()
        wait_for(lambda: all(self.echo.port(link)["link"] == "up" for link in LINKS), "its links")
        self.copies()
        wait_for(lambda: ports("node2")["k8s-vni-10"]["link"] == "up", "the tunnel")
        self.pktgen = self.tester.spawn("vecnet-pktgen -i vecring:net1/eth0 -i vecring:net2/eth0"
                                        " --rate 200pps --measure --linger 10 -T 0 --json -")
        self.flows()

    def copies(self):
        address = self.before["net3"]["ips"][0].partition("/")[0]
        wait_for(lambda: self.tester.run(
            f"timeout 5 busybox wget -qO - http://{address}:8080/bash | cmp - /usr/bin/bash; echo",
            check=False), "a copy by TCP")

    def flows(self):
        so_far = wait_for(lambda: self.tester.port("net2"), "its port")["tx_packets"]
        wait_for(lambda: self.tester.port("net2").get("tx_packets", 0) > so_far + 100, "frames")
        self.copies()
        assert self.echo.status() == self.before

    def restarts(self):
        return self.echo.get()["status"]["containerStatuses"][0]["restartCount"]

    def stop(self):
        return self.tester.interrupt(self.pktgen)["measure"]


@pytest.fixture
def pair(tenant):
    made = Pair(tenant)
    yield made
    with made.pktgen:
        made.pktgen.kill()


def test_the_agent_restarts_and_no_frame_is_lost(pair):
    with without("vecnet-agent"):
        pair.flows()
    wait_until_ready()
    pair.flows()
    measured = pair.stop()
    assert measured["lost"] == 0 < measured["received"] and pair.restarts() == 0


def test_the_switch_is_killed_with_its_state_and_without(pair):
    def kill():
        pid = on_node("run", "node2", "pgrep", "-f", "^vecnet-l2fwd --conf").strip()
        on_node("run", "node2", "kill", "-KILL", pid)

    with without("vecnet-agent"):
        kill()
        pair.flows()
    with without("vecnet-switch"):
        for node in ("node1", "node2"):
            on_node("run", node, "rm", "/var/lib/vecnet-k8s/switch/state.json")
    pair.flows()
    assert pair.restarts() == 0


def test_a_container_restarts(pair):
    pair.echo.run("kill -INT 1", check=False)
    wait_for(lambda: pair.restarts() == 1, "the restart")
    pair.flows()


def test_a_node_reboots_and_its_agent_is_late(pair):
    with without("vecnet-agent"):
        on_node("halt", "node2")
        on_node("boot", "node2")
        wait_for(lambda: any("not registered" in event["message"] for event in get(
            "-n", pair.echo.namespace, "events")), "the pod to be held back")
        assert "net1/eth0" not in on_node("run", "node2", "ps", "-e", "-o", "args")
    pair.flows()
    assert "RuntimeIgnoresCDI" not in kubectl("-n", pair.echo.namespace, "get", "events")


def test_a_reinstall_keeps_addresses_unique_and_a_wrong_uplink_shows(tenant, tmp_path):
    network = tenant.network(vlan=50, interface="kernel", range="10.0.50.2/32")
    old = tenant.pod("old", "node1", network).running()
    kubectl("delete", "-k", DEPLOY)
    for file in DEPLOY.glob("*.*"):
        (tmp_path / file.name).write_text(file.read_text().replace("= data0", "= ens9"))
    try:
        kubectl("apply", "-k", tmp_path)
        wait_for(lambda: leases() == ["10.0.50.2"], "the Lease to be made again")
        tenant.pod("new", "node2", network).waits("every address")
        wait_for(lambda: "no interface ens9" in old.kubectl("get", "events"), "the pod's warning")
        wait_for(lambda: re.search("Readiness probe failed.*no interface ens9",
                                   kubectl("-n", "vecnet", "get", "events")), "the switch's probe")
    finally:
        kubectl("apply", "-k", DEPLOY)
        wait_until_ready()
