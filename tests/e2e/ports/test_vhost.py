# SPDX-License-Identifier: BSD-3-Clause
"""vhost: ports. The guests are testpmd on virtio_user, a few lines of Python, and Linux in QEMU."""

import json
import os
import resource
import socket
import stat
import struct
import subprocess
from pathlib import Path

import pytest

import frames
from front_end import FrontEnd
from lab import EAL, drops, need, wait_for
from switch import BROADCAST, Switch, frame, text
from vm import Vm, need_qemu

VM = 1  # the port's number, after one link
PAYLOAD = bytes(range(250)) * 16
LARGE = frames.ip(text(1), 6, frames.tcp(1, 2, PAYLOAD))


def cut_at(size):
    """The virtio-net header that asks for LARGE in segments of that size."""
    return struct.pack("BBHHHHH", 1, 1, 54, size, 34, 16, 0)


def switch_with(lab, keys="", before=(), link=""):
    switch = Switch(lab, [link], before=before)
    switch.ctl("port", "add", f"vhost:{lab.path}/vm.sock" + f",{keys}" * bool(keys))
    return switch


def state(process, port=VM):
    return process.ctl("port", "list")["ports"][port]["vhost"]


def guest(lab, server=False, queues=1, mode="macswap"):
    """By default it answers each frame. lab.testpmd() would load a driver that may be sanitized."""
    testpmd = lab.spawn(
        "stdbuf", "-oL", "dpdk-testpmd", *EAL, "--vdev",
        f"net_virtio_user0,path={lab.path}/vm.sock,queues={queues},server={server:d},"
        "queue_size=1024", "--", "--total-num-mbufs=8192", "--no-flush-rx", "--disable-link-check",
        "--no-mlockall", "-i", f"--rxq={queues}", f"--txq={queues}", "--rxd=1024", "--txd=1024",
        f"--forward-mode={mode}", stdin=subprocess.PIPE)
    testpmd.type("start\n")
    return testpmd.wait_for_log("packets/burst=")


def collect(end, count):
    found = []
    wait_for(lambda: found.extend(end.receive()) or len(found) >= count, f"{count} frames")
    return found


def echoes(switch, count=100):
    switch.process.wait_for_link(VM)
    sizes = [60 + n * 1454 // (count - 1) for n in range(count)]
    switch.ends[0].send(*(frame(1, 2, size=size) for size in sizes))
    assert collect(switch.ends[0], count) == [frame(2, 1, size=size) for size in sizes]


def sleeps(process):
    """Until its main thread, which is the only worker, has not run for several looks."""
    seen = []

    def still():
        seen.append(Path(f"/proc/{process.pid}/schedstat").read_text())
        return (seen[-5:] == seen[-1:] * 5
                and ") S " in Path(f"/proc/{process.pid}/stat").read_text())
    wait_for(still, "it to sleep")


@pytest.fixture
def front_end(lab):
    def connect(name="vm.sock"):
        lab.ends.append(FrontEnd(lab.path / name))
        return lab.ends[-1]
    return connect


@pytest.mark.parametrize("client", [False, True])
def test_frames_add_up_while_a_guest_is_killed_and_restarted(lab, client):
    switch = switch_with(lab, "client" * client)
    descriptors = []
    for _ in range(2):
        assert state(switch) == {"client": client, "connected": False, "guest_queues": 0,
                                 "offloads": False}
        testpmd = guest(lab, server=client)
        echoes(switch)
        assert state(switch)["connected"] and state(switch)["guest_queues"] == 1
        descriptors.append(switch.process.descriptors())
        testpmd.kill()
        switch.process.wait_for_link(VM, "down")
        if client:
            (lab.path / "vm.sock").unlink()
    link, vm = switch.process.stop()["ports"]
    assert link["rx_packets"] == vm["tx_packets"] == vm["rx_packets"] == link["tx_packets"] == 200
    assert link["rx_bytes"] == vm["tx_bytes"] == vm["rx_bytes"]
    assert not drops(link) and not drops(vm)
    assert abs(descriptors[0] - descriptors[1]) <= 1  # vecnet-ctl's may not be closed yet
    assert not (lab.path / "vm.sock").exists()


def test_a_restarted_client_finds_its_guest(lab):
    first = switch_with(lab, "client")
    guest(lab, server=True)
    echoes(first)
    first.process.kill()
    first.ends[0].close()
    echoes(switch_with(lab, "client"))


@pytest.mark.parametrize("workers", [1, 2])
def test_every_queue_is_read(lab, workers):
    switch = switch_with(lab, before=[*EAL, "--"] * (workers - 1))
    testpmd = guest(lab, queues=3)
    wait_for(lambda: state(switch)["guest_queues"] == 3, "every queue")
    echoes(switch)
    testpmd.type("stop\nstart tx_first\n")  # a burst of 32 on each
    assert len(collect(switch.ends[0], 96)) == 96
    queues = switch.ctl("port", "list")["ports"][VM]["rx_queues"]
    assert len({queue["worker"] for queue in queues}) == workers
    assert switch.process.stop()["ports"][VM]["rx_packets"] == 196


@pytest.mark.threads
def test_it_is_changed_deleted_and_added_under_traffic(lab):
    switch = switch_with(lab, "client", before=[*EAL, "--"])
    testpmd = guest(lab, server=True, queues=2, mode="txonly")

    def flows():
        before = switch.process.port(0)["tx_packets"]
        wait_for(lambda: switch.ends[0].receive(4096)
                 and switch.process.port(0)["tx_packets"] > before + 5000, "traffic")

    flows()
    switch.set(VM, "label=vm,vlan=10")
    wait_for(lambda: any(one[12:16] == b"\x81\x00\x00\x0a" for one in switch.ends[0].receive(256)),
             "a tag")
    switch.set("vm", "disabled")
    wait_for(lambda: not switch.ends[0].receive(4096), "the traffic to end")
    switch.set("vm", "no-disabled")
    flows()
    assert switch.process.log.count("vm.sock: link up") == 1
    switch.ctl("port", "del", "vm")
    testpmd.wait_for_log("link state change event")
    switch.ctl("port", "add", f"vhost:{lab.path}/vm.sock,client")
    flows()
    switch.process.stop()


def test_a_sleeping_switch_is_woken_even_for_a_frame_behind_a_bad_one(lab, front_end):
    """Among many ports an idle one is not polled at all, so only a kick can deliver these."""
    switch = switch_with(lab)
    for number in range(2, 20):
        switch.ctl("port", "add", f"vhost:{lab.path}/{number}.sock")
    for _ in range(2):
        vm = front_end()
        switch.process.wait_for_link(VM)
        for sent in ([frame(2)], [None] * 250 + [frame(2)]) * 3:
            sleeps(switch.process)
            vm.send(*sent)
            assert collect(switch.ends[0], 1) == [frame(2)]
        vm.close()
        switch.process.wait_for_link(VM, "down")


def test_a_guest_does_not_bring_a_disabled_port_up(lab, front_end):
    switch = switch_with(lab, "disabled")
    vm = front_end()
    switch.process.wait_for_log("vm.sock: link up")
    assert switch.process.port(VM)["link"] == "down"
    vm.send(frame(2))
    wait_for(lambda: drops(switch.process.port(VM)) == {"switch_disabled": 1}, "the drop")
    switch.set(VM, "no-disabled")
    switch.process.wait_for_link(VM)


def test_a_guests_word_about_its_frames_is_checked(lab, front_end):
    switch = switch_with(lab)
    vm = front_end()
    switch.process.wait_for_link(VM)
    vm.send(LARGE, header=cut_at(1))
    vm.send(LARGE[:-1], header=cut_at(1000))
    vm.send(LARGE, b"runt")
    vm.send(LARGE, header=cut_at(1000))
    assert [len(one) for one in collect(switch.ends[0], 4)] == [1054] * 4
    found = drops(switch.process.stop()["ports"][VM])
    assert found["rx_errors"] >= 2 and found["rx_oversize"] == 1 and sum(found.values()) == 4


def test_many_large_frames_at_once_do_not_empty_the_pool(lab, front_end):
    """DPDK's library would drop them, and tell no counter."""
    switch = Switch(lab, [f"static={text(1)}"])
    for n in range(12):
        switch.ctl("port", "add", f"vhost:{n}.sock")
    guests = [front_end(f"{n}.sock") for n in range(12)]
    switch.process.wait_for_log(".sock: link up", 12)
    switch.process.pause()
    for vm in guests:
        vm.send(*[frames.ip(text(1), 6, frames.tcp(1, 2, bytes(65000)))] * 40, header=cut_at(1448))
    switch.process.resume()
    wait_for(lambda: all(vm.is_read() for vm in guests), "the rings to be read")
    assert [port["rx_packets"] for port in switch.process.stop()["ports"][1:]] == [40] * 12


def test_outside_a_switch_the_port_cuts_large_frames(lab, front_end):
    process = lab.start("l2fwd", "-i", "vhost:vm.sock", "-i", "vecring:t/p0,master")
    end = lab.end("vecring:t/p0")
    process.wait_for_link(1)
    vm = front_end()
    vm.send(*[LARGE] * 8, header=cut_at(100))
    found = collect(end, 320)
    assert [one[54:] for one in found] == [PAYLOAD[at:at + 100] for at in range(0, 4000, 100)] * 8
    assert not drops(process.stop()["ports"][0])


def test_a_second_guest_on_one_socket_is_ignored(lab, front_end):
    switch = switch_with(lab)
    first = front_end()
    switch.process.wait_for_link(VM)
    second = front_end()
    switch.process.wait_for_log("give each its own port")
    second.send(frame(3))
    first.send(frame(2))
    assert collect(switch.ends[0], 1) == [frame(2)]
    first.close()
    switch.process.wait_for_link(VM, "down")
    # Its rings were set up unheeded, so this must not make it the port's guest.
    second.tell(1, b"")
    second.socket.recv(20)
    front_end().send(frame(4))
    assert collect(switch.ends[0], 1) == [frame(4)]


def test_tenant_keys_and_traces_apply(lab, front_end):
    switch = switch_with(lab, f"label=vm,static={text(2)},check-source")
    vm = front_end()
    trace = switch.reader("trace", "vm", "--json", "-c", 2)
    vm.send(frame(2, BROADCAST), frame(3, BROADCAST))
    trace.finish()
    assert {(line["source"], tuple(line["outputs"]), line["drop"])
            for line in map(json.loads, trace.lines())} == {
        (text(2), (0,), None), (text(3), (), "switch_spoofed")}
    assert collect(switch.ends[0], 1) == [frame(2)]
    assert drops(switch.process.port(VM)) == {"switch_spoofed": 1}


def test_the_sockets_owner_and_mode_follow_its_keys(lab, root, front_end):
    def access():
        status = (lab.path / "vm.sock").stat()
        return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)

    switch = switch_with(lab, "owner=1234,group=2345")
    assert access() == (1234, 2345, 0o660)
    vm = front_end()
    switch.set(VM, "owner=daemon,mode=0600")
    assert access() == (1, 2345, 0o600)
    switch.set(VM, "no-owner,no-group,no-mode")
    assert access() == (0, os.getegid(), 0o660)
    vm.send(frame(2))
    assert collect(switch.ends[0], 1) == [frame(2)]


def test_a_client_can_become_a_server(lab, front_end):
    switch = switch_with(lab, "client")
    switch.set(VM, "no-client")
    front_end().send(frame(2))
    assert collect(switch.ends[0], 1) == [frame(2)]


def test_a_stale_socket_is_replaced(lab, front_end):
    first = switch_with(lab)
    first.process.kill()
    first.ends[0].close()
    assert (lab.path / "vm.sock").is_socket()
    switch = switch_with(lab)
    front_end().send(frame(2))
    assert collect(switch.ends[0], 1) == [frame(2)]


@pytest.mark.parametrize("port, advice", [
    ("vhost:", "107 bytes"), ("vhost:" + "x" * 108, "107 bytes"), ("vhost:a/", "107 bytes"),
    ("vhost:a,client,mode=0600", "drop owner="), ("vhost:a,mode=999", "mode"),
    ("vhost:a,owner=no-such-user", "owner"), ("vhost:a,clinet", "use client, owner"),
    ("vhost:no/such/a", "use a directory"), ("vhost:file", "not a socket"),
    ("vhost:file/a", "use a directory"), ("vhost:taken", "add the key client")])
def test_bad_input_names_its_fix(lab, port, advice):
    (lab.path / "file").write_text("kept")
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(lab.path / "taken"))
        other.listen()
        refused = lab.launch("l2fwd", "--mode", "switch", "-i", port)
        refused.finish(2)
    assert advice in refused.log
    assert (lab.path / "file").read_text() == "kept" and (lab.path / "taken").is_socket()


@pytest.mark.parametrize("driver, keys", [("vhost", "iface=vm.sock"), ("pcap", "tx_pcap=out.pcap")])
def test_a_missing_driver_names_its_package(lab, root, driver, keys):
    plugin = next(Path("/usr/lib").glob(f"*/dpdk/pmds-*/librte_net_{driver}.so.*.*"), None)
    need(plugin, f"Debian's {driver} driver")
    package = subprocess.check_output(["dpkg", "-S", plugin], text=True).partition(":")[0]
    hide = f"""
        mkdir -p layer; mount -t tmpfs none layer; mkdir layer/upper layer/work
        mount -t overlay -o lowerdir={plugin.parent},upperdir=layer/upper,workdir=layer/work \\
            none {plugin.parent}
        rm {plugin.parent}/librte_net_{driver}.so*
        exec "$@" """
    for words in (["-i", f"net_{driver}0,{keys}"], [*EAL, "--vdev", f"net_{driver}0,{keys}", "--"]):
        refused = lab.launch("l2fwd", *words, prefix=["unshare", "--mount", "sh", "-ec", hide, "-"])
        refused.finish(2)
        assert f"install the package {package}\n" in refused.log


@pytest.mark.slow
@pytest.mark.release_only
def test_five_hundred_guests_are_served_and_one_more_is_refused(lab, front_end, request):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    need(limits[1] >= 4096, "4,096 file descriptors")
    request.addfinalizer(lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    numbers = range(1, 501)
    switch = Switch(lab, [f"static={text(1000)}"])
    for number in numbers:
        switch.ctl("port", "add", f"vhost:{number}.sock")
    assert "at most 500" in switch.ctl("port", "add", "vhost:more.sock", status=None)["error"]
    for turn in (1, 2):
        guests = [front_end(f"{number}.sock") for number in numbers]
        switch.process.wait_for_log(".sock: link up", 500 * turn)
        for number, vm in zip(numbers, guests):
            vm.send(frame(number, 1000))
        assert sorted(collect(switch.ends[0], 500)) == [frame(number, 1000) for number in numbers]
        for vm in guests:
            vm.close()
        switch.process.wait_for_log(".sock: link down", 500 * turn)
    switch.ctl("port", "del", 1)
    switch.ctl("port", "add", "vhost:more.sock")
    switch.process.stop()
    assert not list(lab.path.glob("*.sock"))


@pytest.mark.slow
@pytest.mark.release_only
def test_linux_gets_an_address_and_copies_files_across_a_restart(lab, namespace):
    need_qemu()
    near, far = namespace(ipv6=True), namespace(ipv6=True)

    def start():
        return lab.start("l2fwd", *EAL, "--", "--mode", "switch", "-i", "vhost:vm.sock", "-i",
                         f"tap:eth0,netns={near.path}", "-i", "vecring:t/trunk,master")

    switch = start()
    lab.start("l2fwd", "--mode", "switch", "-i", "vecring:t/trunk",
              "-i", f"tap:eth0,netns={far.path}")
    near.raise_host(1, "eth0")
    far.raise_host(2, "eth0")
    (lab.path / "dhcp.conf").write_text(
        f"interface eth0\nstart 10.0.0.77\nend 10.0.0.77\nlease_file {lab.path}/leases\n")
    near.spawn("busybox", "udhcpd", "-f", "-a", 1, "dhcp.conf")
    vm = Vm(lab, ["vm.sock"], queues=2)
    assert "10.0.0.77/24" in vm.run("""
        printf '#!/bin/sh\\n[ $1 != bound ] || ip address add $ip/24 dev eth0' >/tmp/bound
        chmod +x /tmp/bound
        ip link set eth0 up
        udhcpc -q -n -T 1 -t 30 -s /tmp/bound
        ip address show eth0""")
    assert state(switch, 0) == {"client": False, "connected": True, "guest_queues": 2,
                                "offloads": True}

    vm.copy(near, "10.0.0.1")
    # A driver that starts again gets new rings on the old connection.
    vm.run("""cd /sys/bus/virtio/drivers/virtio_net; echo virtio0 >unbind; echo virtio0 >bind
              echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad; ip link set eth0 up
              ip address add 10.0.0.77/24 dev eth0; ip address add fd00::77/64 dev eth0""")
    assert switch.log.count("vm.sock: link up") == 2
    vm.copy(near, "fd00::1")
    port, tap = switch.port(0), switch.port(1)
    assert tap["tx_bytes"] / tap["tx_packets"] > 1514 < port["tx_bytes"] / port["tx_packets"]
    assert port["offload"]["segmented"] == tap["offload"]["segmented"] == 0
    vm.copy(far, "10.0.0.2")
    assert switch.port(2)["offload"]["segmented"] > 0
    assert "rx_errors" not in drops(switch.port(0))

    restarted = []
    vm.copy(near, "10.0.0.1", midway=lambda: (switch.kill(), restarted.append(start())))
    assert state(restarted[0], 0)["guest_queues"] == 2
    assert restarted[0].stop()["ports"][0]["rx_bytes"] > 4 << 20
