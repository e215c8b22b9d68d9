# SPDX-License-Identifier: BSD-3-Clause
"""--measure and --rfc2544, through devices whose faults are known."""

import csv
import re
import signal
import sys
from html.parser import HTMLParser

import pytest

from lab import ROOT, wait_for

THROUGH = ["-i", "vecring:t/in", "-i", "vecring:t/out"]
LOOP = ["-i", "vecring:t/l,master", "-i", "vecring:t/l"]
COUNTS = ["sent", "received", "lost", "duplicated", "reordered"]
FAULTS = ["--delay", 0.001, "--drop", 5, 500, 501, "--duplicate", 7, 999, "--swap", 100,
          "--strays", 1, 500]


def relay(lab, *faults):
    return lab.spawn(sys.executable, ROOT / "tests" / "e2e" / "relay.py",
                     ROOT / "build" / "release" / "lib" / "vecring" / "libvecring.so",
                     *faults).ready()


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


def test_a_receiver_misses_a_named_stream_that_never_comes(lab):
    (lab.path / "a.conf").write_text("[stream here]\n[stream gone]\n")
    receiver = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--measure",
                         "--conf", "a.conf", "--max-loss", 0, "--count", 5)
    lab.run("pktgen", "-i", "vecring:t/l", "--measure", "--count", 5, "--linger", 0.001)
    receiver.finish(3)
    assert "stream gone: --max-loss is missed" in receiver.log


def test_rfc2544_bursts_follow_the_rate_that_was_reached(lab):
    report = lab.run("pktgen", *LOOP, "--rfc2544", "--tests", "loss,back-to-back", "--size", 1518,
                     "--rate", "10Gpps", "--duration", 0.1)
    size, = report["rfc2544"]["sizes"]
    assert size["loss_limit"] == size["back_to_back"]["limit"] == "generator"
    assert size["back_to_back"]["frames"] <= size["loss"][0]["pps"] * 0.1 + 1


def test_a_gate_does_not_pass_on_nothing(lab):
    lab.launch("pktgen", "-i", "vecring:t/l", "--rx-only", "--measure", "--max-loss", 0,
               "--duration", 0.05).finish(3)


def test_rfc2544_finds_a_policers_rate_and_burst(lab):
    relay(lab, "--police", 5000, 100)
    pktgen = lab.launch("pktgen", *THROUGH, "--rfc2544", "--size", 128, "--rate", "20kpps",
                        "--duration", 0.2, "--linger", 0.2, "--resolution", 5, "--csv", "out.csv")
    report = pktgen.finish()["rfc2544"]
    size, = report["sizes"]
    # A trial's first 100 frames are free. A stall of the sender makes a burst, and so a loss.
    assert 1000 <= size["throughput"]["pps"] <= 5510 and size["throughput"]["limit"] == "device"
    assert 95 <= size["back_to_back"]["frames"] <= 300
    assert size["loss"][0]["percent"] == 100 and 60 < size["loss"][0]["loss_percent"] < 80
    assert size["latency_ns"]["samples"] > 0 and report["complete"]
    assert re.search(r"test 2 of 4, about \d+:\d\d left", pktgen.log)
    with (lab.path / "out.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert int(rows[0]["value"]) == size["throughput"]["pps"]
    assert {row["test"] for row in rows} == {"throughput", "latency", "loss", "back-to-back"}


def test_csv_and_json_round_a_rate_alike(lab):
    relay(lab)
    report = lab.run("pktgen", *THROUGH, "--rfc2544", "--tests", "throughput", "--size", 64,
                     "--rate", "100.5pps", "--duration", 0.2, "--linger", 0.2, "--csv", "out.csv")
    with (lab.path / "out.csv").open() as file:
        rate = int(next(csv.DictReader(file))["value"])
    assert rate == report["rfc2544"]["sizes"][0]["throughput"]["pps"]


def test_late_frames_of_one_trial_hide_no_loss_in_the_next(lab):
    """After 20 to learn from, 5 frames of the first trial arrive in the second, which loses 5."""
    relay(lab, "--drop", *range(20, 25), *range(530, 535), "--hold", 1.05)
    report = lab.run("pktgen", *THROUGH, "--rfc2544", "--tests", "loss", "--size", 64,
                     "--rate", "1kpps", "--duration", 0.5, "--linger", 0.3)
    assert [point["loss_percent"] > 0 for point in report["rfc2544"]["sizes"][0]["loss"]] == [
        True, True, False, False]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_rfc2544_says_when_the_generator_is_the_limit(lab):
    (lab.path / "a.conf").write_text("[stream <script>&]\nipv6 = yes\n")
    pktgen = lab.launch("pktgen", *LOOP, "--conf", "a.conf", "--rfc2544", "--duration", 0.1,
                        "--html", "out.html")
    sizes = pktgen.finish()["rfc2544"]["sizes"]
    assert [size["size"] for size in sizes] == [80, 128, 256, 512, 1024, 1280, 1518]
    assert {size["throughput"]["limit"] for size in sizes} == {"generator"}
    assert "the device can do more" in pktgen.log
    page = Page(lab.path / "out.html")
    assert page.tags.count("svg") == 5 and "script" not in page.tags and "<script>&" in page.text
    assert not page.attributes & {"src", "href"} and "nan" not in page.text.split()


def test_rfc2544_tells_a_device_that_pushes_back(lab):
    # Python is slower than the sender on any machine, which l2fwd is not.
    relay(lab)
    report = lab.run("pktgen", *THROUGH, "--rfc2544", "--tests", "throughput", "--size", 1518,
                     "--duration", 0.3)
    assert report["rfc2544"]["sizes"][0]["throughput"]["limit"] == "push-back"


def test_rfc2544_starts_from_the_line_rate_and_fails_if_nothing_returns(lab, nics):
    port = nics.port()
    port.cable.ours.discards = True
    pktgen = lab.launch("pktgen", *nics(port),
                        "--rfc2544", "--size", 64, "--duration", 0.02, "--linger", 0.02,
                        "--tests", "latency")
    size, = pktgen.finish(3)["rfc2544"]["sizes"]
    assert (size["offered_pps"], size["throughput"]["pps"]) == (14880952, 0)
    assert "no rate was within --max-loss" in pktgen.log


def test_an_interrupted_rfc2544_keeps_what_it_has(lab):
    pktgen = lab.launch("pktgen", *LOOP, "--rfc2544", "--duration", 0.3, "--rate", "1kpps",
                        "--html", "out.html").wait_for_log("64 B latency")
    report = pktgen.stop(status=1)["rfc2544"]
    assert not report["complete"] and "throughput" in report["sizes"][0]
    assert "cut short" in Page(lab.path / "out.html").text
