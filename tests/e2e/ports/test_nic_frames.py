# SPDX-License-Identifier: BSD-3-Clause
"""Frames at the edges of what an 82599 takes: short, long, tagged and damaged."""

import re
import struct

import pytest

import frames
from lab import drops, read_pcap, wait_for
from make_capture import udp_frames, write_pcap
from nics import VECTOR, wait_for_count, wait_for_sent
from switch import frame

PLAIN = ["-P", "--no-mac-updating"]
TAGS = {"one": b"\x81\0\0\5", "802.1ad": b"\x88\xa8\0\5", "two": b"\x81\0\0\5\x81\0\0\6",
        "qinq": b"\x88\xa8\0\5\x81\0\0\6"}


def tagged(each, tags):
    return each[:12] + tags + each[12:]


@pytest.mark.parametrize("mode", ["pair", "switch"])
def test_short_frames_are_padded_for_the_nic_alone(lab, nics, mode):
    port, sent = nics.port(), [frame(1)[:size] for size in (14, 15, 16, 17, 59, 60)] * 300
    others = (mode == "switch") * ["-i", "vecring:t/out,master", "-i", "net_pcap0,tx_pcap=out.pcap"]
    l2fwd = lab.start("l2fwd", *nics(port), "-i", "vecring:t/in,master", *others, "--mode", mode,
                      "--push-back", 10)
    listener = others and lab.end("vecring:t/out")
    lab.end("vecring:t/in").send(*sent)
    assert wait_for_sent(port, len(sent)) == [each.ljust(60, b"\0") for each in sent]
    assert not others or listener.receive() == sent
    assert l2fwd.ask("/ethdev/stats,0")["obytes"] == 60 * len(sent)
    ports = l2fwd.stop()["ports"]
    assert not others or read_pcap(lab.path / "out.pcap") == sent
    assert ports[0]["tx_bytes"] == 60 * len(sent)
    assert all(other["tx_bytes"] == sum(map(len, sent)) for other in ports[2:])


def test_a_frame_that_loses_its_tag_is_padded(lab, nics):
    port = nics.port()
    switch = lab.start("l2fwd", *nics(port), "--mode", "switch", "--port-options", "0,vlan=5",
                       "-i", "vecring:t/in,master,trunk=5")
    lab.end("vecring:t/in").send(*(frame(1, b"\xff" * 6, 5)[:size] for size in (18, 60)))
    assert wait_for_sent(port, 2) == [frame(1)[:size].ljust(60, b"\0") for size in (14, 56)]
    assert switch.stop()["ports"][0]["tx_bytes"] == 120


def test_a_replayed_runt_is_padded(lab, nics):
    port = nics.port()
    write_pcap(lab.path / "in.pcap", [frame(1, size=1514), frame(1)[:14]] * 2000)
    lab.run("pktgen", *nics(port), "--pcap", "in.pcap", "--speed", "max")
    assert port.cable.received() == [frame(1, size=1514), frame(1)[:14] + bytes(46)] * 2000


@pytest.mark.parametrize("mtu", [1500, 2014, 2022, 9000, 15846])
def test_full_size_frames_pass_with_any_two_tags(lab, nics, mtu):
    left, right = nics.port(), nics.port()
    l2fwd = lab.start("l2fwd", *nics(left, right), *PLAIN, "--mtu", mtu)
    full, = udp_frames([mtu + 14])
    sent = [full, *(tagged(full, tags) for tags in TAGS.values())]
    # The NIC itself drops the first, and lets the second through for its tag.
    left.cable.send([full + bytes(9), tagged(full, TAGS["two"]) + b"\0", bytes(59), *sent])
    assert wait_for_sent(right, len(sent)) == sent
    assert drops(l2fwd.stop()["ports"][0]) == {"rx_oversize": 2, "rx_errors": 1}
    assert l2fwd.log.count(VECTOR) == 2


def test_a_chain_from_another_port_never_reaches_the_nic(lab, nics):
    port, sent = nics.port(), udp_frames([60, 9000, 61])
    write_pcap(lab.path / "in.pcap", sent)
    l2fwd = lab.start("l2fwd", *nics(port), "-i", "net_pcap0,rx_pcap=in.pcap")
    assert wait_for_sent(port, 2) == sent[::2]
    assert drops(l2fwd.stop()["ports"][1]) == {"rx_oversize": 1}


def test_an_mtu_past_the_nic_is_refused(lab, nics):
    l2fwd = lab.launch("l2fwd", *nics(nics.port()), "--mtu", 16000)
    l2fwd.finish(2)
    assert "0000:7f:00.0 takes at most 15854" in l2fwd.log


def test_the_mtu_of_a_running_nic_follows_its_interface(nics, namespace):
    port, host = nics.port(), namespace()
    kni = host.start("kni", *nics(port))
    host.run("ip link set vEth0 up mtu 9000")
    wait_for(lambda: kni.ask("/ethdev/info,0")["mtu"] == 9008, "the MTU, with room for tags")
    port.cable.send(frames.ethernet(port.mac, 0x88B5, bytes(size)) for size in (9009, 9000))
    wait_for_count(kni, 1)
    assert drops(kni.stop()["ports"][0]) == {"rx_oversize": 1}


def segment(mac, number, damaged):
    """One of a run that would be merged."""
    header = struct.pack("!HHIIBBH", 40000, 5001, 1 + 1000 * number, 1, 0x50, 0x10, 1000)
    payload = bytes([number + 1]) * 1000
    ends = frames.packed("10.0.0.99") + frames.packed("10.0.0.1")
    checksum = -frames.ones_sum(ends + struct.pack("!HH", 6, 1020) + header + payload) % 0xFFFF
    each = frames.ip(mac, 6, header + struct.pack("!HH", checksum ^ damaged, 0) + payload)
    start = each[14:18] + struct.pack("!H", number) + each[20:24]
    start += struct.pack("!H", -frames.ones_sum(start + ends) % 0xFFFF)
    return each[:14] + start + each[26:]


@pytest.mark.tap_only
@pytest.mark.parametrize("tags", [b"", b"\x81\0\0\0", b"\x88\xa8\0\0", b"\x88\xa8\0\0\x81\0\0\0"],
                         ids=["untagged", "802.1Q", "802.1ad", "qinq"])
def test_a_bad_segment_never_reaches_the_kernel_as_good(nics, namespace, tags):
    """The driver calls good what the NIC has not checked. The kernel skips tags of VLAN 0."""
    def checksum_errors():
        return int(re.search(r"TcpInCsumErrors +(\d+)", host.run("nstat -asz"))[1])

    port, host = nics.port(), namespace()
    kni = host.start("kni", *nics(port))
    host.raise_host(1)
    host.wait_for_state("vEth0", "UP")
    port.cable.send(tagged(segment(port.mac, each, each % 10 == 5), tags) for each in range(40))
    wait_for(lambda: checksum_errors() == 4, "the kernel to find the bad ones")
    assert kni.stop()["ports"][0]["kni"]["coalesced"] > 0
