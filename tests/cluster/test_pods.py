# SPDX-License-Identifier: BSD-3-Clause
"""Pods on two nodes talk, and only as their classes allow."""

import json
import re
import subprocess
import urllib.request

import pytest

from kube import DEPLOY, NODES, ROOT, Pod, get, kubectl, leases, on_node, ports, wait_for

NETWORKS = pytest.mark.parametrize("kind", ["vlan", "vni"])
PKTGEN = "vecnet-pktgen -i vecring:net1/eth0 -T 0 --json -"


def test_the_guide(tenant):
    """Its commands from the classes on. The cluster's own start has run the ones before."""
    text = (ROOT / "docs/kubernetes.md").read_text().split("## Define networks")[1]
    script = "".join(re.findall(r"^\$ (kubectl .*\n)", text, re.M))
    kubectl("config", "set-context", "--current", f"--namespace={tenant.name}")
    try:
        said = subprocess.run(["bash", "-ec", script], cwd=ROOT, text=True, capture_output=True)
    finally:
        kubectl("config", "set-context", "--current", "--namespace=")
    assert said.returncode == 0, said.stdout + said.stderr
    assert "received 1000 frames" in said.stderr and "10.0.20." in said.stdout


@NETWORKS
def test_frames_reach_the_other_node_and_no_other_network(tenant, kind):
    ours, theirs = tenant.network(**{kind: 10}), tenant.network(**{kind: 11})
    pods = [tenant.pod("sender", "node1", ours), tenant.pod("receiver", "node2", ours),
            *(tenant.pod(f"stranger-{node}", node, theirs) for node in NODES)]
    sender, *others = (pod.running() for pod in pods)
    listeners = [pod.spawn(f"{PKTGEN} --rx-only") for pod in others]
    wait_for(lambda: all(pod.port()["link"] == "up" for pod in others), "the listeners")
    if kind == "vni":
        wait_for(lambda: "'reachable'" in str(ports("node1")["k8s-vni-10"]["vxlan"]), "the tunnel")

    # Few enough at a time for an uplink's ring, however long its switch waits for a CPU.
    for sent in range(1000, 11000, 1000):
        sender.run(f"{PKTGEN} --count 1000 --size 64-1400 --dst-mac {others[0].mac()}")
        wait_for(lambda: others[0].port()["tx_packets"] == sent, "the frames")
    assert [pod.interrupt(process)["ports"][0]["rx_packets"]
            for pod, process in zip(others, listeners)] == [10000, 0, 0]
    assert all(pod.port()["tx_packets"] == pod.port()["drops"]["tx_link_down"] == 0
               for pod in others[1:])


def test_a_node_leaves_arp_on_its_uplink_to_the_switch_before_any_tunnel(tenant):
    setting = "/proc/sys/net/ipv4/conf/data0/arp_ignore"
    on_node("run", "node2", "sh", "-c", f"echo 0 >{setting}")
    wait_for(lambda: on_node("run", "node2", "cat", setting) == "1\n", "the agent to set it")


def test_a_pod_has_its_own_mac_and_no_other(tenant):
    network = tenant.network(vlan=10, rate="1Gbps", floodRate="500pps", isolated=True)
    pod = tenant.pod("tester", "node1", network).running()
    mac = pod.mac()
    assert pod.run("echo $VECNET_NET1 $VECNET_NET1_MAC") == f"vecring:net1/eth0 {mac}\n"
    assert pod.port()["keys"] == {
        "vlan": "10", "static": mac, "check-source": "yes", "bpdu-guard": "yes", "rate": "1Gbps",
        "flood-rate": "500pps", "isolated": "yes"}
    pod.run(f"{PKTGEN} --count 5; {PKTGEN} --count 7 --src-mac 02:00:00:00:00:99")
    wait_for(lambda: pod.port()["rx_packets"] == 12, "its frames")
    assert pod.port()["drops"]["switch_spoofed"] == 7
    assert pod.run("touch /run/vecring/net1/file", check=False) is None

    pod.delete()
    assert tenant.pod("tester", "node2", network).running().mac() == mac


def test_stock_testpmd_answers_from_a_pod(tenant):
    for example in ("networks", "links", "testpmd"):
        kubectl("-n", tenant.name, "apply", "-f", f"{DEPLOY}/examples/{example}.yaml")
    Pod(tenant, "echo").delete()
    testpmd, tester = Pod(tenant, "testpmd").running(), Pod(tenant, "tester").running()
    wait_for(lambda: "packets/burst" in testpmd.kubectl("logs", "testpmd"), "testpmd to forward")
    report = json.loads(tester.run(
        f"{PKTGEN} --count 500 --measure --linger 30 --dst-mac {testpmd.mac()}"))
    assert report["measure"]["received"] == 500


def test_ordinary_pods_copy_a_file_on_each_of_their_networks(tenant):
    classes = [tenant.network(vlan=20, interface="kernel", range="10.0.20.0/24", mtu=1400),
               tenant.network(vni=20, interface="kernel", range="10.0.21.0/24"),
               tenant.network(vni=21, interface="kernel", range="fd00:21::/64"),
               tenant.network(vlan=21)]
    server = tenant.pod("server", "node1", *classes, script=(
        "head -c 20M /dev/urandom >/tmp/file; exec busybox httpd -f -p 8080 -h /tmp"))
    client = tenant.pod("client", "node2", *classes).running()
    assert server.running().status().keys() == {"net1", "net2", "net3", "vecring:net4/eth0"}
    assert client.run("cd /sys/class/net; cat net1/mtu net2/mtu net1/address").split() == [
        "1400", "1450", client.status()["net1"]["hardwareAddress"]]
    for host in (server.address(), server.address("net2"), f"[{server.address('net3')}]"):
        copied = wait_for(lambda: client.run(f"busybox wget -qO /tmp/copy http://{host}:8080/file;"
                                             "sha256sum </tmp/copy", check=False), "the copy")
        assert copied == server.run("sha256sum </tmp/file")
    assert client.port()["keys"]["ip"] == client.address()


def test_a_link_and_a_kernel_interface_share_a_network(tenant):
    shared = {"vni": 30, "range": "10.0.30.0/24"}
    host = tenant.pod("host", "node2", tenant.network(interface="kernel", **shared))
    tester = tenant.pod("tester", "node1", tenant.network(**shared)).running()
    address = host.running().address()
    wait_for(lambda: tester.run(f"{PKTGEN} --proto icmp --count 10 --dst-ip {address} --gateway"
                                f" {address} --src-ip ${{VECNET_NET1_ADDRESS%/*}}", check=False),
             "the kernel to answer ARP")
    wait_for(lambda: tester.port()["tx_packets"] > 10, "its replies")


def test_nodes_share_a_range_with_no_duplicate_and_no_leak(tenant):
    network = tenant.network(vlan=30, interface="kernel", range="10.0.30.0/29",
                             exclude=["10.0.30.1"])
    pods = [tenant.pod(f"pod{number}", NODES[number % 2], network) for number in range(5)]
    usable = [f"10.0.30.{number}" for number in range(2, 7)]
    assert sorted(pod.running().address() for pod in pods) == usable == sorted(leases("vlan-30"))
    late = tenant.pod("late", "node1", network)
    late.waits("every address of 10.0.30.0/29", "widen the range")
    freed = pods[1].address()
    pods[1].delete()
    assert late.running().address() == freed


def test_both_daemons_have_metrics_and_little_privilege(tenant):
    pod = tenant.pod("tester", "node1", tenant.network(vlan=10)).running()

    def scrape(daemon):
        annotations = get("-n", "vecnet", "daemonset", daemon)["spec"]["template"]["metadata"][
            "annotations"]
        with urllib.request.urlopen(f"http://192.0.2.101:{annotations['prometheus.io/port']}"
                                    + annotations.get("prometheus.io/path", "/metrics")) as page:
            return page.read().decode()

    assert f'label="{tenant.name}/{pod.name}/net1"' in scrape("vecnet-switch")
    assert 'vecnet_agent_attachments{interface="link"} 1\n' in scrape("vecnet-agent")
    assert "CapEff:\t0000000000003000" in kubectl("-n", "vecnet", "exec", "daemonset/vecnet-switch",
                                                  "--", "cat", "/proc/1/status")
    assert kubectl("auth", "can-i", "--as=system:serviceaccount:vecnet:vecnet-agent", "update",
                   "nodes", check=False) is None


def test_the_patch_for_a_nic_makes_a_guaranteed_pod(tmp_path):
    for file in DEPLOY.glob("*.*"):
        (tmp_path / file.name).write_text(file.read_text().replace("# patches:", "patches:"))
    template, = (item["spec"]["template"] for item in json.loads(kubectl(
        "apply", "-k", tmp_path, "--dry-run=server", "-o", "json"))["items"]
        if item["kind"] == "DaemonSet" and item["metadata"]["name"] == "vecnet-switch")
    pod = json.loads(kubectl("-n", "vecnet", "create", "--dry-run=server", "-o", "json", "-f", "-",
                             input=json.dumps({**template, "apiVersion": "v1", "kind": "Pod",
                                               "metadata": {"name": "trial"}})))
    assert pod["status"]["qosClass"] == "Guaranteed"
    switch = pod["spec"]["containers"][0]
    kubectl("-n", "vecnet", "exec", "daemonset/vecnet-switch", "--", *switch["command"],
            switch["args"][0], "--check")
