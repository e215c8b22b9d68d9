# SPDX-License-Identifier: BSD-3-Clause
"""The link between real processes: stock testpmd, start order, and what is at the path."""

import os
import socket
import stat

import pytest

from lab import drops, read_pcap, wait_for


@pytest.mark.release_only
@pytest.mark.parametrize("driver", ["net_vecring", "eth_vecring"])
def test_stock_testpmd_forwards_and_counts(lab, mixed, driver):
    testpmd = lab.testpmd([f"{driver}0,domain=t,link=in,master=true,mac=02:00:00:00:00:07,socket=0",
                           f"{driver}1,domain=t,link=out,master=true,queue=65536,store=stream"])
    assert "Port 0: 02:00:00:00:00:07" in testpmd.log
    assert testpmd.ask("/ethdev/link_status,1")["status"] == "DOWN"
    capture = lab.start("capture", "-i", "vecring:t/out", "-w", "out.pcap", "-c", 1000)
    wait_for(lambda: testpmd.ask("/ethdev/link_status,1")["status"] == "UP", "the link")
    lab.run("pktgen", "-i", "vecring:t/in", "--pcap", mixed, "--speed", "max")
    capture.finish()
    frames = read_pcap(mixed)
    assert read_pcap(lab.path / "out.pcap") == frames
    assert testpmd.ask("/ethdev/stats,0")["ibytes"] == sum(map(len, frames))
    assert testpmd.ask("/ethdev/xstats,1")["tx_streamed_packets"] == 1000
    testpmd.popen.stdin.close()
    testpmd.finish()
    assert list((lab.links / "t").iterdir()) == []


def test_a_client_waits_and_creates_nothing(lab):
    client = lab.start("pktgen", "-i", "vecring:t/l", "--rx-only", "--count", 3)
    assert f"waiting for a master at {lab.links}/t/l.sock" in client.log
    assert not lab.links.exists()
    lab.run("pktgen", "-i", "vecring:t/l,master", "--count", 3)
    client.finish()


def test_a_path_longer_than_a_socket_address(lab):
    link = f"vecring:{'d' * 63}/{'l' * 63}"
    report = lab.run("pktgen", "-i", f"{link},master", "-i", link, "--count", 3)
    assert report["ports"][1]["rx_packets"] == 3


def test_a_second_client_is_refused_until_the_first_leaves(lab):
    master = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--count", 3)
    first = lab.start("l2fwd", "-i", "vecring:t/l").wait_for_link()
    second = lab.start("pktgen", "-i", "vecring:t/l", "--count", 3)
    second.wait_for_log("the link is busy with another client")
    assert first.port()["link"] == "up" and master.port()["rx_packets"] == 0
    first.stop()
    second.finish()
    assert drops(master.finish()["ports"][0]) == {}


def test_only_a_dead_socket_is_reclaimed(lab):
    path = lab.links / "t" / "l.sock"
    path.parent.mkdir(parents=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as dead:
        dead.bind(str(path))
    master = lab.start("l2fwd", "-i", "vecring:t/l,master")

    rival = lab.launch("l2fwd", "-i", "vecring:t/l,master")
    rival.finish(1)
    assert f"{path}: another master is listening (it belongs to " in rival.log
    assert lab.run("pktgen", "-i", "vecring:t/l", "--count", 3)["ports"][0]["rx_packets"] == 3
    master.stop()

    path.write_text("precious")
    blocked = lab.launch("l2fwd", "-i", "vecring:t/l,master")
    blocked.finish(1)
    assert f"{path}: this is not a socket" in blocked.log and path.read_text() == "precious"


def test_owner_group_and_mode(lab, root):
    lab.start("l2fwd", "-i", "vecring:t/l,master,owner=nobody,group=4321,mode=0660", umask=0o077)
    assert [(found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode))
            for found in map(os.stat, [lab.links, lab.links / "t", lab.links / "t" / "l.sock"])
            ] == [(0, 0, 0o755), (65534, 4321, 0o770), (65534, 4321, 0o660)]
