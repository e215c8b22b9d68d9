# SPDX-License-Identifier: BSD-3-Clause
import random
import signal

import pytest

from lab import EAL, drops, read_pcap, wait_for
from make_capture import udp_frame

PAIR = ["-i", "vecring:t/in,master", "-i", "vecring:t/out,master"]


def mac(port):
    return bytes([0x02, 0x82, 0x59, 0x90, 0, port])


def run_as_dpdk(lab, nics, *options):
    """Four ports each get a frame for itself and one for a stranger. Returns what each one sent."""
    ports = [nics.port() for _ in range(4)]
    frames = [[udp_frame(length, random.Random(port), destination)
               for length, destination in [(60, mac(port)), (61, mac(99))]] for port in range(4)]
    l2fwd = lab.start("l2fwd", "-n", 4, *nics(*ports), *options)
    used = [port["port"] for port in l2fwd.ctl("port", "list")["ports"]]
    for number in used:
        ports[number].cable.send(frames[number])
        wait_for(ports[number].cable.is_empty, "the NIC to take the frames")
    l2fwd.stop()
    return frames, {number: ports[number].cable.received() for number in used}


def rewritten(frame, port):
    return bytes([2, 0, 0, 0, 0, port]) + mac(port) + frame[12:]


def test_dpdk_l2fwd_defaults_rewrite_and_are_not_promiscuous(lab, nics):
    given, sent = run_as_dpdk(lab, nics, "-p", "0xd", "-q", 8, "-T", 0)
    assert sent == {0: [rewritten(given[2][0], 0)], 2: [rewritten(given[0][0], 2)],
                    3: [rewritten(given[3][0], 3)]}


def test_dpdk_l2fwd_options(lab, nics):
    given, sent = run_as_dpdk(lab, nics, "-Pq2", "-pf", "--no-mac-updating",
                              "--portmap=(0,2)(1, 3)")
    assert sent == {0: given[2], 2: given[0], 1: given[3], 3: given[1]}


def test_named_ports_follow_the_eal_ports(lab):
    report = lab.start("l2fwd", *EAL, "--vdev=net_ring0", "--", *PAIR, "--portmap", "(0,2)").stop()
    assert [(port["port"], port["name"]) for port in report["ports"]] == [
        (0, "net_ring0"), (1, "vecring:t/in"), (2, "vecring:t/out")]


def test_mac_updating_can_be_asked_for(lab):
    lab.start("l2fwd", *PAIR[:3], PAIR[3] + ",mac=02:82:59:90:00:01", "--mac-updating")
    capture = lab.start("capture", "-i", "vecring:t/out", "-w", "out.pcap", "-c", 1)
    lab.run("pktgen", "-i", "vecring:t/in", "--count", 1)
    capture.finish()
    frame, = read_pcap(lab.path / "out.pcap")
    assert frame == rewritten(frame, 1)


def test_a_reader_that_pauses_loses_nothing(lab):
    l2fwd = lab.start("l2fwd", *PAIR, "--push-back", 60)
    reader = lab.start("pktgen", "-i", "vecring:t/out", "--rx-only", "--count", 200000)
    reader.wait_for_link().pause()
    sender = lab.start("pktgen", "-i", "vecring:t/in", "--count", 200000)
    # Two rings of 26,214 short frames fill, and then the sender has to wait.
    wait_for(lambda: sender.port()["tx_packets"] > 52000, "the rings to fill")
    assert sender.port()["tx_packets"] < 53000
    reader.send(signal.SIGCONT)
    sender.finish()
    assert reader.finish()["ports"][0]["rx_packets"] == 200000
    assert [drops(port) for port in l2fwd.stop()["ports"]] == [{}, {}]


def test_push_back_outlasts_the_sender(lab):
    l2fwd = lab.start("l2fwd", *PAIR, "--push-back", 60)
    lab.run("pktgen", "-i", "vecring:t/in", "--count", 2500)
    seconds = l2fwd.ask("/vecnet/info")["nanoseconds"] / 1e9
    wait_for(lambda: l2fwd.ask("/vecnet/info")["nanoseconds"] / 1e9 > seconds + 1,
             "longer than the driver would wait by default")
    lab.run("pktgen", "-i", "vecring:t/out", "--rx-only", "--count", 2500)
    assert [drops(port) for port in l2fwd.stop()["ports"]] == [{}, {}]


def test_a_blocked_output_does_not_hold_up_other_pairs(lab):
    l2fwd = lab.start("l2fwd", *PAIR, "-i", "vecring:t/echo,master", "--push-back", 3600)
    lab.start("pktgen", "-i", "vecring:t/in")
    wait_for(lambda: l2fwd.port(0)["rx_packets"], "a burst that cannot leave")
    port, = lab.run("pktgen", "-i", "vecring:t/echo", "--count", 100000)["ports"]
    assert port["rx_packets"] == 100000
    entered, left, _ = l2fwd.stop()["ports"]
    assert drops(left) == {"tx_link_down": entered["rx_packets"]}


@pytest.mark.parametrize("reader_state", ["stuck", "killed", "absent"])
def test_a_dead_reader_blocks_nothing_and_all_is_counted(lab, reader_state):
    l2fwd = lab.start("l2fwd", *PAIR)
    if reader_state != "absent":
        reader = lab.start("pktgen", "-i", "vecring:t/out", "--rx-only").wait_for_link()
        l2fwd.wait_for_link(1)
        reader.pause()
    lab.run("pktgen", "-i", "vecring:t/in", "--count", 300000)
    wait_for(lambda: l2fwd.port(0)["rx_packets"] == 300000, "all frames")
    if reader_state == "killed":
        reader.kill()
        l2fwd.wait_for_link(1, "down")
    left = l2fwd.stop()["ports"][1]
    taken = left["tx_packets"]
    assert drops(left) == {
        "stuck": {"tx_full": 300000 - taken},
        "killed": {"tx_full": 300000 - taken, "tx_unread": taken},
        "absent": {"tx_link_down": 300000},
    }[reader_state]


def test_queues_on_several_workers(lab):
    l2fwd = lab.start("l2fwd", *EAL, "--", *PAIR, "--queues", 3)
    report = lab.run("pktgen", "-i", "vecring:t/in", "-i", "vecring:t/out", "--queues", 4,
                     "--count", 400003)
    assert report["ports"][1]["rx_packets"] == l2fwd.stop()["ports"][1]["tx_packets"] == 400003
