# SPDX-License-Identifier: BSD-3-Clause
"""A switch with as many ports as a container host has, and what it says at each limit."""

import resource
import shutil

import pytest

from lab import CPUS, EAL, LIBVECRING, copy_programs, drops, need, wait_for
from link import Link
from switch import BROADCAST, Switch, frame, text

pytestmark = pytest.mark.slow

MOST = 1024
SMALL = "lines=64"


@pytest.fixture
def descriptors():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    need(before[1] >= 20000, "a hard limit of 20,000 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def start(lab, count, *options, before=(), **launch):
    (lab.path / "a.conf").write_text("mode = switch\n" + "".join(
        f"[port]\ndevice = {Switch.spec(number, SMALL)}\n" for number in range(count)))
    return lab.start("l2fwd", *before, "--conf", "a.conf", *options, **launch)


def ports(switch):
    return switch.ctl("port", "list")["ports"]


def connect(lab, switch, count):
    ends = [Link(LIBVECRING, f"vecring:t/p{number},{SMALL},dir={lab.links}")
            for number in range(count)]
    lab.ends += ends
    wait_for(lambda: all(end.is_up() for end in ends)
             and all(port["link"] == "up" for port in ports(switch)[:count]), "every link")
    return ends


def collect(ends, expected):
    """What each end gets, once they have as many frames as are expected in all."""
    received = [[] for _ in ends]

    def complete():
        for frames, end in zip(received, ends):
            frames += end.receive()
        return sum(map(len, received)) >= expected
    wait_for(complete, f"{expected} frames")
    return received


@pytest.mark.parametrize("before", [[], [*EAL, "--"]], ids=["one-worker", "two-workers"])
def test_a_thousand_links_each_get_their_own_frames_and_each_broadcast_once(
        lab, descriptors, before):
    count = 1000
    # The switch has to raise this by itself.
    switch = start(lab, count, "--push-back", 30, before=before,
                   prefix=["prlimit", "--nofile=1024:"])
    ends = connect(lab, switch, count)

    # A frame to itself teaches the switch an address, and goes nowhere.
    for host, end in enumerate(ends, 1):
        end.send(frame(host, host))
    wait_for(lambda: switch.ctl("fdb", "show")["learned"] == count, "every address")
    expected = [[] for _ in ends]
    for number, end in enumerate(ends):
        for to in ((number + 1) % count, (number * 7 + 500) % count):
            if to != number:
                end.send(sent := frame(number + 1, to + 1, payload=b"unicast"))
                expected[to].append(sent)
        if number % 10 == 0:
            end.send(sent := frame(number + 1, BROADCAST, payload=b"broadcast"))
            for frames in expected[:number] + expected[number + 1:]:
                frames.append(sent)
    received = collect(ends, sum(map(len, expected)))
    assert list(map(sorted, received)) == list(map(sorted, expected))

    table = switch.ctl("fdb", "show")["entries"]
    assert {entry["mac"]: entry["port"] for entry in table} == {
        text(number + 1): number for number in range(count)}
    report = switch.stop()["ports"]
    assert [port["tx_packets"] for port in report] == list(map(len, expected))
    assert all(drops(port) == {"switch_no_output": 1} for port in report)
    assert not any(end.receive() for end in ends)


@pytest.mark.parametrize("pages", [0, pytest.param(64, marks=pytest.mark.alone)])
def test_a_switch_takes_its_stated_ports_and_every_view_shows_them(
        lab, descriptors, request, pages):
    if pages:
        request.getfixturevalue("reserve")(pages)
    switch = start(lab, MOST - 2, "--instance", "a")
    switch.ctl("port", "add", "net_null0,no-rx=1")
    assert switch.ctl("port", "add", Switch.spec(MOST - 1))["port"] == MOST - 1
    refusal = switch.ctl("port", "add", Switch.spec(MOST), status=2)
    assert refusal["code"] == "full" and "at most 1024" in refusal["error"]

    numbers = list(range(MOST))
    assert [port["port"] for port in ports(switch)] == numbers
    info = switch.ask("/vecnet/info")
    assert info["ports"] + info["more_ports"] == numbers
    assert switch.port(MOST - 1)["name"] == f"vecring:t/p{MOST - 1}"
    assert switch.ctl("metrics", as_json=False).count("vecnet_port_link_up{") == MOST
    for view in (["port", "list"], ["top", 0.1], ["links"]):
        assert switch.ctl(*view, as_json=False).count("t/p") == MOST - 1

    switch.ctl("port", "del", 500)
    assert switch.ctl("port", "add", Switch.spec(MOST))["port"] == 500
    assert len(switch.stop()["ports"]) == MOST


def test_too_many_ports_in_a_file_are_refused_at_their_line(lab):
    (lab.path / "a.conf").write_text("mode = switch\n" + "".join(
        f"port = {Switch.spec(number)}\n" for number in range(MOST + 1)))
    process = lab.launch("l2fwd", "--conf", "a.conf")
    process.finish(2)
    assert f"a.conf:{MOST + 2}: " in process.log and "at most 1024" in process.log
    assert not lab.links.exists()


def test_links_give_their_ethdev_slots_up_to_devices(lab):
    switch = start(lab, 40, "--spare-devices", 32)
    assert switch.ask("/ethdev/list") == list(range(32))
    first, second = connect(lab, switch, 2)
    second.send(frame(1))
    assert wait_for(first.receive, "the frame") == [frame(1)]
    assert switch.ask("/ethdev/stats,0")["obytes"] == switch.ask("/ethdev/stats,1")["ibytes"] == 60
    assert switch.ask("/ethdev/xstats,1")["link_connections"] == 1
    assert [switch.ask(f"/ethdev/link_status,{n}")["status"] for n in (1, 2)] == ["UP", "DOWN"]

    for number in range(32):
        switch.ctl("port", "add", f"net_null{number},no-rx=1")
    refusal = switch.ctl("port", "add", "net_null32", status=2)
    assert refusal["code"] == "full" and "32 devices" in refusal["error"]
    switch.ctl("port", "add", Switch.spec(40))
    second.send(frame(1))
    assert wait_for(first.receive, "another") == [frame(1)]
    switch.stop()


def test_a_link_that_descriptors_would_not_serve_is_refused(lab):
    switch = start(lab, 0, prefix=["prlimit", "--nofile=400"])
    count = 0
    while "error" not in (answer := switch.ctl("port", "add", Switch.spec(count, SMALL),
                                               status=None)):
        count += 1
    assert answer["code"] == "full" and "ulimit -n" in answer["error"] and count > 15
    ends = connect(lab, switch, count)
    ends[0].send(frame(1))
    assert collect(ends, count - 1) == [[]] + [[frame(1)]] * (count - 1)
    switch.stop()

    (lab.path / "a.conf").write_text("mode = switch\n" + "".join(
        f"port = {Switch.spec(number)}\n" for number in range(100)))
    process = lab.launch("l2fwd", "--conf", "a.conf", prefix=["prlimit", "--nofile=400"])
    process.finish(2)
    assert "ulimit -n" in process.log and not list(lab.links.rglob("*.sock"))


@pytest.mark.release_only
def test_a_link_that_gets_no_thread_is_refused(lab, root):
    user = 54321  # has no other process to count against the limit, from which root is exempt
    copy_programs(lab.path, "l2fwd")
    shutil.chown(lab.path, user)
    switch = lab.spawn(
        "prlimit", "--nproc=20", "setpriv", f"--reuid={user}", "--regid=nogroup", "--clear-groups",
        lab.path / "vecnet-l2fwd", "--mode", "switch",
        environment={"LD_LIBRARY_PATH": str(lab.path), "RUNTIME_DIRECTORY": str(lab.path)}).ready()
    answers = [switch.ctl("port", "add", Switch.spec(number, SMALL), status=None)
               for number in range(20)]
    count = sum("error" not in answer for answer in answers)
    assert 1 < count < 20 and len(list(lab.links.rglob("*.sock"))) == count
    assert all(answer["code"] == "full" and "ulimit -u" in answer["error"]
               for answer in answers[count:])
    ends = connect(lab, switch, count)
    ends[0].send(frame(1))
    assert collect(ends, count - 1) == [[]] + [[frame(1)]] * (count - 1)


@pytest.mark.threads
def test_more_inputs_than_can_wait_at_once_lose_nothing_to_one_output(lab):
    count, each = 100, 30
    switch = start(lab, count, "--push-back", 60)
    sink, *sources = connect(lab, switch, count)
    sink.send(frame(1, 1))
    wait_for(lambda: switch.ctl("fdb", "show")["learned"], "the address")
    sent = [[frame(host, 1, payload=bytes([n])) for n in range(each)]
            for host in range(2, count + 1)]
    for source, frames in zip(sources, sent):
        source.send(*frames)
    [received] = collect([sink], len(sources) * each)
    assert sorted(received, key=lambda data: data[6:12]) == sum(sent, [])
    assert drops(switch.stop()["ports"][0]) == {"switch_no_output": 1}


@pytest.mark.threads
def test_many_workers_share_a_links_rings(lab):
    workers = 6
    lcores = f"--lcores=(0-{workers - 1})@({CPUS[0]},{CPUS[-1]})"
    switch = start(lab, workers + 1, "--push-back", 60, before=[*EAL[:-1], lcores, "--"])
    ends = connect(lab, switch, workers + 1)
    assert {port["queues"] for port in ports(switch)} == {4}
    for host, end in enumerate(ends[1:], 1):
        end.send(*[frame(host)] * 5)
    received = collect(ends, workers * workers * 5)
    assert sorted(received[0]) == [frame(host) for host in range(1, workers + 1) for _ in range(5)]
    switch.stop()
