# SPDX-License-Identifier: BSD-3-Clause
"""An unprivileged LXC container, made and run as docs/containers.md says."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from container import first_process, make_container
from lab import CPUS, ROOT, drops, need, read_pcap, tshark, wait_for
from nics import VECTOR, wait_for_count

pytestmark = [pytest.mark.slow, pytest.mark.release_only]

GUEST = "vecring:guest/eth0"


@pytest.fixture
def guest(lab, root):
    make_container(lab, "guest")


@pytest.fixture
def host(lab, guest):
    """l2fwd between the container's link and one that only the host has."""
    return lab.start("l2fwd", "-i", f"{GUEST},master,owner=nobody",
                     "-i", "vecring:host/wire,master")


def inside(lab, *command, **popen):
    return lab.spawn(lab.path / "guest" / "run", *command, **popen)


def start_testpmd_inside(lab, *options):
    return inside(lab, "dpdk-testpmd", "--no-huge", "--no-pci",
                  f"--lcores=0@{CPUS[-1]},1@{CPUS[-1]}",
                  "--vdev=net_vecring0,domain=guest,link=eth0", "--", "--total-num-mbufs=4096",
                  "--no-mlockall", "--no-flush-rx", *options, stdin=subprocess.PIPE)


def test_capture_inside_is_unprivileged_and_has_one_opening(lab, host, mixed):
    container = inside(lab, "vecnet-capture", "-i", GUEST, "-w", "/tmp/out.pcap", "-c", 1000)
    proc = Path(f"/proc/{first_process(container.ready())}")
    status = dict(line.split(":\t") for line in (proc / "status").read_text().splitlines())
    assert status["Uid"].split() == ["65534"] * 4 and int(status["CapEff"], 16) == 0
    for namespace in ("user", "net", "mnt", "pid", "ipc"):
        assert os.readlink(proc / "ns" / namespace) != os.readlink(f"/proc/self/ns/{namespace}")
    mounts = [line.split()[4] for line in (proc / "mountinfo").read_text().splitlines()]
    assert [path for path in mounts if not path.startswith(("/proc", "/sys", "/dev"))] == [
        "/", "/run/vecring/guest"]
    assert " /run/vecring/guest ro," in (proc / "mountinfo").read_text()

    lab.run("pktgen", "-i", "vecring:host/wire", "--pcap", mixed, "--speed", "max")
    container.finish()
    assert read_pcap(lab.path / "guest/rootfs/tmp/out.pcap") == read_pcap(mixed)


def test_pktgen_inside_sends_and_receives(lab, host):
    lab.start("l2fwd", "-i", "vecring:host/wire").wait_for_link()
    container = inside(lab, "vecnet-pktgen", "-i", GUEST, "--count", 100000)
    container.finish()
    assert "received 100000 frames (6000000 bytes), sent 100000" in container.log


def test_testpmd_inside_is_restarted_under_load(lab, host):
    load = lab.start("pktgen", "-i", "vecring:host/wire", "--rate", "200kpps")
    for _ in range(3):
        so_far = load.port()["rx_packets"]
        container = start_testpmd_inside(lab)
        wait_for(lambda: load.port()["rx_packets"] > so_far + 20000, "frames to come back")
        os.kill(first_process(container), 9)
        container.popen.wait()
        host.wait_for_link(0, "down")

    sent = load.stop()["ports"][0]["tx_packets"]
    guest, wire = host.stop()["ports"]
    lost = drops(guest)
    assert sent == wire["rx_packets"] == (guest["tx_packets"] + lost.get("tx_link_down", 0)
                                          + lost.get("tx_full", 0))


def test_the_whole_path_from_the_wire(lab, guest, nics, either_form, namespace):
    """Another machine pings the host, and has UDP sent back by a container, through one NIC."""
    uplink, remote_port = nics.pair()
    node, remote = namespace(), namespace()
    switch = node.start("l2fwd", *nics(uplink), "--mode", "switch", "--kni", "--push-back", 10,
                        "-i", f"{GUEST},master,owner=nobody")
    start_testpmd_inside(lab, "--forward-mode=macswap")
    switch.wait_for_link(1)
    node.raise_host(1)

    kernel = remote.start("kni", *nics(remote_port))
    remote.raise_host(2)
    remote.reaches("10.0.0.1")
    tcpdump = node.tcpdump("ping.pcap", "-c", 6, "icmp")
    remote.ping("10.0.0.1", 3)
    tcpdump.finish()
    assert tshark(lab.path / "ping.pcap", "ip.src", "icmp.type") == [
        ["10.0.0.2", "8"], ["10.0.0.1", "0"]] * 3
    node.run("ip link set vEth0 down")
    before, = kernel.stop()["ports"]

    # All of them fit in the link, so testpmd has no reason to drop any.
    tester = lab.run("pktgen", *nics(remote_port), "--measure", "--size", "imix", "--count", 3000,
                     "--dst-mac", "02:00:00:00:00:77", "--linger", 10)
    assert tester["measure"]["received"] == 3000
    after, = tester["ports"]
    wait_for_count(switch, before["tx_packets"] + after["tx_packets"])
    counted = switch.ask("/ethdev/stats,0")
    nic, link, _ = switch.stop()["ports"]
    for own, theirs, other in [
            ("rx_packets", "ipackets", "tx_packets"), ("rx_bytes", "ibytes", "tx_bytes"),
            ("tx_packets", "opackets", "rx_packets"), ("tx_bytes", "obytes", "rx_bytes")]:
        assert nic[own] == counted[theirs] == before[other] + after[other]
    assert drops(nic) == {} and link["rx_packets"] >= 3000 and VECTOR in switch.log


@pytest.mark.alone
def test_the_bare_metal_benchmark_runs_on_the_model(lab, root):
    """Whether it reaches the line rate is for the benchmark itself, on an idle machine."""
    need(shutil.which("lxc-start"), "LXC")
    lab.spawn("/usr/bin/python3", ROOT / "bench" / "bare_metal.py", "--model", 100, "--sizes", 1518,
              "--seconds", 0.3, "--min-share", 0.001, "--json", "result.json").finish()
    report = json.loads((lab.path / "result.json").read_text())
    assert report["model"]
    assert {name: rows[0]["line_rate_pps"] for name, rows in report["tests"].items()} == {
        "generation": 8127, "forwarding": 8127, "capture": 8127, "container": 8127}
