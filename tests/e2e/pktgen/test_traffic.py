# SPDX-License-Identifier: BSD-3-Clause
"""What pktgen's frames hold. tshark is the judge."""

from collections import Counter

import pytest

from lab import read_pcap, tshark

SINK = ["-i", "net_pcap0,tx_pcap=out.pcap"]
CHECKS = [f"{protocol}.check_checksum:TRUE" for protocol in ("ip", "udp", "tcp")]
GOOD = ("(ipv6 || ip.checksum.status == 1) && (udp.checksum.status == 1 || "
        "tcp.checksum.status == 1 || icmp.checksum.status == 1 || icmpv6.checksum.status == 1)")
# Payloads are not what the ports suggest, and a TCP flow's numbers stand still.
PLAIN = ["tcp.analyze_sequence_numbers:FALSE", "tcp.desegment_tcp_streams:FALSE"]


def good_frames(lab, *fields):
    return tshark(lab.path / "out.pcap", "frame.len", *fields, where=GOOD, options=CHECKS + PLAIN)


def send_on_nic(lab, nics, *options):
    """What leaves it is written to out.pcap. Returns the log."""
    port = nics.port()
    pktgen = lab.launch("pktgen", *nics(port), *options)
    pktgen.finish()
    nics.write_sent(port)
    return pktgen.log


@pytest.mark.parametrize("checksums", ["auto", "hardware"])
def test_every_kind_of_frame_has_right_checksums(lab, nics, checksums):
    """One run with many streams, since tshark is slow to start."""
    kinds = [(proto, ipv6, vlan, traffic) for proto in ("udp", "tcp", "icmp") for ipv6 in (0, 1)
             for vlan in ("none", "5", "5,4095") for traffic in (
                 "size = 101-140\nsrc-ip = random\ndst-mac = random", "size = 101\nflows = 33",
                 "size = 103\nflows = 25\ndst-ip = random\nsrc-ip = random")]
    (lab.path / "a.conf").write_text("".join(
        f"[stream]\nproto = {proto}\nipv6 = {ipv6}\nvlan = {vlan}\n{traffic}\n"
        for proto, ipv6, vlan, traffic in kinds))
    for stamps in ([], ["--measure", "--linger", 0.001]):
        log = send_on_nic(lab, nics, "--conf", "a.conf", "--count", 40 * len(kinds), "--checksums",
                          checksums, *stamps)
        found = Counter(":".join(name for name in protocols.split(":")[1:]
                                 if name in "ieee8021ad vlan ip ipv6 udp tcp icmp icmpv6".split())
                        for _, protocols in good_frames(lab, "frame.protocols"))
        assert found == {
            f"{tags}{ip}:{proto}{'v6' * (proto == 'icmp' and ip == 'ipv6')}": 120
            for tags in ("", "vlan:", "ieee8021ad:vlan:") for ip in ("ip", "ipv6")
            for proto in ("udp", "tcp", "icmp")}
        assert ("scalar transmit" in log) == (checksums == "hardware")


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--size", 65], ["--ipv6", "--vlan", 1, "--size", 91],
                                     ["--proto", "tcp", "--measure", "--linger", 0.001]])
def test_all_source_ports(lab, options):
    lab.run("pktgen", *SINK, "--src-port", "0-65535", "--count", 65536, *options)
    found = good_frames(lab, "udp.srcport", "tcp.srcport", "udp.checksum")
    assert [int(row[1].partition(",")[0] or row[2]) for row in found] == list(range(65536))
    assert "tcp" in options or any(row[3] == "0xffff" for row in found)


def test_constant_frames_get_the_nics_checksums_on_request(lab, nics):
    assert "scalar transmit" in send_on_nic(lab, nics, "--count", 3000, "--checksums", "hardware")
    assert len(good_frames(lab)) == 3000


@pytest.mark.parametrize("flows,options", [
    (254, []), (254, ["--queues", 3]), (254, ["--proto", "icmp"]), (20000, ["--ipv6"]),
    (254, ["--src-port", 7]), (254, ["--src-ip", "10.0.0.1-10.0.0.254", "--queues", 5]),
    (250, ["--src-port", "random:1-5", "--dst-ip", "random:10.0.0.1-10.0.0.50"]),
    (100, ["--dst-port", "1-9", "--src-mac", "02-00-00-00-00-fa - 02-00-00-00-01-20"])])
def test_flows_are_distinct_and_have_equal_shares(lab, nics, flows, options):
    send_on_nic(lab, nics, "--flows", flows, "--count", 2 * flows, *options)
    assert Counter(Counter(read_pcap(lab.path / "out.pcap")).values()) == {2: flows}


def test_ranges_go_in_order(lab):
    lab.run("pktgen", *SINK, "--count", 9, "--dst-port", "80-81", "--dst-ip", "10.0.0.255/30",
            "--size", "64-66")
    assert good_frames(lab, "udp.dstport", "ip.dst") == [
        [str(60 + i % 3), str(80 + i % 2), f"10.0.0.{252 + i // 2 % 4}"] for i in range(9)]


def test_random_values_stay_varied_and_follow_the_seed(lab, nics):
    def sources(*options):
        send_on_nic(lab, nics, "--src-ip", "random:0.0.0.0/0", "--count", 40000, *options)
        return [frame[26:30] for frame in read_pcap(lab.path / "out.pcap")]

    first = sources()
    assert len(set(first)) > 39990 and len({address[0] for address in first[-3000:]}) == 256
    assert sorted(sources("--queues", 3)) == sorted(first)
    assert len(set(sources("--seed", 1)) & set(first)) < 10


@pytest.mark.parametrize("options,expected", [
    (["--size", "IMIX"], {60: 70, 590: 40, 1514: 10}),
    (["--size", "imix", "--ipv6", "--queues", 4], {62: 70, 590: 40, 1514: 10}),
    (["--size", "random:100-103"], dict.fromkeys(range(96, 100), 30)),
    (["--size", "64:1, 9022:2", "--vlan", 1, "--mtu", 9000], {60: 40, 9018: 80})])
def test_sizes_come_in_their_shares(lab, nics, options, expected):
    send_on_nic(lab, nics, "--count", 120, *options)
    assert Counter(int(length) for length, in good_frames(lab)) == expected


def test_the_largest_frames_go_in_chains(lab):
    capture = lab.start("capture", "-i", "vecring:t/l,master", "-w", "out.pcap", "-c", 40)
    lab.run("pktgen", "-i", "vecring:t/l", "--mtu", 65521, "--size", "64,65539,2053,20000",
            "--flows", 7, "--count", 40)
    capture.finish()
    assert good_frames(lab) == [["60"], ["65535"], ["2049"], ["19996"]] * 10


@pytest.mark.parametrize("version,ttl,dscp", [([], "ip.ttl", "ip.dsfield.dscp"),
                                              (["--ipv6"], "ipv6.hlim", "ipv6.tclass.dscp")])
def test_marks_are_fixed_or_count_like_digits(lab, version, ttl, dscp):
    fields = [dscp, "vlan.priority", ttl, "tcp.flags", "vlan.id"]
    lab.run("pktgen", *SINK, *version, "--vlan", 4095, "--count", 2, "--dscp", "af41", "--ttl", 0,
            "--vlan-priority", 7, "--tcp-flags", "SYN, ack")
    assert [row[1:] for row in good_frames(lab, *fields)] == [
        ["34", "7", "0", "0x0012", "4095"]] * 2
    lab.run("pktgen", *SINK, *version, "--vlan", 9, "--count", 36, "--dscp", "ef,62-63", "--ttl",
            "254-255", "--vlan-priority", "5-7", "--tcp-flags", "0x01-2", "--flows", 5, "--measure",
            "--linger", 0.001)
    assert [row[1:] for row in good_frames(lab, *fields)] == [
        [code, priority, hops, flags, "9"] for flags in ("0x0001", "0x0002")
        for hops in ("254", "255") for priority in "567" for code in ("46", "62", "63")]


def test_random_marks_take_every_value(lab):
    lab.run("pktgen", *SINK, "--count", 2000, "--dscp", "random", "--ttl", "random:1,9")
    assert len(set(map(tuple, good_frames(lab, "ip.dsfield.dscp", "ip.ttl")))) == 128


@pytest.mark.slow
@pytest.mark.parametrize("options", [["--size", "64-70,9000"], ["--proto", "icmp", "--size", 101],
                                     ["--proto", "tcp", "--ipv6", "--size", "imix"]])
def test_payloads_repeat_or_differ_under_good_checksums(lab, options):
    start = 74 if "tcp" in options else 42
    for payload, pattern in ("0xdeadbe", b"\xde\xad\xbe"), ("increment", bytes(range(256))):
        lab.run("pktgen", *SINK, *options, "--mtu", 9000, "--count", 24, "--payload", payload)
        assert len(good_frames(lab)) == 24
        assert all((pattern * 9000).startswith(frame[start:])
                   for frame in read_pcap(lab.path / "out.pcap"))
    lab.run("pktgen", *SINK, *options, "--mtu", 9000, "--count", 24, "--payload", "random",
            "--measure", "--linger", 0.001)
    payloads = [frame[start + 14:] for frame in read_pcap(lab.path / "out.pcap")]
    payloads = [payload[:4] for payload in payloads if len(payload) >= 4]
    assert len(good_frames(lab)) == 24 and len(set(payloads)) == len(payloads) > 8


def test_one_streams_payload_does_not_show_in_anothers(lab):
    (lab.path / "a.conf").write_text("size = 500\n[stream a]\npayload = ff\n[stream b]\n")
    lab.run("pktgen", *SINK, "--conf", "a.conf", "--count", 1000)
    assert Counter(frame[42:] for frame in read_pcap(lab.path / "out.pcap")) == {
        b"\xff" * 454: 500, bytes(454): 500}


def test_marks_and_payloads_suit_a_nics_checksums(lab, nics):
    send_on_nic(lab, nics, "--count", 50, "--checksums", "hardware", "--tcp-flags", "random",
                "--ttl", "1-9", "--payload", "random", "--size", "imix")
    assert len(good_frames(lab)) == 50


@pytest.mark.parametrize("options,macs", [
    (["239.129.2.3"], ["01:00:5e:01:02:03"]), (["255.255.255.255"], ["ff:ff:ff:ff:ff:ff"]),
    (["ff02::1:ff00:1-ff02::1:ff00:2"], ["33:33:ff:00:00:01", "33:33:ff:00:00:02"]),
    (["223.255.255.255-224.0.0.0"], ["02:00:00:00:00:00", "01:00:5e:00:00:00"]),
    (["239.1.2.3", "--dst-mac", "02:00:00:00:00:07"], ["02:00:00:00:00:07"])])
def test_a_group_gets_its_own_mac(lab, options, macs):
    lab.run("pktgen", *SINK, "--count", len(macs), "--dst-ip", *options)
    assert [mac for _, mac in good_frames(lab, "eth.dst")] == macs
