# SPDX-License-Identifier: BSD-3-Clause
"""What a replay changes in its frames. scapy makes them, and tshark is the judge."""

import re
import struct
import subprocess

import pytest
from scapy.layers.inet import GRE, ICMP, IP, TCP, UDP, fragment
from scapy.layers.inet6 import ICMPv6EchoRequest, IPv6, IPv6ExtHdrHopByHop, Jumbo
from scapy.layers.l2 import ARP, Dot1Q, Ether
from scapy.layers.vxlan import VXLAN

from capture_files import write_records
from lab import drops, hashes, read_pcap, tshark
from make_capture import write_pcap

SINK = ["-i", "net_pcap0,tx_pcap=out.pcap"]
A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
IP4, IP6 = IP(src="10.0.0.1", dst="10.0.0.2"), IPv6(src="fd00::1", dst="fd00::2")
PORTS = {"sport": 40000, "dport": 9}
CHECKS = [*(f"{protocol}.check_checksum:TRUE" for protocol in ("ip", "udp", "tcp")),
          "tcp.analyze_sequence_numbers:FALSE", "tcp.desegment_tcp_streams:FALSE"]
BAD = " || ".join(f"{protocol}.checksum.status == 0"
                  for protocol in ("ip", "udp", "tcp", "icmp", "icmpv6", "gre"))
DATA = bytes(range(251)) * 400


def replay(lab, packets, *options):
    write_records(lab.path / "in.pcap", [(0, bytes(packet)) for packet in packets])
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.pcap", *options)
    assert drops(pktgen.finish()["ports"][0]) == {}
    return pktgen.log


def sent(lab, *fields, name="out.pcap"):
    """These fields of each frame, of which none may have a bad checksum."""
    rows = tshark(lab.path / name, *fields, where=f"!({BAD})", options=CHECKS)
    assert len(rows) == len(read_pcap(lab.path / name))
    return rows


def test_addresses_and_tags_are_replaced_under_good_checksums(lab):
    packets = [ETHERNET / IP4 / TCP(**PORTS) / b"odd", ETHERNET / IP4 / ICMP(),
               ETHERNET / Dot1Q(vlan=1, prio=5) / Dot1Q(vlan=2) / IP4 / UDP(**PORTS),
               ETHERNET / IP4 / UDP(chksum=0, **PORTS),
               *(ETHERNET / part for part in fragment(IP4 / UDP(**PORTS) / DATA[:2000], 1200))]
    replay(lab, packets, "--src-mac", A, "--dst-mac", B, "--src-ip", "192.0.2.1", "--dst-ip",
           "192.0.2.2", "--vlan", 7)
    assert sent(lab, "eth.src", "eth.dst", "ip.src", "ip.dst", "vlan.id") == [
        [A, B, "192.0.2.1", "192.0.2.2", "7"]] * 6
    assert sent(lab, "vlan.priority", "udp.checksum.status")[2:] == [
        ["5", "1"], ["0", "3"], ["0", ""], ["0", "1"]]
    replay(lab, packets, "--vlan", "none")
    assert read_pcap(lab.path / "out.pcap")[2] == bytes(ETHERNET / IP4 / UDP(**PORTS))


def test_ipv6_is_rewritten_and_the_other_version_is_named(lab):
    log = replay(lab, [ETHERNET / IP6 / IPv6ExtHdrHopByHop() / UDP(**PORTS),
                       ETHERNET / IP6 / ICMPv6EchoRequest(), ETHERNET / IP4 / UDP(**PORTS)],
                 "--dst-ip", "ff05::9")
    assert sent(lab, "eth.dst", "ipv6.dst", "ip.dst") == [
        ["33:33:00:00:00:09", "ff05::9", ""]] * 2 + [[ETHERNET.dst, "", "10.0.0.2"]]
    assert "1 packets kept their addresses" in log


def test_arp_follows_its_hosts(lab):
    replay(lab, [ETHERNET / ARP(op=2, hwsrc=ETHERNET.src, psrc="10.0.0.1", pdst="10.0.0.2")],
           "--src-mac", A, "--dst-mac", B, "--src-ip", "192.0.2.1")
    assert sent(lab, "arp.src.hw_mac", "arp.dst.hw_mac", "arp.src.proto_ipv4",
                "arp.dst.proto_ipv4") == [[A, B, "192.0.2.1", "10.0.0.2"]]


def test_addresses_move_on_with_each_loop(lab):
    packets = [ETHERNET / IP4 / TCP(**PORTS), ETHERNET / IP6 / UDP(**PORTS),
               ETHERNET / IP(src="0.0.0.0", dst="224.0.0.5") / UDP(**PORTS)]
    replay(lab, packets, "--loop", 2, "--ip-step", 256)
    assert ["".join(row) for row in sent(lab, "ip.src", "ip.dst", "ipv6.src")] == [
        "10.0.0.110.0.0.2", "fd00::1", "0.0.0.0224.0.0.5",
        "10.0.1.110.0.1.2", "fd00::101", "0.0.0.0224.0.0.5"]
    replay(lab, packets[:1] * 2, "--loop", 3, "--src-ip", "192.0.2.1-192.0.2.2")
    assert sent(lab, "ip.src") == [[f"192.0.2.{host}"] for host in (1, 1, 2, 2, 1, 1)]


def test_unfinished_checksums_are_finished_and_wrong_ones_only_on_request(lab):
    pseudo_sum = 0x0A00 * 2 + 1 + 2 + 6 + 20
    packets = [ETHERNET / IP4 / TCP(chksum=value, **PORTS) for value in (pseudo_sum, 0xBAD)]
    replay(lab, packets, "--src-ip", "192.0.2.1")
    assert tshark(lab.path / "out.pcap", "tcp.checksum.status", options=CHECKS) == [["1"], ["0"]]
    replay(lab, packets, "--checksums", "software")
    assert sent(lab, "tcp.checksum.status") == [["1"]] * 2


def test_a_cooked_group_packet_gets_its_own_mac(lab):
    header = struct.pack("!HHH8s", 2, 1, 6, bytes.fromhex("020000000001"))
    write_records(lab.path / "in.pcap", [
        (0, header + b"\x08\x00" + bytes(IP(src="10.0.0.1", dst="239.1.2.3"))),
        (0, header + b"\x86\xdd" + bytes(IPv6(src="fd00::1", dst="ff02::fb")))], 113)
    lab.run("pktgen", *SINK, "--pcap", "in.pcap")
    assert sent(lab, "eth.dst") == [["01:00:5e:01:02:03"], ["33:33:00:00:00:fb"]]


def test_cut_frames_are_padded_on_request(lab):
    packets = [bytes(ETHERNET / ip / above / DATA[:1000]) for ip, above in (
        (IP4, TCP(**PORTS)), (IP6, UDP(**PORTS)), (IP4, ICMP()), (IP6, ICMPv6EchoRequest()))]
    write_records(lab.path / "in.pcap", [(0, packet[:96], len(packet)) for packet in packets])
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.pcap")
    assert drops(pktgen.finish(1)["ports"][0]) == {"replay_truncated": 4}
    assert "add --pad" in pktgen.log
    lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--pad")
    assert sent(lab, "frame.len") == [[str(len(packet))] for packet in packets]
    assert all(not any(frame[96:]) for frame in read_pcap(lab.path / "out.pcap"))


@pytest.mark.parametrize("below,size", [
    (ETHERNET / IP4, 1461), (ETHERNET / Dot1Q() / IP6, 30000),
    (ETHERNET / IP(src="10.0.0.1", dst="10.0.0.2", len=0), 90000),
    (ETHERNET / IPv6(src="fd00::1", dst="fd00::2", plen=0)
     / IPv6ExtHdrHopByHop(options=[Jumbo(jumboplen=90028)]), 90000),
    (ETHERNET / IP6 / UDP() / VXLAN() / ETHERNET / IP4, 9000),
    (ETHERNET / IP4 / GRE(chksum_present=1) / IP6, 9000)],
    ids=["one-byte-over", "tagged", "big-ipv4", "big-ipv6", "vxlan", "gre"])
def test_large_tcp_frames_are_cut_on_request(lab, below, size):
    replay(lab, [below / TCP(flags="FPA", seq=2**32 - 9, chksum=1, **PORTS) / DATA[:size]],
           "--segment")
    rows = sent(lab, "frame.len", "tcp.seq_raw", "tcp.flags", "tcp.payload")
    assert {row[0] for row in rows[:-1]} == {"1518" if Dot1Q in below else "1514"}
    assert [row[2] for row in rows] == ["0x0010"] * (len(rows) - 1) + ["0x0019"]
    assert bytes.fromhex("".join(row[3] for row in rows)) == DATA[:size]
    assert (int(rows[-1][1]) + len(rows[-1][3]) // 2) == size - 9
    if size > 2000:
        pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.pcap")
        assert pktgen.finish(1) and "add --segment" in pktgen.log


def conversations():
    """Frames, each with whether it is a server's."""
    def pair(client, server, above, reply):
        there = Ether(src=A, dst=B) / IP(src=client, dst=server) / above
        return [(there, 0), (Ether(src=B, dst=A) / IP(src=server, dst=client) / reply, 1)]

    return [
        (Ether(src=A, dst="ff:ff:ff:ff:ff:ff") / ARP(hwsrc=A, psrc="10.0.0.1", pdst="10.0.0.2"), 0),
        (Ether(src=B, dst=A) / ARP(op=2, hwsrc=B, psrc="10.0.0.2", pdst="10.0.0.1"), 1),
        *pair("10.0.0.1", "10.0.0.2", TCP(sport=20, dport=50000, flags="S"),
              TCP(sport=50000, dport=20, flags="SA")),
        *pair("10.0.0.1", "10.0.0.2", TCP(sport=20, dport=50000, flags="A"),
              TCP(sport=50000, dport=20, flags="A")),
        *pair("10.0.0.3", "10.0.0.4", TCP(sport=50000, dport=8080, flags="A"),
              TCP(sport=8080, dport=50000, flags="A"))[::-1],
        *pair("10.0.0.5", "10.0.0.6", UDP(sport=3000, dport=4000), UDP(sport=5000, dport=4000)),
        *pair("10.0.0.7", "10.0.0.8", ICMP(), ICMP(type=0))]


def test_each_side_leaves_by_its_own_port_in_the_recorded_order(lab):
    frames = [(bytes(frame), side) for frame, side in conversations()]
    write_pcap(lab.path / "in.pcap", [frame for frame, _ in frames])
    ports = ["-i", "net_pcap0,tx_pcap=0.pcap", "-i", "net_pcap1,tx_pcap=1.pcap", "--bidir"]
    lab.run("pktgen", *ports, "--pcap", "in.pcap", "--rate", "500pps", "--loop", 2)
    for port in (0, 1):
        assert read_pcap(lab.path / f"{port}.pcap") == [
            frame for frame, side in frames * 2 if side == port]
    subprocess.run("mergecap -w both 0.pcap 1.pcap".split(), cwd=lab.path, check=True)
    assert hashes(lab.path / "both") == hashes(lab.path / "in.pcap") * 2

    lab.run("pktgen", *ports, "--pcap", "in.pcap", "--src-ip", "192.0.2.1", "--dst-ip", "192.0.2.2")
    for port, ends in enumerate([["192.0.2.1", "192.0.2.2"], ["192.0.2.2", "192.0.2.1"]]):
        assert sent(lab, "ip.src", "ip.dst", name=f"{port}.pcap")[1:] == [ends] * 5


def test_a_slow_server_side_loses_nothing(lab):
    write_pcap(lab.path / "in.pcap", [bytes(frame) for frame, _ in conversations()])
    receiver = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--count", 600000)
    lab.run("pktgen", "-i", "net_null0,no-rx=1", "-i", "vecring:t/l", "--bidir",
            "--pcap", "in.pcap", "--speed", "max", "--loop", 100000)
    assert receiver.finish()["ports"][0]["rx_packets"] == 600000


def test_a_conversation_crosses_a_router(lab, namespace):
    home, router = namespace(), namespace()
    for side in (1, 2):
        home.cable(f"v{side}", router)
        router.run(f"ip address add 10.{side}.0.1/24 dev v{side}")
    router.run("sysctl -q net.ipv4.ip_forward=1")
    write_pcap(lab.path / "in.pcap", [bytes(frame) for frame, _ in conversations()[2:]])
    dumps = [home.tcpdump(f"{side}.pcap", "-Q", "in", "-c", 5, "ip", name=f"v{side}")
             for side in (1, 2)]
    lab.run("pktgen", "-i", "v1", "-i", "v2", "--bidir", "--pcap", "in.pcap",
            "--src-ip", "10.1.0.2", "--gateway", "10.1.0.1",
            "--dst-ip", "10.2.0.2", "--gateway", "10.2.0.1", prefix=home.enter)
    for side, dump in enumerate(dumps, 1):
        dump.finish()
        assert sent(lab, "ip.dst", "ip.ttl", name=f"{side}.pcap") == [[f"10.{side}.0.2", "63"]] * 5


@pytest.mark.slow
def test_each_real_frame_is_sent_or_its_reason_names_what_would_send_it(lab, captures):
    for path in sorted(captures.glob("*/*.pcap*")):
        rows = tshark(path, "frame.protocols", "frame.cap_len")
        carried = [row for row in rows if int(row[1]) >= 14
                   and re.match("eth|sll|raw|(null|ip|ipv6):(ip|tcp|udp|icmp)", row[0])]
        plain = lab.launch("pktgen", *SINK, "--pcap", path, "--speed", "max")
        if plain.popen.wait() == 2:
            assert not carried and re.search("tshark -r|holds no frames", plain.log), path
            continue
        port = plain.finish(plain.popen.returncode)["ports"][0]
        assert port["tx_packets"] + sum(drops(port).values()) == len(rows), path
        advice = re.findall(r"add (--pad|--segment)", plain.log)
        if advice:
            port = lab.run("pktgen", *SINK, "--pcap", path, "--speed", "max", *advice)["ports"][0]
            assert drops(port).keys() <= {"replay_link_type"}, path
        if "--segment" in advice:
            assert "".join(sum(tshark(lab.path / "out.pcap", "tcp.payload"), [])) == "".join(
                sum(tshark(path, "tcp.payload"), [])), path
        else:
            assert port["tx_packets"] == len(carried), path
