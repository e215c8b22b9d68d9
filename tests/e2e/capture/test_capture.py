# SPDX-License-Identifier: BSD-3-Clause
import os
import random
import re
import signal
import subprocess
import time
from collections import Counter

import pytest

import frames
from lab import capinfos, drops, hashes, read_pcap, read_times, statistics, tshark, wait_for
from make_capture import udp_frames, write_pcap

LINK = ["-i", "vecring:t/l,master"]


def send(lab, *options):
    return lab.run("pktgen", "-i", "vecring:t/l", *options)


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


@pytest.mark.slow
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
    wanted = read_pcap(lab.path / "picked.pcap")
    assert wanted and read_pcap(lab.path / "out.pcap") == wanted
    assert report["capture"] == {"seen": 1000, "written": len(wanted),
                                 "filtered": 1000 - len(wanted), "dropped": 0}


@pytest.mark.threads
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


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_three_frames_and_a_signal_at_once(lab, number):
    capture = lab.start("capture", *LINK, "-w", "out.pcapng")
    end = lab.end("vecring:t/l")
    capture.wait_for_link()
    end.send(*udp_frames([60, 61, 62]))
    capture.stop(number)
    assert len(hashes(lab.path / "out.pcapng")) == 3


@pytest.mark.threads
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


@pytest.mark.threads
def test_a_stuck_pipe_holds_the_sender_back_and_loses_nothing(lab):
    capture = lab.start("capture", *LINK, "-w", "-", "--format", "pcap", "-c", 10000, "--buffer", 8,
                        "--push-back", 60, stdout=subprocess.PIPE)
    sender = lab.start("pktgen", "-i", "vecring:t/l", "--size", 1518, "--count", 10000)
    # Seven eighths of the buffer hold 4,797 of these, and the pipe takes 42.
    wait_for(lambda: capture.port()["rx_packets"] > 4830, "the buffers to be full")
    assert sender.port()["tx_packets"] < 6300

    # It takes more frames as soon as a little has been read, and not a whole buffer later.
    head = capture.popen.stdout.read(100000)
    wait_for(lambda: capture.port()["rx_packets"] > 4890, "more to be taken")
    assert len(head + capture.popen.stdout.read()) == 24 + 10000 * 1530
    sender.finish()
    assert capture.finish()["capture"]["dropped"] == 0


def test_a_quiet_port_beside_a_flooded_one_loses_nothing_to_a_slow_pipe(lab):
    capture = lab.start("capture", *LINK, "-i", "vecring:t/m,master", "-w", "-", "--buffer", 4,
                        "--push-back", 2, stdout=subprocess.PIPE)
    flood, quiet = lab.start("pktgen", "-i", "vecring:t/l", "--size", 1518), lab.end("vecring:t/m")

    def trickle_until(condition):
        wait_for(lambda: capture.popen.stdout.read(8192) and condition(), "the slow reader")

    trickle_until(lambda: capture.ask("/vecnet/info")["nanoseconds"] > 3e9)
    quiet.send(*udp_frames([60] * 100))
    trickle_until(lambda: capture.port(1)["rx_packets"] == 100)
    flood.stop()
    capture.send(signal.SIGINT)
    capture.popen.stdout.read()
    assert capture.finish()["capture"]["dropped"] == 0


@pytest.mark.parametrize("port", [LINK, ["-i", "net_null0,size=1514"]], ids=["link", "device"])
def test_past_the_bound_frames_are_dropped_and_the_file_says_so(lab, port):
    capture = lab.start("capture", *port, "-w", "-", "--buffer", 4, "--push-back", 0.2,
                        stdout=subprocess.PIPE)
    if port == LINK:
        send(lab, "--size", 1518, "--count", 20000)
    wait_for(lambda: capture.port()["drops"]["capture_full"], "drops")
    capture.send(signal.SIGINT)
    (lab.path / "out").write_bytes(capture.popen.stdout.read())
    report = capture.finish()
    counts, received = report["capture"], report["ports"][0]["rx_packets"]
    assert counts["written"] == len(hashes(lab.path / "out")) == received - counts["dropped"]
    assert drops(report["ports"][0]) == {"capture_full": counts["dropped"]}
    assert statistics(lab.path / "out") == [(received, counts["dropped"])]
    assert port != LINK or received == 20000


def test_signals_while_writing_to_a_slow_pipe_leave_whole_records(lab, mixed):
    capture = lab.start("capture", *LINK, "-w", "-", stdout=subprocess.PIPE, pipesize=4096)
    send(lab, "--pcap", mixed, "--speed", "max")
    data = b""
    for number in [signal.SIGUSR1, signal.SIGSTOP, signal.SIGCONT] * 20 + [signal.SIGTERM]:
        capture.send(number)
        data += capture.popen.stdout.raw.read(777 * (number != signal.SIGSTOP))
    (lab.path / "out").write_bytes(data + capture.popen.stdout.read())
    capture.finish()
    assert hashes(lab.path / "out") == hashes(mixed)


def test_a_real_file_system_fills_up(lab, root):
    (lab.path / "small").mkdir()
    script = 'mount -t tmpfs -o size=3m none small; "$@"; status=$?; cp small/out .; exit $status'
    capture = lab.start("capture", "-i", "net_null0,size=1001", "-w", "small/out",
                        prefix=["unshare", "--mount", "sh", "-c", script, "sh"])
    assert capture.finish(1)["capture"]["written"] == len(hashes(lab.path / "out")) > 3000
    assert "No space left on device" in capture.log


@pytest.mark.parametrize("name", ["out.pcap", "out.pcapng"])
@pytest.mark.parametrize("queues", [1, 2])
def test_a_long_capture_is_exact_and_mostly_passes_the_page_cache(lab, mixed, name, queues):
    capture = lab.start("capture", *LINK, "-i", "vecring:t/m,master", "-w", name, "--buffer", 8,
                        "--queues", queues, "--push-back", 60)
    for sender in [lab.launch("pktgen", "-i", f"vecring:t/{link}", "--pcap", mixed, "--speed",
                              "max",
                              "--loop", 40) for link in "lm"]:
        sender.finish()
    capture.stop()
    cached, size = map(int, subprocess.check_output(
        ["fincore", "-nbo", "RES,SIZE", lab.path / name]).split())
    in_memory = b"tmpfs" in subprocess.check_output(["stat", "-fc", "%T", lab.path])
    assert in_memory or cached < size / 2
    subprocess.run(["editcap", "-F", "pcap", name, "plain"], check=True, cwd=lab.path)
    assert Counter(read_pcap(lab.path / "plain")) == Counter(read_pcap(mixed) * 80)


@pytest.mark.alone
def test_frames_are_stamped_on_receipt_while_the_writer_is_stalled(lab):
    capture = lab.start("capture", *LINK, "-w", "-", "--format", "pcap",
                        stdout=subprocess.PIPE, pipesize=4096)
    end, bounds = lab.end("vecring:t/l"), []
    for number in range(3 if os.environ.get("VECNET_BUILD") else 30):
        before = time.time()
        end.send(bytes(9000))
        wait_for(lambda: capture.port()["rx_packets"] > number, "the frame")
        bounds.append((before, time.time()))
        time.sleep(1)  # the pace of the traffic
    capture.send(signal.SIGINT)
    (lab.path / "out").write_bytes(capture.popen.stdout.read())
    stamps = read_times(lab.path / "out")
    assert len(stamps) == len(bounds) and stamps == sorted(stamps)
    assert all(low - 1e-4 < stamp < high + 1e-4 for stamp, (low, high) in zip(stamps, bounds))
    # The bounds take in the sending and the waking, which a busy machine delays now and then.
    assert sorted(stamp - low for stamp, (low, _) in zip(stamps, bounds))[len(stamps) // 2] < 1e-3


def test_a_filter_sees_the_whole_of_a_chain(lab):
    sent = udp_frames([9000] * 20)
    write_pcap(lab.path / "in.pcap", sent)
    capture = lab.start("capture", *LINK, "-w", "out.pcap", "udp[8000] < 128")
    send(lab, "--pcap", "in.pcap", "--mtu", 9000)
    capture.stop()
    assert read_pcap(lab.path / "out.pcap") == [each for each in sent if each[8034] < 128]


def test_summaries_say_what_tcpdump_says(lab):
    me = "02:00:00:00:00:01"
    alike = [frames.ip(me, 17, frames.udp(9999)), frames.ip(me, 17, frames.udp(9999), "fd00::1"),
             frames.ip(me, 1, bytes([8, 0, 0, 0, 0, 7, 0, 9])), frames.arp("10.0.0.1")]
    others = {
        frames.ip(me, 6, frames.tcp(1, 2, b"abc"), tags=[5]):
            "vlan 5, IP 10.0.0.99.1 > 10.0.0.1.2: Flags [P.], seq 1, ack 1, win 1000, length 3",
        frames.ip(me, 89, bytes(4)): "IP 10.0.0.99 > 10.0.0.1: ip-proto-89, length 4",
        frames.ethernet(me, 0x88CC, b""): f"02:00:00:00:00:99 > {me}, ethertype 0x88cc, length 60"}
    rng = random.Random(1)
    damaged = [bytes(rng.choice([byte] * 9 + [rng.randrange(256)]) for byte in each)[:cut]
               for each in [*alike, *others] * 5 for cut in range(14, 70)]
    write_pcap(lab.path / "alike.pcap", alike)
    capture = lab.start("capture", *LINK, "-nn", "-c", 7 + len(damaged), stdout=subprocess.PIPE)
    lab.end("vecring:t/l").send(*alike, *others, *damaged)
    lines = capture.popen.stdout.read().decode().splitlines()
    assert capture.finish()["capture"]["written"] == len(lines) == 7 + len(damaged)
    assert all(re.match(r"\d\d:\d\d:\d\d\.\d{6} \S", line) for line in lines)
    assert [line[16:] for line in lines[:7]] == subprocess.run(
        ["tcpdump", "-tnr", "-"], input=(lab.path / "alike.pcap").read_bytes(), check=True,
        capture_output=True).stdout.decode().splitlines() + list(others.values())


def test_a_frame_past_64_kib_is_counted(lab):
    write_pcap(lab.path / "in.pcap", [bytes(70000), bytes(9000)])
    report = lab.run("capture", "-i", "net_pcap0,rx_pcap=in.pcap", "-w", "out.pcap", "-c", 1)
    assert drops(report["ports"][0]) == {"rx_oversize": 1}
    assert read_pcap(lab.path / "out.pcap") == [bytes(9000)]


def test_link_headers_are_shown_as_tcpdump_does(lab):
    write_pcap(lab.path / "in.pcap", [frames.ip("02:00:00:00:00:01", 17, frames.udp(9), address)
                                      for address in ("10.0.0.1", "fd00::1")]
               + [frames.arp("10.0.0.1"), frames.arp("10.0.0.1", tags=[5 << 13 | 7])])
    capture = lab.launch("capture", "-i", "net_pcap0,rx_pcap=in.pcap", "-c", 4, "-ne")
    capture.finish()
    theirs = subprocess.run(["tcpdump", "-tner", lab.path / "in.pcap"], capture_output=True,
                            text=True, check=True).stdout.splitlines()
    assert len(theirs) == 4 and all(line.split(": ")[0] + ": " in capture.log for line in theirs)
    assert "vlan 7, p 5, ARP" in capture.log
