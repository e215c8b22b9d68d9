# SPDX-License-Identifier: BSD-3-Clause
"""--measure, through devices whose faults are known."""

import signal

import pytest

from devices import LOOP, THROUGH, relay
from lab import wait_for

COUNTS = ["sent", "received", "lost", "duplicated", "reordered"]
FAULTS = ["--delay", 0.001, "--drop", 5, 500, 501, "--duplicate", 7, 999, "--swap", 100,
          "--strays", 1, 500]


def counts(measure):
    return [measure[key] for key in COUNTS]


def check_faults(measure):
    assert counts(measure) == [1000, 997, 3, 2, 1] and measure["stray"] == 4
    latency = measure["latency_ns"]
    assert latency["samples"] == 997
    assert 10**6 <= latency["min"] <= latency["p50"] <= latency["p99"] <= latency["max"] < 10**10
    assert latency["min"] <= latency["mean"] <= latency["max"]
    assert latency["jitter"] == latency["p99"] - latency["min"]
    assert [counts(stream) for stream in measure["streams"]] == [counts(measure)]


@pytest.mark.parametrize("options", [[], ["--proto", "tcp", "--ipv6", "--vlan", "1,2"],
                                     ["--proto", "icmp", "--size", "imix"]])
def test_a_relays_faults_are_counted_exactly(lab, options):
    relay(lab, *FAULTS)
    report = lab.run("pktgen", *THROUGH, "--measure", "--count", 1000, "--rate", "20kpps", *options)
    check_faults(report["measure"])
    assert report["ports"][0]["tx_packets"] == 1000


def test_the_same_between_two_processes(lab):
    relay(lab, *FAULTS)
    receiver = lab.start("pktgen", "-i", "vecring:t/out", "--rx-only", "--measure", "--count", 1000,
                         "--linger", 1, "--max-loss", "0.29%")
    sender = lab.run("pktgen", "-i", "vecring:t/in", "--measure", "--count", 1000, "--linger", 0.01)
    check_faults(receiver.finish(3)["measure"])
    assert "0.3% is over 0.29%" in receiver.log
    assert sender["measure"]["latency_ns"] == {"samples": 0, **dict.fromkeys(
        ["min", "mean", "p50", "p90", "p99", "p999", "max", "jitter"])}


def test_lost_last_frames_are_not_hidden_by_strays(lab):
    relay(lab, "--drop", 98, 99, "--strays", 0, 99)
    receiver = lab.start("pktgen", "-i", "vecring:t/out", "--rx-only", "--measure", "--count", 100,
                         "--linger", 0.5)
    lab.run("pktgen", "-i", "vecring:t/in", "--measure", "--count", 100, "--linger", 0.01)
    assert counts(receiver.finish()["measure"]) == [100, 98, 2, 0, 0]


def test_a_receiver_tells_one_run_from_the_next(lab):
    receiver = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--measure",
                         "--queues", 2)
    for queues in (1, 3):
        lab.run("pktgen", "-i", "vecring:t/l", "--measure", "--count", 5000, "--queues", queues,
                "--linger", 0.001)
    wait_for(lambda: receiver.ask("/vecnet/info")["measure"]["received"] == 10000, "the frames")
    assert counts(receiver.stop()["measure"]) == [10000, 10000, 0, 0, 0]


def test_streams_are_measured_apart_at_full_rate(lab):
    (lab.path / "a.conf").write_text('[stream <a>]\nflows = 100\n[stream "b"]\nproto = tcp\n')
    measure = lab.run("pktgen", *LOOP, "--conf", "a.conf", "--measure", "--bidir", "--queues", 3,
                      "--count", 1000000, "--max-loss", 0, "--max-latency", "max:100s")["measure"]
    assert [(stream["name"], stream["port"], *counts(stream)) for stream in measure["streams"]] == [
        (name, port, 500000, 500000, 0, 0, 0) for name in ("<a>", '"b"') for port in (0, 1)]
    assert measure["latency_ns"]["samples"] == 2000000


def test_a_signal_loses_no_frame_on_its_way(lab):
    relay(lab, "--delay", 0.1)
    pktgen = lab.start("pktgen", *THROUGH, "--measure", "--rate", "1kpps", "--max-loss", 0)
    wait_for(lambda: pktgen.port(1)["rx_packets"], "frames")
    assert pktgen.stop(signal.SIGTERM)["measure"]["lost"] == 0


@pytest.mark.parametrize("ports,limit,message", [
    (LOOP, ["--max-latency", "min:1ns"], "--max-latency is missed: min is"),
    (["-i", "net_null0"], ["--max-latency", "1s"], "no samples"),
    (["-i", "net_null0"], ["--max-loss", 99], "100% is over 99%")])
def test_a_missed_limit_exits_with_3(lab, ports, limit, message):
    pktgen = lab.launch("pktgen", *ports, "--measure", "--count", 10, "--linger", 0.2, *limit)
    assert pktgen.finish(3)["measure"]["sent"] == 10
    assert message in pktgen.log


@pytest.mark.parametrize("options,status", [(["--measure", "--max-loss", 100], 3),
                                            (["--rfc2544", "--size", 64], 1)])
def test_a_gate_does_not_pass_a_device_that_dies(lab, options, status):
    device = relay(lab)
    pktgen = lab.start("pktgen", *THROUGH, "--rate", "1kpps", "--duration", 2, "--linger", 0.1,
                       *options)
    wait_for(lambda: pktgen.port(1)["rx_packets"] > 30, "frames")
    device.kill()
    assert pktgen.finish(status).get("seconds_behind", 1) > 0


def test_a_gate_does_not_pass_on_part_of_its_count(lab):
    pktgen = lab.start("pktgen", *LOOP, "--measure", "--max-loss", 0, "--rate", "1kpps",
                       "--count", 10**6)
    wait_for(lambda: pktgen.port(1)["rx_packets"], "frames")
    assert pktgen.stop(status=3)["measure"]["lost"] == 0


def test_a_copy_on_another_port_hides_no_loss(lab):
    relay(lab, "--drop", 10, "--reflect", 20)
    report = lab.run("pktgen", *THROUGH, "--measure", "--count", 100)
    assert counts(report["measure"]) == [100, 99, 1, 1, 0]


def test_a_frame_that_was_cut_short_is_lost(lab):
    relay(lab, "--cut", 3)
    report = lab.run("pktgen", *THROUGH, "--measure", "--count", 9, "--size", 100, "--linger", 0.3)
    assert counts(report["measure"]) == [9, 8, 1, 0, 0]


@pytest.mark.parametrize("first", [0, 20, 50], ids=["start", "middle", "end"])
def test_the_longest_gap_times_an_outage(lab, first):
    relay(lab, "--drop", *range(first, first + 50))

    def gap():
        measure = lab.run("pktgen", *THROUGH, "--measure", "--count", 100, "--rate", "100pps",
                          "--linger", 0.3)["measure"]
        assert measure["streams"][0]["longest_gap_ns"] == measure["longest_gap_ns"]
        return measure["longest_gap_ns"]

    # The second run loses nothing.
    assert 0.4e9 < gap() < 0.9e9 and 0.009e9 < gap() < 0.4e9


def test_a_receiver_misses_a_named_stream_that_never_comes(lab):
    (lab.path / "a.conf").write_text("[stream here]\n[stream gone]\n")
    receiver = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--measure",
                         "--conf", "a.conf", "--max-loss", 0, "--count", 5)
    lab.run("pktgen", "-i", "vecring:t/l", "--measure", "--count", 5, "--linger", 0.001)
    receiver.finish(3)
    assert "stream gone: --max-loss is missed" in receiver.log


def test_a_gate_does_not_pass_on_nothing(lab):
    lab.launch("pktgen", "-i", "vecring:t/l", "--rx-only", "--measure", "--max-loss", 0,
               "--duration", 0.05).finish(3)
