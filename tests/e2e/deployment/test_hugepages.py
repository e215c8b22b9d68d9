# SPDX-License-Identifier: BSD-3-Clause
"""setup-hugepages.sh on a made-up sysfs and on the real one, and what programs do with pages."""

import os
import subprocess
import threading
from pathlib import Path

import pytest

from hugepages import SCRIPT, SMALL, pool

LARGE = "hugepages-1048576kB"


class Machine:
    """Two NUMA nodes of 8 GiB."""

    def __init__(self, path):
        self.path = path
        for size in (SMALL, LARGE):
            (path / "kernel/mm/hugepages" / size).mkdir(parents=True)
            for node in (0, 1):
                self.file(node, size).parent.mkdir(parents=True)
                self.file(node, size).write_text("0\n")
                self.file(node, size).with_name("free_hugepages").write_text("0\n")
                (self.file(node, size).parents[2] / "meminfo").write_text(
                    f"Node {node} MemTotal: 8388608 kB\n")

    def file(self, node, size):
        return self.path / f"devices/system/node/node{node}/hugepages/{size}/nr_hugepages"

    def counts(self):
        return [int(self.file(node, size).read_text()) for size in (SMALL, LARGE)
                for node in (0, 1)]

    def run(self, line, status=0):
        result = subprocess.run(
            [SCRIPT, "--no-mount", "--state", self.path / "state", *line.split()], text=True,
            capture_output=True, env={**os.environ, "VECNET_SYSFS": str(self.path)}, timeout=60)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def test_reserve_show_repeat_and_undo(machine):
    machine.file(0, SMALL).write_text("5\n")
    assert "from 5 to 64" in machine.run("--pages 64 --dry-run")
    assert machine.counts() == [5, 0, 0, 0] and not (machine.path / "state").exists()
    machine.run("--pages 64")
    machine.run("--pages=2 --size 1g --node 1")
    machine.run("--pages 128 --node 0")
    assert machine.counts() == [128, 64, 0, 2]
    assert ["1", "1G", "2", "0"] in [line.split() for line in machine.run("--show").splitlines()]

    state = (machine.path / "state").read_text()
    assert "128 already" in machine.run("--pages 128 --node 0")
    machine.run("--undo --dry-run")
    assert (machine.path / "state").read_text() == state and machine.counts() == [128, 64, 0, 2]
    machine.run("--undo")
    assert machine.counts() == [5, 0, 0, 0]
    assert "nothing to undo" in machine.run("--undo")


def test_a_short_grant_fails_and_is_put_back(machine):
    file, written = machine.file(1, SMALL), []
    file.unlink()
    os.mkfifo(file)

    def kernel():
        for answer in ("0\n", "40\n"):
            file.write_text(answer)
            written.append(int(file.read_text()))

    thread = threading.Thread(target=kernel, daemon=True)
    thread.start()
    assert "the kernel granted 40 of 64 pages" in machine.run("--pages 64", 1)
    thread.join()
    assert written == [64, 0] and machine.file(0, SMALL).read_text() == "0\n"


@pytest.mark.parametrize("line, status, message", [
    ("--help", 0, "--undo"), ("", 2, "--pages N"), ("--pages", 2, "needs a value"),
    ("--pages 1x", 2, "'1x'"), ("--pages 1 --size 4M", 2, "2M or 1G"),
    ("--pages 1 --node 0,7", 2, "'7'"), ("--colour", 2, "'--colour'"),
    ("--pages 9 --size 1G", 1, "exceed the node's 8192 MiB")])
def test_what_changes_nothing(machine, line, status, message):
    assert message in machine.run(line, status)
    assert machine.counts() == [0, 0, 0, 0]


def test_real_pages_and_a_mount(lab, reserve):
    for _ in range(2):
        reserve(2, "--mount", lab.path / "huge pages")
    assert Path("/proc/mounts").read_text().count(f"{lab.path}/huge\\040pages hugetlbfs") == 1


def test_programs_take_only_the_pages_they_need(lab, reserve):
    reserve(200, "--no-mount")
    free = pool("free")
    l2fwd = lab.start("l2fwd", "-i", "vecring:t/l,master", "-i", "vecring:t/m,master")
    receiver = lab.start("pktgen", "-i", "vecring:t/m", "--rx-only", "--count", 100000)
    receiver.wait_for_link()
    assert 4 < free - pool("free") <= 24
    assert "/memfd:vecring" in Path(f"/proc/{l2fwd.pid}/maps").read_text()
    lab.run("pktgen", "-i", "vecring:t/l", "--count", 100000)
    receiver.finish()
    l2fwd.stop()
    assert pool("free") == free


def test_too_few_pages_are_made_up_with_ordinary_ones(lab, reserve):
    reserve(13, "--no-mount")
    report = lab.run("pktgen", "-i", "vecring:t/l,master", "-i", "vecring:t/l", "--queues", 8,
                     "--mtu", 16000, "--count", 100000)
    assert report["ports"][1]["rx_packets"] == 100000
    lab.start("l2fwd", "--mode", "switch", "--fdb-size", 1 << 20).stop()
