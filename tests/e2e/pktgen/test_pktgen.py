# SPDX-License-Identifier: BSD-3-Clause
import signal
import time
from collections import Counter

import pytest

from lab import on_time, read_pcap, read_times, tshark, wait_for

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


def test_a_bit_rate_holds_over_mixed_sizes(lab):
    # 8 Mbit/s is a byte a microsecond, and a frame has 24 more on the wire.
    report = lab.run("pktgen", *SINK, "--size", "imix", "--rate", "8Mbps", "--count", 600)
    due = sum(len(frame) + 24 for frame in read_pcap(lab.path / "out.pcap")[:-1]) / 1e6
    assert due <= report["seconds"]
    report = on_time(lambda: lab.run(
        "pktgen", "-i", "net_null0,no-rx=1", "--size", "imix", "--rate", "8Mbps", "--queues", 2,
        "--duration", (7 * 84 + 4 * 614 + 1538) * 50 / 1e6))
    assert report["ports"][0]["tx_packets"] == 600


@pytest.mark.parametrize("queues", [1, 2])
@pytest.mark.parametrize("rate,seconds,frames", [("1pps", 1.5, 2), ("1kpps", 0.3, 300),
                                                 ("1Mpps", 0.3, 300000)])
def test_a_rate_gives_its_frames_on_any_number_of_queues(lab, rate, seconds, frames, queues):
    report = on_time(lambda: lab.run("pktgen", "-i", "net_null0,no-rx=1", "--rate", rate,
                                     "--queues", queues, "--duration", seconds))
    assert report["ports"][0]["tx_packets"] == frames


@pytest.mark.alone
def test_a_low_rate_is_smooth_and_a_stall_is_made_up_only_in_part(lab):
    pktgen = lab.start("pktgen", *SINK, "--rate", "1kpps", "--count", 1500)
    wait_for(lambda: pktgen.port()["tx_packets"] > 50, "some frames")
    pktgen.pause()
    time.sleep(1)  # the stall under test
    pktgen.send(signal.SIGCONT)
    assert pktgen.finish()["seconds_behind"] > 0.9 and "could not keep up" in pktgen.log
    times = read_times(lab.path / "out.pcap")
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    after = times[gaps.index(max(gaps)) + 1:]
    assert all(when - after[0] >= (number - 100) / 1000 for number, when in enumerate(after))
    assert sorted(gaps)[len(gaps) // 2] > 0.0005


def test_streams_share_a_count_by_their_rates(lab):
    (lab.path / "a.conf").write_text("""
        count = 1000
        dst-port = 7
        [stream voice]
        rate = 30kpps
        vlan = 10
        [Stream bulk]
        rate = 10kpps
        proto = TCP
        size = 1518
        dst_ip = 2001:db8::1
    """)
    lab.run("pktgen", *SINK, "--conf", "a.conf")
    assert Counter(map(tuple, tshark(lab.path / "out.pcap", "frame.len", "vlan.id", "udp.dstport",
                                     "tcp.dstport", "ipv6.dst"))) == {
        ("60", "10", "7", "", ""): 750, ("1514", "", "", "7", "2001:db8::1"): 250}


def test_bidir_sends_the_reverse_from_the_second_port(lab):
    lab.run("pktgen", *SINK, "-i", "net_pcap1,tx_pcap=back.pcap", "--bidir", "--count", 1)
    fields = ["eth.src", "ip.src", "udp.srcport", "eth.dst", "ip.dst", "udp.dstport"]
    (there,), (back,) = (tshark(lab.path / name, *fields) for name in ("out.pcap", "back.pcap"))
    assert back == there[3:] + there[:3]
