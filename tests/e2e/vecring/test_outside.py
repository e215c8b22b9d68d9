# SPDX-License-Identifier: BSD-3-Clause
"""Debian's DPDK programs on links, with their default options."""

import fcntl
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from frames import ethernet, ones_sum, packed, udp
from lab import BUILD, CPUS, EAL, ROOT, bonding_words, need, read_pcap, wait_for
from manual import Reader
from ovs import VSWITCHD, start_ovs

pytestmark = [pytest.mark.slow, pytest.mark.release_only]

EXAMPLES = Path("/usr/share/dpdk/examples")
DRIVER = ["-d", "librte_net_vecring.so"]
MACS = ["02:00:00:00:01:00", "02:00:00:00:01:01"]


def master(number, extra=""):
    return f"net_vecring{number},domain=t,link=p{number},master=true,mac={MACS[number]}{extra}"


def one_core(*devices):
    return ["--no-huge", "-m", 2048, "--no-shconf", "--no-pci", f"--lcores=0@{CPUS[-1]}",
            *(f"--vdev={device}" for device in devices)]


def example(name):
    """One of DPDK's samples, built by its own Makefile and kept for the next run."""
    need(EXAMPLES.is_dir(), "DPDK's examples, from dpdk-doc")
    version = subprocess.check_output(["pkg-config", "--modversion", "libdpdk"], text=True).strip()
    tree = ROOT / "build" / f"dpdk-examples-{version}"
    with open(f"{tree}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for part in (name, "common"):
            shutil.copytree(EXAMPLES / part, tree / part, dirs_exist_ok=True)
        subprocess.run(["make", "-s", "-C", tree / name], check=True)
    return tree / name / "build" / name


def host(namespace, number):
    """A kernel interface on a link. vecnet-kni leaves its checksums and TSO to the link."""
    home = namespace()
    home.kni = home.start("kni", "-i", f"vecring:t/p{number},mac=02:00:00:00:02:0{number}")
    home.kni.wait_for_link()
    return home


def test_tcp_through_ovs(lab, namespace):
    need(Path(VSWITCHD).exists(), "openvswitch-switch-dpdk")
    start_ovs(lab, namespace(), [master(0), master(1)])
    left, right = host(namespace, 0), host(namespace, 1)
    left.raise_host(1)
    right.raise_host(2)
    left.reaches("10.0.0.2")
    left.copy_to(right, "10.0.0.2")
    right.copy_to(left, "10.0.0.1")


def test_tcp_through_l3fwd(lab, namespace):
    """Its built-in routes send 198.18.N.0/24 to port N, addressed to 02:00:00:00:00:0N."""
    lab.spawn("stdbuf", "-oL", example("l3fwd"), *one_core(master(0), master(1)), *DRIVER, "--",
              "-p", 3, "--config", "(0,0,0),(1,0,0)").wait_for_log("Checking link status")
    hosts = [host(namespace, number) for number in (0, 1)]
    for number, home in enumerate(hosts):
        home.run(f"ip link set vEth0 address 02:00:00:00:00:0{number} up;"
                 f"ip address add 198.18.{number}.2/16 dev vEth0;"
                 f"ip neighbour add 198.18.{1 - number}.2 lladdr {MACS[number]} dev vEth0")
    hosts[0].reaches("198.18.1.2")
    hosts[0].copy_to(hosts[1], "198.18.1.2")


def fragment(data, offset, more):
    ends = packed("10.0.0.1") + packed("100.10.0.1")
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(data), 7, more << 13 | offset // 8, 64, 17)
    return ethernet(MACS[0], 0x0800,
                    start + struct.pack("!H", -ones_sum(start + ends) % 0xFFFF) + ends + data)


def test_ip_reassembly_joins_fragments(lab):
    """Its built-in routes send 100.10.0.0/16 to port 0."""
    program = lab.spawn("stdbuf", "-oL", example("ip_reassembly"), *one_core(master(0)), *DRIVER,
                        "--", "-p", 1).wait_for_log("Checking link status")
    end, datagram = lab.end("vecring:t/p0"), udp(9, bytes(range(250)) * 10)
    program.wait_for_log("entering main loop")
    end.send(fragment(datagram[1480:], 1480, False), fragment(datagram[:1480], 0, True))
    assert [frame[34:] for frame in wait_for(end.receive, "the datagram")] == [datagram]


def test_a_static_l2fwd(lab, root):
    need(EXAMPLES.is_dir(), "DPDK's examples, from dpdk-doc")
    reader = Reader(lab)
    shutil.copytree(EXAMPLES / "l2fwd", lab.path / "l2fwd")
    reader.run('make -C l2fwd static LDFLAGS_STATIC="$(pkg-config --static --libs vecring-pmd)"')
    assert "librte" not in reader.run("ldd l2fwd/build/l2fwd-static")

    program = lab.spawn("stdbuf", "-oL", lab.path / "l2fwd" / "build" / "l2fwd-static",
                        *one_core(master(0), master(1)), "--", "-p", 3, "-q", 2, "-T", 0)
    program.wait_for_log("Checking link status")
    traffic = lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--count", 1000,
                      "--measure", "--linger", 30)
    assert traffic["measure"]["received"] == 1000
    program.stop()


@pytest.fixture
def start(lab, reserve):
    """Starts DPDK programs that can share their hugepages."""
    reserve(200, "--mount", lab.path / "huge")
    return lambda program, *arguments, **environment: lab.spawn(
        "stdbuf", "-oL", program, "--no-pci", "--huge-dir", lab.path / "huge", *DRIVER, *arguments,
        stdin=subprocess.PIPE, environment={"RUNTIME_DIRECTORY": str(lab.path), **environment})


@pytest.fixture
def primary(start):
    testpmd = start("dpdk-testpmd", EAL[-1], "--vdev", master(0, ",speed=10G"), "--", "-i",
                    "--total-num-mbufs=8192", "--no-flush-rx", "--disable-link-check",
                    "--no-mlockall", "--forward-mode=rxonly")
    testpmd.type("start\n")
    yield testpmd.wait_for_log("packets/burst=")
    testpmd.type("quit\n")
    testpmd.finish()


def test_proc_info_reads_and_resets_the_counters(lab, primary, start):
    def proc_info(option):
        program = start("dpdk-proc-info", "--", option)
        program.finish()
        return program.log

    end = lab.end("vecring:t/p0")
    end.send(*[ethernet(MACS[0], 0x88B5, b"")] * 7)
    wait_for(lambda: re.search(r"RX-packets: 7 .*RX-bytes: +420", proc_info("--stats")), "7 frames")
    assert "link_connections: 1" in proc_info("--xstats")
    assert re.search(r"(?s)net_vecring.*Link up at 10 Gbps", proc_info("--show-port"))
    proc_info("--stats-reset")
    assert "RX-packets: 0 " in proc_info("--stats")
    assert end.is_up()


def check_pdump(lab, start, **environment):
    end, path = lab.end("vecring:t/p0"), lab.path / "out.pcap"
    pdump = start("dpdk-pdump", "--", "--pdump", f"port=0,queue=*,rx-dev={path}", **environment)
    pdump.wait_for_log("capture for (1) tuples")
    frames = [ethernet(MACS[0], 0x88B5, bytes([number]) * 100) for number in range(50)]
    end.send(*frames)
    wait_for(lambda: path.stat().st_size == 24 + sum(16 + len(each) for each in frames), "all")
    pdump.stop()
    assert read_pcap(path) == frames and end.is_up()


def test_pdump_beside_testpmd(lab, primary, start):
    """Both must load their mempool drivers in one order, and Debian's testpmd is linked to one."""
    libraries = subprocess.check_output(["ldd", shutil.which("dpdk-testpmd")], text=True)
    check_pdump(lab, start, LD_PRELOAD=" ".join(re.findall(r"/\S+librte_mempool_\S+", libraries)))


def test_pdump_beside_l2fwd(lab, start):
    l2fwd = start(BUILD / "apps" / "vecnet-l2fwd", "-l", CPUS[-1], "--", "-i",
                  "vecring:t/p0,master").ready()
    check_pdump(lab, start)
    l2fwd.stop()


def test_a_secondary_that_tries_to_forward_is_told_why_it_cannot(lab, primary, start):
    secondary = start("dpdk-testpmd", "--proc-type=secondary", f"--lcores=2@{CPUS[0]},3@{CPUS[-1]}",
                      "--", "-i", "--no-mlockall", "--disable-link-check")
    secondary.type("start\n")
    secondary.wait_for_log("a secondary process cannot send or receive")
    secondary.kill()
    lab.end("vecring:t/p0")


def test_lacp_over_links_that_have_a_speed(lab):
    def bond(role, *options):
        members = [f"net_vecring{n},domain=t,link=p{n},speed=10G,master={role}" for n in (0, 1)]
        return lab.testpmd(
            [*members, f"net_bonding0,mode=4,{member}=net_vecring0,{member}=net_vecring1"],
            "--portmask=4", *options)

    def distributing():
        before = len(sender.log)
        sender.type(f"show bonding {view} 2\nshow port stats 2\n")
        wait_for(lambda: "Tx-pps" in sender.log[before:], "the answer")
        return sender.log[before:].count("DISTRIBUTING") == 4

    member, view = bonding_words()
    sender = bond("true", "--forward-mode=flowgen")
    receiver = bond("false", "--forward-mode=flowgen")
    wait_for(distributing, "both members at both ends")
    wait_for(lambda: receiver.ask("/ethdev/stats,2")["ipackets"] > 10000, "traffic")
