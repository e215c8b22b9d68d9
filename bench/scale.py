#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""What a switch with one worker costs with 32, 100 and 1,000 connected, idle links."""

import contextlib
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from harness import driver, rig

COUNTS = ["32", "100", "1000"]
LINES = 4096
RINGS_KIB = 2 * LINES * 64 // 1024
RESTARTS = 5
SETTLE = 2  # seconds


def link(directory: Path, number: int) -> str:
    return f"vecring:bench/p{number},lines={LINES},dir={directory}"


class Switch:
    def __init__(self, stack: contextlib.ExitStack, at: driver.Setting, links: Path,
                 count: int) -> None:
        directory = links.with_name(f"switch{time.monotonic_ns()}")
        conf = directory.with_suffix(".conf")
        conf.write_text("".join(f"port = {link(links, n)},master\n" for n in range(count)))
        self.socket = directory / "switch.sock"
        self.began = time.monotonic()
        self.process = rig.Process(
            ["env", f"VECNET_CONTROL_DIR={directory}", rig.APPS / "vecnet-l2fwd", "--conf", conf,
             "--mode", "switch", "--instance", "switch", "--cpus", at.tx_cpu], directory)
        stack.callback(self.process.close)
        rig.wait_for(lambda: "ready\n" in self.process.log.read_text(), "the switch")
        self.start_seconds = time.monotonic() - self.began

    def time_command(self, command: str, *arguments: object) -> float:
        began = time.monotonic()
        rig.command(self.socket, command, *arguments)
        return time.monotonic() - began

    def time_view(self, *words: str) -> float:
        began = time.monotonic()
        subprocess.run([rig.APPS / "vecnet-ctl", "--socket", self.socket, *words], check=True,
                       stdout=subprocess.DEVNULL)
        return time.monotonic() - began

    def kib(self) -> int:
        """What it has mapped and not from a file, its page tables, and its threads' kernel stacks.

        The peer maps a link's memory too, so the switch's half of that is counted twice.
        """
        def read(name: str) -> str:
            return Path(f"/proc/{self.process.pid}/{name}").read_text()

        size = {key: int(value) for key, value in re.findall(
            r"(\w+):\s+(\d+)", read("smaps_rollup") + read("status"))}
        halves = re.findall(r"(?s)memfd:vecring.*?\nPss:\s+(\d+)", read("smaps"))
        return (size["Pss_Anon"] + size["Pss_Shmem"] + sum(map(int, halves))
                + size["HugetlbPages"] + size["VmPTE"] + 16 * size["Threads"])

    def descriptors(self) -> int:
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))


def crowd_on(stack: contextlib.ExitStack, links: Path, count: int) -> rig.Crowd:
    return rig.Crowd(stack, [link(links, number) for number in range(count)])


def time_adding(switch: Switch, links: Path, number: int) -> float:
    times = []
    for _ in range(31):
        times.append(switch.time_command("port add", f"{link(links, number)},master"))
        switch.time_command("port del", number)
    return statistics.median(times)


def run(test: str, at: driver.Setting, seconds: float) -> dict[str, Any]:
    count, links = int(test), at.scratch / f"links{test}"
    with contextlib.ExitStack() as stack:
        small = Switch(stack, at, links, 9)
        with contextlib.ExitStack() as few:
            crowd = crowd_on(few, links, 9)
            rig.wait_for(lambda: crowd.up() == 9, "a few links")
            time.sleep(SETTLE)
            small_kib, tenth = small.kib(), time_adding(small, links, 9)
        small.process.stop()

        switch, crowd = Switch(stack, at, links, count), crowd_on(stack, links, count)
        rig.wait_for(lambda: crowd.up() == count, "every link")
        time.sleep(SETTLE)
        kib, before = switch.kib(), switch.process.cpu_seconds()
        time.sleep(seconds)
        results = {
            "start, s": switch.start_seconds,
            "idle, % of a CPU": 100 * (switch.process.cpu_seconds() - before) / seconds,
            "memory with the rings, MiB": kib / 1024,
            "each link beyond its rings, KiB": (kib - small_kib) / (count - 9) - RINGS_KIB,
            "descriptors": switch.descriptors(),
            "port add, ms": 1000 * (adding := time_adding(switch, links, count)),
            "port add, to the tenth": adding / tenth,
            "port list, s": switch.time_view("port", "list"),
            "metrics, s": switch.time_view("metrics"),
            "top, beyond its period, s": switch.time_view("top", "0.1") - 0.1,
        }

        stops, returns = [], []
        for _ in range(RESTARTS):
            began = time.monotonic()
            switch.process.stop()
            stops.append(time.monotonic() - began)
            rig.wait_for(lambda: crowd.up() == 0, "every link to go down")
            switch = Switch(stack, at, links, count)
            rig.wait_for(lambda: crowd.up() == count, "every link to come back")
            returns.append(time.monotonic() - switch.began)
        results["stop, s"] = statistics.median(stops)
        results["all back after a start, s"] = statistics.median(returns)
        results["the same at worst, s"] = max(returns)

    print(f"\n{count} links")
    for name, value in results.items():
        print(f"{name:<42}{value:>18.2f}")
    return results


if __name__ == "__main__":
    rig.raise_descriptor_limit()
    driver.main(driver.Benchmark(
        __doc__, COUNTS, COUNTS, run, seconds=40, hugepages=0,
        other_tests="a number of links from 10 to 1023, ",
        accepts=lambda test: test.isdecimal() and 10 <= int(test) <= 1023))
