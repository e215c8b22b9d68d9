# SPDX-License-Identifier: BSD-3-Clause
import gzip
import os
import struct
import subprocess

import pytest

import frames as made
from lab import drops, hashes, read_pcap, read_times, tshark, wait_for
from make_capture import mixed_frames, udp_frames, write_pcap

SINK = ["-i", "net_pcap0,tx_pcap=out.pcap"]


def write_records(path, records, link_type=1, order="<", nano=False):
    """Each record is its time in milliseconds, its bytes, and perhaps another wire length."""
    data = struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, 262144,
                       link_type)
    for when, frame, *length in records:
        data += struct.pack(order + "IIII", when // 1000, when % 1000 * (10**6 if nano else 1000),
                            len(frame), *length or [len(frame)]) + frame
    path.write_bytes(data)


@pytest.mark.parametrize("kind", ["pcapng", "nsecpcap", "modpcap", "gzip"])
def test_replay_reads_each_kind_of_file(lab, mixed, kind):
    path = lab.path / "converted"
    if kind == "gzip":
        path.write_bytes(gzip.compress(mixed.read_bytes()))
    else:
        subprocess.run(["editcap", "-F", kind, mixed, path], check=True)
    lab.run("pktgen", *SINK, "--pcap", path, "--speed", "max", "--loop", 2)
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed) * 2


def test_replay_loops_over_a_file_larger_than_its_buffer(lab):
    frames = mixed_frames(12000)
    write_pcap(lab.path / "big.pcap", frames)
    assert (lab.path / "big.pcap").stat().st_size > 4 << 20
    lab.run("pktgen", *SINK, "--pcap", "big.pcap", "--speed", "max", "--loop", 3, "--count", 30000)
    assert read_pcap(lab.path / "out.pcap") == (frames * 3)[:30000]


def test_replay_keeps_recorded_gaps(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60] * 4), [5000000, 5100000, 10, 5400000])
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--speed", 2, "--loop", 2)
    assert report["ports"][0]["tx_packets"] == 8 and report["seconds"] >= 0.4


def test_replay_counts_and_names_what_it_skips(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60, 9000, 61, 9500, 62]))
    subprocess.run("editcap -s 9100 in.pcap cut.pcapng && editcap -T ppp in.pcap raw.pcapng && "
                   "mergecap -a -w all.pcapng raw.pcapng cut.pcapng && truncate -s -9 all.pcapng",
                   shell=True, check=True, cwd=lab.path)
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "all.pcapng", "--speed", "max")
    assert drops(pktgen.finish()["ports"][0]) == {
        "replay_link_type": 5, "replay_oversize": 1, "replay_truncated": 1, "replay_damaged": 1}
    assert hashes(lab.path / "out.pcap") == hashes(lab.path / "in.pcap", "frame.len < 62")
    assert "raise --mtu" in pktgen.log and "the file is cut short" in pktgen.log


def test_a_replay_that_sends_nothing_fails(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([9000]))
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.pcap", "--loop", 10**15)
    assert drops(pktgen.finish(1)["ports"][0]) == {"replay_oversize": 1}


@pytest.mark.parametrize("order,nano,pcapng", [("<", False, False), (">", False, False),
                                               (">", True, False), ("<", True, True)])
def test_every_loop_keeps_deadlines_from_the_start(lab, order, nano, pcapng):
    frames, path = udp_frames([60, 61, 62]), lab.path / "in"
    write_records(path, zip([7000, 7100, 7350], frames), order=order, nano=nano)
    if pcapng:
        subprocess.run(["editcap", "-F", "pcapng", path, lab.path / "in.ng"], check=True)
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.ng" if pcapng else "in", "--loop", 3)
    report = pktgen.finish()
    assert read_pcap(lab.path / "out.pcap") == frames * 3
    due = [loop * 0.35 + offset for loop in range(3) for offset in (0, 0.1, 0.35)]
    late = sorted(sent - when for sent, when in zip(read_times(lab.path / "out.pcap"), due))
    assert report["seconds"] >= 1.05
    assert late[4] - late[0] < 0.04 or report["seconds_behind"] > 0


def test_a_rate_holds_over_loops_of_one_frame(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60]))
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--loop", 201, "--rate", "1kpps")
    assert report["ports"][0]["tx_packets"] == 201 and report["seconds"] >= 0.2
    assert lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--loop", 5,
                   "--speed", 2)["ports"][0]["tx_packets"] == 5


def test_a_first_frame_without_a_stamp_delays_nothing(lab):
    def block(kind, body):
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    (lab.path / "in").write_bytes(
        block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
        + block(1, struct.pack("<II", 1, 0)) + block(3, struct.pack("<I60x", 60))
        + block(6, struct.pack("<5I60x", 0, 400000, 0, 60, 60)))
    assert lab.run("pktgen", *SINK, "--pcap", "in", "--loop", 2)["ports"][0]["tx_packets"] == 4


def test_odd_records_do_not_end_a_replay(lab):
    frames = udp_frames([100, 60])
    write_records(lab.path / "in.pcap", [(0, frames[0], 80), (0, bytes(80000)), (0, frames[1])])
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--mtu", 9000)
    assert read_pcap(lab.path / "out.pcap") == frames
    assert drops(report["ports"][0]) == {"replay_oversize": 1}


@pytest.mark.parametrize("link_type", [12, 101, 113, 228, 276])
def test_cooked_and_raw_captures_get_an_ethernet_header(lab, link_type):
    def record(frame):
        source = frame[6:12] + bytes(2)
        return {113: struct.pack("!HHH", 0, 1, 6) + source + frame[12:14],
                276: frame[12:14] + struct.pack("!HIHBB", 0, 2, 1, 0, 6) + source,
                }.get(link_type, b"") + frame[14:]

    frames = [made.ip("02:00:00:00:00:07", 17, made.udp(9, bytes(30)), address)
              for address in ("10.0.0.1", "fd00::1")]
    write_records(lab.path / "in.pcap", [(0, record(frame)) for frame in frames] + [(0, b"\0")],
                  link_type)
    source = [] if link_type in (113, 276) else ["--src-mac", "02:00:00:00:00:99"]
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--dst-mac", "02:00:00:00:00:07",
                     *source)
    assert read_pcap(lab.path / "out.pcap") == frames
    assert drops(report["ports"][0]) == {"replay_link_type": 1}


def test_another_link_type_is_refused(lab):
    write_records(lab.path / "in.pcap", [(0, bytes(60))], link_type=105)
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in.pcap")
    assert pktgen.finish(2) is None and "its link type is 105" in pktgen.log


@pytest.mark.parametrize("pack,loops", [("cat", 1), ("gzip", 1), ("gzip", 2),
                                        ("editcap -F pcapng - -", 1)])
def test_standard_input(lab, pack, loops):
    frames = mixed_frames(12000)
    write_pcap(lab.path / "in.pcap", frames)
    with subprocess.Popen(f"{pack} <in.pcap", shell=True, cwd=lab.path,
                          stdout=subprocess.PIPE) as writer:
        lab.run("pktgen", *SINK, "--pcap", "-", "--speed", "max", "--loop", loops,
                stdin=writer.stdout)
    assert read_pcap(lab.path / "out.pcap") == frames * loops


def test_a_quiet_pipe_delays_neither_its_frames_nor_a_signal(lab, mixed):
    data = mixed.read_bytes()
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "-", stdin=subprocess.PIPE)
    at = 24
    os.write(pktgen.popen.stdin.fileno(), data[:at])
    pktgen.ready()
    for count, frame in enumerate(read_pcap(mixed)[:3], 1):
        for part in (20, len(frame) - 4):
            at += os.write(pktgen.popen.stdin.fileno(), data[at:at + part])
        wait_for(lambda: pktgen.port()["tx_packets"] == count, "the frame")
    assert drops(pktgen.stop()["ports"][0]) == {}


def test_damaged_gzip_data_is_reported_with_its_offset(lab, mixed):
    packed = gzip.compress(mixed.read_bytes())
    (lab.path / "in").write_bytes(packed[:len(packed) // 2])
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "in", "--speed", "max")
    sent = pktgen.finish()["ports"][0]["tx_packets"]
    offset = 24 + sum(16 + len(frame) for frame in read_pcap(mixed)[:sent])
    assert sent > 400 and f"at byte {offset}, the compressed data is damaged" in pktgen.log


def test_real_cooked_captures_keep_their_packets(lab, captures):
    fields = ["ip.src", "ip.id", "tcp.seq_raw", "tcp.payload"]
    for name in ("mptcp-v1.pcap", "tcp-handshake-nano.pcap"):
        path = captures / "traffic" / name
        lab.run("pktgen", *SINK, "--pcap", path, "--speed", "max", "--mtu", 9000)
        assert tshark(lab.path / "out.pcap", *fields) == tshark(path, *fields)
