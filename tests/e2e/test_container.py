# SPDX-License-Identifier: BSD-3-Clause
"""An unprivileged LXC container, made and run as docs/containers.md says."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import CPUS, ROOT, drops, need, read_pcap, wait_for

pytestmark = pytest.mark.release_only

GUEST = "vecring:guest/eth0"


@pytest.fixture
def host(lab, root):
    """l2fwd between the container's link and one that only the host has."""
    need(shutil.which("lxc-start"), "LXC")
    lab.path.chmod(0o755)
    lab.spawn(ROOT / "scripts" / "make-container.sh", lab.path / "guest", "guest").finish()
    return lab.start("l2fwd", "-i", f"{GUEST},master,owner=nobody",
                     "-i", "vecring:host/wire,master")


def inside(lab, *command, **popen):
    return lab.spawn(lab.path / "guest" / "run", *command, **popen)


def first_process(container):
    return int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())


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
        container = inside(lab, "dpdk-testpmd", "--no-huge", "--no-pci",
                           f"--lcores=0@{CPUS[-1]},1@{CPUS[-1]}",
                           "--vdev=net_vecring0,domain=guest,link=eth0", "--",
                           "--total-num-mbufs=4096", "--no-mlockall", stdin=subprocess.PIPE)
        wait_for(lambda: load.port()["rx_packets"] > so_far + 20000, "frames to come back")
        os.kill(first_process(container), 9)
        container.popen.wait()
        host.wait_for_link(0, "down")

    sent = load.stop()["ports"][0]["tx_packets"]
    guest, wire = host.stop()["ports"]
    lost = drops(guest)
    assert sent == wire["rx_packets"] == (guest["tx_packets"] + lost.get("tx_link_down", 0)
                                          + lost.get("tx_full", 0))
