# SPDX-License-Identifier: BSD-3-Clause
"""The switch with the kernel as a port, and with containers."""

import shutil

import pytest

import frames
from lab import EAL, ROOT, drops, need, skip_on_the_module, tshark, wait_for
from make_capture import write_pcap
from switch import BROADCAST, Switch, frame, mac


@pytest.mark.threads
@pytest.mark.parametrize("before", [[], [*EAL, "--"]], ids=["one worker", "two workers"])
def test_tcp_both_ways_between_the_host_and_a_guest(lab, namespace, before):
    host, guest = namespace(), namespace()
    switch = host.start("l2fwd", *before, "--mode", "switch", "--kni", "-i",
                        Switch.spec(0, "vlan=7"),
                        "--port-options", "vEth0,vlan=7")
    guest.start("kni", "-i", "vecring:t/p0")
    host.raise_host(1)
    guest.raise_host(2)
    host.reaches("10.0.0.2")
    host.copy_to(guest, "10.0.0.2")
    guest.copy_to(host, "10.0.0.1")
    assert {entry["mac"]: entry["name"] for entry in switch.ctl("fdb", "show")["entries"]} == {
        host.link()["address"]: "vEth0", guest.link()["address"]: "vecring:t/p0"}
    assert "restart without --kni" in switch.ctl("port", "del", "vEth0", status=2)["error"]
    port = switch.stop()["ports"][1]
    assert port["tx_packets"] == port["kni"]["to_kernel"] + sum(drops(port).values())
    assert port["rx_packets"] == port["kni"]["from_kernel"]


def test_a_storm_is_limited_for_the_kernel_alone(lab, namespace):
    skip_on_the_module("deletion")
    host = namespace()
    switch = host.start("l2fwd", "--mode", "switch", "--kni", "--push-back", 60,
                        "-i", Switch.spec(0), "-i", Switch.spec(1))
    host.raise_host(1)
    assert lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--dst-mac",
                   frames.BROADCAST,
                   "--count", 500000, "--measure")["measure"]["received"] == 500000
    host.run("ip link delete vEth0")
    lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--count", 10)
    port = switch.stop()["ports"][2]
    assert port["drops"]["punt_limited"] and port["drops"]["kni_down"] >= 10
    assert port["tx_packets"] == 500010 == port["kni"]["to_kernel"] + sum(drops(port).values())


@pytest.mark.tap_only
@pytest.mark.parametrize("storms", [1, 3])
def test_no_input_can_use_up_a_class_of_the_kernel(lab, namespace, storms):
    host = namespace()
    switch = host.start("l2fwd", "--mode", "switch", "--kni", "--punt", "arp=2000pps", *(
        word for number in range(storms + 1)
        for word in ("-i", Switch.spec(number, f"vlan={10 + number}"))),
        "--port-options", "vEth0,vlan=10,trunk=11-19")
    host.raise_host(1)
    write_pcap(lab.path / "storm.pcap", [frames.arp("10.9.9.9")])
    for number in range(1, storms + 1):
        lab.start("pktgen", "-i", f"vecring:t/p{number}", "--pcap", "storm.pcap", "--loop", 10**8,
                  "--rate", "50kpps")
        wait_for(lambda: switch.port(number)["rx_packets"] > 20000, "the storm")
    asker = lab.end("vecring:t/p0")
    switch.wait_for_link(0)
    for _ in range(50):
        asker.send(frames.arp("10.0.0.1"))
        wait_for(asker.receive, "the kernel's answer")
    assert switch.port(storms + 1)["punt_arp"]["limited"] > 10000


@pytest.mark.tap_only
def test_the_example(lab, namespace):
    host = namespace()
    switch = host.start("l2fwd", "--conf", ROOT / "config" / "switch.conf")
    host.raise_host(1, "host0")
    first, second, web, database = (lab.end(f"vecring:{name}") for name in (
        "wire/a", "wire/b", "web/eth0", "database/eth0"))
    capture = lab.start("capture", "-i", "vecring:switch/mirror", "-w", "out")
    for number in range(6):
        switch.wait_for_link(number)

    web.send(frame(0x9999), frame(0x1001))
    for uplink in (first, second):
        assert wait_for(uplink.receive, "web's frame") == [frame(0x1001, BROADCAST, 10)]
    second.send(frame(5, 0x2001, 20))
    assert wait_for(database.receive, "a frame for VLAN 20") == [frame(5, 0x2001)]
    first.send(frames.arp("10.0.0.1", tags=[10]))
    reply, = wait_for(first.receive, "the kernel's reply")
    assert reply[:6] == mac(0x99) and reply[12:18] == bytes.fromhex("8100000a0806")
    assert drops(switch.stop()["ports"][2]) == {"switch_spoofed": 1}
    capture.stop()
    assert tshark(lab.path / "out", "frame.interface_name", where="arp.opcode == 2") == [
        [f"vecring:switch/mirror port {number}"] for number in (4, 0)]


@pytest.mark.release_only
@pytest.mark.tap_only
def test_two_containers_and_the_host_s_kernel(lab, namespace):
    need(shutil.which("lxc-start"), "LXC")
    lab.path.chmod(0o755)
    for name in "ab":
        lab.spawn(ROOT / "scripts" / "make-container.sh", lab.path / name, name).finish()
    host = namespace()
    switch = host.start("l2fwd", "--mode", "switch", "--kni", "--push-back", 60,
                        "-i", "vecring:a/eth0,master,owner=nobody")
    switch.ctl("port", "add", "vecring:b/eth0,master,owner=nobody")
    host.raise_host(1)

    def pktgen(name, *options):
        return lab.spawn(lab.path / name / "run", "vecnet-pktgen", "-i", f"vecring:{name}/eth0",
                         *options)

    # The kernel and the first container both find the second by ARP.
    receiver = pktgen("b", "--rx-only", "--dst-ip", "10.0.0.3", "--count", 50000).ready()
    switch.wait_for_link(2)
    host.attempt("ping -c 1 -W 0.1 10.0.0.3")
    wait_for(lambda: "lladdr" in host.run("ip neighbour show 10.0.0.3"), "the container's answer")
    pktgen("a", "--src-ip", "10.0.0.2", "--gateway", "10.0.0.3", "--count", 50000).finish()
    receiver.finish()
    # Or the next broadcast would wait for it.
    switch.ctl("port", "del", 2)

    tcpdump = host.tcpdump(lab.path / "host.pcap", "-c", 100, "udp")
    pktgen("a", "--src-ip", "10.0.0.2", "--gateway", "10.0.0.1", "--count", 100).finish()
    tcpdump.finish()
    assert tshark(lab.path / "host.pcap", "ip.src", "eth.dst") == [
        ["10.0.0.2", host.link()["address"]]] * 100
    assert switch.stop()["ports"][0]["switch"]["forwarded"] == 50100
