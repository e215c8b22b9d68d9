# SPDX-License-Identifier: BSD-3-Clause
"""pktgen -> vecring -> l2fwd -> vecring -> capture, as three processes."""

import functools
import os
import subprocess
from pathlib import Path

import pytest

from lab import CPUS, ROOT, drops, hashes, read_pcap, tshark
from make_capture import mixed_frames, udp_frames, write_pcap

SETTINGS = ["", ",isa=avx2,store=stream"]


def start_path(lab, settings, *capture_options, prefix=(), **popen):
    if "avx2" in settings and " avx2 " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("this CPU has no AVX2")
    l2fwd = lab.start("l2fwd", "-i", f"vecring:job/in,master{settings}",
                      "-i", f"vecring:job/out,master{settings}", prefix=prefix)
    capture = lab.start("capture", "-i", f"vecring:job/out{settings}", *capture_options,
                        prefix=prefix, **popen)
    return l2fwd, capture


def replay(lab, settings, path, *options, prefix=()):
    return lab.launch("pktgen", "-i", f"vecring:job/in{settings}", "--pcap", path,
                      "--speed", "max", *options, prefix=prefix)


@pytest.mark.parametrize("settings", SETTINGS)
def test_every_length_comes_out_identical(lab, settings):
    write_pcap(lab.path / "in.pcap", udp_frames(range(60, 1515)))
    l2fwd, capture = start_path(lab, settings, "-w", "out.pcapng")
    replay(lab, settings, "in.pcap").finish()
    l2fwd.stop()
    capture.stop()
    assert hashes(lab.path / "out.pcapng") == hashes(lab.path / "in.pcap")


@functools.cache
def sendable_frames(path):
    """Those that go unchanged. None if some gain a header, which has a test of its own."""
    rows = tshark(path, "frame.len", "frame.md5_hash", "frame.cap_len", "frame.encap_type",
                  "frame.protocols")
    if any(row[4].startswith(("sll", "null")) for row in rows):
        return None
    return [row[:2] for row in rows if row[3] == "1" and row[2] == row[0]
            and 14 <= int(row[0]) <= 1522]


@pytest.mark.slow
@pytest.mark.parametrize("settings", SETTINGS)
def test_real_captures_come_out_identical(lab, captures, settings):
    l2fwd, capture = start_path(lab, settings, "-w", "out.pcapng")
    expected = []
    for path in sorted(captures.glob("*/*.pcap*")):
        if (frames := sendable_frames(path)) is None:
            continue
        pktgen = replay(lab, settings, path)
        if frames:
            assert pktgen.finish()["ports"][0]["tx_packets"] == len(frames), path
        else:
            assert pktgen.popen.wait() in (1, 2) and path.name in pktgen.log
        expected += frames
    l2fwd.stop()
    capture.stop()
    assert expected and hashes(lab.path / "out.pcapng") == expected


@pytest.mark.slow
@pytest.mark.release_only
@pytest.mark.parametrize("prefix", [(), ("taskset", "-c", CPUS[-1])], ids=["spread", "one-cpu"])
def test_ten_million_frames_arrive_and_the_counters_agree(lab, prefix):
    frames, loops, record = mixed_frames(10000), 1000, 16 + 48
    write_pcap(lab.path / "in.pcap", frames)
    l2fwd, capture = start_path(lab, "", "-w", "-", "--format", "pcap", "-s", 48, "-c", 10**7,
                                prefix=prefix, stdout=subprocess.PIPE)
    pktgen = replay(lab, "", "in.pcap", "--loop", loops, prefix=prefix)

    # Records are of one size, so a slice picks the same byte of each. These bytes are random.
    expected = {offset: bytes(frame[offset] for frame in frames) for offset in (17, 35, 42, 47)}
    capture.popen.stdout.read(24)
    for loop in range(loops):
        data = capture.popen.stdout.read(record * len(frames))
        for offset, column in expected.items():
            assert data[16 + offset::record] == column, f"loop {loop}"

    sent, = pktgen.finish()["ports"]
    report = capture.finish()
    entered, left = l2fwd.stop()["ports"]
    arrived, = report["ports"]
    totals = [(port[f"{way}_packets"], port[f"{way}_bytes"])
              for port, way in [(sent, "tx"), (entered, "rx"), (left, "tx"), (arrived, "rx")]]
    assert totals == [(10**7, loops * sum(map(len, frames)))] * 4
    assert [drops(port) for port in (sent, entered, left, arrived)] == [{}] * 4
    assert report["capture"] == {"seen": 10**7, "written": 10**7, "filtered": 0, "dropped": 0}


@pytest.mark.parametrize("mtu, lengths", [(9000, [60, 2048, 2049, 9014]), (65521, [60, 65535])])
def test_jumbo_frames_take_the_path(lab, mtu, lengths):
    frames = udp_frames(lengths * 50)
    write_pcap(lab.path / "in.pcap", frames)
    lab.start("l2fwd", "-i", "vecring:job/in,master", "-i", "vecring:job/out,master", "--mtu", mtu)
    capture = lab.start("capture", "-i", "vecring:job/out", "-w", "out.pcap", "-c", len(frames))
    replay(lab, "", "in.pcap", "--mtu", mtu).finish()
    capture.finish()
    assert read_pcap(lab.path / "out.pcap") == frames


@pytest.mark.slow
@pytest.mark.release_only
@pytest.mark.parametrize("named", [False, True])
def test_the_demo(lab, mixed, named):
    demo = lab.spawn(ROOT / "scripts" / "demo.sh", *([mixed.name] if named else []))
    demo.finish()
    assert f"tshark agrees: {1000 if named else 10000} frames" in demo.log
    assert os.geteuid() != 0 or demo.log.count("Echo (ping) reply") == 3


@pytest.mark.slow
@pytest.mark.release_only
def test_the_demo_says_why_it_makes_no_namespace(lab, root, mixed):
    demo = lab.spawn("setpriv", "--bounding-set=-sys_admin", ROOT / "scripts" / "demo.sh",
                     mixed.name)
    demo.finish()
    assert "Left out" in demo.log and "not permitted" in demo.log and "tshark agrees" in demo.log
