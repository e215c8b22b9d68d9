# SPDX-License-Identifier: BSD-3-Clause
"""No peer can cost anything but its own link."""

import contextlib
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from abuses import ABUSES, FRAME, Tenant
from lab import BUILD, CPUS, drops, need, wait_for
from mock_peer import RESOURCES, Peer
from switch import Switch, frame

PROMPT = 10  # seconds, where each abuse would last for ever


def socket_of(lab, number):
    return lab.links / "t" / f"p{number}.sock"


def start_switch(lab, ports, **options):
    return lab.start("l2fwd", "--mode", "switch", *(
        word for number, keys in enumerate(ports) for word in ("-i", Switch.spec(number, keys))),
        **options)


def link_threads(process):
    return [task for task in Path(f"/proc/{process.pid}/task").iterdir()
            if (task / "comm").read_text() == "vecring\n"]


# LeakSanitizer's check at the exit waits for every thread to stop, which that file prevents.
@pytest.mark.slow
@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.release_only] * (name == "file_that_cannot_be_closed"))
    for name in ABUSES])
def test_an_abused_switch_serves_its_other_links_and_exits(lab, name):
    def carries_more():
        before = switch.port(1)["tx_packets"]
        wait_for(lambda: switch.port(1)["tx_packets"] > before + 200, "traffic between the others")

    switch = start_switch(lab, ["vlan=10", "vlan=10", "vlan=20", "vlan=30"])
    traffic = lab.start("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--bidir",
                        "--measure", "--rate", "2kpps", "--max-loss", 0)
    carries_more()
    with Tenant(lab, switch, socket_of(lab, 2)) as tenant:
        ABUSES[name](tenant)
        carries_more()
        with Peer(socket_of(lab, 3)) as newcomer:
            newcomer.connect().deliver(FRAME)
        assert switch.ctl("links")
        measured = traffic.stop()["measure"]
        assert measured["received"] == measured["sent"] > 400

        switch.send(signal.SIGTERM)
        switch.popen.wait(PROMPT)
    assert not any(drops(port) for port in switch.finish()["ports"][:2])
    assert not list(lab.links.glob("t/*.sock"))


@pytest.mark.release_only
def test_an_abused_link_can_be_deleted_and_added_again(lab):
    switch = Switch(lab, ["", ""])
    switch.ctl("port", "add", Switch.spec(2))
    with Tenant(lab, switch.process, socket_of(lab, 2)) as tenant:
        ABUSES["lingering_socket_inside_another"](tenant)
        switch.ctl("port", "del", 2)
        switch.add(2)
        assert switch.outputs(2, frame(1)) == {0, 1}
        switch.process.stop()


@pytest.mark.release_only
def test_another_dpdk_programs_ports_are_isolated_too(lab):
    testpmd = lab.testpmd([f"net_vecring{n},domain=t,link=p{n},master=true" for n in range(2)])
    with Tenant(lab, testpmd, socket_of(lab, 0)) as tenant:
        ABUSES["lingering_socket_inside_another"](tenant)
        with Peer(socket_of(lab, 1)) as newcomer:
            newcomer.connect()
        testpmd.type("quit\n")
        assert testpmd.popen.wait(PROMPT) == 0


def test_greedy_peers_are_refused_before_descriptors_run_out(lab):
    switch = start_switch(lab, [""] * 15, prefix=["prlimit", "--nofile=1024"])
    with contextlib.ExitStack() as peers:
        accepted = []
        for number in range(13):
            with contextlib.suppress(AssertionError):
                peers.enter_context(Peer(socket_of(lab, number), rings=64, lines=64)).connect()
                accepted.append(number)
        assert 5 <= len(accepted) < 13
        with Peer(socket_of(lab, 13), rings=64) as peer:
            assert peer.hello().refusal() == RESOURCES
        switch.wait_for_log("t/p13: refused a peer with 64 queues")
        assert "raise ulimit -n" in switch.log

        # What the refusal allows is there for every link.
        for number in set(range(15)) - set(accepted):
            peers.enter_context(Peer(socket_of(lab, number), peer.limits["rings"])).connect()
        switch.ctl("port", "add", Switch.spec(15))
        lab.end("vecring:t/p15")

    wait_for(lambda: switch.descriptors() < 200, "the descriptors to be given back")
    with Peer(socket_of(lab, 13), rings=64) as peer:
        peer.connect()
    switch.stop()


def test_a_link_that_could_not_be_served_is_refused(lab):
    switch, count = start_switch(lab, [], prefix=["prlimit", "--nofile=128"]), 0
    while "added" in (said := switch.ctl("port", "add", Switch.spec(count), status=None,
                                         as_json=False)):
        count += 1
    assert "raise ulimit -n" in said and count >= 4
    with contextlib.ExitStack() as peers:
        for number in range(count):
            peers.enter_context(Peer(socket_of(lab, number), rings=4)).connect().deliver(FRAME)
        assert len(switch.ctl("port", "list")["ports"]) == count


@pytest.mark.parametrize("cap, too_much, enough, reason, advice", [
    ("max-peer-queues=2", ["--queues", 3], ["--queues", 2], "3 queues: max-peer-queues= allows 2",
     "transmit queues to 2"),
    ("max-peer-memory=3m", ["--queues", 2], [], "4096 KiB of rings: max-peer-memory= allows 3072",
     "3072 KiB, which is 49152 lines in all; lower lines=")])
def test_a_master_can_cap_its_peer(lab, cap, too_much, enough, reason, advice):
    master = lab.start("pktgen", "-i", f"vecring:t/l,master,{cap}", "--rx-only")
    greedy = lab.launch("pktgen", "-i", "vecring:t/l", "--rx-only", *too_much).wait_for_log(advice)
    master.wait_for_log(reason)
    assert master.ask("/ethdev/xstats,0")["link_peers_refused"] > 0
    assert "/memfd:vecring" not in Path(f"/proc/{master.pid}/maps").read_text()
    greedy.stop()
    lab.run("pktgen", "-i", "vecring:t/l", "--count", 100, *enough)
    assert master.stop()["ports"][0]["rx_packets"] == 100


def test_a_reconnecting_peer_gets_a_share_of_the_log_and_of_a_cpu(lab):
    started = time.monotonic()
    switch = start_switch(lab, [""])
    with Tenant(lab, switch, socket_of(lab, 0)) as tenant:
        def step():
            with Peer(tenant.path) as peer:
                peer.connect()

        tenant.repeat(step, 100)
        switch.wait_for_log("events that came too fast to log", 3)
    cpu = int((link_threads(switch)[0] / "schedstat").read_text().split()[0]) / 1e9
    seconds = time.monotonic() - started
    assert switch.log.count("vecring:t/p0: ") <= 25 + seconds
    assert cpu < 0.7 + seconds / 20
    # The last line tells the state that it ended in.
    wait_for(lambda: "the peer has left" in re.findall("vecring:t/p0: .*", switch.log)[-1], "it")


def test_a_links_thread_keeps_off_the_workers_cpus(lab):
    need(len(CPUS) > 1, "two CPUs")
    program = lab.start("pktgen", "--no-huge", "--no-pci", "--no-shconf", "-l", CPUS[0], "--", "-i",
                        "vecring:t/l,master", "--rx-only")
    assert [os.sched_getaffinity(int(task.name)) for task in link_threads(program)] == [
        set(CPUS[1:])]


@pytest.mark.release_only
def test_a_peers_memory_cannot_be_swapped_out_under_a_worker(lab, root):
    def locked_kib():
        return int(re.search(r"VmLck:\s*(\d+)", Path(f"/proc/{master.pid}/status").read_text())[1])

    master = lab.spawn(BUILD / "examples" / "vecring-echo", "vecring:t/p0,master").ready()
    with Peer(socket_of(lab, 0), lines=16384) as peer:
        peer.connect()
        assert locked_kib() >= 1024
    wait_for(lambda: locked_kib() == 0, "it to be unlocked")


def test_frames_that_nobody_will_read_do_not_hold_the_mirror(lab):
    switch = Switch(lab, ["", ""], "--mirror", "vecring:t/mirror,master")
    with Peer(lab.links / "t" / "mirror.sock") as peer:
        peer.connect().write_group([FRAME])
        peer.publish()
    switch.process.wait_for_log("t/mirror: the peer has left")
    capture = lab.start("capture", "-i", "vecring:t/mirror", "-c", 1).wait_for_link()
    switch.process.wait_for_link(2)
    switch.send(0, frame(1))
    capture.finish()
    assert drops(switch.process.stop()["ports"][2])["rx_abandoned"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("connected", [False, True])
def test_a_master_listens_again_when_its_socket_or_directory_is_removed(lab, connected):
    switch = start_switch(lab, ["mode=0666"])
    path = socket_of(lab, 0)
    for remove, line in [(path.unlink, "the socket was removed; listening again"),
                         (lambda: shutil.rmtree(lab.links), "restart any container")]:
        with Peer(path) if connected else contextlib.nullcontext() as peer:
            peer and peer.connect()
            remove()
            switch.wait_for_log(line)
            peer and peer.deliver(FRAME)
        assert path.stat().st_mode & 0o777 == 0o666
    with Peer(path) as peer:
        peer.connect().deliver(FRAME)


def test_a_master_says_why_it_cannot_listen_again(lab):
    switch = start_switch(lab, [""])
    (lab.path / "file").touch()
    (lab.path / "file").rename(socket_of(lab, 0))
    switch.wait_for_log("this is not a socket")
    wait_for(lambda: "unreachable" in switch.ctl("links", as_json=False), "the state")
    socket_of(lab, 0).unlink()
    lab.end("vecring:t/p0")
