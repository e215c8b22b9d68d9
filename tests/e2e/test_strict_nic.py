# SPDX-License-Identifier: BSD-3-Clause
"""Every program on the test ethdev that enforces the 82599's rules (tests/nic)."""

import pytest

from lab import EAL, drops, read_pcap, wait_for
from make_capture import mixed_frames, udp_frames, write_pcap

STRICT = [*EAL, "-d", "librte_net_strict.so"]


def wait_for_frames(process, count, port=0, counter="rx_packets"):
    wait_for(lambda: process.port(port)[counter] == count, f"{count} frames")


def test_pktgen_waits_for_the_link_and_for_the_last_frame(lab, mixed):
    pktgen = lab.launch("pktgen", *STRICT, "--vdev=net_strict0,tx=out.pcap,link_ms=400", "--",
                        "--pcap", mixed, "--speed", "max", "--loop", 20)
    report = pktgen.finish()
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed) * 20
    assert drops(report["ports"][0]) == {}
    assert "vector receive, vector transmit" in pktgen.log


def test_pktgen_has_mbufs_for_every_ring(lab):
    report = lab.run("pktgen", *STRICT, "--vdev=net_strict0,tx=out.pcap", "--vdev=net_strict1",
                     "--", "--queues", 8, "--count", 50001)
    assert len(read_pcap(lab.path / "out.pcap")) == report["ports"][0]["tx_packets"] == 50001


def test_a_percentage_is_of_the_link_speed(lab):
    report = lab.run("pktgen", *STRICT, "--vdev=net_strict0", "--",
                     "--rate", "0.01%", "--count", 745)
    # 0.01% of 14.88 Mpps: the last frame is due at half a second.
    assert report["seconds"] >= 0.4999


@pytest.mark.parametrize("burst", [1, 3, 32, 100])
def test_l2fwd_forwards_at_any_burst_size(lab, burst):
    frames = mixed_frames(5003)
    write_pcap(lab.path / "in.pcap", frames)
    l2fwd = lab.start("l2fwd", *STRICT, "--", "-i", "net_strict0,rx=in.pcap",
                      "-i", "net_strict1,tx=out.pcap", "--burst", burst)
    wait_for_frames(l2fwd, len(frames), 1, "tx_packets")
    assert [drops(port) for port in l2fwd.stop()["ports"]] == [{}, {}]
    assert read_pcap(lab.path / "out.pcap") == frames


@pytest.mark.parametrize("mtu", [2022, 2023, 9000, 15854])
def test_l2fwd_keeps_the_vector_paths_with_jumbo_frames(lab, mtu):
    frames = udp_frames([60, mtu + 14, mtu + 22] * 10)
    write_pcap(lab.path / "in.pcap", frames + udp_frames([mtu + 23]))
    l2fwd = lab.start("l2fwd", *STRICT, "--", "-i", "net_strict0,rx=in.pcap",
                      "-i", "net_strict1,tx=out.pcap", "--mtu", mtu)
    wait_for_frames(l2fwd, len(frames))
    assert drops(l2fwd.stop()["ports"][0]) == {"rx_errors": 1}
    assert read_pcap(lab.path / "out.pcap") == frames
    assert l2fwd.log.count("vector receive, vector transmit") == 2


def test_a_chain_from_another_port_never_reaches_the_nic(lab):
    frames = udp_frames([60, 9000, 61])
    write_pcap(lab.path / "in.pcap", frames)
    l2fwd = lab.start("l2fwd", *STRICT, "--", "-i", "net_pcap0,rx_pcap=in.pcap",
                      "-i", "net_strict1,tx=out.pcap")
    wait_for_frames(l2fwd, 2)
    assert drops(l2fwd.stop()["ports"][0]) == {"rx_oversize": 1}
    assert read_pcap(lab.path / "out.pcap") == frames[::2]


@pytest.mark.parametrize("queues", [1, 4])
def test_rss_spreads_and_missed_frames_are_counted(lab, mixed, queues):
    pktgen = lab.start("pktgen", *STRICT, f"--vdev=net_strict0,rx={mixed},missed=7", "--",
                       "--rx-only", "--queues", queues, "--count", 1000)
    port, = pktgen.finish()["ports"]
    assert (port["rx_packets"], drops(port)) == (1000, {"rx_missed": 7})


@pytest.mark.parametrize("queues", [1, 2])
def test_idle_queues_notice_frames(lab, mixed, queues):
    pktgen = lab.start("pktgen", *STRICT, f"--vdev=net_strict0,rx={mixed}", "--",
                       "--rx-only", "--queues", queues)
    wait_for_frames(pktgen, 1000)
    assert drops(pktgen.stop()["ports"][0]) == {}


@pytest.mark.parametrize("count", [1, 2, 33])
def test_capture_takes_counts_that_the_nic_cannot_give(lab, mixed, count):
    report = lab.run("capture", *STRICT, f"--vdev=net_strict0,rx={mixed}", "--",
                     "-w", "out.pcap", "-c", count)
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed)[:count]
    assert drops(report["ports"][0]) == {"past_count": -count % 4}
    assert report["ports"][0]["rx_packets"] == count + -count % 4


def test_capture_takes_chains_and_needs_no_interrupts(lab):
    frames = udp_frames([60, 9000, 15000, 60])
    write_pcap(lab.path / "in.pcap", frames)
    lab.run("capture", *STRICT, "--vdev=net_strict0,rx=in.pcap,interrupts=0", "--",
            "-w", "out.pcap", "-c", 4, "udp dst port 9")
    assert read_pcap(lab.path / "out.pcap") == frames


def test_an_mtu_past_the_nic_is_refused(lab):
    l2fwd = lab.launch("l2fwd", *STRICT, "--vdev=net_strict0", "--", "--mtu", 16000)
    l2fwd.finish(2)
    assert "net_strict0 takes at most 15854" in l2fwd.log
