# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-kni's traffic, between the kernels of two namespaces."""

import random
import re
import signal
import struct
import sys
from pathlib import Path

import pytest

import frames
from lab import CPUS, EAL, drops, read_pcap, skip_on_the_module, tshark, wait_for

CHECKSUMS = ["ip.check_checksum:TRUE", "tcp.check_checksum:TRUE"]
SEND = """
import socket, sys
raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
raw.setsockopt(263, 15, 1)  # PACKET_VNET_HDR
raw.bind(("vEth0", 0))
frame = open(sys.argv[1], "rb").read()
for _ in range(int(sys.argv[2])):
    try:
        raw.send(frame)
    except OSError:  # the interface's queue is full
        pass
"""


class Hosts:
    """Two namespaces, each with its own vecnet-kni at one end of a link."""

    def __init__(self, namespace, first=(), second=(), ipv6=True):
        self.a, self.b = namespace(ipv6), namespace(ipv6)
        self.kni_a = self.a.start("kni", "-i", "vecring:t/l,master", *first)
        self.kni_b = self.b.start("kni", "-i", "vecring:t/l", *second)
        self.a.raise_host(1)
        self.b.raise_host(2)
        self.a.reaches("10.0.0.2")


def send_raw(host, frame, header=bytes(10), times=1):
    (host.lab.path / "frame").write_bytes(header + frame)
    host.spawn(sys.executable, "-c", SEND, "frame", times).finish()


def test_ping_and_the_usual_tools(lab, namespace):
    hosts = Hosts(namespace)
    hosts.a.reaches("fd00::2")
    tcpdump = hosts.b.tcpdump("ping.pcap", "-c", 12, "icmp or (icmp6 and ip6[40] & 254 == 128)")
    for address in ("10.0.0.2", "fd00::2"):
        hosts.a.ping(address, 3)
    tcpdump.finish()
    assert len(read_pcap(lab.path / "ping.pcap")) == 12
    shown = hosts.a.run("ifconfig vEth0")
    assert "RUNNING" in shown and "txqueuelen 8192" in shown
    assert hosts.kni_a.ask("/ethdev/info,0")["mac_addr"].lower() in shown
    assert "Link detected: yes" in hosts.a.run("ethtool vEth0")
    hosts.kni_a.send(signal.SIGUSR1)
    hosts.kni_a.wait_for_log("vEth0: to_kernel ")
    assert hosts.kni_a.stop()["ports"][0]["kni"]["name"] == "vEth0"
    assert "vEth0" not in hosts.a.run("ip link")


@pytest.mark.parametrize("address", ["10.0.0.2", "fd00::2"])
@pytest.mark.parametrize("sender,receiver", [(True, True), (True, False), (False, True)])
def test_a_tcp_copy_arrives_intact(namespace, address, sender, receiver):
    skip_on_the_module("offloads")
    hosts = Hosts(namespace, *([] if offloads else ["--no-offload"]
                               for offloads in (sender, receiver)))
    hosts.a.reaches(address)
    hosts.a.copy_to(hosts.b, address)
    out, into = hosts.kni_a.port(), hosts.kni_b.port()
    assert (out["kni"]["segmented"] > 1000) == (not sender)
    assert (into["kni"]["coalesced"] > 1000) == (not (sender and receiver))
    assert (into["rx_bytes"] / into["rx_packets"] > 1514) == (sender and receiver)
    assert hosts.a.link()["stats64"]["tx"]["dropped"] == out["drops"]["kni_overflow"] == 0


def test_a_copy_through_a_port_with_no_offloads_at_all(lab, namespace):
    skip_on_the_module("offloads")
    a, b = namespace(), namespace()
    a.run("ip link add wire type veth peer name far; ip link set wire up;"
          "sysctl -q net.ipv4.conf.wire.arp_ignore=8")
    a.give("far", b)
    b.run("ethtool -K far tso off gso off")
    b.raise_host(2, "far")
    kni = a.start("kni", "-i", "wire")
    a.run("ip link set vEth0 address 02:00:00:00:00:01")
    a.raise_host(1)
    a.reaches("10.0.0.2")
    a.copy_to(b, "10.0.0.2")
    b.copy_to(a, "10.0.0.1")
    assert kni.stop()["ports"][0]["kni"]["segmented"] > 1000
    for host in (a, b):
        assert re.search("TcpInCsumErrors +0 ", host.run("nstat -asz"))


@pytest.mark.parametrize("options", [[], ["--no-offload"]])
@pytest.mark.parametrize("address,tags", [("10.0.0.2", ()), ("fd00::2", ()), ("10.0.0.2", (7,))])
def test_a_large_frame_leaves_a_nic_as_good_segments(lab, nics, namespace, options, address, tags):
    skip_on_the_module("offloads")
    host, payload = namespace(), random.Random(1).randbytes(60000)
    nic = nics.port()
    kni = host.start("kni", *nics(nic), *options)
    host.run("ip link set vEth0 up")
    host.wait_for_state("vEth0", "UP")
    source = "fd00::1" if ":" in address else "10.0.0.1"
    pseudo = frames.ones_sum(frames.packed(source) + frames.packed(address)
                             + struct.pack("!HH", 6, 20 + len(payload)))
    frame = frames.ip("02:00:00:00:00:02", 6, frames.tcp(1, 2, payload, pseudo), address, tags,
                      source)
    start = len(frame) - len(payload) - 20
    send_raw(host, frame, struct.pack("=BBHHHH", 1, 4 if ":" in address else 1, start + 20, 1400,
                                      start, 16))
    port, = kni.stop()["ports"]
    assert (port["tx_packets"], drops(port)) == (43 if options else 1, {})
    assert tshark(nics.write_sent(nic), "tcp.seq_raw", "tcp.checksum.status", "tcp.flags.push",
                  where="!ip || ip.checksum.status == 1", options=CHECKSUMS) == [
        [str(1 + 1400 * i), "1", str(int(i == 42))] for i in range(43)]
    assert b"".join(each[start + 20:] for each in read_pcap(lab.path / "out.pcap")) == payload
    assert ("vector transmit" in kni.log) == bool(options)


def test_frames_behind_a_malformed_one_go_on(lab, namespace):
    skip_on_the_module("offloads")
    host = namespace()
    kni = host.start("kni", "-i", "net_null0,no-rx=1")
    host.run("ip link set vEth0 up")
    host.wait_for_state("vEth0", "UP")
    kni.pause()
    frame = frames.ip("02:00:00:00:00:02", 6, frames.tcp(1, 2, bytes(3000))) + b"past its end"
    send_raw(host, frame, struct.pack("=BBHHHH", 1, 1, 54, 1400, 34, 16), times=500)
    send_raw(host, frames.arp("10.0.0.2"))
    kni.send(signal.SIGCONT)
    wait_for(lambda: kni.port()["tx_packets"], "the good frame")
    assert drops(kni.stop()["ports"][0]) == {"kni_errors": 500}


def test_several_queues_share_the_flows(namespace):
    skip_on_the_module("second queue")
    hosts = Hosts(namespace, ["--queues", 4], ["--queues", 3])
    for size in range(12):
        hosts.a.copy_to(hosts.b, "10.0.0.2", 100000 + size)
    stats = hosts.kni_a.ask("/ethdev/stats,0")
    assert sum(count > 100000 for count in stats["q_obytes"]) >= 2


def test_a_ping_loses_nothing_to_tcpdump_or_a_new_mtu(lab, namespace):
    skip_on_the_module("MTU of 9000 unless asked at the start")
    hosts = Hosts(namespace, ipv6=False)
    ping = hosts.a.spawn("ping", "-i", "0.005", "-c", 400, "-w", 60, "10.0.0.2")
    for mtu in (1400, 9000, 1500):
        for host, kni in ((hosts.a, hosts.kni_a), (hosts.b, hosts.kni_b)):
            tcpdump = host.tcpdump("/dev/null")
            host.run(f"ifconfig vEth0 mtu {mtu}")
            wait_for(lambda: kni.ask("/ethdev/info,0")["mtu"] == mtu, "the MTU")
            tcpdump.stop()
    ping.finish()
    assert re.findall(r"icmp_seq=(\d+)", ping.log)[:400] == [str(n) for n in range(1, 401)]


def test_a_ping_comes_back_after_every_upset(lab, namespace):
    skip_on_the_module("large MTU, and cannot be deleted")
    hosts = Hosts(namespace, ipv6=False)
    a, b = hosts.a, hosts.b
    a.spawn("ping", "-q", "-i", "0.005", "10.0.0.2")

    for host in (a, b):
        host.run("ip link set vEth0 mtu 65521")
    a.reaches("10.0.0.2", "-M do -s 65000")
    b.run("ip link set vEth0 address 02:00:00:00:00:42")
    a.run("ip neigh flush all")
    a.reaches("10.0.0.2")
    assert "02:00:00:00:00:42" in a.run("ip neigh")

    for host, other in ((a, b), (b, a)):
        host.run("ifconfig vEth0 down")
        other.wait_for_state("vEth0", "DOWN")
        host.run("ifconfig vEth0 up")
        a.reaches("10.0.0.2")

    hosts.kni_b.pause()
    b.run("ip link set vEth0 mtu 1500; ip link set vEth0 promisc on")
    hosts.kni_b.kill()
    a.wait_for_state("vEth0", "DOWN")
    assert "vEth0" not in b.run("ip link")
    again = b.start("kni", "-i", "vecring:t/l")
    b.raise_host(2)
    a.reaches("10.0.0.2")

    b.run("ip link set vEth0 promisc on")
    wait_for(lambda: again.ask("/ethdev/info,0")["promiscuous"], "promiscuous mode")
    b.run("ip link delete vEth0")
    again.wait_for_log("has been deleted")
    wait_for(lambda: again.port()["drops"]["kni_down"], "a frame for the deleted interface")
    port, = again.stop()["ports"]
    assert port["rx_packets"] == port["kni"]["to_kernel"] + port["drops"]["kni_down"]


def test_a_full_size_vlan_frame_crosses(lab, namespace):
    hosts = Hosts(namespace, ipv6=False)
    frame = frames.ip(hosts.b.link()["address"], 17, frames.udp(9, bytes(1472)), tags=[100])
    tcpdump = hosts.b.tcpdump("vlan.pcap", "-c", 1, "vlan 100")
    send_raw(hosts.a, frame)
    tcpdump.finish()
    assert read_pcap(lab.path / "vlan.pcap") == [frame] and len(frame) == 1518


def test_frames_wait_in_the_kernel_and_its_drops_are_reported(lab, namespace):
    skip_on_the_module("queue of 8192")
    host = namespace()
    kni = host.start("kni", "-i", "vecring:t/l,master,lines=2048")
    sink = lab.start("pktgen", "-i", "vecring:t/l", "--rx-only").wait_for_link()
    host.run("ip link set vEth0 up")
    host.wait_for_state("vEth0", "UP")
    sink.pause()
    send_raw(host, frames.ip("02:00:00:00:00:02", 17, frames.udp(9)), times=20000)
    sink.send(signal.SIGCONT)
    port, = kni.stop()["ports"]
    assert list(drops(port)) == ["kni_overflow"]
    assert sink.stop()["ports"][0]["rx_packets"] == port["kni"]["from_kernel"] > 8192
    assert port["tx_packets"] + port["drops"]["kni_overflow"] == 20000


def test_the_command_line_of_dpdks_sample(namespace):
    host = namespace()
    eal = [*EAL[:-1], f"--lcores=0@{CPUS[0]},1@{CPUS[-1]},2@{CPUS[0]}", "--vdev=net_ring0",
           "--vdev=net_ring1"]
    for options, names in [(["-P", "-p", "0x1", "--config=(0,1,2,0)"], ["vEth0_0"]),
                           (["-p", "0x3", "-m", "--config", "(0,1,2),(1,2,1,0,1)"],
                            ["vEth0", "vEth1_0", "vEth1_1"])]:
        kni = host.start("kni", *eal, "--", *options)
        assert re.findall(r"vEth\w+", host.run("ip link")) == names
        # net_ring gives back what it is sent.
        host.run(f"ip link set {names[-1]} up")
        host.wait_for_state(names[-1], "UP")
        host.raise_host(1, names[-1])
        host.attempt("ping -c 1 -W 0.1 10.0.0.2")
        wait_for(lambda: host.link(names[-1])["stats64"]["rx"]["packets"], "the ARP request")
        kni.stop()


@pytest.mark.release_only
@pytest.mark.tap_only
def test_an_idle_bridge_sleeps(namespace):
    hosts = Hosts(namespace, ipv6=False)

    def ticks():
        return sum(map(int, Path(f"/proc/{hosts.kni_a.pid}/stat").read_text().split()[13:15]))

    before = ticks()
    hosts.a.run("ping -c 3 10.0.0.2")
    assert ticks() - before <= 4  # hundredths of a second, in two seconds


@pytest.mark.parametrize("options,message", [
    (["--kni-backend", "tun"], "unknown back end"),
    (["--name", "a%d"], "no space"),
    (["--name", "sixteen-letters!"], "1 to 15"),
    (["--name", "lo"], "an interface has this name"),
    (["--name", "a", "--name", "b"], "2 interface names for 1 ports"),
    (["-i", "net_null1", "--name", "vEth1"], "two interfaces would be 'vEth1'"),
    (["--config", "(0,0)"], "(port,lcore_rx,lcore_tx"),
    (["--config", "(1,0,0)"], "port 1, which is not in use"),
    (["--config", "(0,0,9)"], "lcore 9, which is not in use"),
])
@pytest.mark.tap_only
def test_bad_input(lab, namespace, options, message):
    kni = lab.launch("kni", "-i", "net_null0", *options, prefix=namespace().enter)
    assert kni.finish(2) is None
    assert message in kni.log


@pytest.mark.tap_only
def test_without_privilege_it_says_what_is_missing(lab, namespace):
    kni = lab.launch("kni", "-i", "net_null0",
                     prefix=[*namespace().enter, "setpriv", "--bounding-set=-net_admin"])
    kni.finish(1)
    assert "CAP_NET_ADMIN" in kni.log


@pytest.mark.parametrize("backend, missing", [("vhost", "/dev/vhost-net"), ("kni", "librte_kni")])
@pytest.mark.tap_only
def test_a_back_end_that_is_not_there_says_what_is_missing(lab, root, backend, missing):
    hide = ["unshare", "--net", "--mount", "sh", "-c", 'mount -t tmpfs none /dev; exec "$@"', "sh"]
    kni = lab.launch("kni", "-i", "net_null0", "--kni-backend", backend, prefix=hide)
    kni.finish(2)
    assert missing in kni.log and "use tap, the default" in kni.log
