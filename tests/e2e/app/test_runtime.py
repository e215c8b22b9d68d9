# SPDX-License-Identifier: BSD-3-Clause
"""What all programs share: signals, reports, idling, and running on whatever is there."""

import json
import os
import pty
import re
import select
import shutil
import signal
import socket
import subprocess
import termios
import time
from pathlib import Path

import pytest

from lab import BUILD, CPUS, PATIENCE, copy_programs, drops, read_pcap, wait_for
from make_capture import udp_frames, write_pcap

APPS = {"pktgen": ["--rx-only"], "l2fwd": [], "capture": ["-w", "/dev/null"]}
MODES = [*APPS.items(), ("l2fwd", ["--mode", "switch"])]


@pytest.mark.parametrize("app", APPS)
def test_help_and_version(lab, app):
    for option, expected in [("--help", "--duration SECONDS"), ("--version", f"vecnet-{app} 0.")]:
        process = lab.launch(app, option, stdout=subprocess.PIPE)
        assert expected in process.popen.stdout.read().decode()
        assert process.finish() is None


@pytest.mark.parametrize("app, options", MODES)
def test_piped_output_is_plain_and_stdout_is_only_json(lab, app, options):
    process = lab.launch(app, "-i", "net_null0", *options, "--duration", 0.3, "-T", 0.05,
                         "--json", "-", report=False, stdout=subprocess.PIPE,
                         prefix=["sh", "-c", 'exec "$@" <&-', "sh"])
    report = json.load(process.popen.stdout)
    process.finish()
    assert report["app"] == app and report["seconds"] >= 0.3
    assert ("capture" in report) == (app == "capture")
    assert report["ports"][0]["name"] == "net_null0" and report["ports"][0]["rx_packets"] > 0
    assert "\033" not in process.log and re.search(r"net_null0: rx [\d.]+[kM] pps", process.log)
    assert not list(process.directory.glob("dpdk/*"))


def test_a_terminal_gets_a_table_and_is_left_as_found(lab):
    ours, theirs = pty.openpty()
    modes, screen = termios.tcgetattr(theirs), b""
    process = lab.launch("l2fwd", "-i", "net_null0", "-T", 0.05, stderr=theirs)
    while screen.count(b"rx pps") < 2:
        assert select.select([ours], [], [], 30)[0]
        screen += os.read(ours, 4096)
    process.stop()
    assert b"\033[2A" in screen and termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


def test_signals_print_and_zero_and_telemetry_agrees(lab):
    capture = lab.start("capture", "-i", "vecring:t/l,master", "-w", "out.pcap",
                        "--instance", "tap.1")
    assert (capture.directory / "dpdk" / "tap.1" / "dpdk_telemetry.v2").is_socket()
    lab.run("pktgen", "-i", "vecring:t/l", "--count", 7)
    wait_for(lambda: capture.ask("/vecnet/info")["capture"]["written"] == 7, "the frames")
    capture.send(signal.SIGUSR1)
    capture.wait_for_log("received 7 frames (420 bytes)")
    capture.send(signal.SIGUSR2)
    capture.wait_for_log("counters zeroed")

    lab.run("pktgen", "-i", "vecring:t/l", "--count", 2)
    wait_for(lambda: capture.ask("/vecnet/info")["capture"]["written"] == 2, "the frames")
    live, info = capture.port(), capture.ask("/vecnet/info")
    assert capture.ask("/vecnet/port,1") is None
    report = capture.stop()
    del live["link"], live["link_mbps"]
    assert [live] == report["ports"] and live["rx_packets"] == 2
    assert info["capture"] == report["capture"] and info["instance"] == report["instance"]
    assert len(read_pcap(lab.path / "out.pcap")) == 9


def test_instances_share_a_runtime_directory_but_not_a_name(lab):
    shared = {"environment": {"RUNTIME_DIRECTORY": str(lab.path)}}
    running = [lab.start("l2fwd", "-i", "net_ring0", *name, **shared)
               for name in ([], [], ["--instance", "a"])]
    twin = lab.launch("l2fwd", "-i", "net_ring0", "--instance", "a", **shared)
    twin.finish(2)
    assert "--instance 'a' is running" in twin.log
    assert len(list(lab.path.glob("dpdk/*/dpdk_telemetry.v2"))) == 3
    running[2].kill()
    lab.start("l2fwd", "-i", "net_ring0", "--instance", "a", **shared).stop()


def switches(process):
    """How often its threads have gone to sleep."""
    return sum(int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", path.read_text())[1])
               for path in Path(f"/proc/{process.pid}/task").glob("*/status"))


def main_thread_state(process):
    return Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0]


@pytest.mark.parametrize("app, options", MODES)
def test_an_idle_program_sleeps_and_a_frame_wakes_it(lab, app, options):
    process = lab.start(app, "-i", "vecring:t/l,master", *options)
    lab.start("l2fwd", "-i", "vecring:t/l", "-i", "vecring:t/feed,master").wait_for_link()
    wait_for(lambda: main_thread_state(process) == "S", "the worker to sleep")
    before, start = switches(process), time.monotonic()
    lab.run("pktgen", "-i", "vecring:t/feed", "--count", 1)
    # It is woken by the frame and by its ten ticks a second, and does not nap and poll.
    assert switches(process) - before < 30 + 20 * (time.monotonic() - start)
    wait_for(lambda: process.port()["rx_packets"] == 1, "the frame")


def test_busy_poll_never_sleeps_and_cpus_pin(lab):
    process = lab.start("l2fwd", "-i", "vecring:t/l,master", "--busy-poll", "--cpus", CPUS[-1])
    lab.run("pktgen", "-i", "vecring:t/l", "--count", 1)
    assert {main_thread_state(process) for _ in range(100)} == {"R"}
    assert os.sched_getaffinity(process.pid) == {CPUS[-1]}
    assert process.stop()["ports"][0]["tx_packets"] == 1


@pytest.mark.release_only
def test_an_ordinary_user_runs_a_switch_on_one_cpu(lab, root):
    copy_programs(lab.path, "l2fwd")
    shutil.chown(lab.path, "nobody")
    switch = lab.spawn(
        "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "taskset", "-c", CPUS[-1],
        lab.path / "vecnet-l2fwd", "--mode", "switch", "-i", "vecring:t/a,master",
        environment={"LD_LIBRARY_PATH": str(lab.path), "RUNTIME_DIRECTORY": str(lab.path)}).ready()
    switch.ctl("port", "add", "vecring:t/b,master")
    assert lab.run("pktgen", "-i", "vecring:t/a", "-i", "vecring:t/b", "--count", 1000,
                   "--measure")["measure"]["received"] == 1000


@pytest.mark.release_only
def test_an_ordinary_user_needs_no_options(lab, root):
    home = lab.path / "home"
    home.mkdir()
    for file in ("apps/vecnet-pktgen", "lib/vecring/librte_net_vecring.so"):
        shutil.copy(BUILD / file, home)
    lab.path.chmod(0o755)
    shutil.chown(home, "nobody")
    command = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "taskset", "-c",
               CPUS[-1], home / "vecnet-pktgen", "-i", "vecring:t/l,master", "-i", "vecring:t/l",
               "--count", 1000]
    environment = {"LD_LIBRARY_PATH": str(home), "RUNTIME_DIRECTORY": str(home)}

    refused = lab.spawn(*command, environment=environment)
    refused.finish(1)
    assert "belongs to root" in refused.log and "set VECRING_DIR" in refused.log

    allowed = lab.spawn(*command, environment={**environment, "VECRING_DIR": str(home)})
    allowed.finish()
    assert "received 1000 frames" in allowed.log


def test_kernel_interfaces_carry_frames_and_are_left_alone(lab, veth, mixed):
    def settings():
        return subprocess.check_output([*veth, "ip", "-d", "link", "show", "right"], text=True)

    before = settings()
    capture = lab.start("capture", "-i", "right", "-w", "out.pcap", "-c", 1000, prefix=veth)
    assert "promiscuity 1" in settings()
    lab.run("pktgen", "-i", "left", "--pcap", mixed, "--speed", "max", prefix=veth)
    capture.finish()
    assert read_pcap(lab.path / "out.pcap") == read_pcap(mixed)
    assert settings() == before


def test_a_slow_or_lowered_kernel_interface_holds_nothing_up(lab, namespace):
    home = namespace()
    home.run("ip link add left up type veth peer name right; ip link set right up;"
             "tc qdisc add dev left root tbf rate 8kbit burst 2000 limit 100m;"
             "ip link add name slow link left up type macvlan;"
             "ip link add name low up type veth peer name far; ip link set far up")
    switch = home.start("l2fwd", "--mode", "switch", "-i", "vecring:t/l,master", "-i", "slow",
                        "-i", "low")
    home.run("ip link set low down")
    lab.run("pktgen", "-i", "vecring:t/l", "--count", 50000, "--size", 1000)
    wait_for(lambda: switch.port()["rx_packets"] == 50000, "every frame")
    slow, low = (switch.ctl("port", "del", name) for name in ("slow", "low"))
    assert slow["tx_packets"] + slow["drops"]["tx_full"] == 50000
    assert low["tx_packets"] == 0 and sum(drops(low).values()) == 50000


def test_the_kernel_s_drops_are_counted(lab, veth):
    receiver = lab.start("pktgen", "-i", "right", "--rx-only", prefix=veth)
    receiver.pause()
    lab.run("pktgen", "-i", "left", "--count", 5000, prefix=veth)
    receiver.send(signal.SIGCONT)
    port, = receiver.stop()["ports"]
    assert port["rx_packets"] < 5000 and drops(port) == {"rx_missed": 5000 - port["rx_packets"]}


def test_a_kernel_port_knows_its_limits_and_its_carrier(lab, veth):
    tagged = bytes(12) + b"\x81\x00\x00\x05\x88\xb5" + bytes(1500)
    write_pcap(lab.path / "in.pcap", [*udp_frames([1514, 1515]), tagged])
    report = lab.run("pktgen", "-i", "left", "-i", "right", "--pcap", "in.pcap", prefix=veth)
    assert drops(report["ports"][0]) == {"replay_oversize": 1}
    assert report["ports"][1]["rx_bytes"] == 1514 + 1518

    subprocess.run([*veth, "ip", "link", "set", "right", "down"], check=True)
    wait_for(lambda: b"state UP" not in subprocess.check_output([*veth, "ip", "link"]), "it")
    lab.launch("pktgen", "-i", "left", "--link-wait", 0.1, prefix=veth).finish(1)


def test_an_unread_stderr_does_not_stop_a_program_stopping(lab):
    process = lab.launch("l2fwd", "-i", "net_null0", "-T", 0.0001, "--duration", 0.5,
                         stderr=subprocess.PIPE, pipesize=4096)
    assert process.finish()["seconds"] >= 0.5


def test_odd_names_stay_text(lab, veth):
    name = 'a"\\é'
    subprocess.run([*veth, "ip", "link", "add", name, "up", "type", "veth"], check=True)
    report = lab.run("capture", "-i", name, "-w", "%s $(x).pcap", "--duration", 0.01, prefix=veth)
    assert report["ports"][0]["name"] == name
    assert read_pcap(lab.path / "%s $(x).pcap") == []


def test_a_service_reports_readiness_and_is_found_in_its_own_directory(lab):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(lab.path / "notify"))
        manager.settimeout(PATIENCE)
        (lab.path / "vecnet").mkdir()
        service = lab.launch("l2fwd", "-i", "net_ring0", "--instance", "a.b", environment={
            "NOTIFY_SOCKET": manager.getsockname(), "VECNET_CONTROL_DIR": f"{lab.path}/vecnet/a.b"})
        assert manager.recv(100) == b"READY=1"
        service.environment["VECNET_CONTROL_DIR"] = f"{lab.path}/vecnet"
        assert service.ctl("--instance", "a.b", "port", "list")["ports"][0]["name"] == "net_ring0"
        service.stop()
        assert manager.recv(100) == b"STOPPING=1"
