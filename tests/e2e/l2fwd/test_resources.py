# SPDX-License-Identifier: BSD-3-Clause
"""Memory and descriptors: what a program takes, and what it does when some kind is denied."""

import fcntl
import mmap
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from hugepages import pool
from lab import BUILD, CPUS, drops, wait_for
from switch import Switch, frame

# A seccomp filter that fails get_mempolicy() with EPERM, as Docker's and Kubernetes's profiles do.
DENY_MEMPOLICY = """
import ctypes, os, struct, sys
code = ctypes.create_string_buffer(struct.pack(
    "HBBI" * 4, 0x20, 0, 0, 0, 0x15, 0, 1, 239, 6, 0, 0, 0x50001, 6, 0, 0, 0x7fff0000))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def peak_mib(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return sum(map(int, re.findall(r"(?:VmHWM|HugetlbPages):\s*(\d+)", status))) / 1024


@pytest.mark.parametrize("prefix", [[sys.executable, "-c", DENY_MEMPOLICY],
                                    ["prlimit", "--fsize=1000000"]], ids=["seccomp", "fsize"])
def test_hugepages_that_the_eal_could_not_use_are_left(lab, reserve, prefix):
    reserve(100, "--no-mount")
    free = pool("free")
    program = lab.start("l2fwd", "-i", "net_null0", prefix=prefix)
    wait_for(lambda: program.port()["tx_packets"], "frames")
    assert pool("free") == free
    program.stop()


@pytest.mark.parametrize("pages", [0, pytest.param(13, marks=pytest.mark.alone)])
def test_every_port_can_be_added_with_little_eal_memory(lab, request, pages):
    if pages:
        request.getfixturevalue("reserve")(pages, "--no-mount")
    switch = Switch(lab, [], before=[
        *(["--in-memory"] if pages else ["--no-huge", "--no-shconf"]), "--no-pci",
        f"--lcores=0@{CPUS[0]},1@{CPUS[-1]}", "--"])
    for number in range(32):
        switch.add(number, "lines=1024")
    assert switch.outputs(31, frame(1)) == set(range(31))


@pytest.mark.parametrize("mtu", [1950, 9000, 9150])
def test_a_veth_of_the_switchs_mtu_can_be_added(lab, veth, mtu):
    for name in ("left", "right"):
        lab.spawn(*veth, "ip", "link", "set", name, "mtu", mtu).finish()
    switch = lab.start("l2fwd", "--mode", "switch", "--mtu", mtu, "-i", Switch.spec(0), prefix=veth)
    switch.ctl("port", "add", "left")
    end = lab.end("vecring:t/p0")
    lab.run("pktgen", "-i", "right", "--size", mtu + 18, "--count", 1000, "--rate", "2kpps",
            "--dst-mac", "ff:ff:ff:ff:ff:ff", "--duration", 0.1, prefix=veth)
    wait_for(lambda: switch.port(0)["tx_packets"] > 20, "the frames")
    assert {len(each) for each in end.receive()} == {mtu + 14} and not drops(switch.port(1))


@pytest.mark.release_only
def test_captures_memory_hardly_grows_with_its_links(lab):
    def start(count):
        return lab.start("capture", "-w", "/dev/null", "--buffer", 4, *(
            word for n in range(count) for word in ("-i", f"vecring:c{count}/{n},master")))

    one, many = start(1), start(32)
    assert peak_mib(many) < peak_mib(one) + 16
    ends = [lab.end(f"vecring:c32/{n}") for n in range(32)]
    many.pause()
    for end in ends:
        end.send(*[frame(1, size=65535)] * 30)
    many.send(signal.SIGCONT)
    assert many.stop()["capture"]["seen"] == 32 * 30


@pytest.mark.release_only
@pytest.mark.parametrize("options", [[], ["--json"]], ids=["table", "json"])
def test_a_full_table_is_listed_in_little_memory(lab, options):
    hosts = 500000
    switch = lab.start("l2fwd", "--mode", "switch", "--fdb-size", 2 * hosts, "-i", Switch.spec(0))
    lab.run("pktgen", "-i", "vecring:t/p0", "--src-mac", "02:00:00:00:00:01-02:00:00:07:a1:20",
            "--count", hosts)
    wait_for(lambda: switch.port()["switch"]["learned"] == hosts, "the hosts")
    before = peak_mib(switch)
    client = lab.spawn("prlimit", f"--as={100 << 20}", BUILD / "apps" / "vecnet-ctl", "fdb", "show",
                       *options, environment=switch.environment)
    assert client.popen.wait() == 0 and client.log.count("vecring:t/p0") == hosts
    os.truncate(client.directory / "log", 0)
    assert peak_mib(switch) < before + 16


def test_hugepages_that_are_taken_as_the_eal_starts_are_done_without(lab, reserve):
    reserve(32)
    # The program opens this between counting the free pages and starting the EAL.
    lock = lab.path / "dpdk" / "a" / "vecnet.lock"
    lock.parent.mkdir(parents=True)
    lock.touch()
    with lock.open() as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGWINCH)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        program = lab.launch("pktgen", "-i", "net_ring0", "--count", 5, "--instance", "a",
                             environment={"RUNTIME_DIRECTORY": str(lab.path)})
        wait_for(lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_UNLCK, "it to wait")
        hugetlb_2mb = 0x40000 | 21 << 26
        taken = mmap.mmap(-1, pool("free") << 21,
                          mmap.MAP_PRIVATE | mmap.MAP_POPULATE | hugetlb_2mb)
    with taken:
        assert program.finish()["ports"][0]["rx_packets"] == 5
    assert "starting again with ordinary pages" in program.log
