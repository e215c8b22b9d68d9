# SPDX-License-Identifier: BSD-3-Clause
"""Whether a run passes, and how the reports say so."""

import shlex
from xml.etree import ElementTree

import pytest

from devices import LOOP, THROUGH, Page, relay
from lab import on_time, wait_for
from make_capture import udp_frames, write_pcap

NULL = ["-i", "net_null0,no-rx=1"]


def cases(path):
    """What each test case of a JUnit file came to. The totals must agree."""
    suite = ElementTree.parse(path).find("testsuite")
    found = {case.get("name"): case[0].tag for case in suite}
    assert [int(suite.get(key)) for key in ("tests", "failures", "errors")] == [
        len(found), *(list(found.values()).count(tag) for tag in ("failure", "error"))]
    return found


@pytest.mark.parametrize("length", [["--duration", 0.2], ["--count", 200]])
def test_a_rate_that_was_kept_meets_itself_and_no_more(lab, length):
    def run(least):
        pktgen = lab.launch("pktgen", *NULL, "--rate", "1kpps", "--size", 105, *length,
                            "--min-rate", least)
        return {**pktgen.finish(pktgen.popen.wait()), "status": pktgen.popen.returncode}

    assert on_time(lambda: run("1Mbps"))["status"] == 0
    report = on_time(lambda: run("1.02kpps"))
    assert report["status"] == 3
    assert [(each["subject"], each["met"]) for each in report["limits"]] == [("port 0", False)]


def test_with_stamps_only_frames_that_come_back_count(lab):
    relay(lab, "--police", 273, 1)
    pktgen = lab.launch("pktgen", *THROUGH, "--measure", "--rate", "2kpps", "--duration", 0.5,
                        "--linger", 0.2, "--min-rate", "1kpps")
    pktgen.finish(3)
    assert " pps is under 1 kpps" in pktgen.log


def test_a_sender_a_replay_and_a_receiver_each_miss_a_rate(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60] * 3), [0, 50000, 100000])
    lab.launch("pktgen", *NULL, "--rate", "10Gpps", "--duration", 0.1,
               "--min-rate", "10Gpps").finish(3)
    for least, status in ("1pps", 0), ("1kpps", 3):
        lab.launch("pktgen", *NULL, "--pcap", "in.pcap", "--min-rate", least).finish(status)
        receiver = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--measure",
                             "--count", 50, "--min-rate", least)
        lab.run("pktgen", "-i", "vecring:t/l", "--measure", "--count", 50, "--rate", "100pps",
                "--linger", 0.001)
        receiver.finish(status)


def test_a_few_frames_do_not_pass_for_a_higher_rate(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60] * 3), [0, 100000, 200000])
    for options in (["--rate", "10pps", "--count", 3], ["--rate", "10pps", "--duration", 0.21],
                    ["--pcap", "in.pcap"]):
        lab.launch("pktgen", *NULL, *options, "--min-rate", "11pps").finish(3)


def test_frames_that_wait_in_a_links_ring_do_not_count(lab):
    pktgen = lab.start("pktgen", "-i", "vecring:t/l,master", "--rate", "1kpps", "--count", 100,
                       "--min-rate", "1pps")
    lab.end("vecring:t/l")
    pktgen.finish(3)
    assert "its peer has not read the last 100 frames" in pktgen.log


@pytest.mark.parametrize("dies", [False, True])
def test_a_run_whose_port_stops_taking_frames_fails(lab, dies):
    peer = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only")
    pktgen = lab.start("pktgen", "-i", "vecring:t/l", "--duration", 2, "--junit", "out.xml")
    wait_for(lambda: pktgen.port()["tx_packets"], "frames")
    peer.kill() if dies else peer.pause()
    pktgen.finish(1)
    assert "the port had stopped taking frames" in pktgen.log
    assert cases(lab.path / "out.xml") == {"the run": "error"}


def test_junit_has_a_case_for_each_limit(lab):
    (lab.path / "a.conf").write_text('[stream <a>&"]\n[stream b]\n')
    lab.launch("pktgen", *LOOP, "--conf", "a.conf", "--measure", "--count", 100, "--max-loss", 0,
               "--max-latency", "1ns", "--junit", "out.xml", "--dut", "\x01\udcff<x>").finish(3)
    assert cases(lab.path / "out.xml") == {"the run": "system-out", **{
        f"{subject}: {limit}": tag for subject in ('stream <a>&"', "stream b", "in all")
        for limit, tag in (("--max-loss", "system-out"), ("--max-latency", "failure"))}}


def test_junit_tells_of_a_link_that_never_came_up(lab):
    lab.launch("pktgen", "-i", "vecring:t/l", "--link-wait", 0.05, "--junit", "out.xml").finish(1)
    assert "the link stayed down" in ElementTree.parse(lab.path / "out.xml").find(".//error").text


@pytest.mark.parametrize("least,status,word", [("500kbps", 0, "PASS"), ("2Mbps", 3, "FAIL")])
def test_a_search_is_judged_for_each_size_and_its_page_says_so_first(lab, least, status, word):
    pktgen = lab.launch("pktgen", *LOOP, "--rfc2544", "--tests", "throughput", "--size", "64,imix",
                        "--rate", "1624pps", "--duration", 0.3, "--min-rate", least,
                        "--dut", "Bob's <b>switch", "--html", "out.html", "--junit", "out.xml")
    report = pktgen.finish(status)
    found = cases(lab.path / "out.xml")
    assert found["64 B: --min-rate"] == ("failure" if status else "system-out")
    assert found["imix: --min-rate"] == "system-out"
    text = Page(lab.path / "out.html").text.split("RFC 2544 report")[-1]
    assert text.split(":")[0].strip() == word and report["dut"] in text
    assert shlex.split(text.split("Command")[1].splitlines()[0]) == pktgen.popen.args
    assert " kpps" in pktgen.log and "Mpps" not in pktgen.log + text
