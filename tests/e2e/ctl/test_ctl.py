# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-ctl on running programs."""

import json
import shutil
import socket
import stat

import pytest

from lab import BUILD, EAL, drops, read_pcap, wait_for
from switch import Switch, frame, text


@pytest.mark.threads
@pytest.mark.parametrize("before", [[], [*EAL, "--"]], ids=["one worker", "two workers"])
def test_a_port_comes_and_goes_under_traffic(lab, before):
    switch = lab.start("l2fwd", *before, "--mode", "switch", "--push-back", 60,
                       "-i", Switch.spec(0, "vlan=1"), "-i", Switch.spec(1, "vlan=1"),
                       "-i", "net_ring0,vlan=2")
    steady = lab.start("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--measure",
                       "--rate", "50kpps")
    lab.start("pktgen", "-i", "vecring:t/p3", "--src-mac", text(7), "--dst-mac", text(7),
              "--link-wait", 60)
    removed, descriptors = 0, []
    for _ in range(10):
        assert switch.ctl("port", "add", Switch.spec(3, "vlan=2"))["port"] == 3
        wait_for(lambda: switch.ctl("fdb", "show", "port", 3)["entries"], "its host")
        last = switch.ctl("port", "del", "vecring:t/p3")
        assert drops(last).get("switch_no_output") == last["rx_packets"] > 0
        assert not switch.ctl("fdb", "show", "vlan", 2)["entries"]
        removed += last["rx_packets"]
        descriptors.append(switch.descriptors())
    assert descriptors[-1] <= descriptors[0] + 1
    measure = steady.stop()["measure"]
    assert measure["received"] == measure["sent"] > 0 and measure["reordered"] == 0
    report = switch.stop()
    assert len(report["ports"]) == 3
    assert (report["removed"]["ports"], report["removed"]["rx_packets"]) == (10, removed)


@pytest.mark.threads
def test_deleting_an_output_counts_what_waited_for_it(lab):
    switch = lab.start("l2fwd", "--mode", "switch", "--push-back", 3600, "-i", Switch.spec(0),
                       "-i", Switch.spec(1))
    lab.end("vecring:t/p0").send(frame(1))
    wait_for(lambda: switch.port()["rx_packets"], "the frame")
    assert drops(switch.ctl("port", "del", 1)) == {"tx_link_down": 1}
    switch.stop()


def test_a_bad_request_changes_nothing_and_says_why(lab):
    (lab.path / "precious").write_text("kept")
    switch = Switch(lab, [f"static={text(1)}", ""], "--mirror", "vecring:t/m,master",
                    "--spare-devices", 0, "--burst", 1)
    switch.send(1, frame(2))
    before = switch.ctl("port", "list"), switch.table(), switch.process.descriptors()
    for words, why in [
            (["port", "add", Switch.spec(0)], "is port 0 already"),
            (["port", "add", Switch.spec(5, "vlan=5000")], "from 1 to 4094"),
            (["port", "add", Switch.spec(5, "colour=red")], "unknown device argument"),
            (["port", "add", Switch.spec(5, f"static={text(1)}")], "the same static address"),
            (["port", "add", Switch.spec(5, "check-source")], "static=MAC"),
            (["port", "add", "net_nonsense0"], "DPDK refused it"),
            (["port", "add", "net_null0"], "more --spare-devices"),
            (["port", "add", "net_pcap0,tx_pcap=precious"], "name a new file"),
            (["port", "add", "net_pcap0,rx_pcap=/dev/tty"], "name a regular file"),
            (["port", "add", "VECRING:t/m"], "is port 2 already"),
            (["port", "add", "no-such-if0"], "no such interface"),
            (["port", "add", "x" * 9000], "too long"),
            (["port", "add"], "use: vecnet-ctl port add PORT"),
            (["port", "del", 9], "no port is '9'"),
            (["port", "del", "vecring:t/m"], "restart without --mirror"),
            (["fdb", "flush", "vlan", "x"], "from 0 to 4094"),
            (["fdb", "flush", "all"], "use 'port PORT', 'vlan ID'"),
            (["fdb", "burn"], "unknown command 'fdb burn'")]:
        assert why in switch.ctl(*words, status=2)["error"]
    assert (switch.ctl("port", "list"), switch.table()) == before[:2]
    assert switch.process.descriptors() <= before[2] + 1
    assert (lab.path / "precious").read_text() == "kept"
    assert not (lab.links / "t" / "p5.sock").exists()
    switch.add(3)
    assert switch.outputs(3, frame(3, 2)) == {1}


@pytest.mark.threads
def test_a_port_that_fails_to_start_is_undone(lab):
    switch = Switch(lab, [""])
    holder = lab.start("l2fwd", "-i", Switch.spec(1))
    assert "t/p1" in switch.ctl("port", "add", Switch.spec(1), status=1)["error"]
    holder.stop()
    switch.add(1)
    assert switch.outputs(0, frame(1)) == {1}


def test_an_error_has_a_code_and_the_key_at_fault(lab):
    switch = Switch(lab, [""])
    for words, code, key in [(("port", "add", Switch.spec(0)), "exists", None),
                             (("port", "add", "VECRING:t/p0"), "exists", None),
                             (("port", "del", 7), "not_found", None),
                             (("port", "add", Switch.spec(1, "vlan=5000")), "invalid", "vlan"),
                             (("port", "add", Switch.spec(1, "Lines=3")), "invalid", "lines"),
                             (("port", "add", Switch.spec(1, "check-source")), "invalid",
                              "check-source"),
                             (("port", "add", "net_pcap0,tx_pcap=."), "invalid", "tx-pcap"),
                             (("port", "add", "net_null0,zz=1"), "invalid", None),
                             (("fdb", "show", "port", "x"), "not_found", None),
                             (("no", "such"), "invalid", None)]:
        error = switch.ctl(*words, status=2)
        assert (error["code"], error.get("key")) == (code, key), error


def test_a_switch_can_start_empty_and_grow(lab):
    switch = lab.start("l2fwd", "--mode", "switch")
    for number in range(32):
        switch.ctl("port", "add", Switch.spec(number, "lines=64"))
    first, last = lab.end("vecring:t/p0"), lab.end("vecring:t/p31")
    switch.wait_for_link(0).wait_for_link(31)
    last.send(frame(1))
    assert wait_for(first.receive, "a flooded frame") == [frame(1)]
    first.send(frame(2, 1))
    assert wait_for(last.receive, "the reply") == [frame(2, 1)]
    assert switch.stop()["ports"][0]["switch"]["forwarded"] == 1


@pytest.mark.threads
def test_devices_and_kernel_interfaces_can_be_added(lab, veth):
    switch = lab.start("l2fwd", "--mode", "switch", "-i", Switch.spec(0), prefix=veth)
    end = lab.end("vecring:t/p0")
    for number in range(2):
        switch.ctl("port", "add", "left")
        switch.ctl("port", "add", f"net_pcap0,tx_pcap=out{number}.pcap")
        lab.run("pktgen", "-i", "right", "--count", 1, prefix=veth)
        arrived = wait_for(end.receive, "the frame")
        switch.ctl("port", "del", "left")
        switch.ctl("port", "del", "net_pcap0")
        assert read_pcap(lab.path / f"out{number}.pcap") == arrived
    switch.stop()


def test_tables_for_people(lab):
    switch = Switch(lab, ["uplink,trunk=10,20-22", f"vlan=10,check-source,static={text(1)}"])
    switch.send(0, frame(2, 1, 10))
    assert [line.split() for line in switch.ctl("port", "list", as_json=False).splitlines()] == [
        "port name link received sent dropped MACs keys".split(),
        "0 vecring:t/p0 up 2 0 1 1 uplink trunk=10,20-22".split(),
        f"1 vecring:t/p1 up 0 1 0 0 check-source vlan=10 static={text(1)}".split()]
    lines = switch.ctl("fdb", "show", as_json=False).splitlines()
    assert lines[1].split() == ["10", text(1), "static", "1", "vecring:t/p1"]
    assert lines[3] == "1 learned, of at most 262144"


def test_the_program_is_found_or_must_be_named(lab):
    shared = {"environment": {"RUNTIME_DIRECTORY": str(lab.path)}}
    pair = lab.start("l2fwd", "-i", "net_ring0", "--instance", "pair", **shared)
    assert pair.ctl("port", "list")["ports"][0]["name"] == "net_ring0"
    assert "has no command 'fdb show'" in pair.ctl("fdb", "show", status=2)["error"]
    switches = [lab.start("l2fwd", "--mode", "switch", "--instance", "a", **shared)]
    assert pair.ctl("port", "list") == {"ports": []}
    switches.append(lab.start("l2fwd", "--mode", "switch", "--instance", "b", **shared))
    assert "--instance from a, b" in pair.ctl("fdb", "flush", status=2)["error"]
    assert pair.ctl("--instance", "b", "fdb", "flush") == {"flushed": 0}

    switches[1].kill()
    assert pair.ctl("fdb", "flush") == {"flushed": 0}
    assert "has ended" in pair.ctl("--instance", "b", "fdb", "flush", status=1)["error"]
    lab.start("l2fwd", "--mode", "switch", "--instance", "b", **shared).stop()
    switches[0].stop()
    pair.stop()
    assert not list(lab.path.glob("vecnet/*"))
    assert "no program" in pair.ctl("port", "list", status=1)["error"]


def test_a_broken_client_holds_nothing_up(lab):
    switch = lab.start("l2fwd", "--mode", "switch", "--instance", "a")

    def connect():
        client = socket.socket(socket.AF_UNIX)
        client.connect(str(switch.directory / "vecnet" / "a.sock"))
        return client

    for request in (b"", b"[1]", b"\xff{", b'{"command": "port add", "arguments": [1]}',
                    b'{"command": "port add"}'):
        with connect() as client:
            client.sendall(request)
            client.shutdown(socket.SHUT_WR)
            assert json.load(client.makefile())["status"] == 2
    with connect():
        assert switch.ctl("port", "list") == {"ports": []}
    with connect():
        switch.stop()


@pytest.mark.release_only
def test_only_the_owner_and_the_group_may_ask(lab, root):
    lab.path.chmod(0o755)
    program = shutil.copy(BUILD / "apps" / "vecnet-ctl", lab.path)
    place = {"VECNET_CONTROL_DIR": str(lab.path / "control")}
    lab.start("l2fwd", "--mode", "switch", "--instance", "a", "--control-group", 4242,
              environment=place, umask=0o077)
    assert stat.S_IMODE((lab.path / "control" / "a.sock").stat().st_mode) == 0o660
    for group, status, said in [(4242, 0, "flushed 0"), (4243, 1, "join its --control-group")]:
        client = lab.spawn("setpriv", "--reuid=nobody", f"--regid={group}", "--clear-groups",
                           program, "fdb", "flush", environment=place)
        client.finish(status)
        assert said in client.log


def test_only_the_owner_may_read_telemetry(lab, root):
    lab.path.chmod(0o755)
    program = lab.start("l2fwd", "--mode", "switch", umask=0)
    program.directory.chmod(0o755)
    path = next(program.directory.glob("dpdk/*/dpdk_telemetry.v2"))
    client = lab.spawn("setpriv", "--reuid=nobody", "--regid=0", "--clear-groups", "stat", path)
    client.finish(1)
    assert "Permission denied" in client.log and program.ask("/vecnet/info")


def test_wait_returns_once_a_program_is_ready(lab):
    waiter = lab.spawn(BUILD / "apps" / "vecnet-ctl", "wait", "--instance", "late", "--json")
    assert "late is not ready" in waiter.ctl("wait", 0.05, "--instance", "late", status=1)["error"]
    assert "use seconds" in waiter.ctl("wait", "soon", status=2)["error"]
    assert waiter.popen.poll() is None
    lab.launch("l2fwd", "-i", "vecring:t/a,master", "--instance", "late",
               environment=waiter.environment)
    waiter.finish()
    assert json.loads(waiter.log) == {"ready": ["late"]}
