# SPDX-License-Identifier: BSD-3-Clause
import pytest

from lab import EAL, drops, tshark, wait_for
from switch import Switch, frame

MIRROR = ["--mirror", "vecring:t/mirror,master"]
IN, OUT = "0x00000001", "0x00000002"


def attach(lab, l2fwd, number, name):
    capture = lab.start("capture", "-i", "vecring:t/mirror", "-w", name).wait_for_link()
    l2fwd.wait_for_link(number)
    return capture


def seen(path):
    return [(name.removeprefix("vecring:t/mirror "), direction, vlan) for name, direction, vlan in
            tshark(path, "frame.interface_name", "frame.packet_flags_direction", "vlan.id")]


def test_a_reader_comes_and_goes_and_sees_ports_and_directions(lab):
    switch = Switch(lab, ["vlan=5", "trunk=5", "vlan=5,mirror=none"], *MIRROR)
    for name in ("first", "second"):
        switch.send(0, frame(1))
        capture = attach(lab, switch.process, 3, name)
        assert switch.outputs(0, frame(1)) == {1, 2}
        capture.stop()
        switch.process.wait_for_link(3, "down")
        assert seen(lab.path / name) == [("port 0", IN, ""), ("port 1", OUT, "5"),
                                         ("port 0", IN, "")]
    mirror = switch.process.stop()["ports"][3]
    assert mirror["tx_packets"] == 6 and not drops(mirror)


@pytest.mark.threads
def test_directions_an_expression_and_a_port_added_later(lab):
    switch = Switch(lab, ["", ""], *MIRROR, "--mirror-direction", "rx", "--mirror-filter",
                    "ether src 02:00:00:00:00:01", before=[*EAL, "--"])
    capture = lab.start("capture", "-i", "vecring:t/mirror", "-c", 2, stdout=-1).wait_for_link()
    switch.process.wait_for_link(2)
    switch.add(3, "mirror=tx")
    switch.send(1, frame(2), frame(1))
    assert [line.split()[1:6] for line in capture.popen.stdout.read().decode().splitlines()] == [
        ["vecring:t/mirror", "port", port, way, "02:00:00:00:00:01"]
        for port, way in (("1", "In"), ("3", "Out"))]


def test_pair_mode_mirrors_frames_as_they_came_and_as_they_left(lab):
    l2fwd = lab.start("l2fwd", "-i", Switch.spec(0), "-i", Switch.spec(1), "--mac-updating",
                      *MIRROR)
    capture, sink = attach(lab, l2fwd, 2, "out"), lab.end("vecring:t/p1")
    lab.end("vecring:t/p0").send(frame(1, 2))
    wait_for(sink.receive, "the frame")
    l2fwd.stop()
    capture.stop()
    assert tshark(lab.path / "out", "eth.dst") == [["02:00:00:00:00:02"], ["02:00:00:00:00:01"]]


def test_a_reader_that_knows_nothing_of_origins_gets_the_frames(lab):
    switch = Switch(lab, ["mirror=none", ""], *MIRROR, "--mtu", 30000)
    reader, sent = lab.end("vecring:t/mirror"), [frame(1), frame(1, payload=bytes(range(256)) * 99)]
    switch.process.wait_for_link(2)
    assert switch.send(0, *sent) == {1: sent}
    assert reader.receive() == sent


def test_the_smallest_ring_keeps_going(lab):
    switch = Switch(lab, ["mirror=none", ""], MIRROR[0], MIRROR[1] + ",lines=64")
    reader = lab.end("vecring:t/mirror")
    switch.process.wait_for_link(2)
    for _ in range(100):
        switch.send(0, frame(1))
        assert reader.receive() == [frame(1)]


@pytest.mark.parametrize("mode", ["pair", "switch"])
def test_a_stuck_reader_costs_only_counted_copies(lab, mode):
    l2fwd = lab.start("l2fwd", "--mode", mode, "-i", Switch.spec(0), "-i", Switch.spec(1), *MIRROR,
                      "--push-back", 3600)
    attach(lab, l2fwd, 2, "out").pause()
    measure = lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--measure",
                      "--count", 200000)["measure"]
    assert measure["received"] == 200000
    source, sink, mirror = l2fwd.stop()["ports"]
    assert not drops(source) and not drops(sink)
    assert drops(mirror) == {"tx_full": 400000 - mirror["tx_packets"]} and mirror["tx_packets"]
