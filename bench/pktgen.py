#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-pktgen against testpmd, on one CPU into net_null; and its memory and its pacing."""

import contextlib
import itertools
import subprocess
import sys
import time
from typing import Any, Sequence

import driver
import rig

NULL = "net_null0,no-rx=1"
PKTGEN = rig.APPS / "vecnet-pktgen"


def eal(at: driver.Setting, device: str) -> list[object]:
    return ["--no-pci", "--in-memory", "--single-file-segments", "--vdev", device,
            "--lcores", f"0@{at.tx_cpu}"]


def pktgen(at: driver.Setting, *options: object, device: str = NULL) -> list[object]:
    return [PKTGEN, *eal(at, device), "--", "-T", 0, *options]


def testpmd(at: driver.Setting, mode: str, *options: object) -> list[object]:
    """Its main lcore only waits for input. 60 bytes in memory are a frame of 64."""
    return ["dpdk-testpmd", *eal(at, NULL)[:-1], f"0@{at.tx_cpu},1@{at.tx_cpu}", "--",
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


def memory(at: driver.Setting, _: float) -> dict[str, Any]:
    """The peak, with hugepages, once every flow or frame has been sent."""
    cases: dict[str, list[object]] = {"default": [], "--flows 16000000": ["--flows", 16000000]}
    for count in (1000, 1000000):
        path = at.scratch / f"{count}.pcap"
        subprocess.run([sys.executable, rig.ROOT / "scripts" / "make_capture.py", path,
                        f"--count={count}"], check=True)
        cases[f"replay of {path.stat().st_size / 2**20:.1f} MiB"] = [
            "--pcap", path, "--speed", "max", "--loop", 10**9]
    results = {}
    print("\nResident memory, MiB")
    for number, (name, options) in enumerate(cases.items()):
        with contextlib.closing(rig.Process([PKTGEN, "-i", NULL, *options],
                                            at.scratch / f"memory{number}")) as process:
            rig.wait_for(lambda: process.ask("/ethdev/stats,0").get("opackets", 0) > 16000000,
                         "frames")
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


TESTS = {"txonly": one_flow, "flows": many_flows, "memory": memory, "pacing": pacing}

if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, list(TESTS), ["txonly", "flows"],
        lambda test, at, seconds: TESTS[test](at, seconds), seconds=6, hugepages=256))
