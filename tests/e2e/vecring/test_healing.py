# SPDX-License-Identifier: BSD-3-Clause
"""Either end dies or stops under load, and the survivor carries on with no help."""

import re
import signal
import time
from pathlib import Path

import pytest

from lab import BUILD, wait_for
from mock_peer import Peer


def echo(lab, role):
    """It starts in milliseconds, so a hundred deaths are quick."""
    return lab.spawn(BUILD / "examples" / "vecring-echo", f"vecring:t/l{role}")


def survivor(lab, kind, master):
    """A program that sends flat out and also receives."""
    if kind == "pktgen":
        return lab.start("pktgen", "-i", f"vecring:t/l,master={master}", "--link-wait", 0, "-T", 0)
    return lab.testpmd([f"net_vecring0,domain=t,link=l,master={master}"], "--forward-mode=flowgen")


def counters(process):
    return process.ask("/ethdev/xstats,0")


def is_up(process):
    return process.ask("/ethdev/link_status,0")["status"] == "UP"


def wait_for_traffic(process):
    so_far = counters(process)["rx_good_packets"]
    wait_for(lambda: counters(process)["rx_good_packets"] > so_far + 1000, "traffic")


def free_mbufs(testpmd):
    testpmd.type("stop\ndump_mempool\n")
    testpmd.wait_for_log("common_pool_count=")
    return sum(map(int, re.findall(r"(?:common_pool|total_cache)_count=(\d+)", testpmd.log)))


KINDS = ["pktgen", pytest.param("testpmd", marks=pytest.mark.release_only)]


@pytest.mark.slow
@pytest.mark.parametrize("master", [True, False], ids=["master", "client"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_hundred_deaths(lab, kind, master):
    process, waits = survivor(lab, kind, master), []
    for number in range(100):
        start = time.monotonic()
        victim = echo(lab, "" if master else ",master")
        wait_for(lambda: counters(process)["link_connections"] == number + 1, "the link")
        waits.append(time.monotonic() - start)
        wait_for_traffic(process)
        if number == 1:
            descriptors = process.descriptors()
        victim.kill()
    wait_for(lambda: not is_up(process), "the link to go down")

    # Not the very longest, since a busy machine can hold up any one process.
    assert sorted(waits)[95] < 1
    wait_for(lambda: process.descriptors() < descriptors, "descriptors to be closed")
    wait_for(lambda: "memfd:vecring" not in Path(f"/proc/{process.pid}/maps").read_text(),
             "the memory to be unmapped")
    assert kind != "testpmd" or free_mbufs(process) == 8192

    # All that was sent came back or is counted, and a batch that a victim had both sent and not yet
    # released is in there twice.
    found = counters(process)
    excess = (found["rx_good_packets"] + found["rx_abandoned_drops"] + found["tx_unread_drops"]
              - found["tx_good_packets"])
    assert 0 <= excess <= 100 * 32 and found["link_protocol_errors"] == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_stopped_side_resumes_and_a_new_peer_gets_no_old_frames(lab, kind):
    process, peer = survivor(lab, kind, True), echo(lab, "")
    for stopped in (peer, process):
        wait_for_traffic(process)
        stopped.pause()
        resume_at = time.monotonic() + 2.2
        wait_for(lambda: time.monotonic() > resume_at, "longer than any of the link's time-outs")
        stopped.send(signal.SIGCONT)
    wait_for_traffic(process)
    assert counters(process)["link_connections"] == 1

    peer.kill()
    wait_for(lambda: not is_up(process), "the link to go down")
    with Peer(lab.links / "t" / "l.sock") as successor:
        assert not any(successor.greet().their_ring[:]) and successor.their_cursor() == (0, 0)


@pytest.mark.release_only
def test_testpmd_stops_reconfigures_unplugs_and_plugs_a_port(lab):
    device = "net_vecring0,domain=t,link=l,master=true"
    testpmd = lab.testpmd([device], "--forward-mode=rxonly")
    sender = lab.start("pktgen", "-i", "vecring:t/l", "--queues", 3, "-T", 0)
    for commands in ["port start 0", "port config all rxq 2\nport config all txq 4\nport start 0",
                     f"port detach 0\nport attach {device}\nport start 0"]:
        wait_for_traffic(testpmd)
        connections = counters(sender)["link_connections"]
        testpmd.type(f"stop\nport stop 0\n{commands}\nstart\n")
        wait_for(lambda: counters(sender)["link_connections"] > connections, "a new connection")
    wait_for_traffic(testpmd)
    queues = testpmd.ask("/ethdev/stats,0")["q_ipackets"]
    assert queues[0] and queues[1] and not queues[2]


@pytest.mark.release_only
def test_testpmd_reclaims_only_a_dead_socket_and_keeps_its_client(lab):
    device, path = "net_vecring0,domain=t,link=l,master=true", lab.links / "t" / "l.sock"
    echo(lab, ",master").ready().kill()
    assert path.is_socket()
    testpmd, first = survivor(lab, "testpmd", True), echo(lab, "")
    wait_for_traffic(testpmd)

    def rival(complaint):
        lab.launch_testpmd([device]).wait_for_log(f"{path}: {complaint} (it belongs to ").kill()

    rival("another master is listening")
    second = lab.start("pktgen", "-i", "vecring:t/l", "--rx-only", "--count", 1000)
    second.wait_for_log("the link is busy with another client")
    wait_for_traffic(testpmd)
    assert counters(testpmd)["link_connections"] == 1
    first.kill()
    second.finish()

    testpmd.kill()
    path.unlink()
    path.write_text("precious")
    rival("this is not a socket")
    assert path.read_text() == "precious"


def test_l2fwd_survives_deaths_behind_its_push_back(lab):
    l2fwd = lab.start("l2fwd", "-i", "vecring:t/l,master", "-i", "vecring:t/load,master")
    load = lab.start("pktgen", "-i", "vecring:t/load", "-T", 0)
    for number in range(100):
        victim = echo(lab, "")
        wait_for(lambda: counters(l2fwd)["link_connections"] == number + 1, "the link")
        wait_for_traffic(load)
        victim.kill()
    sent = load.stop()["ports"][0]["tx_packets"]
    out, entered = l2fwd.stop()["ports"]
    assert sent == entered["rx_packets"] == (out["tx_packets"] + out["drops"]["tx_full"]
                                             + out["drops"]["tx_link_down"])
