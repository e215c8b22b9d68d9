# SPDX-License-Identifier: BSD-3-Clause
"""Debian's own libpcap programs on a link."""

import signal
import subprocess
import sys

import pytest

from lab import BUILD, PRELOAD, SUPPORT, hashes, read_pcap, wait_for

pytestmark = pytest.mark.release_only


def preloaded(lab, *command, **popen):
    return lab.spawn(*command, environment=PRELOAD, **popen)


def replay(lab, path):
    lab.run("pktgen", "-i", "vecring:t/l", "--pcap", path, "--speed", "max")


@pytest.mark.parametrize("options", [[], ["-s", "100", "--nano", "greater 200 and udp[1] & 1 = 1"]])
def test_tcpdump_writes_what_it_would_from_a_file(lab, mixed, options):
    with (lab.path / "out").open("wb") as out:
        tcpdump = preloaded(lab, "tcpdump", "-i", "vecring:t/l,master", "-Uw", "-", *options,
                            stdout=out).wait_for_log("listening on vecring:t/l")
    (lab.path / "wanted").write_bytes(subprocess.run(
        ["tcpdump", "-r", "-", "-w", "-", *options], input=mixed.read_bytes(), check=True,
        capture_output=True).stdout)
    wanted = [frame[:100 if options else None] for frame in read_pcap(lab.path / "wanted")]
    replay(lab, mixed)
    wait_for(lambda: (lab.path / "out").stat().st_size == 24 + sum(16 + len(f) for f in wanted),
             "all")
    tcpdump.stop(signal.SIGINT)
    assert read_pcap(lab.path / "out") == wanted and len(hashes(lab.path / "out")) == len(wanted)
    assert f"{len(wanted)} packets received by filter\n0 packets dropped" in tcpdump.log


def test_tcpdump_lists_links_and_connects_before_it_gives_up_root(lab):
    lab.start("pktgen", "-i", "vecring:t/l,master", "--rate", "1kpps", "--link-wait", 60)
    listing = preloaded(lab, "tcpdump", "-D")
    listing.finish()
    assert ".vecring:t/l (vecring link)" in listing.log
    tcpdump = preloaded(lab, "tcpdump", "-ni", "vecring:t/l", "-c", 3)
    tcpdump.finish()
    assert tcpdump.log.count(" IP 198.18.") == 3


def test_dumpcap(lab, mixed):
    dumpcap = preloaded(lab, "dumpcap", "-i", "vecring:t/l,master", "-w", "out", "-c", 1000, "-f",
                        "udp")
    dumpcap.wait_for_log("File: out")
    replay(lab, mixed)
    dumpcap.finish()
    assert hashes(lab.path / "out") == hashes(mixed)


def test_bittwist_sends(lab, mixed):
    capture = lab.start("capture", "-i", "vecring:t/l,master", "-w", "out.pcap", "-c", 5000)
    preloaded(lab, "bittwist", "-i", "vecring:t/l", "-l", 5, mixed).finish()
    capture.finish()
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed) * 5


def test_other_devices_go_to_libpcap(lab, veth):
    tcpdump = preloaded(lab, *veth, "tcpdump", "-ni", "right", "udp").wait_for_log("listening on")
    lab.run("pktgen", "-i", "left", "--count", 2, prefix=veth)
    tcpdump.stop()
    assert "2 packets received by filter" in tcpdump.log


def test_a_bad_name_is_explained(lab):
    tcpdump = preloaded(lab, "tcpdump", "-i", "vecring:nolink")
    tcpdump.finish(1)
    assert "use vecring:DOMAIN/LINK" in tcpdump.log


def test_each_call_keeps_its_contract(lab):
    preloaded(lab, sys.executable, SUPPORT / "pcap_program.py").finish()


SCAPY = """
from scapy.all import Ether, conf, raw
conf.use_pcap = True
link = conf.L2socket(iface="vecring:t/l")
link.send(Ether(b"question" * 8))
print(raw(link.sniff(count=1, timeout=60)[0]))
"""


def test_scapy_which_loads_libpcap_itself(lab, namespace):
    lab.spawn(BUILD / "examples" / "vecring-echo", "vecring:t/l,master").ready()
    scapy = preloaded(lab, *namespace().enter, sys.executable, "-c", SCAPY)
    scapy.finish()
    assert "question" * 6 in scapy.log


def test_a_program_still_finds_its_own_plug_ins(lab):
    (lab.path / "plug-ins").mkdir()
    (lab.path / "a.c").write_text(
        '#include <dlfcn.h>\nint main(void) { return !dlopen("own.so", RTLD_NOW); }\n')
    subprocess.run("cc -shared a.c -o plug-ins/own.so && cc a.c '-Wl,-rpath,$ORIGIN/plug-ins' "
                   "-Wl,--enable-new-dtags", shell=True, check=True, cwd=lab.path)
    preloaded(lab, lab.path / "a.out").finish()
