# SPDX-License-Identifier: BSD-3-Clause
"""A pod that cannot have its link does not run, and an event says why."""

from kube import get, kubectl, leases, on_node, ports, wait_for, without


def test_a_bad_class_or_claim_is_named(tenant):
    good = tenant.network(vlan=10)
    own = [{"opaque": {"driver": "dra.vecnet", "parameters": {"vlan": 11}}}]
    misspelt = tenant.network(vlan=10, mut=1400)
    cases = {
        "misspelt": (misspelt, {}, f'bad DeviceClass {misspelt}: unknown field "mut"'),
        "large": (tenant.network(vni=1, mtu=1500), {}, "leave 1450"),
        "slow": (tenant.network(vlan=10, rate="5 apples"), {}, "the switch refuses its port"),
        "greedy": (good, {"config": own}, "only a DeviceClass may set"),
        "forgetful": (good, {"uses": False}, "resources.claims"),
    }
    pods = {name: tenant.pod(name, "node1", network, **options)
            for name, (network, options, _) in cases.items()}
    for name, (_, _, complaint) in cases.items():
        pods[name].waits(complaint)
    assert ports("node1").keys() == {"uplink", "vEth0"}


def test_a_full_node(tenant):
    network = tenant.network(vlan=10)
    holders = [tenant.pod(f"holder{number}", "node1", network, count=32) for number in range(4)]
    for holder in holders:
        holder.waits("a request gets one port")
    late = tenant.pod("late", "node1", network)
    late.waits("cannot allocate all claims")
    holders[0].delete()
    assert late.running().port()["state"] == "active"


def test_a_second_pod_of_one_claim_waits_for_the_first(tenant):
    network = tenant.network(vlan=10, interface="kernel", range="10.0.10.0/24")
    first = tenant.pod("first", "node1", network, claim="shared").running()
    address = first.run("echo $VECNET_NET1_ADDRESS").strip()
    second = tenant.pod("second", "node1", network, claim="shared")
    second.waits("another pod has this port")
    assert address in first.run("busybox ip address show net1")
    first.delete()
    wait_for(lambda: address in (second.run("busybox ip address show net1", check=False) or ""),
             "the interface to pass on")


def test_while_the_switch_is_down_pods_wait_and_pods_go(tenant):
    classes = [tenant.network(vlan=10),
               tenant.network(vni=9, interface="kernel", range="10.0.9.0/24")]
    old = tenant.pod("old", "node1", *classes).running()
    assert {"k8s-vni-9", f"{tenant.name}/old/net2"} < ports("node1").keys()
    with without("vecnet-switch"):
        new = tenant.pod("new", "node1", classes[0])
        new.waits("vecnet switch is down")
        old.delete()
        wait_for(lambda: not leases(), "its address to be released")
    new.running()
    assert ports("node1").keys() == {"uplink", "vEth0", f"{tenant.name}/new/net1"}


def test_tunnels_follow_the_nodes_and_a_runtime_without_cdi_is_named(tenant):
    network = tenant.network(vni=10)
    tenant.pod("early", "node1", network).running()

    def remotes():
        return {remote["address"] for remote in ports("node1")["k8s-vni-10"]["vxlan"]["remotes"]}

    before = remotes()
    on_node("boot", "node3", "debian")
    try:
        wait_for(lambda: len(remotes()) == 2, "the third node")
        assert before < remotes() < set(leases("underlay"))
        pod = tenant.pod("stuck", "node3", network)
        pod.waits("containerd://1.6", "ignores CDI")
        pod.delete()
    finally:
        on_node("halt", "node3")
        kubectl("delete", "node", "node3")
        for each in get("pods", "-A", "--field-selector=spec.nodeName=node3"):
            kubectl("-n", each["metadata"]["namespace"], "delete", "pod", each["metadata"]["name"],
                    "--force", "--ignore-not-found")
    wait_for(lambda: remotes() == before, "the third node to be dropped")
