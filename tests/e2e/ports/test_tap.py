# SPDX-License-Identifier: BSD-3-Clause
"""tap: ports, for containers that use the kernel's network stack."""

import signal

import pytest

from lab import drops, wait_for

pytestmark = pytest.mark.usefixtures("root")


def tap(host, keys=""):
    return f"tap:eth0,netns={host.path}" + f",{keys}" * bool(keys)


@pytest.fixture
def hosts(namespace):
    return namespace(ipv6=True), namespace(ipv6=True)


def switch_for(lab, hosts, *options, keys=("", "")):
    switch = lab.start("l2fwd", "--mode", "switch", "-i", tap(hosts[0], keys[0]),
                       "-i", tap(hosts[1], keys[1]), *options)
    for number, host in enumerate(hosts, 1):
        host.raise_host(number, "eth0")
    return switch


@pytest.mark.threads
def test_large_frames_cross_whole(lab, hosts):
    switch = switch_for(lab, hosts, keys=["vlan=10"] * 2)
    hosts[0].copy_to(hosts[1], "10.0.0.2")
    hosts[0].copy_to(hosts[1], "fd00::2")
    one, two = switch.stop()["ports"]
    assert one["rx_packets"] == two["tx_packets"] < (16 << 20) / 5000
    assert two["offload"]["segments"] == 0 and not drops(one) and not drops(two)


def test_large_frames_get_a_tag_and_reach_the_host_and_a_link(lab, namespace, hosts):
    home, far = namespace(), namespace()
    switch = home.start("l2fwd", "--mode", "switch", "--kni", "--port-options", "vEth0,vlan=10",
                        "-i", tap(hosts[0], "vlan=10"), "-i", "vecring:t/trunk,master")
    far.start("l2fwd", "--mode", "switch", "-i", "vecring:t/trunk", "-i", tap(hosts[1], "vlan=10"))
    hosts[0].raise_host(1, "eth0")
    hosts[1].raise_host(2, "eth0")
    home.raise_host(3)
    for other, address in ((hosts[1], "10.0.0.2"), (home, "10.0.0.3")):
        hosts[0].copy_to(other, address)
        other.copy_to(hosts[0], "10.0.0.1")
    assert switch.port(1)["offload"]["segmented"] > 0 == switch.port(2)["offload"]["segmented"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_interface_and_its_addresses_outlive_the_switch(lab, hosts, ending):
    first = switch_for(lab, hosts)
    hosts[0].run("ip link set eth0 mtu 1400; ip route add default via 10.0.0.2")
    before = hosts[0].link("eth0")
    first.stop(ending, status=0 if ending == signal.SIGINT else -ending)
    hosts[0].wait_for_state("eth0", "DOWN")
    lab.start("l2fwd", "--mode", "switch", "-i", tap(hosts[0]), "-i", tap(hosts[1]))
    hosts[0].copy_to(hosts[1], "10.0.0.2", 1 << 20)
    after = hosts[0].link("eth0")
    assert all(before[key] == after[key] for key in ("ifindex", "address", "mtu"))
    assert "via 10.0.0.2" in hosts[0].run("ip route")


def test_it_is_added_changed_and_deleted_while_the_switch_runs(lab, hosts):
    one, two = hosts
    switch = lab.start("l2fwd", "--mode", "switch", "-i", tap(one))
    switch.ctl("port", "add", tap(two, "label=web,static=02:00:00:00:00:07,check-source"))
    one.raise_host(1, "eth0")
    two.raise_host(2, "eth0")
    assert two.link("eth0")["address"] == "02:00:00:00:00:07"
    two.reaches("10.0.0.1")
    switch.ctl("port", "set", "web", "mac=02:00:00:00:00:08")
    assert two.link("eth0")["address"] == "02:00:00:00:00:08"
    assert two.attempt("ping -c 1 -W 0.1 10.0.0.1").returncode == 1
    assert switch.port(1)["drops"]["switch_spoofed"] > 0
    switch.ctl("port", "set", "web", "disabled")
    two.wait_for_state("eth0", "DOWN")
    assert "cannot change" in switch.ctl("port", "set", 1, "netns=x", status=2)["error"]
    switch.ctl("port", "del", "web")
    assert "eth0" not in two.run("ip link")


def test_default_macs_differ_between_namespaces(namespace):
    homes = namespace(), namespace()
    for home in homes:
        home.start("l2fwd", "--mode", "switch", "-i", "tap:eth0")
    assert homes[0].link("eth0")["address"] != homes[1].link("eth0")["address"]


def test_it_waits_for_its_namespace_and_lets_that_go(lab, namespace):
    path = lab.path / "net"
    (lab.path / "a.conf").write_text(f"mode = switch\n[port]\ndevice = tap:eth0\nnetns = {path}")
    switch = lab.start("l2fwd", "--conf", "a.conf")
    assert switch.ctl("port", "list")["ports"][0]["waits_for"] == f"there is no namespace {path}"
    descriptors = []
    for _ in range(2):
        host = namespace()
        path.symlink_to(host.path)
        switch.wait_for_link()
        host.run("ip link del eth0")
        wait_for(lambda: "eth0" in host.run("ip link"), "a new interface")
        host.holder.kill()
        wait_for(lambda: switch.ctl("port", "list")["ports"][0]["state"] == "waiting", "waiting")
        path.unlink()
        descriptors.append(switch.descriptors())
    assert abs(descriptors[0] - descriptors[1]) <= 1


def test_a_large_frame_costs_a_tenant_its_segments(lab, hosts):
    switch = switch_for(lab, hosts, keys=["rate=1pps,rate-burst=100,ip=10.0.0.1", ""])
    hosts[1].spawn("iperf3", "-s", "-1", "--forceflush").wait_for_log("listening")
    hosts[0].spawn("iperf3", "-c", "10.0.0.2")
    wait_for(lambda: switch.port(0)["drops"]["policed"], "the policer")
    assert 30 * 1500 < switch.port(1)["tx_bytes"] < 200 * 1500


def test_frames_that_the_kernel_could_not_queue_are_counted(lab, namespace):
    hosts = namespace(), namespace()
    switch = switch_for(lab, hosts)
    switch.pause()
    hosts[0].run("ip neigh add 10.0.0.9 lladdr 02:00:00:00:00:09 dev eth0;"
                 "bash -c 'for i in {1..3000}; do echo >/dev/udp/10.0.0.9/9; done'")
    switch.resume()
    wait_for(lambda: (port := switch.port(0))["rx_packets"] + port["drops"]["rx_missed"] == 3000,
             "every frame")
    assert switch.port(0)["drops"]["rx_missed"] > 0


@pytest.mark.parametrize("port, advice", [
    ("tap:", "15"), ("tap:much-too-long-a-name", "15"), ("tap:a,netns=nowhere", "no namespace"),
    ("tap:a,netns=/etc/passwd", "not a network namespace"), ("tap:a,mac=ff:0:0", "unicast"),
    ("tap:a,nents=x", "use netns, mac, mtu, vlan"), ("tap:lo", "an interface of another kind"),
    ("tap:taken", "another program")])
def test_bad_input_names_its_fix(lab, namespace, port, advice):
    home = namespace()
    other = home.start("l2fwd", "-i", "tap:taken")
    refused = lab.launch("l2fwd", "--mode", "switch", "-i", port, prefix=home.enter)
    refused.finish(2)
    assert advice in refused.log
    other.stop()
    assert "taken" not in home.run("ip link")


def test_ports_keep_mtus_of_their_own_under_the_switchs(lab, namespace):
    home, far = namespace(), namespace()
    home.cable("v0", far)
    switch = home.start("l2fwd", "--mode", "switch", "--mtu", 1600, "-i", "v0",
                        "-i", "tap:t0,mtu=1400")
    assert switch.ctl("port", "list")["ports"][0]["mtu"] == 1500 and home.link("t0")["mtu"] == 1400
    switch.ctl("port", "set", 1, "no-mtu")
    assert home.link("t0")["mtu"] == 1500
    home.raise_host(1, "t0")
    far.raise_host(2, "v0")
    home.run("sysctl -q net.ipv4.conf.v0.arp_ignore=8")
    home.copy_to(far, "10.0.0.2")
