# SPDX-License-Identifier: BSD-3-Clause
"""A kernel interface as a port, with the kernel's own defaults at the far end."""

import json
import struct
import sys

import pytest
from scapy.all import IP, SCTP, TCP, UDP, Dot1AD, Dot1Q, Ether, IPv6, IPv6ExtHdrDestOpt

from lab import capinfos, drops, hashes, read_pcap, tshark, wait_for

pytestmark = pytest.mark.usefixtures("root")
MODES = pytest.mark.parametrize("mode", ["switch", "pair"])
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
CHECKSUMS = [f"{name}.check_checksum:TRUE" for name in ("ip", "tcp", "udp")]

INJECT = """
import socket, sys
raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
raw.setsockopt(263, 15, 1)  # PACKET_VNET_HDR
raw.bind((sys.argv[1], 0))
for message in sys.argv[2:]:
    raw.send(bytes.fromhex(message))
"""

# Makes a tun interface of this hardware type, and later has it receive an IP packet.
TUN = """
import fcntl, os, struct, sys
fd = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(fd, 0x400454CA, struct.pack("16sH", b"tun0", 0x1001))
fcntl.ioctl(fd, 0x400454CD, int(sys.argv[1]))
print("ready", flush=True)
for line in sys.stdin:
    os.write(fd, bytes.fromhex(line))
"""


def plug(home, name, host, number):
    home.cable(name, host, "eth0")
    host.raise_host(number, "eth0")


@pytest.fixture
def wired(namespace):
    """The hosts 10.0.0.1 and 10.0.0.2, behind the veths "left" and "right" of a third."""
    home, one, two = namespace(), namespace(ipv6=True), namespace(ipv6=True)
    plug(home, "left", one, 1)
    plug(home, "right", two, 2)
    return home, one, two


def forward(home, mode, *options):
    return home.start("l2fwd", "--mode", mode, "--no-mac-updating", "-i", "left", "-i", "right",
                      *options)


def inject(host, name, frame, checksum=(0, 0), kind=0, size=0):
    header = struct.pack("<BBHHHH", bool(checksum[0]), kind, 0, size, *checksum)
    host.spawn(sys.executable, "-c", INJECT, name, (header + bytes(frame)).hex()).finish()


@MODES
@pytest.mark.parametrize("queues", [1, pytest.param(2, marks=pytest.mark.threads)])
def test_tcp_passes_between_veths_with_their_default_offloads(wired, mode, queues):
    home, one, two = wired
    program = forward(home, mode, "--queues", queues)
    one.copy_to(two, "10.0.0.2")
    two.copy_to(one, "fd00::1")
    left, right = program.stop()["ports"]
    assert left["rx_bytes"] > 3000 * left["rx_packets"] - 1000 * right["rx_packets"]
    assert {*drops(left), *drops(right)} <= {"rx_missed", "rx_abandoned"}


def test_large_frames_are_finished_for_a_link(lab, wired):
    home, one, two = wired
    switch = home.start("l2fwd", "--mode", "switch", "-i", "left", "-i", "vecring:t/a,master",
                        "--mirror", "vecring:t/mirror,master")
    home.start("l2fwd", "--no-mac-updating", "-i", "vecring:t/a", "-i", "right")
    switch.wait_for_link(1)
    recorder = lab.start("capture", "-i", "vecring:t/mirror", "-w", "out.pcapng")
    switch.wait_for_link(2)
    one.copy_to(two, "10.0.0.2", 1 << 20)
    one.copy_to(two, "fd00::2", 1 << 20)
    left, link, _ = switch.stop()["ports"]
    recorder.stop()
    cut = link["offload"]
    assert cut["segments"] > 2 * cut["segmented"] > 0
    assert left["rx_packets"] == (link["tx_packets"] - cut["segments"] + cut["segmented"]
                                  + sum(link["drops"].values()))
    sent = tshark(lab.path / "out.pcapng", "frame.len", "tcp.checksum.status", options=CHECKSUMS,
                  where='tcp && frame.interface_name contains "port 1"')
    assert {status for _, status in sent} == {"1"} and max(int(size) for size, _ in sent) == 1514


def test_tcp_passes_inside_the_hosts_own_tunnel(wired):
    home, one, two = wired
    forward(home, "switch")
    for number, host in enumerate((one, two), 1):
        host.run(f"ip link add vx up type vxlan id 7 remote 10.0.0.{3 - number} dstport 4789;"
                 f"ip address add 10.1.0.{number}/24 dev vx;"
                 f"ip address add fd01::{number}/64 dev vx nodad")
    one.copy_to(two, "10.1.0.2")
    one.copy_to(two, "fd01::2")
    assert "InCsumErrors" not in two.run("nstat -as")


@pytest.mark.parametrize("frame, checksum, kind, sizes", [
    (ETHER / Dot1Q(vlan=5) / IP() / TCP(), (38, 16), 1, [1058, 1058, 558]),
    (ETHER / Dot1AD(vlan=5) / Dot1Q(vlan=6) / IPv6() / TCP(), (62, 16), 4, [1082, 1082, 582]),
    (ETHER / IP() / UDP(sport=9, dport=9), (34, 6), 5, [1042, 1042, 542]),
], ids=["tagged", "two tags", "udp"])
def test_other_large_frames_are_cut_as_the_kernel_would(lab, wired, frame, checksum, kind, sizes):
    home, one, _ = wired
    home.start("l2fwd", "--no-mac-updating", "-i", "left", "-i", "vecring:t/a,master")
    recorder = lab.start("capture", "-i", "vecring:t/a", "-c", 3, "-w", "out.pcap", "greater 500")
    inject(one, "eth0", frame / bytes(2500), checksum, kind, 1000)
    recorder.finish()
    assert tshark(lab.path / "out.pcap", "frame.len", options=CHECKSUMS,
                  where="tcp.checksum.status == 1 || udp.checksum.status == 1") == [
                      [str(size)] for size in sizes]


def test_sctp_gets_its_crc(lab, wired):
    home, one, _ = wired
    home.start("l2fwd", "--no-mac-updating", "-i", "left", "-i", "vecring:t/a,master")
    recorder = lab.start("capture", "-i", "vecring:t/a", "-c", 1, "-w", "out.pcap", "sctp")
    inject(one, "eth0", ETHER / IP() / SCTP(chksum=0) / bytes(40), (34, 8))
    recorder.finish()
    assert read_pcap(lab.path / "out.pcap") == [bytes(ETHER / IP() / SCTP() / bytes(40))]


@MODES
def test_fragments_and_tags_pass_unchanged(lab, wired, mode):
    home, one, two = wired
    forward(home, mode, "--queues", 2)
    one.reaches("10.0.0.2", "-s 2000")
    one.reaches("fd00::2", "-s 5000")
    frames = [ETHER / Dot1AD(vlan=5, prio=3) / Dot1Q(vlan=6) / IP() / UDP(),
              ETHER / Dot1Q(vlan=0) / IPv6() / IPv6ExtHdrDestOpt() / UDP()]
    tcpdump = two.tcpdump("out.pcap", "-c", 2, f"ether src {ETHER.src}", name="eth0")
    for frame in frames:
        inject(one, "eth0", frame)
    tcpdump.finish()
    assert read_pcap(lab.path / "out.pcap") == list(map(bytes, frames))


@MODES
def test_a_frame_that_the_far_end_refuses_is_counted_and_the_rest_go(wired, mode):
    home, one, two = wired
    two.run("ip link set eth0 mtu 1400")
    program = forward(home, mode)
    one.reaches("10.0.0.2")
    assert one.attempt("ping -c 1 -W 0.1 -s 1472 10.0.0.2").returncode == 1
    one.ping("10.0.0.2", 5)
    assert drops(program.port(1)) == {"tx_errors": 1}


@MODES
def test_the_mtu_is_followed(wired, mode):
    home, one, _ = wired
    program = forward(home, mode)
    one.reaches("10.0.0.2", "-s 1472")
    home.run("ip link set right mtu 1300")
    wait_for(lambda: program.ctl("port", "list")["ports"][1]["mtu"] == 1300, "the new MTU")
    assert one.attempt("ping -c 1 -W 0.1 -s 1472 10.0.0.2").returncode == 1
    assert drops(program.port(1)) == {"tx_oversize": 1}
    home.run("ip link set right mtu 1500")
    one.reaches("10.0.0.2", "-s 1472")
    home.run("ip link set right mtu 9000")
    program.wait_for_log("restart with --mtu 9000")


@MODES
@pytest.mark.threads
def test_a_veth_that_is_made_again_is_taken_up(wired, mode):
    home, one, two = wired
    program = forward(home, mode, "--queues", 2)
    for _ in range(2):
        home.run("ip link del right")
        program.wait_for_link(1, "down")
        plug(home, "right", two, 2)
        one.run("ip neigh flush all")
        one.reaches("10.0.0.2")
    home.run("ip link set right down; ip link set right up")
    two.copy_to(one, "10.0.0.1", 1 << 20)


@pytest.mark.parametrize("app, options", [
    ("l2fwd", ["--mode", "switch"]), ("l2fwd", []), ("kni", []), ("capture", []),
    ("pktgen", ["--rate", "10pps"])])
def test_opening_changes_nothing_on_the_host(wired, app, options):
    def settings():
        link = json.loads(home.run("ip -j -d link show left"))[0]
        return link, home.run("ip neigh show nud permanent; ip address show left")

    home = wired[0]
    home.run("ip address add 192.0.2.1/24 dev left;"
             "ip neigh add 192.0.2.9 lladdr 02:00:00:00:00:09 dev left nud permanent")
    before = settings()
    program = home.start(app, "-i", "left", *options)
    assert settings()[1] == before[1]
    assert program.ask("/ethdev/link_status,0")["status"] == "UP"
    assert "ipackets" in program.ask("/ethdev/stats,0")
    program.stop()
    assert settings() == before


def test_the_hosts_arp_on_a_port_gets_a_warning_whose_fix_works(wired):
    home, one, _ = wired
    switch = forward(home, "switch", "--kni").wait_for_log("run 'ip link set left arp off'")
    assert "port 0: the host answers ARP" in switch.ctl("port", "list", as_json=False)
    home.run("ip link set left arp off; echo 1 >/proc/sys/net/ipv4/conf/right/arp_ignore")
    wait_for(lambda: "ARP" not in switch.ctl("port", "list", as_json=False), "the warnings to end")
    home.raise_host(9)
    one.reaches("10.0.0.9")
    assert home.link()["address"] in one.run("ip neigh show 10.0.0.9")
    assert switch.port(2)["rx_packets"] > 0


@pytest.mark.parametrize("hardware, encapsulation", [(65534, "Raw IP"), (778, "Linux cooked")])
def test_capture_on_a_tunnel_records_what_tcpdump_does(lab, namespace, hardware, encapsulation):
    home = namespace()
    tun = home.spawn(sys.executable, "-c", TUN, hardware, stdin=-1).ready()
    home.run("ip link set tun0 up; ip address add 10.0.0.1/24 dev tun0")
    others = [home.tcpdump("theirs.pcap", "-c", 2, "not udp", name="tun0"),
              home.start("capture", "-i", "tun0", "-c", 2, "-w", "ours.pcap", "not udp"),
              home.start("capture", "-i", "tun0", "-c", 2, "not udp")]
    for l4 in (UDP(), TCP(dport=9)):
        tun.type(bytes(IP(src="10.0.0.2", dst="10.0.0.1") / l4).hex() + "\n")
        wait_for(lambda: home.link("tun0")["stats64"]["tx"], "an answer")
    for process in others:
        process.finish()
    assert encapsulation in capinfos(lab.path / "ours.pcap")
    assert hashes(lab.path / "ours.pcap", "ip") == hashes(lab.path / "theirs.pcap") != []
    assert "10.0.0.1 > 10.0.0.2: ICMP" in others[2].log
    for app in ("l2fwd", "pktgen", "kni"):
        refused = lab.launch(app, "-i", "tun0", prefix=home.enter)
        refused.finish(2)
        assert "does not carry Ethernet frames" in refused.log


@pytest.mark.parametrize("name, address", [("lo", "127.0.0.1"), ("eth0", "10.0.0.2")])
def test_capture_records_large_frames_both_ways_as_tcpdump_does(lab, wired, name, address):
    home, one, two = wired
    forward(home, "switch")
    theirs = one.tcpdump("theirs.pcap", "-s", 0, "-B", 65536, "tcp", name=name)
    ours = one.start("capture", "-i", name, "-w", "ours.pcapng", "tcp")
    one.copy_to(one if name == "lo" else two, address, 300000)
    one.attempt(f"bash -c ': >/dev/tcp/{address}/9'")
    wait_for(lambda: tshark(lab.path / "theirs.pcap", "tcp.port", where="tcp.srcport == 9"), "RST")
    theirs.stop()
    assert not drops(ours.stop()["ports"][0])
    assert sorted(hashes(lab.path / "ours.pcapng")) == sorted(hashes(lab.path / "theirs.pcap"))
    assert max(int(size) for size, _ in hashes(lab.path / "ours.pcapng")) > 10000
