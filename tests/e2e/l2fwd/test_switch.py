# SPDX-License-Identifier: BSD-3-Clause
"""What the switch does with each frame."""

import collections
import signal

import pytest

from lab import CPUS, EAL, drops, read_pcap, wait_for
from make_capture import write_pcap
from switch import BROADCAST, Switch, frame, mac, text


def test_unknown_known_and_moved_hosts(lab):
    switch = Switch(lab, ["", "", ""])
    first = frame(1, 2, payload=b"a single frame")
    assert switch.send(0, first) == {1: [first], 2: [first]}
    assert switch.send(1, frame(2, 1, size=1514)) == {0: [frame(2, 1, size=1514)]}
    assert switch.outputs(0, first) == {1}
    assert switch.outputs(2, frame(2, 1)) == {0}
    assert switch.outputs(0, first) == {2}
    assert switch.outputs(2, frame(3, 2)) == set()
    assert switch.table() == {(0, text(1)): 0, (0, text(2)): 2, (0, text(3)): 2}
    ports = switch.process.stop()["ports"]
    assert ports[2]["switch"] == {"forwarded": 1, "flooded": 0, "learned": 1, "moved": 1,
                                  "not_learned": 0}
    assert ports[2]["drops"]["switch_no_output"] == 1


def test_one_mac_in_two_vlans(lab):
    switch = Switch(lab, ["vlan=10", "vlan=20", "trunk=10,20", ""])
    assert switch.send(0, frame(1)) == dict.fromkeys([2, 3], [frame(1, BROADCAST, 10)])
    assert switch.send(1, frame(1)) == dict.fromkeys([2, 3], [frame(1, BROADCAST, 20)])
    assert switch.send(2, frame(9, 1, 10), frame(9, 1, 20, size=1514)) == {
        0: [frame(9, 1)], 1: [frame(9, 1, size=1514)]}
    assert switch.table("vlan", 20) == {(20, text(1)): 1, (20, text(9)): 2}
    assert switch.table("port", "vecring:t/p0") == {(10, text(1)): 0}


def test_a_container_cannot_leave_its_vlan(lab):
    switch = Switch(lab, ["vlan=10", "vlan=10,trunk=20", "vlan=20"])
    assert switch.send(0, frame(1, 2, 20), frame(1, 2, 10, 20), frame(1, 2, 0, 20)) == {}
    assert switch.process.port()["drops"]["switch_vlan"] == 3


def test_only_the_silent_host_ages_out_and_static_entries_stay(lab):
    switch = Switch(lab, ["", "", f"static={text(3)}"], "--ageing", 2)
    switch.send(1, frame(2))

    def silent_one_is_gone():
        switch.send(0, frame(1, 3))
        return (0, text(2)) not in switch.table()

    wait_for(silent_one_is_gone, "ageing")
    assert switch.table() == {(0, text(1)): 0, (0, text(3)): 2}
    assert switch.process.port()["switch"]["learned"] == 1
    assert switch.outputs(0, frame(1, 2)) == {1, 2}

    switch.send(1, frame(3))
    assert switch.ctl("fdb", "flush") == {"flushed": 1}
    assert switch.table() == {(0, text(3)): 2}
    assert switch.outputs(0, frame(1, 3)) == {2}


def test_a_full_table_is_bounded_and_can_be_listed(lab):
    switch = Switch(lab, ["max-macs=100", "", "", ""], "--fdb-size", 1000)
    for port in range(3):
        switch.send(port, *(frame(port * 1000 + host + 1, 1) for host in range(600)))
    assert [port["macs"] for port in switch.ctl("port", "list")["ports"]] == [100, 500, 400, 0]
    assert len(switch.table()) == 1000
    assert switch.process.port(2)["switch"]["not_learned"] == 200
    assert switch.outputs(3, frame(9999, 100)) == {0}
    assert switch.outputs(3, frame(9999, 101)) == {0, 1, 2}


def test_a_hundred_thousand_hosts(lab):
    switch = lab.start("l2fwd", "--mode", "switch", "-i", Switch.spec(0))
    write_pcap(lab.path / "in.pcap", [frame(host + 1) for host in range(100000)])
    lab.run("pktgen", "-i", "vecring:t/p0", "--pcap", "in.pcap", "--speed", "max")
    wait_for(lambda: switch.port()["switch"]["learned"] == 100000, "them all")
    assert switch.ctl("fdb", "show", as_json=False).count("vecring:t/p0") == 100000


def test_uplinks_make_no_loop(lab):
    switch = Switch(lab, ["uplink", "uplink", ""])
    assert switch.outputs(0, frame(8)) == {2}
    assert switch.outputs(1, frame(9, 8)) == set()
    # Each copy of a local broadcast comes back by the other uplink.
    assert switch.outputs(2, frame(1)) == {0, 1}
    switch.ends[2].send(frame(1, 1))
    assert switch.send(1, frame(1)) == {}
    assert switch.process.port(1)["drops"]["switch_reflected"] == 1
    assert switch.table("port", 2) == {(0, text(1)): 2}
    wait_for(lambda: switch.send(0, frame(1)), "a host that has really left to be believed")

    switch.ends.pop(0).close()
    wait_for(lambda: not switch.table("port", 0), "a dead uplink's hosts to be forgotten")
    assert switch.outputs(2, frame(2, 8)) == {1}


def test_a_checked_port_cannot_pose_as_another(lab):
    switch = Switch(lab, [f"check-source,static={text(1)},{text(5)}@7", "", ""])
    switch.send(1, frame(2))
    assert switch.send(0, frame(2), frame(3), frame(5), frame(1, 2, 7)) == {}
    assert switch.outputs(0, frame(1, 2), frame(5, 2, 7)) == {1, 2}
    assert switch.outputs(2, frame(3, 2)) == {1}
    assert switch.process.port()["drops"]["switch_spoofed"] == 4


def test_a_tag_can_make_a_frame_too_long(lab):
    switch = Switch(lab, ["vlan=5", "trunk=5", "vlan=5"])
    assert switch.outputs(0, frame(1, size=1522)) == {2}
    assert drops(switch.process.port(1)) == {"tx_oversize": 1}


@pytest.mark.parametrize("mtu", [9000, 30000])
def test_large_frames_and_chains_are_flooded_in_both_forms(lab, mtu):
    switch = Switch(lab, ["vlan=5", "trunk=5", "vlan=5", "trunk=5"], "--mtu", mtu)
    plain, tagged = (frame(1, BROADCAST, *tags, payload=bytes(range(256)) * (mtu // 256))
                     for tags in ([], [5]))
    assert switch.send(0, *[plain] * 20) == {1: [tagged] * 20, 2: [plain] * 20, 3: [tagged] * 20}


@pytest.mark.parametrize("state", ["stuck", "absent"])
def test_a_stalled_port_holds_up_no_other(lab, state):
    switch = lab.start("l2fwd", "--mode", "switch", *(f"--port={Switch.spec(n)}" for n in range(3)))
    if state == "stuck":
        stuck = lab.start("pktgen", "-i", "vecring:t/p2", "--rx-only").wait_for_link()
        switch.wait_for_link(2)
        stuck.pause()
    source, sink = lab.end("vecring:t/p0"), lab.end("vecring:t/p1")
    switch.wait_for_link(1)
    for batch in range(6):
        sent, got = [frame(1, payload=b"%d %d" % (batch, n), size=1514) for n in range(500)], []
        source.send(*sent)
        wait_for(lambda: got.extend(sink.receive()) or len(got) == len(sent), "the batch")
        assert got == sent
    _, served, stalled = switch.stop()["ports"]
    assert not drops(served) and stalled["tx_packets"] < 1500
    assert drops(stalled) == {
        "tx_full" if state == "stuck" else "tx_link_down": 3000 - stalled["tx_packets"]}


def test_flows_stay_in_order_over_workers_and_push_back_loses_nothing(lab):
    switch = lab.start("l2fwd", *EAL, "--", "--mode", "switch", "--queues", 3, "--push-back", 60,
                       "-i", Switch.spec(0), "-i", Switch.spec(1))
    report = lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--bidir", "--queues", 3,
                     "--flows", 999, "--count", 300000, "--measure")["measure"]
    assert report["received"] == report["sent"] >= 300000 and report["reordered"] == 0
    assert [drops(port) for port in switch.stop()["ports"]] == [{}, {}]


def test_push_back_gives_up_on_a_stuck_port(lab):
    switch = lab.start("l2fwd", "--mode", "switch", "--push-back", 0.2, "-i", Switch.spec(0),
                       "-i", Switch.spec(1))
    lab.run("pktgen", "-i", "vecring:t/p0", "--count", 100000)
    assert drops(switch.stop(signal.SIGTERM)["ports"][1]) == {"tx_link_down": 100000}


def test_nics_share_flooded_mbufs_and_get_their_tags(lab, nics):
    """The model fails if a buffer that it holds is rewritten."""
    sent = [frame(1, payload=b"%d" % number) for number in range(900)]
    ports = [nics.port() for _ in range(3)]
    switch = lab.start("l2fwd", *nics(*ports), "--mode", "switch", "--port-options", "0,vlan=5",
                       "--port-options", f"{ports[2]},vlan=5", "-i", Switch.spec(3, "vlan=5"))
    assert {port["queues"] for port in switch.ctl("port", "list")["ports"]} == {2}
    lab.end("vecring:t/p3").send(*sent)
    assert not any(drops(port) for port in switch.stop()["ports"])
    assert ports[0].cable.received() == ports[2].cable.received() == sent
    assert ports[1].cable.received() == [
        each[:12] + b"\x81\x00\x00\x05" + each[12:] for each in sent]


@pytest.mark.threads
def test_an_uplink_that_joins_under_load_gets_nothing_from_another(lab):
    # The new port joins every VLAN in turn, so the first gives a leak the most time.
    write_pcap(lab.path / "in.pcap", [frame(1, BROADCAST, 1)] * 256)
    # One worker leaves a CPU to the control thread, so that the two run at once.
    switch = lab.start("l2fwd", "--mode", "switch", "-i",
                       "net_pcap0,rx_pcap=in.pcap,infinite_rx=1,uplink,trunk=1")
    wait_for(lambda: switch.port()["rx_packets"], "the flood")
    for _ in range(20):
        switch.ctl("port", "add", "net_null0,no-rx=1,uplink")
        last = switch.ctl("port", "del", 1)
        assert last["tx_packets"] == 0 and not drops(last)
    switch.ctl("port", "add", "net_null0,no-rx=1")
    wait_for(lambda: switch.port(1)["tx_packets"], "the flood at a port that is no uplink")
    switch.stop()


def test_a_looping_file_gets_its_mbufs(lab):
    write_pcap(lab.path / "in.pcap", [frame(host + 1) for host in range(40000)])
    switch = lab.start("l2fwd", *EAL, "--vdev=net_pcap0,rx_pcap=in.pcap,infinite_rx=1", "--",
                       "--mode", "switch")
    wait_for(lambda: switch.port()["switch"]["learned"] == 40000, "them all")
    switch.stop()


@pytest.mark.threads
@pytest.mark.parametrize("late", [False, True])
def test_two_workers_share_a_port_that_has_one_queue(lab, late):
    port = "net_pcap0,tx_pcap=out.pcap"
    switch = lab.start("l2fwd", *EAL, "--", "--mode", "switch", "--push-back", 60,
                       *(word for n in (0, 1) for word in ("-i", Switch.spec(n, "uplink"))),
                       *["-i", port] * (not late))
    if late:
        switch.ctl("port", "add", port)
    senders = [lab.launch("pktgen", "-i", f"vecring:t/p{n}", "--count", 50000, "--src-mac",
                          text(n + 1)) for n in (0, 1)]
    for sender in senders:
        sender.finish()
    [status] = switch.ctl("top")["programs"].values()
    assert all(worker["busy_seconds"] > 0 for worker in status["workers"])
    assert f"queue 0 on CPU {CPUS[-1]}" in switch.log and status["ports"][2]["queues"] == 1
    assert not any(drops(port) for port in switch.stop()["ports"])
    sources = collections.Counter(data[6:12] for data in read_pcap(lab.path / "out.pcap"))
    assert sources == {mac(1): 50000, mac(2): 50000}
