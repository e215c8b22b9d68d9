# SPDX-License-Identifier: BSD-3-Clause
import gzip
import os
import struct
import subprocess
import zlib

import pytest

import frames as made
from capture_files import block, interface, packet, section, write_records
from devices import LOOP
from lab import drops, hashes, on_time, read_pcap, read_times, tshark, wait_for
from make_capture import mixed_frames, udp_frames, write_pcap

SINK = ["-i", "net_pcap0,tx_pcap=out.pcap"]


@pytest.mark.parametrize("command", [
    *(f"editcap -F {kind} - -" for kind in ("pcapng", "nsecpcap", "modpcap")),
    "gzip", "zstd", "lz4", "xz", "bzip2"])
def test_replay_reads_each_kind_of_file(lab, mixed, command):
    path = lab.path / "converted"
    subprocess.run(f"{command} <{mixed} >{path}", shell=True, check=True)
    lab.run("pktgen", *SINK, "--pcap", path, "--speed", "max", "--loop", 2)
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed) * 2


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)], ids=["plain", "gz"])
def test_replay_loops_over_a_file_larger_than_its_buffer(lab, pack):
    frames = mixed_frames(12000)
    write_pcap(lab.path / "big.pcap", frames)
    assert (lab.path / "big.pcap").stat().st_size > 4 << 20
    (lab.path / "big.pcap").write_bytes(pack((lab.path / "big.pcap").read_bytes()))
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
    report = on_time(lambda: lab.run("pktgen", *SINK, "--pcap", "in.ng" if pcapng else "in",
                                     "--loop", 3))
    assert read_pcap(lab.path / "out.pcap") == frames * 3
    due = [loop * 0.35 + offset for loop in range(3) for offset in (0, 0.1, 0.35)]
    late = sorted(sent - when for sent, when in zip(read_times(lab.path / "out.pcap"), due))
    assert report["seconds"] >= 1.05
    assert late[4] - late[0] < 0.04


def test_a_rate_holds_over_loops_of_one_frame(lab):
    write_pcap(lab.path / "in.pcap", udp_frames([60]))
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--loop", 201, "--rate", "1kpps")
    assert report["ports"][0]["tx_packets"] == 201 and report["seconds"] >= 0.2
    assert lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--loop", 5,
                   "--speed", 2)["ports"][0]["tx_packets"] == 5


def test_a_first_frame_without_a_stamp_delays_nothing(lab):
    (lab.path / "in").write_bytes(section() + interface() + block(3, struct.pack("<I60x", 60))
                                  + packet(bytes(60), when=400000 << 32))
    assert lab.run("pktgen", *SINK, "--pcap", "in", "--loop", 2)["ports"][0]["tx_packets"] == 4


def test_odd_records_do_not_end_a_replay(lab):
    frames = udp_frames([100, 60])
    write_records(lab.path / "in.pcap", [(0, frames[0], 80), (0, bytes(80000)), (0, frames[1])])
    report = lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--mtu", 9000)
    assert read_pcap(lab.path / "out.pcap") == frames
    assert drops(report["ports"][0]) == {"replay_oversize": 1}


@pytest.mark.parametrize("link_type", [0, 12, 101, 108, 113, 228, 276])
def test_cooked_and_raw_captures_get_an_ethernet_header(lab, link_type):
    def record(frame):
        source = frame[6:12] + bytes(2)
        return {0: struct.pack("<I", 2 if frame[14] >> 4 == 4 else 30),
                108: struct.pack("!I", 2 if frame[14] >> 4 == 4 else 24),
                113: struct.pack("!HHH", 0, 1, 6) + source + frame[12:14],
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
    assert pktgen.finish(2) is None and "its link type is 105 (802.11)" in pktgen.log
    assert "tshark -r FILE -U IP -w NEW" in pktgen.log


@pytest.mark.parametrize("pack,loops", [("cat", 1), ("gzip", 1), ("gzip", 2), ("lz4", 1),
                                        ("editcap -F pcapng - -", 1)])
@pytest.mark.threads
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


@pytest.mark.parametrize("kind,name", [("snoop", "Sun snoop"), ("netmon2", "Network Monitor"),
                                       ("ngsniffer", "Sniffer"), ("lanalyzer", "not a pcap")])
def test_another_format_is_named_with_a_command_that_converts_it(lab, mixed, kind, name):
    subprocess.run(["editcap", "-F", kind, mixed, lab.path / "FILE"], check=True)
    pktgen = lab.launch("pktgen", *SINK, "--pcap", "FILE")
    assert pktgen.finish(2) is None and name in pktgen.log
    subprocess.run(pktgen.log.split("'")[-2].split(), cwd=lab.path, check=True)
    lab.run("pktgen", *SINK, "--pcap", "NEW", "--speed", "max")
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed)


def test_several_files_play_in_order_and_replace_a_configurations(lab):
    frames = udp_frames(range(60, 80))
    for number, frame in enumerate(frames):
        write_records(lab.path / f"{number}.pcap", [(number % 2 * 10**9, frame)])
    write_records(lab.path / "quiet.pcap", [])
    (lab.path / "a.conf").write_text("pcap = 5.pcap\npcap = 6.pcap\n")
    lab.run("pktgen", *SINK, "--conf", "a.conf")
    assert read_pcap(lab.path / "out.pcap") == frames[5:7]
    lab.run("pktgen", *SINK, "--conf", "a.conf", "--pcap=quiet.pcap", "--loop", 2,
            *(f"--pcap={number}.pcap" for number in range(20)))
    assert read_pcap(lab.path / "out.pcap") == frames * 2


def test_two_pipes_and_a_damaged_file_between_them(lab, mixed):
    (lab.path / "cut").write_bytes(mixed.read_bytes()[:-1])
    pktgen = lab.launch("pktgen", *SINK, "--speed", "max", prefix=[
        "bash", "-c",
        'exec "$@" --pcap <(xz <mixed.pcap) --pcap cut --pcap <(cat mixed.pcap)', "-"])
    assert drops(pktgen.finish()["ports"][0]) == {"replay_damaged": 1}
    frames = read_pcap(mixed)
    assert read_pcap(lab.path / "out.pcap") == frames + frames[:-1] + frames
    assert "cut: at byte" in pktgen.log


def test_no_output_overwrites_any_of_many_files(lab):
    for number in range(300):
        write_pcap(lab.path / str(number), udp_frames([60]))
    pktgen = lab.launch("pktgen", *SINK, *(f"--pcap={n}" for n in range(300)), "--junit", 299)
    assert pktgen.finish(2) is None and "both name" in pktgen.log


@pytest.mark.parametrize("declared", ["header", "interface", "interface in bits", "packet"])
def test_a_declared_fcs_is_left_off(lab, declared):
    frames, path = udp_frames([60, 1514]), lab.path / "in"
    stored = [frame + struct.pack("<I", zlib.crc32(frame)) for frame in frames]
    if declared == "header":
        write_records(path, [(0, frame) for frame in stored], 1 | 1 << 26 | 2 << 28)
    elif declared == "packet":
        path.write_bytes(section() + interface() + b"".join(
            packet(frame, options={2: struct.pack("<I", 4 << 5)}) for frame in stored))
    else:
        path.write_bytes(section() + interface({13: bytes([32 if "bits" in declared else 4])})
                         + b"".join(map(packet, stored)))
    lab.run("pktgen", *SINK, "--pcap", path)
    assert read_pcap(lab.path / "out.pcap") == frames


def test_a_large_block_of_secrets_is_passed_over(lab):
    frames = udp_frames([60, 61])
    secrets = block(10, struct.pack("<II", 0x544C534B, 5000000) + b"#" * 5000000)
    (lab.path / "in").write_bytes(section() + secrets + interface() + packet(frames[0]) + secrets
                                  + packet(frames[1]))
    lab.run("pktgen", *SINK, "--pcap", "in", "--loop", 2)
    assert read_pcap(lab.path / "out.pcap") == frames * 2


DAY = 86400000


@pytest.mark.parametrize("stamps,due", [
    ([DAY, DAY + 100, 0, DAY + 200, DAY + 300], [0, 100, 100, 200, 300]),
    ([0, 100, DAY // 2, 200, 300], [0, 100, 100, 200, 300]),
    ([0, 9 * DAY, 9 * DAY + 100, 9 * DAY + 200], [0, 0, 100, 200]),
    ([DAY, 0, 100, 200], [0, 0, 100, 200]),
    ([5000, 5100, 1000, 1100, 1200], [0, 100, 100, 200, 300]),
    ([0, 140, 100, 200, 300], [0, 140, 140, 200, 300]),
    ([0, 1100, 1200], [0, 1100, 1200])],
    ids=["low", "high", "low-first", "high-first", "set-back", "disorder", "true-pause"])
def test_an_odd_stamp_affects_one_gap(lab, stamps, due):
    frames = udp_frames(range(60, 60 + len(stamps)))
    write_records(lab.path / "in.pcap", zip(stamps, frames))

    def keeps_the_gaps():
        lab.run("pktgen", *SINK, "--pcap", "in.pcap")
        assert read_pcap(lab.path / "out.pcap") == frames
        late = [sent - when / 1000 for sent, when in zip(read_times(lab.path / "out.pcap"), due)]
        return max(late) - min(late) < 0.03

    assert any(keeps_the_gaps() for _ in range(8))


def test_advice_about_large_frames_is_true(lab):
    def advice(frame, *port):
        write_records(lab.path / "in.pcap", [(0, frame)])
        pktgen = lab.launch("pktgen", *port, "--pcap", "in.pcap")
        pktgen.finish(1)
        return pktgen.log

    assert "raise --mtu to 8986 " in advice(udp_frames([9000])[0], *SINK)
    lab.run("pktgen", *SINK, "--pcap", "in.pcap", "--mtu", 8986)
    for size, port in (70000, [*LOOP, "--mtu", 65521]), (20000, SINK):
        log = advice(bytes(size), *port)
        assert "raise --mtu" not in log and "over the largest MTU" in log
