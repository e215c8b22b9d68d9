# SPDX-License-Identifier: BSD-3-Clause
"""--rfc2544, through devices whose limits are known."""

import csv
import re

import pytest

from devices import LOOP, THROUGH, Page, relay
from lab import read_records, tshark

QUICK = ["--rfc2544", "--tests", "throughput", "--linger", 0.2]


def sections(report):
    return {departure["section"] for departure in report["rfc2544"]["departures"]}


def test_rfc2544_bursts_follow_the_rate_that_was_reached(lab):
    report = lab.run("pktgen", *LOOP, "--rfc2544", "--tests", "loss,back-to-back", "--size", 1518,
                     "--rate", "10Gpps", "--duration", 0.1)
    size, = report["rfc2544"]["sizes"]
    assert size["loss_limit"] == size["back_to_back"]["limit"] == "generator"
    assert size["back_to_back"]["frames"] <= size["loss"][0]["pps"] * 0.1 + 1


@pytest.mark.slow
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
    """After 20 to prime it, 5 frames of the first trial arrive in the second, which loses 5."""
    relay(lab, "--drop", *range(20, 25), *range(530, 535), "--hold", 1.05)
    report = lab.run("pktgen", *THROUGH, "--rfc2544", "--tests", "loss", "--size", 64,
                     "--rate", "1kpps", "--duration", 0.5, "--linger", 0.3)
    assert [point["loss_percent"] > 0 for point in report["rfc2544"]["sizes"][0]["loss"]] == [
        True, True, False, False]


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


@pytest.mark.slow
def test_strict_trials_keep_the_rfcs_waits_and_send_its_frame(lab):
    report = lab.run("pktgen", "-i", "net_pcap0,tx_pcap=0.pcap", "-i", "net_pcap1,tx_pcap=1.pcap",
                     "--rfc2544", "--strict", "--tests", "loss", "--size", 64, "--rate", "100pps",
                     "--duration", 0.1, "--dut", "none")
    learning = [when for when, _ in read_records(lab.path / "1.pcap")]
    sent = [when for when, _ in read_records(lab.path / "0.pcap")]
    assert len(learning) == 2 and sent[0] - learning[0] > 1.9
    assert learning[1] - sent[19] > 2 + 5 - 0.1 and sent[20] - learning[1] > 1.9
    assert tshark(lab.path / "0.pcap", "udp.srcport", "udp.dstport", "ip.ttl")[0] == [
        "49184", "7", "10"]
    assert read_records(lab.path / "0.pcap")[0][1][56:] == bytes(range(4))
    assert not sections(report) & {"7", "8", "23"} and {"9.1", "24", "26.1"} <= sections(report)


def test_strict_tests_are_repeated_as_the_rfc_says(lab):
    pktgen = lab.launch("pktgen", *LOOP, "--rfc2544", "--strict", "--size", 64, "--rate", "1kpps",
                        "--tests", "latency,back-to-back", "--duration", 0.02, "--settle", 0,
                        "--learn-wait", 0, "--linger", 0.04)
    report = pktgen.finish()
    size, = report["rfc2544"]["sizes"]
    assert pktgen.log.count("B latency:") == 20 and pktgen.log.count("B back-to-back:") >= 50
    latency = size["latency_ns"]
    assert latency["samples"] > 100
    assert latency["min"] <= size["tagged_latency_ns"] <= latency["max"]
    texts = [departure["text"] for departure in report["rfc2544"]["departures"]]
    assert "latency trials lasted 0.04 s, not 120 s" in texts
    assert not [text for text in texts if "the number of" in text]


def test_a_quick_run_lists_its_departures_everywhere_and_tries_imix(lab):
    pktgen = lab.launch("pktgen", *LOOP, "--rfc2544", "--size", "imix", "--rate", "12Mbps",
                        "--duration", 0.1, "--max-loss", 1, "--html", "out.html",
                        "--csv", "out.csv")
    report = pktgen.finish()
    assert sections(report) == {"7", "8", "9.1", "11", "12", "14", "20", "21", "23", "24", "26.1",
                                "26.2", "26.4", "26.5", "26.6"}
    page = Page(lab.path / "out.html").text
    assert all(departure["text"] in page and departure["text"] in pktgen.log
               for departure in report["rfc2544"]["departures"])
    size, = report["rfc2544"]["sizes"]
    assert (size["imix"], size["size"], size["offered_pps"]) == (True, 362, 3928)
    port = report["ports"][0]
    assert 330 < port["tx_bytes"] / port["tx_packets"] < 390
    assert "throughput,imix,3928,pps" in (lab.path / "out.csv").read_text()


def check_shaped_rate(run, pps):
    """A stall of the machine makes a burst, and so a lower result, but never a higher one."""
    for _ in range(4):
        found = run()["rfc2544"]["sizes"][0]["throughput"]
        assert found["pps"] <= pps * 1.05 and found["limit"] == "device"
        if found["pps"] >= pps * 0.95:
            return
    pytest.fail(f"found only {found}")


def test_a_linux_bridge_floods_no_test_frame_and_its_shaper_is_found(lab, namespace):
    home, device = namespace(), namespace()
    device.run("ip link add name br0 up type bridge mcast_snooping 0")
    for name in ("in", "out", "other"):
        home.cable(f"v-{name}", device)
        device.run(f"ip link set v-{name} master br0")
    # 2000 frames of 500 bytes a second, and room for 35 more.
    device.run("tc qdisc add dev v-out root tbf rate 8mbit burst 10000 limit 7500")
    watcher = home.tcpdump("flooded.pcap", name="v-other")

    def run():
        return lab.run("pktgen", "-i", "v-in", "-i", "v-out", *QUICK, "--size", 504, "--rate",
                       "3.1kpps", "--duration", 0.5, "--resolution", 4, "--dst-mac",
                       "02:00:00:00:01:00-02:00:00:00:01:03", prefix=home.enter)

    check_shaped_rate(run, 2000)
    watcher.stop()
    assert tshark(lab.path / "flooded.pcap", "eth.type") == [["0x88b5"]] * 4


@pytest.mark.slow
def test_vecnets_switch_floods_no_test_frame_and_its_policer_is_found(lab):
    switch = lab.start("l2fwd", "--mode", "switch",
                       "-i", "vecring:t/in,master,rate=2kpps,rate-burst=0.03",
                       "-i", "vecring:t/out,master", "-i", "net_null0,no-rx=1")
    check_shaped_rate(lambda: lab.run("pktgen", *THROUGH, *QUICK, "--size", 64, "--rate", "3.1kpps",
                                      "--duration", 1, "--resolution", 4), 2000)
    assert [port["switch"]["flooded"] for port in switch.stop()["ports"]] == [0, 1, 0]
