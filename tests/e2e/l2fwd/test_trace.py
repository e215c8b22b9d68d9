# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-ctl trace and capture, and Wireshark's extcap."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

import frames
from lab import BUILD, EAL, drops, statistics, tshark, wait_for
from switch import BROADCAST, Switch, frame, start_reader, text


def traced(switch, number, *sent, words=()):
    trace = switch.reader("trace", "--json", "-c", len(sent), *words)
    switch.ends[number].send(*sent)
    trace.finish()
    return [json.loads(line) for line in trace.lines()]


def test_a_trace_tells_each_frames_way(lab):
    switch = Switch(lab,
                    ["vlan=10,label=web", "trunk=10,20", f"vlan=10,static={text(3)}", "vlan=20"])
    switch.send(1, frame(2, BROADCAST, 10), frame(4, BROADCAST, 20))
    lines = traced(switch, 0, *(frame(1, to) for to in (BROADCAST, 2, 3, 9)))
    assert [(line["port"], line["label"], line["vlan"], line["source"], line["table"],
             line["table_port"], sorted(line["outputs"]), line["drop"]) for line in lines] == [
        (0, "web", 10, text(1), *way, None) for way in (
            ("group", None, [1, 2]), ("learned", 1, [1]), ("static", 2, [2]),
            ("unknown", None, [1, 2]))]
    assert switch.ends[1].receive()[1] == frame(1, 2, 10)

    trace = switch.reader("trace", "web", "-c", 1, "ether", "dst", text(4))
    switch.ends[3].send(frame(5, 4))
    switch.ends[0].send(frame(1, 2), frame(1, 4))
    trace.finish()
    line, = trace.lines()
    assert line[16:].startswith(f"from port 0 (web) {text(1)} > {text(4)} in VLAN 10, ethertype")
    assert "unknown, but port 1 (vecring:t/p1) has it in VLAN 20 | flooded to port " in line


def test_a_flood_says_whom_it_was_kept_from_and_expressions_see_past_a_tag(lab):
    switch = Switch(lab, ["isolated", "isolated,label=b", ""])
    line, = traced(switch, 0, frames.ip(text(2), 17, frames.udp(9), tags=[7]), words=["udp"])
    assert (line["outputs"], line["withheld"]) == ([2], "port 1 (b) is isolated, as this port is")


def test_a_reader_whose_pipe_is_full_can_be_interrupted(lab):
    switch = Switch(lab, [""])
    reader = switch.reader("trace", stdout=subprocess.PIPE)
    switch.send(0, *[frame(1)] * 2000)
    reader.stop(status=1)
    assert "gave up on the last frames" in reader.log


IP = frames.ip(text(2), 17, frames.udp(9), source="10.0.0.66")


@pytest.mark.parametrize("first, second, sent, drop, words", [
    ("vlan=10", "vlan=20", frame(1), "switch_no_output", "no other port is in VLAN 10"),
    ("vlan=10", "", frame(1, 2, 20), "switch_vlan",
     "tagged 20, and this is an access port in VLAN 10"),
    ("trunk=10", "", frame(1), "switch_vlan", "no VLAN tag"),
    ("trunk=10", "", frame(1, 2, 20), "switch_vlan", "not in the port's trunk=10"),
    ("", "", frame(1, 1), "switch_no_output", "the port that it came from"),
    ("", "", frame(BROADCAST), "switch_malformed", "group address"),
    ("", "", frame(1, b"\1\x80\xc2\0\0\2"), "switch_no_output", "for the switch itself"),
    ("uplink", "uplink", frame(1), "switch_no_output", "is an uplink"),
    ("isolated", "isolated", frame(1), "switch_isolated", "is isolated"),
    (f"static={text(5)},check-source", "", frame(1), "switch_spoofed", f"{text(1)} is not in"),
    ("ip=10.0.0.1", "", IP, "switch_spoofed",
     "claims 10.0.0.66, which is not in the port's ip=10.0.0.1"),
    ("allow=tcp", "", IP, "filter_denied", "allow=tcp"),
    ("bpdu-guard", "", frame(1, b"\1\x80\xc2\0\0\0"), "filter_denied", "bpdu-guard"),
    ("rate=0.01pps", "", frame(1), "policed", "rate=0.01pps"),
    ("flood-rate=0.01pps", "", frame(1), "flood_limited", "flood-rate=0.01pps"),
    ("", "", frame(1, size=9000), "rx_oversize", "9000 bytes are over the port's MTU of 1500")])
def test_each_drop_is_explained(lab, first, second, sent, drop, words):
    switch = Switch(lab, [first, second])
    capture = switch.reader("capture", "--drops", "-w", "out")
    line = traced(switch, 0, sent, sent)[1]
    assert (line["drop"], line["outputs"]) == (drop, []) and words in line["why"]
    capture.stop()
    found = tshark(lab.path / "out", "frame.len", "frame.comment")
    assert found[-1] == [str(len(sent)), f"{drop}: {line['why']}"]
    assert drops(switch.process.stop()["ports"][0]) == {drop: len(found)}


@pytest.mark.parametrize("push_back", [0, 0.05])
def test_drops_at_outputs_are_put_down_to_their_frames(lab, push_back):
    switch = Switch(lab, ["vlan=0", "vlan=0", "vlan=0", "vlan=7"], "--push-back", push_back)
    switch.ends.pop(2).close()
    switch.process.wait_for_link(2, "down")
    line, = traced(switch, 0, frame(1))
    assert (line["outputs"], line["drop"]) == ([1], None)
    dead, = line["output_drops"]
    assert (dead["port"], dead["drop"]) == (2, "tx_link_down") and "no peer" in dead["why"]
    switch.set(1, "disabled,vlan=7")
    assert traced(switch, 0, frame(1))[0]["drop"] == "tx_link_down"
    assert "port set 1 no-disabled" in traced(switch, 3, frame(4))[0]["why"]
    switch.process.stop()


@pytest.mark.tap_only
def test_the_kernels_drops_are_explained(lab, namespace):
    host = namespace()
    switch = Switch(lab, [""], "--kni", "--punt", "no-arp", prefix=host.enter)
    assert [line["drop"] for line in traced(switch, 0, frame(1), frames.arp("10.0.0.1"))] == [
        "kni_down", "punt_limited"]
    host.raise_host(1)
    switch.process.wait_for_link(1)
    assert traced(switch, 0, frame(1))[0]["outputs"] == [1]


def test_a_capture_has_frames_as_they_came_and_left(lab):
    switch = Switch(lab, ["vlan=10,label=web", "trunk=10,label=up", "vlan=10"])
    one = switch.reader("capture", "up", "-w", "one")
    every = switch.reader("capture", "-w", "every", "ether", "src", text(1))
    shown = switch.reader("capture", "web", "-c", 2, "ether", "src", text(1), "or", text(2))
    switch.send(0, frame(1))
    switch.send(1, frame(2, 1, 10))
    one.stop()
    every.stop(signal.SIGTERM)
    shown.finish()
    fields = "frame.interface_name", "frame.interface_description", "frame.packet_flags_direction"
    assert tshark(lab.path / "one", *fields, "eth.src", "vlan.id", where="eth.src.ig == 0") == [
        ["vecring:t/p1", "up", "0x00000002", text(1), "10"],
        ["vecring:t/p1", "up", "0x00000001", text(2), "10"]]
    assert sorted(tshark(lab.path / "every", "frame.interface_name", "frame.len")) == [
        ["vecring:t/p0", "60"], ["vecring:t/p1", "64"], ["vecring:t/p2", "60"]]
    subprocess.run(["tcpdump", "-r", "-"], input=(lab.path / "every").read_bytes(), check=True)
    assert [line.split()[1:4] for line in shown.lines()] == [
        ["from", "port", "0"], ["to", "port", "0"]]


def test_a_reader_ends_with_its_port_its_switch_or_its_pipe(lab):
    switch = Switch(lab, ["", ""])
    of_port, of_all = switch.reader("capture", 1, "-w", "out"), switch.reader("trace")
    piped = switch.reader("trace", stdout=subprocess.PIPE)
    piped.popen.stdout.close()
    piped.finish()
    switch.delete(1)
    of_port.finish()
    switch.ends[0].send(frame(1))
    switch.process.stop()
    of_all.finish()
    assert "the port has been deleted" in of_port.log and tshark(lab.path / "out",
                                                                 "frame.len") == []
    assert "the switch has stopped: 1 frames" in of_all.log and len(of_all.lines()) == 1


def test_bad_requests_and_the_limit(lab):
    switch = Switch(lab, [""])
    (lab.path / "kept").write_text("kept")
    for words, said in ((["trace", "wbe"], "no port is 'wbe'"),
                        (["trace", 0, "udp", "and"], "syntax"),
                        (["trace", "-c", 0], "from 1 up"), (["links", "--drops"], "for trace"),
                        (["capture", "-w", lab.path / "kept", "nonsense"], "no port"),
                        (["capture", "-w", lab.path / "no" / "file"], "cannot write")):
        assert said in switch.ctl(*words, status=2, as_json=False)
    assert (lab.path / "kept").read_text() == "kept"
    readers = [switch.reader("trace") for _ in range(8)]
    assert switch.ctl("trace", status=2)["code"] == "full"
    readers[0].kill()
    switch.ends[0].send(frame(1))
    wait_for(lambda: all(reader.lines() for reader in readers[1:]), "every reader's line")
    switch.reader("trace")
    switch.process.stop()


@pytest.mark.threads
@pytest.mark.parametrize("command", [["trace"], ["capture", 1, "-w", "out"]])
def test_a_stopped_reader_costs_only_its_own_frames_and_they_are_counted(lab, command):
    count = 200000
    switch = Switch(lab, [], "--push-back", 60, "-i", Switch.spec(0), "-i", Switch.spec(1),
                    before=[*EAL, "--"])
    reader = switch.reader(*command)
    reader.pause()
    assert lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--count", count, "--size",
                   300, "--measure")["measure"]["received"] == count
    assert switch.ctl("port", "list")["ports"][0]["rx_packets"] == count
    reader.resume()
    reader.stop()
    seen, unseen = (int(word) for word in reader.log.split("\n")[1].split() if word.isdigit())
    assert seen + unseen == count and seen > 5000 and unseen > 5000
    if "out" in command:
        assert statistics(lab.path / "out") == [(count, unseen)]
    else:
        assert len(reader.lines()) == seen


@pytest.mark.release_only
def test_tshark_lists_and_captures_a_switchs_ports(lab):
    switch = Switch(lab, ["label=web {1}", ""], "--instance", "a-b")
    for folder in ("wireshark/extcap", ".local/lib/wireshark/extcap"):  # before 4.2, and since
        (lab.path / folder).mkdir(parents=True)
        (lab.path / folder / "vecnet-extcap").symlink_to(BUILD / "apps" / "vecnet-extcap")
    environment = {**switch.process.environment, "XDG_CONFIG_HOME": str(lab.path),
                   "HOME": str(lab.path)}
    listing = lab.spawn("tshark", "-D", environment=environment)
    listing.finish()
    assert "vecnet-a-b-0 (vecnet a-b: [web (1)] vecring:t/p0)" in listing.log

    def captured(interface, sent, *options):
        reader = lab.spawn("tshark", "-i", interface, "-c", 1, "-w", lab.path / "out", *options,
                           environment=environment)
        wait_for(lambda: switch.ends[0].send(*sent) or reader.popen.poll() is not None, "tshark")
        reader.finish()
        return tshark(lab.path / "out", "eth.src", "frame.comment")

    assert captured("vecnet-a-b-1", [frame(1), frame(2)], "-f", f"ether src {text(2)}") == [
        [text(2), ""]]
    (source, comment), = captured("vecnet-a-b-all", [frame(3, 3)], "-o",
                                  "extcap.vecnet_a_b_all.drops:true")
    assert source == text(3) and comment.startswith("switch_no_output: ")


@pytest.mark.release_only
def test_a_long_capture_leaves_the_switch_no_larger(lab):
    def mib():
        status = Path(f"/proc/{switch.pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) >> 10

    switch = lab.start("l2fwd", "--mode", "switch", "-i", "vecring:t/a,master",
                       "-i", "net_null0,no-rx=1")
    lab.start("pktgen", "-i", "vecring:t/a", "--rate", "20kpps", "--size", "imix")
    before = mib()
    start_reader(lab, switch, "capture", "-w", "-", "-c", 40000).finish()
    wait_for(lambda: mib() <= before + 2, "its memory to be given back")
