# SPDX-License-Identifier: BSD-3-Clause
"""Emulated Intel NICs under vfio-pci. All three are on one hub."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from lab import ROOT, hashes, wait_for

NEAR, FAR, OTHER = "0000:00:04.0", "0000:81:00.0", "0000:00:05.0"
BIND, PAGES = ROOT / "scripts" / "bind-ports.sh", ROOT / "scripts" / "setup-hugepages.sh"
PAUSE = "echo paused; read -r _\n"


def on_this_machine(path):
    return path.read_text().replace("0000:03:00.0", NEAR).replace("0000:03:00.1", FAR)


def driver(address):
    return Path(f"/sys/bus/pci/devices/{address}/driver").resolve().name


def interface(address):
    return next(Path(f"/sys/bus/pci/devices/{address}/net").iterdir()).name


@pytest.fixture
def neighbour(namespace):
    """Another host on the wire."""
    host, name = namespace(), "neighbour"
    subprocess.run(["ip", "link", "set", interface(OTHER), "netns", str(host.holder.pid), "name",
                    name], check=True)
    host.run(f"ip link set {name} up; ip address add 192.0.2.9/24 dev {name}")
    yield host
    host.run(f"ip link set {name} netns {os.getpid()}")


@pytest.fixture
def bound(lab):
    subprocess.run([PAGES, "--pages", "256"], check=True)
    subprocess.run([BIND, NEAR, FAR], check=True)
    yield
    lab.close()
    subprocess.run([BIND, "--undo"], check=True)
    subprocess.run([PAGES, "--undo"], check=True)


def test_the_manual_s_steps(lab, neighbour):
    *there, back = re.findall(r"```sh\n(.*?)```", on_this_machine(ROOT / "docs" / "bare-metal.md"),
                              re.DOTALL)
    shell = lab.spawn("bash", "-ec", "".join([*there, PAUSE, back]), cwd=ROOT,
                      stdin=subprocess.PIPE)
    wait_for(lambda: "paused\n" in shell.log or shell.popen.poll() is not None, "the steps", 900)
    assert driver(NEAR) == driver(FAR) == "vfio-pci"
    assert f"port 0 ({FAR}): node 1, queue 0 on isolated CPU 3 (node 1)" in shell.log
    assert len(hashes("/tmp/first.pcapng")) == 1000
    neighbour.reaches("192.0.2.1")
    neighbour.ping("192.0.2.1", 5)
    shell.type("\n")
    shell.finish()
    assert (driver(NEAR), driver(FAR)) == ("e1000", "e1000e")
    assert Path("/proc/sys/vm/nr_hugepages").read_text() == "0\n"


def test_a_port_in_use_is_refused(lab):
    name = interface(NEAR)
    subprocess.run(["ip", "address", "add", "192.0.2.7/24", "dev", name], check=True)
    refused = lab.spawn(BIND, FAR, name)
    assert refused.popen.wait() != 0 and "--force" in refused.log
    assert (driver(NEAR), driver(FAR)) == ("e1000", "e1000e")
    lab.spawn(BIND, "--force", name).finish()
    lab.spawn(BIND, "--undo").finish()
    assert driver(NEAR) == "e1000"


def test_workers_go_near_the_port_and_other_threads_stay_away(lab, bound):
    def cpus(process):
        threads = {int(task.name) for task in Path(f"/proc/{process.pid}/task").iterdir()}
        return os.sched_getaffinity(process.pid), set().union(
            *map(os.sched_getaffinity, threads - {process.pid}))

    far = lab.start("l2fwd", "--in-memory", "-a", FAR, "--")
    assert cpus(far) == ({3}, {0, 2})
    pages = Path(f"/proc/{far.pid}/numa_maps").read_text()
    assert sum(map(int, re.findall(r"huge.* N1=(\d+)", pages))) >= 6
    assert cpus(lab.start("l2fwd", "-i", "net_ring0", prefix=["taskset", "-c", "0"])) == ({0}, {0})
    assert cpus(lab.start("l2fwd", "-i", "net_ring0")) == ({1}, {0, 2})
    assert cpus(lab.start("l2fwd", "-i", "net_ring0")) == ({0, 2}, {0, 2})
    far.stop()
    assert "CPU 0 (node 0, which is slower)" in lab.start("l2fwd", "-i", FAR, "--cpus", 0).log


def test_the_reference_deployment(lab, bound, neighbour, namespace):
    (lab.path / "host.conf").write_text(on_this_machine(ROOT / "config" / "bare-metal.conf"))
    host = namespace()
    switch = host.start("l2fwd", "--conf", "host.conf")
    host.run("ip link set vEth0 up; ip address add 192.0.2.1/24 dev vEth0")
    neighbour.reaches("192.0.2.1")
    for name in ("one", "two"):
        lab.run("pktgen", "-i", f"vecring:{name}/eth0", "--src-ip", "192.0.2.5", "--gateway",
                "192.0.2.9", "--count", 10)

    switch.ctl("port", "del", FAR)
    assert switch.ctl("port", "add", f"{FAR},uplink")["port"] == 1
    switch.ctl("port", "del", NEAR)
    neighbour.reaches("192.0.2.1")
    assert switch.stop()["ports"][0]["rx_packets"] > 0


def test_the_benchmark_runs_and_says_that_an_emulator_is_slow(lab, bound):
    bench = lab.spawn("/usr/bin/python3", ROOT / "bench" / "bare_metal.py", NEAR, FAR,
                      "--sizes", 64, 1518, "--seconds", 1, "--json", "result.json")
    assert bench.popen.wait(1800) == 3, bench.log
    report = json.loads((lab.path / "result.json").read_text())
    assert list(report["tests"]) == ["generation", "forwarding", "capture", "container"]
    for rows in report["tests"].values():
        assert [row["line_rate_pps"] for row in rows] == [1488095, 81274]
        assert all(row["pps"] > 0 for row in rows) and not rows[0]["passed"]
