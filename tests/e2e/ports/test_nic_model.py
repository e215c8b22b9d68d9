# SPDX-License-Identifier: BSD-3-Clause
"""The model of the 82599 itself: under stock testpmd, and under a program that breaks its rules."""

import re
import signal
import subprocess
import time

import pytest

import frames
from lab import BUILD, wait_for
from make_capture import mixed_frames, udp_frames
from nics import wait_for_sent

pytestmark = pytest.mark.release_only


def start_testpmd(lab, nics, ports, *options, commands=""):
    process = lab.spawn("stdbuf", "-oL", "dpdk-testpmd", *nics(*ports), "--total-num-mbufs=8192",
                        "--no-flush-rx", "--no-mlockall", "-i", *options, stdin=subprocess.PIPE)
    process.type(commands + "start\n")
    return process.wait_for_log("packets/burst=")


def xstats(testpmd, port=0):
    return {name: value for name, value in testpmd.ask(f"/ethdev/xstats,{port}").items() if value}


@pytest.mark.parametrize("offence,message", [
    ("unmapped", "DMA outside mapped memory: 60 bytes"),
    ("short", "a frame of 16 bytes is under the minimum"),
    ("transmit-buffer", "a transmit buffer changed"),
    ("transmit-descriptor", "a transmit descriptor changed"),
    ("receive-buffer", "a receive buffer changed"),
    ("receive-descriptor", "a receive descriptor changed"), ("none", None)])
def test_a_broken_rule_ends_the_program(lab, nics, offence, message):
    port = nics.port()
    offender = lab.spawn(BUILD / "tests/nic/offender", *nics(port), offence)
    wait_for(lambda: "ready" in offender.log or offender.popen.poll() is not None, "the offence")
    port.cable.send([frames.arp("10.0.0.1")])
    offender.finish(-signal.SIGABRT if message else 0)
    assert message is None or re.search(f"82599 model: .*{message}", offender.log)


def test_testpmd_forwards_and_each_counter_counts_once(lab, nics):
    left, right = nics.port(), nics.port()
    testpmd = start_testpmd(lab, nics, [left, right])
    sent = udp_frames([60, 61, 124, 252, 508, 1020, 1514]) + [
        frames.arp("10.0.0.1"), frames.ethernet("01:00:5e:00:00:01", 0x88B5, b"")]
    left.cable.send([bytes(59), *udp_frames([1515]), *sent])
    assert wait_for_sent(right, len(sent)) == sent
    size = sum(map(len, sent))
    bins = {"size_64": 3, "size_65_to_127": 1, "size_128_to_255": 1, "size_256_to_511": 1,
            "size_512_to_1023": 1, "size_1024_to_max": 2, "broadcast": 1, "multicast": 1}
    for _ in range(2):
        assert xstats(testpmd, 0) == {
            "rx_good_packets": 9, "rx_good_bytes": size, "rx_q0_packets": 9, "rx_q0_bytes": size,
            "rx_errors": 2, "rx_undersize_errors": 1, "rx_oversize_errors": 1,
            "rx_total_packets": 11, "rx_total_bytes": size + 59 + 1515,
            "rx_l3_l4_xsum_error": 7,  # the erratum: these datagrams have no checksum
            **{f"rx_{name}_packets": count for name, count in bins.items()}}
        assert xstats(testpmd, 1) == {
            "tx_good_packets": 9, "tx_good_bytes": size, "tx_q0_packets": 9, "tx_q0_bytes": size,
            "tx_total_packets": 9,
            **{f"tx_{name}_packets": count for name, count in bins.items()}}


def test_rss_gives_the_hashes_of_microsofts_test_vectors(lab, nics):
    def segment(source, source_port, address, port):
        return frames.ip(nic.mac, 6, frames.tcp(source_port, port), address, source=source)

    nic = nics.port()
    testpmd = start_testpmd(lab, nics, [nic], "--rxq=4", "--txq=4", "--forward-mode=rxonly",
                            commands="port config all rss all\nset verbose 1\n")
    nic.cable.send([
        segment("66.9.149.187", 2794, "161.142.100.80", 1766),
        frames.ip(nic.mac, 1, bytes(8), "161.142.100.80", source="66.9.149.187"),
        segment("3ffe:2501:200:1fff::7", 2794, "3ffe:2501:200:3::1", 1766)])
    testpmd.wait_for_log("Receive queue=", 3)
    assert set(re.findall(r"RSS hash=0x(\w+).*Receive queue=0x(\d)", testpmd.log)) == {
        (f"{value:x}", str(value % 4)) for value in (0x51CCC178, 0x323E8FC2, 0x40207D3D)}


def test_chains_pass_in_both_directions(lab, nics):
    left, right = nics.port(), nics.port()
    start_testpmd(lab, nics, [left, right], "--max-pkt-len=9018", "--enable-scatter",
                  "--tx-offloads=0x8000")
    sent = udp_frames([2047, 2048, 2049, 9014, 60] * 100)
    left.cable.send(sent)
    assert wait_for_sent(right, len(sent)) == sent


def test_a_wire_is_held_to_its_speed(lab, nics):
    left, right = nics.port(), nics.port(mbps=100)
    testpmd = start_testpmd(lab, nics, [left, right], "--txd=4096")
    sent = mixed_frames(4000)
    started = time.monotonic()
    left.cable.send(sent)
    assert wait_for_sent(right, len(sent)) == sent
    assert time.monotonic() - started >= sum(len(frame) + 24 for frame in sent[:-1]) * 8 / 100e6
    assert testpmd.ask("/ethdev/link_status,1")["speed"] == 100


def test_a_killed_program_takes_its_link_down(lab, nics):
    near, far = nics.pair()
    survivor = lab.start("l2fwd", *nics(near))
    for _ in range(2):
        other = lab.start("l2fwd", *nics(far))
        survivor.wait_for_link()
        other.kill()
        survivor.wait_for_link(0, "down")


def test_a_change_of_link_interrupts(lab, nics):
    port = nics.port()
    testpmd = start_testpmd(lab, nics, [port])
    before = testpmd.log.count("link state change event")
    port.cable.settings.plugged = False
    testpmd.wait_for_log("link state change event", before + 1)
    assert testpmd.ask("/ethdev/link_status,0")["status"] == "DOWN"
