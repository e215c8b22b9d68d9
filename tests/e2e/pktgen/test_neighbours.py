# SPDX-License-Identifier: BSD-3-Clause
"""pktgen beside the kernel's own ARP and neighbour discovery."""

import pytest

import frames
from lab import tshark, wait_for
from make_capture import write_pcap

NETWORKS = {4: ("10.1.0.", "10.2.0.", "/24"), 6: ("fd01::", "fd02::", "/64 nodad")}


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("options", [[], ["--bidir"]])
def test_a_linux_router_is_the_device_under_test(lab, namespace, version, options):
    (near, far, suffix), router = NETWORKS[version], namespace(ipv6=True)
    router.start("kni", "-i", "vecring:t/a,master", "-i", "vecring:t/b,master", "--no-offload")
    router.run(f"sysctl -q net.ipv{version}.conf.all.forwarding=1; "
               f"ip address add {near}1{suffix} dev vEth0; ip link set vEth0 up; "
               f"ip address add {far}1{suffix} dev vEth1; ip link set vEth1 up")
    report = lab.run("pktgen", "-i", "vecring:t/a", "-i", "vecring:t/b", "--src-ip", f"{near}2",
                     "--dst-ip", f"{far}2-{far}5", "--gateway", f"{near}1", "--gateway", f"{far}1",
                     "--measure", "--max-loss", 0, "--count", 200, "--rate", "1kpps", *options)
    assert report["measure"]["received"] == 200 * (1 + len(options))
    assert report["neighbours"]["answered"] >= 3 and report["neighbours"]["asked"] >= 2


def test_it_answers_for_its_own_addresses_alone(lab):
    write_pcap(lab.path / "in.pcap", [frames.arp("10.0.0.4"), frames.arp("10.0.0.99"),
                                      frames.arp("10.0.0.3", tags=[7]), frames.arp("10.0.0.0")])
    pktgen = lab.start("pktgen", "-i", "net_pcap0,rx_pcap=in.pcap,tx_pcap=out.pcap", "--rx-only",
                       "--dst-ip", "10.0.0.1-10.0.0.3")
    wait_for(lambda: pktgen.port()["rx_packets"] == 4, "the requests")
    assert pktgen.stop()["neighbours"] == {"asked": 0, "answered": 1, "unanswered": 0}
    assert tshark(lab.path / "out.pcap", "eth.dst", "vlan.id", "arp.opcode", "arp.src.proto_ipv4",
                  "arp.dst.proto_ipv4") == [
        ["02:00:00:00:00:99", "7", "2", "10.0.0.3", "10.0.0.99"]]


def test_a_silent_gateway_is_an_error(lab):
    pktgen = lab.launch("pktgen", "-i", "net_pcap0,tx_pcap=out.pcap", "--gateway", "2001:2::9",
                        "--ipv6", "--vlan", 3)
    pktgen.finish(1)
    assert "the gateway 2001:2::9 did not answer" in pktgen.log
    assert set(map(tuple, tshark(lab.path / "out.pcap", "vlan.id", "ipv6.dst",
                                 "icmpv6.nd.ns.target_address", "icmpv6.checksum.status"))) == {
        ("3", "ff02::1:ff00:9", "2001:2::9", "1")}
