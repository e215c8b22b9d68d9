# SPDX-License-Identifier: BSD-3-Clause
"""The link between real processes: stock testpmd, start order, and what is at the path."""

import os
import shutil
import signal
import socket
import stat
import struct
import subprocess
from pathlib import Path

import pytest

from lab import BUILD, CPUS, EAL, copy_programs, drops, need, read_pcap, tshark, wait_for
from make_capture import udp_frames, write_pcap
from mock_peer import MEMORY, Peer, message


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


def test_a_peer_that_leaves_before_its_ready_is_read_to_the_end(lab):
    master = lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only", "--count", 1)
    with Peer(lab.links / "t" / "l.sock") as peer:
        peer.greet()
        master.pause()
        peer.send(message(MEMORY), peer.own_descriptors())
        peer.write_group([bytes(60)])
        peer.publish()
    master.send(signal.SIGCONT)
    assert master.finish()["ports"][0]["rx_packets"] == 1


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


@pytest.mark.release_only
@pytest.mark.parametrize("kind", ["l2fwd", "testpmd"])
def test_a_peer_of_another_uid_is_told_whose_socket_it_is(lab, root, kind):
    def start_master(arguments):
        if kind == "l2fwd":
            return lab.start("l2fwd", "-i", "vecring:t/l,master" + arguments)
        return lab.testpmd(["net_vecring0,domain=t,link=l,master=true" + arguments],
                           "--forward-mode=rxonly")

    home = lab.path / "home"
    home.mkdir()
    lab.path.chmod(0o755)
    for file in ("apps/vecnet-pktgen", "lib/vecring/librte_net_vecring.so"):
        shutil.copy(BUILD / file, home)
    master = start_master("")
    client = lab.spawn("setpriv", "--reuid=nobody", "--regid=4321", "--clear-groups",
                       home / "vecnet-pktgen", "-i", "vecring:t/l", "--count", 3,
                       environment={"LD_LIBRARY_PATH": str(home)})
    client.wait_for_log(f"{lab.links}/t/l.sock: Permission denied (it belongs to root, uid 0")
    master.kill()
    master = start_master(",group=4321")
    client.finish()
    wait_for(lambda: master.ask("/ethdev/stats,0")["ipackets"] == 3, "the frames")


@pytest.mark.release_only
@pytest.mark.parametrize("access, admitted, refused", [
    ("owner=4321", (4321, 1), (1, 4321)), ("group=4321", (1, 4321), (4321, 1)),
    ("owner=4321,group=4322,mode=0600", (4321, 1), (1, 4322))])
def test_a_master_without_privilege_admits_whom_it_names(lab, root, access, admitted, refused):
    def launch(ids, app, *arguments):
        return lab.spawn("setpriv", f"--reuid={ids[0]}", f"--regid={ids[1]}", "--clear-groups",
                         lab.path / f"vecnet-{app}", *arguments,
                         environment={"LD_LIBRARY_PATH": str(lab.path)})

    lab.path.chmod(0o1777)
    copy_programs(lab.path, "pktgen", "l2fwd")
    for _ in range(2):
        master = launch((5000, 5000), "l2fwd", "-i", f"vecring:t/l,master,{access}").ready()
        launch(refused, "pktgen", "-i", "vecring:t/l").wait_for_log("Permission denied").kill()
        launch(admitted, "pktgen", "-i", "vecring:t/l", "--count", 3).finish()
        master.kill()


def test_a_master_follows_no_stranger_s_symbolic_link(lab, root):
    (lab.path / "private").mkdir()
    lab.links.mkdir()
    (lab.links / "t").symlink_to(lab.path / "private")
    lab.start("l2fwd", "-i", "vecring:t/l,master").stop()
    os.lchown(lab.links / "t", 4321, 4321)
    master = lab.launch("l2fwd", "-i", "vecring:t/l,master,owner=4321")
    assert master.popen.wait() != 0 and "uid 4321" in master.log
    assert (lab.path / "private").stat().st_uid == 0


def test_socket_places_the_rings(lab):
    need(Path("/proc/self/numa_maps").exists(), "a kernel with NUMA")
    master = lab.start("l2fwd", "-i", "vecring:t/l,master,socket=0", "--cpus", CPUS[0])
    lab.start("l2fwd", "-i", "vecring:t/l")
    master.wait_for_link()
    policies = [line.split()[1] for line in Path(f"/proc/{master.pid}/numa_maps").read_text()
                .splitlines() if "memfd:vecring" in line]
    # Its control memory and its ring, each mapped twice. The others are the peer's.
    assert len(policies) == 8 and policies.count("prefer:0") == 4


def test_memory_far_from_the_lcore_gets_one_warning(lab, root):
    """In its own mount namespace, the program sees a node 7 that has none of its CPUs."""
    nodes = ["unshare", "--mount", "sh", "-ec", f"""
        mount -t tmpfs none /sys/devices/system/node
        mkdir -p /sys/devices/system/node/node7 /sys/devices/system/node/node0/cpu{CPUS[0]}
        exec "$@" """, "sh"]
    for socket_id, warnings in [(7, 1), (0, 0)]:
        process = lab.launch("pktgen", *EAL[:-1], "--", "--cpus", CPUS[0], "--queues", 2,
                             "-i", f"vecring:t/l,master,socket={socket_id}", "-i", "vecring:t/l",
                             "--count", 1000, prefix=nodes)
        assert process.finish()["ports"][1]["rx_packets"] == 1000
        assert process.log.count("for NUMA node 7 but lcore 0 is on node 0") == warnings


@pytest.mark.release_only
@pytest.mark.parametrize("offloads", ["", "--enable-rx-cksum --enable-lro --enable-scatter"],
                         ids=["no-receive-offloads", "as-on-a-nic"])
def test_tshark_accepts_testpmd_s_checksums_and_segments(lab, offloads):
    """The first testpmd's driver finishes them, whichever offloads the second has enabled."""
    tcp = struct.pack("!HHIIBBHHH", 1, 2, 1000, 1, 0x50, 0x18, 999, 0, 0) + bytes(range(250)) * 20
    ip = struct.pack("!BBHIBBH8B", 0x45, 0, 20 + len(tcp), 0, 64, 6, 0,
                     198, 18, 0, 1, 198, 19, 0, 1)
    udp, = udp_frames([61])
    wrong_sum = udp[:40] + b"!!" + udp[42:]
    write_pcap(lab.path / "in.pcap", [bytes(12) + b"\x08\0" + ip + tcp, wrong_sum])
    setup = "".join(f"{line} 1\n" for line in ["port stop", "csum set ip hw", "csum set tcp hw",
                                               "csum set udp hw", "tso set 1400", "port start"])
    hops = [lab.testpmd([f"net_vecring0,domain=t,link={hop},master=true",
                         f"net_vecring1,domain=t,link={hop + 1}"], "--forward-mode=csum",
                        "--max-pkt-len=9000", "--mbuf-size=9300", *options, commands=setup)
            for hop, options in [(0, []), (1, offloads.split())]]
    capture = lab.start("capture", "-i", "vecring:t/2,master", "-w", "out.pcap", "-c", 5)
    for hop in hops:
        wait_for(lambda: hop.ask("/ethdev/link_status,1")["status"] == "UP", "the link")
    lab.run("pktgen", "-i", "vecring:t/0", "--pcap", "in.pcap", "--mtu", 9000)
    capture.finish()

    assert hops[0].ask("/ethdev/xstats,1")["tx_offloaded_packets"] == 0
    assert tshark(lab.path / "out.pcap", "ip.checksum.status", "tcp.checksum.status",
                  "udp.checksum.status", "tcp.seq_raw", "tcp.len",
                  options=[f"{name}.check_checksum:TRUE" for name in ("ip", "tcp", "udp")]) == [
        *(["1", "1", "", str(1000 + at), str(min(1400, 5000 - at))] for at in range(0, 5000, 1400)),
        ["1", "", "1", "", ""]]


def test_the_example_echoes_for_dpdk(lab, mixed):
    echo = lab.spawn(BUILD / "examples" / "vecring-echo", "vecring:t/l,lines=256")
    port, = lab.run("pktgen", "-i", "vecring:t/l,master", "--pcap", mixed, "--speed", "max",
                    "--queues", 2, "--loop", 20)["ports"]
    assert (port["rx_packets"], port["rx_bytes"]) == (20000, port["tx_bytes"])
    echo.stop()
    assert "received 20000, sent 20000" in echo.log
    assert b"librte" not in subprocess.check_output(["ldd", BUILD / "examples" / "vecring-echo"])
