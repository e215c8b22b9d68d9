#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-l2fwd on one CPU against DPDK's example and OVS-DPDK, and what each technique is worth."""

import contextlib
import os
import random
import signal
import statistics
import struct
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from harness import driver, rig
from peers import ovs

L2FWD = rig.APPS / "vecnet-l2fwd"
EXAMPLE_SOURCE = Path("/usr/share/dpdk/examples/l2fwd/main.c")
OURS, EXAMPLE, OVS = "vecnet-l2fwd", "DPDK's example", "OVS-DPDK"
SIZES = (64, 128, 256, 512, 1024, 1514)
SILENT = "net_null0,no-rx=1"


def example(at: driver.Setting) -> Path:
    program = at.scratch / "dpdk-l2fwd"
    if not program.exists():
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libdpdk"], text=True)
        subprocess.run(["cc", EXAMPLE_SOURCE, "-o", program, "-DALLOW_EXPERIMENTAL_API",
                        *flags.split(), "-O3", "-march=native"], check=True)
    return program


def command(program: Path, devices: Sequence[str], at: driver.Setting,
            *options: object) -> list[object]:
    return [program, "--no-pci", "--in-memory", "--single-file-segments", f"--lcores=0@{at.tx_cpu}",
            *(f"--vdev={device}" for device in devices), "--", "-T", 0, *options]


def as_example(program: Path, devices: Sequence[str], at: driver.Setting,
               *options: object) -> driver.Launcher:
    return driver.launcher(command(program, devices, at, "-p", 3, "-q", 2, *options))


def pair(at: driver.Setting, seconds: float) -> dict[str, Any]:
    devices = ["net_null0", "net_null1"]
    return driver.race("Pair mode between net_null ports, Mpps", {
        OURS: as_example(L2FWD, devices, at),
        f"{OURS} --no-mac-updating": as_example(L2FWD, devices, at, "--no-mac-updating"),
        EXAMPLE: as_example(example(at), devices, at),
    }, at, seconds, [driver.Ratio("times as fast as the example", OURS, [EXAMPLE], by_turn=True)],
        ports=2)


def looping_ports(at: driver.Setting, macs: int, size: int) -> list[str]:
    """Half the hosts are behind each, and each sends to one behind the other, in shuffled order."""
    devices, order = [], random.Random(macs)
    for side in (0, 1):
        path = at.scratch / f"{macs}-{size}-{side}.pcap"
        with path.open("wb") as file:
            file.write(struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
            for ends in zip(*(order.sample(range(macs // 2), macs // 2) for _ in range(2))):
                frame = struct.pack("!BBIBBIH", 2, 1 - side, ends[0], 2, side, ends[1], 0x0800)
                frame += struct.pack("!BBH4xBBH2I3H", 0x45, 0, size - 14, 64, 17, 0, 0xC6120001,
                                     0xC6130001, 9, 9, size - 34)
                file.write(struct.pack("<4I", 0, 0, size, size) + frame.ljust(size, b"\0"))
        devices.append(f"net_pcap{side},rx_pcap={path},infinite_rx=1")
    return devices


def once_learned(launch: driver.Launcher) -> driver.Launcher:
    """Starts the clock only when nothing is flooded, and checks at the end that nothing was."""
    def start(stack: contextlib.ExitStack, directory: Path) -> rig.Process:
        def flooded() -> int:
            return int(process.ask("/ethdev/stats,2").get("opackets", -1))

        def settled() -> bool:
            before, sent = flooded(), process.sent(2)
            time.sleep(1)
            return flooded() == before >= 0 and process.sent(2) > sent

        def check(learning: int) -> None:
            process.resume()
            if flooded() != learning:
                raise rig.BenchError(f"{process.process.args!r} flooded to the silent port")

        process = launch(stack, directory)
        rig.wait_for(settled, "every address to be learned", 120)
        stack.callback(check, flooded())
        return process

    return start


def as_switch(devices: Sequence[str], at: driver.Setting, *options: object,
              program: Path = L2FWD) -> driver.Launcher:
    return once_learned(driver.launcher(
        command(program, [*devices, SILENT], at, "--mode", "switch", "--ageing", 0, *options)))


def switch(at: driver.Setting, seconds: float, size: int) -> dict[str, Any]:
    devices = looping_ports(at, 1024, size)
    return driver.race(f"Switch, 1024 MACs, {size} B, Mpps", {
        OURS: as_switch(devices, at), OVS: once_learned(ovs.on_devices([*devices, SILENT], at)),
        EXAMPLE: as_example(example(at), devices, at),
    }, at, seconds, [driver.Ratio("times as fast as OVS-DPDK", OURS, [OVS], by_turn=True),
                     driver.Ratio("share of the example's rate", OURS, [EXAMPLE], by_turn=True)], 2)


def many(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """Whole runs take turns here, since OVS caches fewer flows after each pause."""
    devices = looping_ports(at, 100000, 64)
    launchers = {OURS: as_switch(devices, at),
                 OVS: once_learned(ovs.on_devices([*devices, SILENT], at))}
    rates: dict[str, list[float]] = {name: [] for name in launchers}
    for number, name in enumerate([*launchers] * driver.STARTS):
        with contextlib.ExitStack() as stack:
            process = launchers[name](stack, at.scratch / f"many{number}")
            time.sleep(seconds)
            first = process.sent(2)
            time.sleep(seconds)
            rates[name].append((process.sent(2) - first) / seconds / 1e6)
    results = {name: statistics.median(each) for name, each in rates.items()}
    print("\nSwitch, 100,000 MACs, 64 B, Mpps")
    for name, rate in results.items():
        print(f"{name:<42}{rate:>18.2f}")
    return results


def mirror(at: driver.Setting, seconds: float) -> dict[str, Any]:
    def with_reader(stopped: bool) -> driver.Launcher:
        def launch(stack: contextlib.ExitStack, directory: Path) -> rig.Process:
            link = f"vecring:bench/mirror,dir={directory}"
            process = as_switch(devices, at, "--mirror", link + ",master")(stack, directory)
            reader = driver.launcher([rig.APPS / "vecnet-capture", "-i", link, "-w", "/dev/null",
                                      "--cpus", at.rx_cpu])(stack, directory / "reader")
            rig.wait_for(reader.received, "mirrored frames")
            if stopped:
                reader.pause()
            return process
        return launch

    devices = looping_ports(at, 1024, 64)
    launchers = {
        "no mirror": as_switch(devices, at),
        "no reader": as_switch(devices, at, "--mirror",
                               f"vecring:bench/mirror,master,dir={at.scratch}"),
        "a stuck reader": with_reader(True), "a reader": with_reader(False)}
    return driver.race("Switch, mirroring both directions, Mpps", launchers, at, seconds, [
        driver.Ratio(f"share kept with {name}", name, ["no mirror"], by_turn=True)
        for name in list(launchers)[1:]], 2)


def lookup(at: driver.Setting, _: float) -> dict[str, Any]:
    output = subprocess.run([rig.BUILD / "bench" / "fdb-lookup", "--no-pci", "--in-memory",
                             "--no-telemetry", f"--lcores=0@{at.tx_cpu}"], check=True, text=True,
                            capture_output=True).stdout
    results = {}
    print(f"\n{'Nanoseconds for a look-up':<42}{'ours':>18}{'rte_hash':>18}")
    for macs, ours, theirs in map(str.split, output.splitlines()):
        results[f"{macs} MACs"] = {"ours": float(ours), "rte_hash": float(theirs)}
        print(f"{macs + ' MACs':<42}{ours:>18}{theirs:>18}")
    return results


def round_a_veth(stack: contextlib.ExitStack, forwarder: Sequence[object],
                 at: driver.Setting) -> Callable[[], float]:
    """128 frames go round a veth pair, and all the kernel's work is on the forwarder's CPU."""
    def count() -> int:
        lines = Path(f"/proc/{home.pid}/net/dev").read_text().splitlines()
        return next(int(line.split()[2]) for line in lines if "right:" in line)

    def sample() -> float:
        process.send_signal(signal.SIGCONT)
        rate = rig.rate_of(count)
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOWAIT)
        return rate

    home = rig.Namespace(stack)
    home.run("sysctl -qe net.ipv6.conf.default.disable_ipv6=1;"
             "ip link add left up type veth peer name right; ip link set right up")
    process = stack.enter_context(subprocess.Popen(
        [*home.enter, "taskset", "-c", str(at.tx_cpu), *map(str, forwarder)],
        env={**os.environ, "RUNTIME_DIRECTORY": str(at.scratch)}, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    rig.wait_for(lambda: "*:right" in home.run("ss -H0"), "its receiving socket")
    time.sleep(0.5)
    home.run(f"{rig.APPS}/vecnet-pktgen -i left --count 128")
    rig.wait_for(lambda: count() > 10000, "frames to go round")
    sample()
    return sample


def sockets(at: driver.Setting, seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        def polling(burst: int) -> Callable[[], float]:
            return driver.sampler(as_example(L2FWD, looping_ports(at, 1024, 64), at, "--burst",
                                             burst)(stack, directory / str(burst)), 2)

        return {"recv() and send()": round_a_veth(
                    stack, [rig.BUILD / "bench" / "socket-forward", "right", "left"], at),
                "AF_PACKET rings": round_a_veth(stack, [L2FWD, "-i", "right", "-i", "left"], at),
                "poll mode, burst 1": polling(1), "poll mode, burst 32": polling(32)}

    return driver.compare("Sockets and poll mode, 64 B, Mpps", start, at, seconds, [], True)


def techniques(at: driver.Setting, seconds: float) -> dict[str, Any]:
    few, many = looping_ports(at, 1024, 64), looping_ports(at, 100000, 64)
    plain = rig.BUILD / "bench" / "l2fwd-no-prefetch"
    races: dict[str, dict[str, driver.Launcher]] = {
        "Burst size, switch, Mpps": {
            f"--burst {1 << n}": as_switch(few, at, "--burst", 1 << n) for n in range(7)},
        "Prefetch, switch, Mpps": {
            f"{macs} MACs, {state}": as_switch(devices, at, program=program)
            for macs, devices in ((1024, few), (100000, many))
            for state, program in (("off", plain), ("on", L2FWD))},
        "Copying in and out, pair mode, Mpps": {
            f"{size} B, {'copied' if copy else 'not copied'}": as_example(
                L2FWD, [f"net_null{n},size={size},copy={copy}" for n in (0, 1)], at)
            for size in (64, 1514) for copy in (0, 1)}}
    results = sockets(at, seconds)
    for title, launchers in races.items():
        results.update(driver.race(title, launchers, at, seconds, [], 2))
    return results


def run(test: str, at: driver.Setting, seconds: float) -> dict[str, Any]:
    return switch(at, seconds, int(test)) if test.isdigit() else TESTS[test](at, seconds)


TESTS: dict[str, Callable[[driver.Setting, float], dict[str, Any]]] = {
    "pair": pair, "many": many, "mirror": mirror,
    "lookup": lookup, "techniques": techniques}

if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, [*map(str, SIZES), *TESTS], ["pair", "64"], run, seconds=4, hugepages=1200,
        packages="dpdk-doc iproute2 openvswitch-switch-dpdk procps"))
