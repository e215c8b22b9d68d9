# SPDX-License-Identifier: BSD-3-Clause
"""Captures of several files: -C, -G, -W and the flight recorder."""

import itertools
import struct
import subprocess

import pytest

import frames
from lab import capinfos, hashes, read_pcap, read_times, statistics, wait_for

LINK = ["-i", "vecring:t/l,master"]


def numbered(number, size=1000, port=9):
    return frames.ip("02:00:00:00:00:01", 17, frames.udp(port, struct.pack("!I", number))).ljust(
        size, b"\0")


def numbers(path):
    capinfos(path)
    return [struct.unpack_from("!I", frame, 42)[0] for frame in read_pcap(path)]


@pytest.mark.threads
def test_files_keep_to_their_size_and_lose_nothing(lab, mixed):
    capture = lab.start("capture", *LINK, "-w", "out.pcapng", "-C", 0.7)
    lab.run("pktgen", "-i", "vecring:t/l", "--pcap", mixed, "--speed", "max", "--loop", 5)
    capture.stop()
    files = sorted(lab.path.glob("out*"))
    assert [path.name for path in files] == ["out.pcapng", *(f"out.pcapng{n}" for n in (1, 2, 3))]
    assert all(698000 < path.stat().st_size <= 700000 for path in files[:-1])
    assert sum((hashes(path) for path in files), []) == hashes(mixed) * 5
    assert sum(received for path in files for received, _ in statistics(path)) == 5000


def test_a_ring_of_files_keeps_the_latest(lab):
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "-C", "10k", "-W", 11, "-c", 126)
    lab.end("vecring:t/l").send(*map(numbered, range(125)), numbered(125, 20000))
    capture.finish()
    files = sorted(lab.path.glob("out*"))
    assert [path.name for path in files] == [f"out.pcap{number:02}" for number in range(11)]
    assert sum(map(numbers, files[3:] + files[:3]), []) == list(range(30, 126))


def test_all_three_limits_on_a_quiet_link(lab):
    (lab.path / "all").mkdir()
    capture = lab.start("capture", *LINK, "-w", "out-%s.pcap", "-C", "2k", "-G", 1, "-W", 5)
    end, sent = lab.end("vecring:t/l"), itertools.count()

    def has_made(count):
        """Second names keep the files that the capture removes."""
        files = list(lab.path.glob("out-*"))
        assert len([path for path in files if path.exists()]) <= 5
        for path in files:
            subprocess.run(["ln", path, lab.path / "all"], capture_output=True)
        return len(list(lab.path.glob("all/*"))) >= count

    wait_for(lambda: has_made(2), "the clock alone to start a file")
    for count in (6, 10):
        end.send(*(numbered(next(sent)) for _ in range(3)))
        wait_for(lambda: has_made(count), "files by size and by the clock")
    assert capture.stop()["capture"]["written"] == 6 and has_made(10)
    assert sum(map(numbers, sorted(lab.path.glob("all/*"))), []) == list(range(6))
    assert len(list(lab.path.glob("out-*"))) == 5


def test_periods_split_by_stamp_and_the_count_ends_the_capture(lab):
    lab.start("pktgen", "-i", "vecring:t/l,master", "--rate", "20kpps", "--link-wait", 60)
    report = lab.run("capture", "-i", "vecring:t/l", "-w", "out.pcap", "-G", 0.5, "-W", 4)
    files = sorted(lab.path.glob("out*"))
    assert [path.name for path in files] == ["out.pcap", "out.pcap1", "out.pcap2", "out.pcap3"]
    times = [read_times(path) for path in files]
    assert sum(map(len, times)) == report["capture"]["seen"] > 0
    assert all(each[-1] - each[0] < 0.5 for each in times[:-1] if each)


def test_a_later_name_cannot_take_another_option_s_file(lab):
    (lab.path / "out1").write_text("file-seconds = 0.1\n")
    lab.launch("capture", *LINK, "-w", "out", "--conf", "out1").finish(1)
    assert (lab.path / "out1").read_text() == "file-seconds = 0.1\n"


@pytest.mark.threads
@pytest.mark.parametrize("queues", [1, 2])
def test_the_flight_recorder_writes_the_latest_on_request(lab, queues):
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "--keep", 2, "--queues", queues)
    end = lab.end("vecring:t/l")
    end.send(*map(numbered, range(20000)))
    wait_for(lambda: capture.port()["rx_packets"] == 20000, "the frames")
    assert not list(lab.path.glob("out*"))
    count = capture.ctl("dump")["frames"]
    assert 2 << 20 <= count * 1016 < 4 << 20
    assert numbers(lab.path / "out.pcap") == list(range(20000 - count, 20000))

    assert capture.ctl("dump") == {"file": "", "frames": 0}
    end.send(numbered(7))
    assert capture.stop()["capture"] == {"seen": 20001, "written": count + 1, "filtered": 0,
                                         "dropped": 0, "discarded": 20000 - count}
    assert numbers(lab.path / "out.pcap1") == [7]


@pytest.mark.threads
def test_every_trigger_reaches_a_file(lab):
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "--keep", 1, "--trigger", "port 53")
    end = lab.end("vecring:t/l")
    end.send(*map(numbered, range(10)), numbered(10, port=53))
    capture.wait_for_log("wrote 11 frames to out.pcap\n")
    # These come too soon for a dump each, and among more than it keeps.
    end.send(*(numbered(number, port=9 if number % 5000 else 53) for number in range(11, 20000)))
    capture.stop()
    assert {10, 5000, 10000, 15000} < {n for path in lab.path.glob("out*") for n in numbers(path)}


def test_stopping_does_not_replace_the_last_dump(lab):
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "--keep", 1, "-W", 1,
                        "--trigger", "port 53")
    end = lab.end("vecring:t/l")
    end.send(numbered(1, port=53))
    capture.wait_for_log("wrote 1 frames")
    end.send(numbered(2))
    assert capture.stop()["capture"]["discarded"] == 1
    assert numbers(lab.path / "out.pcap0") == [1]


def test_numbers_go_before_the_extension_and_every_file_is_compressed(lab):
    capture = lab.start("capture", *LINK, "-w", "-a $(b).c.pcap", "-C", "10k", "--keep-extension",
                        "-z", "gzip -1", "-c", 25)
    lab.end("vecring:t/l").send(*map(numbered, range(25)))
    capture.finish()
    files = sorted(lab.path.glob("-a*"))
    assert [path.name for path in files] == [f"-a $(b).c-0000{n}.pcap.gz" for n in range(3)]
    lab.run("pktgen", "-i", "net_pcap0,tx_pcap=all.pcap", *(f"--pcap={path}" for path in files))
    assert numbers(lab.path / "all.pcap") == list(range(25))


@pytest.mark.threads
def test_a_ring_waits_for_a_slow_command(lab):
    script = lab.path / "keep a copy"
    script.write_text('#!/bin/sh\nsleep 0.1\ncp "$1" "copy$(ls | grep -c ^copy)"\n')
    script.chmod(0o755)
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "-C", "10k", "-W", 2, "-z", script,
                        "-c", 55)
    lab.end("vecring:t/l").send(*map(numbered, range(55)))
    capture.finish()
    assert sum(map(numbers, sorted(lab.path.glob("copy*"))), []) == list(range(55))


def test_a_command_that_fails_is_reported_and_costs_no_frame(lab):
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "-C", "10k", "-z", "false", "-c", 15)
    lab.end("vecring:t/l").send(*map(numbered, range(15)))
    assert capture.finish(1)["capture"]["written"] == 15
    assert "false exited with 1 on out.pcap1" in capture.log


def test_a_size_that_the_ports_descriptions_would_fill_is_refused(lab):
    ports = [f"--port=vecring:t/l{number},master" for number in range(32)]
    capture = lab.launch("capture", *ports, "-w", "out", "-C", "4k")
    assert capture.finish(2) is None and not list(lab.path.glob("out*"))
    size = capture.log.split("use at least ")[1].split(",")[0]
    lab.run("capture", *ports, "-w", "out", "-C", size, "--check")
