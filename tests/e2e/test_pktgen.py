# SPDX-License-Identifier: BSD-3-Clause
import gzip
import signal
import subprocess

import pytest

from lab import drops, hashes, read_pcap, tshark, wait_for
from make_capture import mixed_frames, udp_frames, write_pcap

SINK = ["-i", "net_pcap0,tx_pcap=out.pcap"]


@pytest.mark.parametrize("size", [64, 65, 1518, 9018])
def test_frames_are_valid_udp_of_the_size_asked(lab, size):
    lab.run("pktgen", *SINK, "--count", 2, "--size", size, "--mtu", 9000,
            "--src-mac", "02:00:00:00:00:AA", "--dst-mac", "ff-ff-ff-ff-ff-ff")
    assert tshark(lab.path / "out.pcap", "frame.len", "eth.src", "eth.dst", "ip.checksum.status",
                  "udp.checksum.status", "udp.length",
                  options=["ip.check_checksum:TRUE", "udp.check_checksum:TRUE"]) == [
        [str(size - 4), "02:00:00:00:00:aa", "ff:ff:ff:ff:ff:ff", "1", "1", str(size - 38)]] * 2


def test_counts_are_exact_on_three_queues_into_a_small_ring(lab):
    receiver, total = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only"), 0
    for count in (0, 1, 31, 33, 1001):
        report = lab.run("pktgen", "-i", "vecring:t/l,lines=64", "--queues", 3, "--count", count)
        total += count
        assert report["ports"][0]["tx_packets"] == count
        wait_for(lambda: receiver.port()["rx_packets"] == total, f"{total} frames")
    assert receiver.stop()["ports"][0]["rx_bytes"] == 60 * total


@pytest.mark.parametrize("rate, queues", [("2kpps", 1), ("2000pps", 3), ("1.344Mbps", 2)])
def test_the_rate_sets_the_schedule(lab, rate, queues):
    report = lab.run("pktgen", "-i", "vecring:t/l,master", "-i", "vecring:t/l", "--rate", rate,
                     "--queues", queues, "--count", 501)
    # Frame 500 is due at a quarter of a second. A busy machine can only make it later.
    assert report["seconds"] >= 0.2499
    assert report["ports"][1]["rx_packets"] == 501


def test_the_duration_admits_the_frames_due_within_it(lab):
    pktgen = lab.launch("pktgen", *SINK, "--rate", "10pps", "--duration", 0.55)
    report = pktgen.finish()
    assert report["ports"][0]["tx_packets"] == 6 or "could not keep up" in pktgen.log
    assert report["seconds"] >= 0.55


def test_it_says_when_it_cannot_keep_up(lab):
    pktgen = lab.launch("pktgen", "-i", "net_null0,no-rx=1", "--rate", "5Gpps", "--duration", 0.2)
    pktgen.finish()
    assert "could not keep up" in pktgen.log


def test_it_waits_for_a_peer_but_not_for_ever(lab):
    waiting = lab.start("pktgen", "-i", "vecring:t/l", "--count", 5)
    assert lab.run("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--count", 5)
    waiting.finish()

    lonely = lab.launch("pktgen", "-i", "vecring:t/l", "--count", 5, "--link-wait", 0.1)
    assert lonely.finish(1)["ports"][0]["tx_packets"] == 0
    assert "start the other end" in lonely.log
    assert lab.start("pktgen", "-i", "vecring:t/l").stop(signal.SIGTERM)["seconds"] < 1


@pytest.mark.parametrize("kind", ["pcapng", "nsecpcap", "modpcap", "gzip"])
def test_replay_reads_each_kind_of_file(lab, mixed, kind):
    path = lab.path / "converted"
    if kind == "gzip":
        path.write_bytes(gzip.compress(mixed.read_bytes()))
    else:
        subprocess.run(["editcap", "-F", kind, mixed, path], check=True)
    lab.run("pktgen", *SINK, "--pcap", path, "--speed", "max", "--loop", 2)
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed) * 2


def test_replay_loops_over_a_file_larger_than_its_buffer(lab):
    frames = mixed_frames(12000)
    write_pcap(lab.path / "big.pcap", frames)
    assert (lab.path / "big.pcap").stat().st_size > 4 << 20
    lab.run("pktgen", *SINK, "--pcap", "big.pcap", "--speed", "max", "--loop", 3, "--count", 30000)
    assert read_pcap(lab.path / "out.pcap") == (frames * 3)[:30000]


def test_replay_keeps_recorded_gaps(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60] * 4), [5000000, 5100000, 10, 5400000])
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--speed", 2, "--loop", 2)
    assert report["ports"][0]["tx_packets"] == 8 and report["seconds"] >= 0.4


def test_replay_counts_and_names_what_it_skips(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60, 9000, 61, 9500, 62]))
    subprocess.run("editcap -s 9100 in.pcap cut.pcapng && editcap -T rawip in.pcap raw.pcapng && "
                   "mergecap -a -w all.pcapng raw.pcapng cut.pcapng && truncate -s -9 all.pcapng",
                   shell=True, check=True, cwd=lab.path)
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "all.pcapng", "--speed", "max")
    assert drops(pktgen.finish()["ports"][0]) == {
        "replay_link_type": 5, "replay_oversize": 1, "replay_truncated": 1, "replay_damaged": 1}
    assert hashes(lab.path / "out.pcap") == hashes(lab.path / "in.pcap", "frame.len < 62")
    assert "raise --mtu" in pktgen.log and "the file is cut short" in pktgen.log


def test_a_replay_that_sends_nothing_fails(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([9000]))
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.pcap", "--loop", 10**15)
    assert drops(pktgen.finish(1)["ports"][0]) == {"replay_oversize": 1}
