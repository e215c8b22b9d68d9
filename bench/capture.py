#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-capture against testpmd's net_pcap writer, its stages, and tcpdump on a link."""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from harness import driver, rig
from peers import switches

CAPTURE, PKTGEN = rig.APPS / "vecnet-capture", rig.APPS / "vecnet-pktgen"
OURS, ONE_CPU, TESTPMD, DISK = "vecnet-capture", "the same on one CPU", "testpmd", "dd"
RELEASED = "the last release"
EXPRESSION = "udp dst port 9 and src net 198.18.0.0/16 and dst host 198.19.0.1 and ip[8] > 1"
RECORD_OVERHEAD, PCAP_OVERHEAD = 32, 16


def written(process: rig.Process) -> int:
    return int(process.ask("/vecnet/info").get("capture", {}).get("written", 0))


def warm_up(process: rig.Process, size: int) -> None:
    rig.wait_for(lambda: written(process) * size > 200 << 20, "its buffers to have been used")


def testpmd(at: driver.Setting, size: int, output: object) -> driver.Launcher:
    return driver.launcher([
        "dpdk-testpmd", *at.eal(f"net_null0,size={size}", f"net_pcap0,tx_pcap={output}")[:-1],
        f"0@{at.rx_cpu},1@{at.tx_cpu}", "--", "--total-num-mbufs=6144", "--no-mlockall",
        "--no-flush-rx"])


def capture(at: driver.Setting, size: int, output: object, cpus: str) -> driver.Launcher:
    return driver.launcher(["taskset", "-c", cpus, CAPTURE, *at.eal(f"net_null0,size={size}"),
                            "--", "-T", 0, "-w", output])


def disk_rate(path: Path, size: int) -> float:
    """In records a second, from plain direct writes of 2 MiB."""
    started = time.monotonic()
    subprocess.run(["dd", "if=/dev/zero", f"of={path}", "bs=2M", "count=128", "oflag=direct,append",
                    "conv=notrunc", "status=none"], check=True)
    return (256 << 20) / (time.monotonic() - started) / (size + RECORD_OVERHEAD) / 1e6


def writing(at: driver.Setting, seconds: float, size: int, to_disk: bool) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        def output(name: str) -> object:
            return directory / f"{name}.out" if to_disk else "/dev/null"

        def ours(name: str, cpus: str) -> Callable[[], float]:
            process = capture(at, size, output(name), cpus)(stack, directory / name)
            warm_up(process, size)
            process.pause()
            return lambda: process.rate(lambda: written(process))

        samplers = {OURS: ours("two", f"{at.tx_cpu},{at.rx_cpu}"),
                    ONE_CPU: ours("one", f"{at.tx_cpu}"),
                    TESTPMD: driver.sampler(
                        testpmd(at, size, output("testpmd"))(stack, directory / "testpmd"), 2)}
        if to_disk:
            samplers[TESTPMD] = then_sync(samplers[TESTPMD])
            samplers[DISK] = lambda: disk_rate(directory / "dd.out", size)
        return samplers

    return driver.compare(
        f"{size} B to {'disk' if to_disk else '/dev/null'}, Mpps written", start, at, seconds,
        [driver.Ratio("times as fast as testpmd", OURS, [TESTPMD], by_turn=True),
         driver.Ratio("on one CPU", ONE_CPU, [TESTPMD], by_turn=True),
         *[driver.Ratio("times as fast as dd", OURS, [DISK], by_turn=True)] * to_disk], True)


def then_sync(sample: Callable[[], float]) -> Callable[[], float]:
    """What testpmd leaves in the page cache must not take the disk from the next contender."""
    def synced() -> float:
        rate = sample()
        os.sync()
        return rate

    return synced


def sustained(at: driver.Setting, seconds: float, size: int) -> dict[str, Any]:
    """Each run is timed until its file is on the disk, so that no cache can flatter it."""
    def run(launch: driver.Launcher, overhead: int) -> float:
        with contextlib.ExitStack() as stack:
            process = launch(stack, at.scratch / f"run{time.monotonic_ns()}")
            stack.callback(path.unlink, missing_ok=True)
            rig.wait_for(lambda: path.exists() and path.stat().st_size > 1 << 20, "the file")
            process.pause()
            os.sync()
            before, started = path.stat().st_size, time.monotonic()
            process.resume()
            time.sleep(2 * seconds)
            process.pause()
            after = path.stat().st_size
            os.sync()
            rate = (after - before) / (size + overhead) / (time.monotonic() - started) / 1e6
        return rate

    path, cpus = at.scratch / "sustained.out", f"{at.tx_cpu},{at.rx_cpu}"
    samplers: driver.Samplers = {
        OURS: lambda: run(capture(at, size, path, cpus), RECORD_OVERHEAD + -size % 4),
        TESTPMD: lambda: run(testpmd(at, size, path), PCAP_OVERHEAD)}
    return driver.alternate(f"{size} B to disk through sync, Mpps", samplers, [
        driver.Ratio("times as fast as testpmd", OURS, [TESTPMD], by_turn=True)])


def from_a_link(at: driver.Setting, seconds: float, size: int) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        def sampler(build: Path) -> Callable[[], float]:
            def sample() -> float:
                sender.resume()
                rate = process.rate(lambda: written(process))
                sender.pause()
                return rate

            link = f"vecring:bench/{build.name},dir={directory}"
            process = driver.launcher([
                *rig.on_build(build, "capture"), "-i", link + ",master", "-w", "/dev/null", "-T", 0,
                "--cpus", at.tx_cpu])(stack, directory / build.name)
            sender = driver.launcher([
                rig.GUEST, *switches.eal(at.rx_cpu), "--", "--send-only", f"--size={size}",
                link])(stack, directory / build.name / "sender")
            warm_up(process, size)
            sender.pause()
            process.pause()
            return sample

        return {OURS: sampler(rig.BUILD), RELEASED: sampler(released)}

    released = rig.released_build()
    return driver.compare(f"{size} B from a link to /dev/null, Mpps", start, at, seconds * 2, [
        driver.Ratio(f"times as fast as {RELEASED}", OURS, [RELEASED])])


def stages(at: driver.Setting, _: float) -> dict[str, Any]:
    results = {}
    for size in (64, 1518):
        with contextlib.ExitStack() as stack:
            sender = [PKTGEN, "-i", f"vecring:bench/{size},master,dir={at.scratch}",
                      "--size", size, "--cpus", at.rx_cpu, "--link-wait", 60]
            driver.launcher(sender)(stack, at.scratch / f"stages{size}")
            eal = at.eal(f"net_vecring0,domain=bench,link={size},dir={at.scratch}")
            results[f"{size} B"] = json.loads(subprocess.run(
                [rig.BUILD / "bench" / "capture-stages", "--no-telemetry", *map(str, eal), "--",
                 EXPRESSION],
                check=True, capture_output=True).stdout)
    for each in results.values():
        each["total"] = sum(each[stage] for stage in ("receive", "filter", "stamp", "copy"))
        each["times as fast as the interpreter"] = each["interpreter"] / each["filter"]
    print(f"\n{'TSC cycles for each frame from a link':<42}"
          + "".join(f"{key:>18}" for key in results))
    for row in results["64 B"]:
        print(f"{row:<42}" + "".join(f"{each[row]:>18.2f}" for each in results.values()))
    return results


def trial(at: driver.Setting, enter: Sequence[str], ends: tuple[str, str], count: int,
          *options: str) -> float | None:
    """The sender's rate, if tcpdump got every frame."""
    preload = f"LD_PRELOAD={rig.BUILD}/lib/vecring/libvecnet-pcap.so"
    with subprocess.Popen([*enter, "taskset", "-c", str(at.rx_cpu), "env", *[preload] * (not enter),
                           "tcpdump", "-Z", "root", "-B", "65536", "-i", ends[1], "-w", "/dev/null",
                           "-c", str(count)], stderr=subprocess.PIPE, text=True) as tcpdump:
        try:
            if not tcpdump.stderr or "listening" not in (line := tcpdump.stderr.readline()):
                raise rig.BenchError(f"tcpdump did not start: {line}")
            report = json.loads(subprocess.run(
                [*enter, PKTGEN, "-i", ends[0], "--cpus", str(at.tx_cpu), f"--count={count}",
                 "--json=-", *options], check=True, capture_output=True).stdout)
            # The kernel hands over a part-filled block only after tcpdump's time-out of 1 s.
            with contextlib.suppress(subprocess.TimeoutExpired):
                tcpdump.wait(3)
        finally:
            tcpdump.send_signal(signal.SIGINT)
        whole = re.search(f"^{count} packets captured", tcpdump.stderr.read(), re.MULTILINE)
    return count / report["seconds"] / 1e6 if whole else None


def tcpdump(at: driver.Setting, seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        def on_a_link() -> float:
            link = f"vecring:b/l,dir={directory}"
            return trial(at, [], (link, link + ",master"), 5 * 10**6) or 0

        def on_a_veth() -> float:
            rate, limit = trial(at, home.enter, ("left", "right"), 300000), 4.0
            while not rate:
                limit *= 0.9
                rate = trial(at, home.enter, ("left", "right"), 300000, f"--rate={limit}Mpps")
            return rate

        home = rig.Namespace(stack)
        home.run("sysctl -qe net.ipv6.conf.default.disable_ipv6=1;"
                 "ip link add left up type veth peer name right; ip link set right up")
        return {"on a link": on_a_link, "on a veth pair": on_a_veth}

    return driver.compare("tcpdump without loss, 64 B, Mpps", start, at, seconds * 20, [
        driver.Ratio("times as fast on a link", "on a link", ["on a veth pair"])])


def memory(at: driver.Setting, _: float) -> dict[str, Any]:
    results = {}
    print("\nResident memory, MiB")
    for buffer in (4, 64):
        command = [CAPTURE, "-i", "net_null0", "-w", "/dev/null", "--buffer", buffer]
        with contextlib.closing(rig.Process(command, at.scratch / f"memory{buffer}")) as process:
            for frames in (10**7, 10**9):
                rig.wait_for(lambda: process.received() > frames, "frames", 120)
                name = f"--buffer {buffer}, {frames:,} frames"
                results[name] = process.resident_mib()
                print(f"{name:<42}{results[name]:>18.0f}")
    return results


TESTS: dict[str, Callable[[driver.Setting, float], dict[str, Any]]] = {
    "null": lambda at, seconds: writing(at, seconds, 64, False),
    "disk": lambda at, seconds: writing(at, seconds, 64, True),
    "disk-1514": lambda at, seconds: writing(at, seconds, 1514, True),
    "sustained": lambda at, seconds: sustained(at, seconds, 64),
    "sustained-1514": lambda at, seconds: sustained(at, seconds, 1514),
    "link": lambda at, seconds: from_a_link(at, seconds, 64),
    "link-1514": lambda at, seconds: from_a_link(at, seconds, 1514),
    "stages": stages, "tcpdump": tcpdump, "memory": memory}

if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, list(TESTS), ["null", "disk", "stages"],
        lambda test, at, seconds: TESTS[test](at, seconds), seconds=3, hugepages=256,
        packages="dpdk-dev iproute2 procps tcpdump"))
