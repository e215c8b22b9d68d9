#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-pktgen against testpmd, and tcpreplay, each on one CPU; its memory and its pacing."""

import contextlib
import itertools
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from harness import driver, rig

NULL = "net_null0,no-rx=1"
PKTGEN = rig.APPS / "vecnet-pktgen"


def pktgen(at: driver.Setting, *options: object, device: str = NULL) -> list[object]:
    return [PKTGEN, *at.eal(device), "--", "-T", 0, *options]


def testpmd(at: driver.Setting, mode: str, *options: object) -> list[object]:
    """Its main lcore only waits for input. 60 bytes in memory are a frame of 64."""
    return ["dpdk-testpmd", *at.eal(NULL)[:-1], f"0@{at.tx_cpu},1@{at.tx_cpu}", "--",
            f"--forward-mode={mode}", "--total-num-mbufs=6144", "--no-mlockall", *options]


def race(title: str, commands: dict[str, Sequence[object]], at: driver.Setting, seconds: float,
         ratios: Sequence[driver.Ratio]) -> dict[str, Any]:
    launchers = {name: driver.launcher(command) for name, command in commands.items()}
    return driver.race(title, launchers, at, seconds, ratios)


def one_flow(at: driver.Setting, seconds: float) -> dict[str, Any]:
    return race("One flow of 64 B, Mpps", {
        "vecnet-pktgen": pktgen(at),
        "vecnet-pktgen --measure": pktgen(at, "--measure"),
        "vecnet-pktgen, receiving as many": pktgen(at, device="net_null0"),
        "testpmd txonly": testpmd(at, "txonly", "--txpkts=60"),
    }, at, seconds, [driver.Ratio("times as fast as txonly", "vecnet-pktgen", ["testpmd txonly"],
                                  by_turn=True)])


def many_flows(at: driver.Setting, seconds: float) -> dict[str, Any]:
    return race("65,536 flows of 64 B, Mpps", {
        "vecnet-pktgen": pktgen(at, "--flows", 65536),
        "vecnet-pktgen, receiving as many": pktgen(at, "--flows", 65536, device="net_null0"),
        "testpmd flowgen": testpmd(at, "flowgen", "--flowgen-flows=65536", "--txpkts=64"),
    }, at, seconds, [driver.Ratio("times as fast as flowgen", "vecnet-pktgen", ["testpmd flowgen"],
                                  by_turn=True)])


def make_capture(path: Path, *options: str) -> Path:
    subprocess.run([sys.executable, rig.ROOT / "scripts" / "make_capture.py", path, *options],
                   check=True)
    return path


def tcpreplay(stack: contextlib.ExitStack, at: driver.Setting, path: Path,
              interface: str) -> Callable[[], float]:
    """From memory, at top speed, and with no rewriting to do. The kernel drops what it sends."""
    home = rig.Namespace(stack)
    home.run("ip link set lo up; ip link add v0 up type veth peer name v1; ip link set v1 up")
    child = stack.enter_context(subprocess.Popen(
        [*home.enter, "taskset", "-c", str(at.tx_cpu), "tcpreplay", "-i", interface, "--topspeed",
         "--preload-pcap", "--no-flow-stats", "--loop=0", "--quiet", str(path)],
        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    stack.callback(child.kill)

    def sent() -> int:
        counters = Path(f"/proc/{home.pid}/net/dev").read_text().split(f"{interface}:")[1]
        return int(counters.split()[9])

    rig.wait_for(lambda: sent() > 1000, "tcpreplay's frames")
    process = rig.Pausable(child.pid)
    process.pause()
    return lambda: process.rate(sent)


def replay(at: driver.Setting, seconds: float) -> dict[str, Any]:
    path = make_capture(at.scratch / "imix.pcap", "--imix")
    plain = ["--pcap", path, "--speed", "max", "--loop", 10**9]
    ours = {"vecnet-pktgen": pktgen(at, *plain), "vecnet-pktgen, rewriting": pktgen(
        at, *plain, "--src-mac", "02:00:00:00:00:0a", "--dst-mac", "02:00:00:00:00:0b", "--vlan", 7,
        "--src-ip", "10.0.0.0/8", "--dst-ip", "192.0.2.1")}
    theirs = {f"tcpreplay on {kind}": name for kind, name in (("lo", "lo"), ("a veth", "v0"))}

    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        return {**{name: driver.sampler(driver.launcher(command)(stack, directory / str(number)), 1)
                   for number, (name, command) in enumerate(ours.items())},
                **{name: tcpreplay(stack, at, path, each) for name, each in theirs.items()}}

    return driver.compare("Replaying IMIX, Mpps", start, at, seconds, [driver.Ratio(
        "times as fast as tcpreplay", "vecnet-pktgen, rewriting", list(theirs), by_turn=True)],
        one_cpu=True)


def memory(at: driver.Setting, _: float) -> dict[str, Any]:
    """The peak, with hugepages, once every flow or frame has been sent."""
    cases: dict[str, list[object]] = {"default": [], "--flows 16000000": ["--flows", 16000000]}
    for count in (1000, 1000000):
        path = make_capture(at.scratch / f"{count}.pcap", f"--count={count}")
        name = f"replay of {path.stat().st_size / 2**20:.1f} MiB"
        cases[name] = ["--pcap", path, "--speed", "max", "--loop", 10**9]
        subprocess.run(["zstd", "-q", path], check=True)
        cases[f"{name}, zstd, rewritten"] = [
            "--pcap", f"{path}.zst", "--speed", "max", "--loop", 10**9, "--ip-step", 1]
    results = {}
    print("\nResident memory, MiB")
    for number, (name, options) in enumerate(cases.items()):
        with contextlib.closing(rig.Process([PKTGEN, "-i", NULL, *options],
                                            at.scratch / f"memory{number}")) as process:
            rig.wait_for(lambda: process.ask("/ethdev/stats,0").get("opackets", 0) > 16000000,
                         "frames", 120)
            results[name] = process.resident_mib()
        print(f"{name:<42}{results[name]:>18.0f}")
    return results


def pacing(at: driver.Setting, _: float) -> dict[str, Any]:
    """Frames in each of five seconds, by the port's counter and this program's clock."""
    results = {}
    print("\nWorst error over a second, %")
    for rate, queues in itertools.product((10**4, 10**6, 14880000), (1, 2)):
        command = [PKTGEN, "-i", NULL, "--cpus", at.tx_cpu, "--rate", f"{rate}pps", "-T", 0,
                   "--queues", queues]
        with contextlib.closing(rig.Process(command, at.scratch / f"{rate}-{queues}")) as process:
            readings = []
            for _ in range(6):
                time.sleep(1)
                # The quickest of several answers says best when it was true.
                readings.append(min(read_count(process) for _ in range(5))[1:])
        name = f"{rate} pps, --queues {queues}"
        results[name] = max(abs((b[1] - a[1]) / (b[0] - a[0]) / rate - 1) * 100
                            for a, b in itertools.pairwise(readings))
        print(f"{name:<42}{results[name]:>18.3f}")
    return results


def read_count(process: rig.Process) -> tuple[float, float, int]:
    before = time.monotonic()
    count = int(process.ask("/ethdev/stats,0")["opackets"])
    after = time.monotonic()
    return after - before, (before + after) / 2, count


TESTS = {"txonly": one_flow, "flows": many_flows, "replay": replay, "memory": memory,
         "pacing": pacing}

if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, list(TESTS), ["txonly", "flows"],
        lambda test, at, seconds: TESTS[test](at, seconds), seconds=6, hugepages=256,
        packages="dpdk-dev tcpreplay zstd"))
