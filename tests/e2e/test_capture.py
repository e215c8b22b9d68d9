# SPDX-License-Identifier: BSD-3-Clause
import signal
import subprocess
import time

import pytest

from lab import drops, hashes, read_pcap, tshark, wait_for
from make_capture import udp_frames, write_pcap

LINK = ["-i", "vecring:t/l,master"]


def send(lab, *options):
    return lab.run("pktgen", "-i", "vecring:t/l", *options)


def capinfos(path):
    return subprocess.run(["capinfos", path], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name, options, kind", [
    ("out.pcapng", [], "pcapng"), ("out", [], "pcapng"), ("out.PCAP", [], "nanosecond pcap"),
    ("out.pcap", ["--format", "pcapng"], "pcapng"), ("out", ["--format=pcap"], "nanosecond pcap")])
def test_files_are_valid_with_nanosecond_stamps(lab, mixed, name, options, kind):
    capture = lab.start("capture", *LINK, "-w", name, *options)
    before = time.time()
    send(lab, "--pcap", mixed)
    capture.stop()
    rows = tshark(lab.path / name, "frame.time_epoch")
    stamps = [float(stamp) for stamp, in rows]
    assert stamps == sorted(stamps) and before <= stamps[0] and stamps[-1] <= time.time()
    assert any(not stamp.endswith("000") for stamp, in rows)
    assert hashes(lab.path / name) == hashes(mixed)
    assert f" - {kind}\n" in capinfos(lab.path / name)
    subprocess.run(["tcpdump", "-n", "-r", "-"], input=(lab.path / name).read_bytes(), check=True,
                   capture_output=True)


@pytest.mark.parametrize("name", ["out.pcap", "out.pcapng"])
@pytest.mark.parametrize("snap", [0, 1, 61, 3000])
def test_snap_length_keeps_the_original_length(lab, name, snap):
    write_pcap(lab.path / "in.pcap", udp_frames([60, 62, 9000]))
    capture = lab.start("capture", *LINK, "-w", name, "-s", snap, "-c", 3)
    send(lab, "--pcap", "in.pcap", "--mtu", 9000)
    capture.finish()
    subprocess.run(["editcap", "-s", str(snap or 9000), "in.pcap", "cut"], check=True, cwd=lab.path)
    assert hashes(lab.path / name) == hashes(lab.path / "cut")


def test_an_expression_picks_what_tcpdump_picks(lab, mixed):
    expression = "udp[0:2] & 1 = 1 and greater 200"
    capture = lab.start("capture", *LINK, "-w", "out.pcap", *expression.split())
    send(lab, "--pcap", mixed)
    report = capture.stop()
    picked = subprocess.run(["tcpdump", "-r", "-", "-w", "-", expression], check=True,
                            input=mixed.read_bytes(), capture_output=True).stdout
    (lab.path / "picked.pcap").write_bytes(picked)
    frames = read_pcap(lab.path / "picked.pcap")
    assert frames and read_pcap(lab.path / "out.pcap") == frames
    assert report["capture"] == {"seen": 1000, "written": len(frames),
                                 "filtered": 1000 - len(frames), "dropped": 0}


def test_the_count_is_exact_over_queues_and_the_rest_is_counted(lab):
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "-c", 1001, "--queues", 2)
    sender = lab.start("pktgen", "-i", "vecring:t/l", "--queues", 2)
    port, = capture.finish()["ports"]
    sender.wait_for_link(0, "down")
    sent, = sender.stop()["ports"]
    assert len(read_pcap(lab.path / "out.pcap")) == 1001
    assert sent["tx_packets"] == 1001 + sum(drops(port).values()) + sum(drops(sent).values())


def test_several_ports_are_named_interfaces(lab):
    capture = lab.start("capture", *LINK, "-i", "vecring:t/m,master", "-w", "out.pcapng")
    send(lab, "--count", 2)
    lab.run("pktgen", "-i", "vecring:t/m", "--count", 1)
    capture.stop()
    assert tshark(lab.path / "out.pcapng", "frame.interface_name") == [
        ["vecring:t/l"], ["vecring:t/l"], ["vecring:t/m"]]
    assert capinfos(lab.path / "out.pcapng").count("Number of stat entries = 1") == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_drains_what_has_arrived(lab, number):
    capture = lab.start("capture", *LINK, "-w", "out.pcap")
    sender = lab.start("pktgen", "-i", "vecring:t/l", "--rate", "1kpps").wait_for_link()
    wait_for(lambda: capture.port()["rx_packets"], "the first frame")
    capture.pause()
    so_far = sender.port()["tx_packets"]
    wait_for(lambda: sender.port()["tx_packets"] >= so_far + 100, "frames to queue up")
    sent = sender.stop()["ports"][0]["tx_packets"]
    capture.send(number)
    capture.stop(signal.SIGCONT)
    assert len(read_pcap(lab.path / "out.pcap")) == sent


def test_a_quiet_link_is_flushed(lab):
    lab.start("capture", *LINK, "-w", "out.pcap")
    send(lab, "--count", 3)
    wait_for(lambda: (lab.path / "out.pcap").stat().st_size == 24 + 3 * 76, "the frames")


@pytest.mark.parametrize("name", ["out.pcap", "out.pcapng"])
def test_a_full_disk_leaves_whole_records_and_fails(lab, mixed, name):
    capture = lab.start("capture", *LINK, "-w", name, prefix=["prlimit", "--fsize=100000"])
    send(lab, "--pcap", mixed, "--speed", "max")
    counts = capture.finish(1)["capture"]
    assert hashes(lab.path / name) == hashes(mixed)[:counts["written"]]
    assert counts["written"] > 100 and counts["written"] + counts["dropped"] == counts["seen"]
    assert "File too large" in capture.log


def test_a_closed_pipe_fails(lab):
    capture = lab.start("capture", *LINK, "-w", "-", stdout=subprocess.PIPE)
    capture.popen.stdout.close()
    send(lab, "--count", 3)
    assert capture.finish(1)["capture"]["dropped"] > 0
    assert "Broken pipe" in capture.log


def test_a_stuck_pipe_holds_the_sender_back_and_loses_nothing(lab):
    capture = lab.start("capture", *LINK, "-w", "-", "--format", "pcap", "-c", 40000,
                        stdout=subprocess.PIPE)
    sender = lab.start("pktgen", "-i", "vecring:t/l", "--size", 1518, "--count", 40000)
    # The 32 MiB of buffers hold about 21,900 of these.
    wait_for(lambda: capture.port()["rx_packets"] > 21000, "the buffers to fill")
    assert sender.port()["tx_packets"] < 25000

    # It takes more frames as soon as a little has been read, and not a whole buffer later.
    wait_for(lambda: capture.port()["rx_packets"] > 21930, "the buffers to be full")
    taken, head = capture.port()["rx_packets"], capture.popen.stdout.read(100000)
    wait_for(lambda: capture.port()["rx_packets"] >= max(taken, 21990), "more to be taken")
    assert len(head + capture.popen.stdout.read()) == 24 + 40000 * 1530
    sender.finish()
    assert capture.finish()["capture"]["dropped"] == 0


def test_a_frame_past_64_kib_is_counted(lab):
    write_pcap(lab.path / "in.pcap", [bytes(70000), bytes(9000)])
    report = lab.run("capture", "-i", "net_pcap0,rx_pcap=in.pcap", "-w", "out.pcap", "-c", 1)
    assert drops(report["ports"][0]) == {"rx_oversize": 1}
    assert read_pcap(lab.path / "out.pcap") == [bytes(9000)]
