#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Two cabled PCI ports against their line rate. Exits with 3 if any result falls short."""

import argparse
import contextlib
import itertools
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable

import nic_model
from harness import rig

SIZES = (64, 128, 256, 512, 1024, 1280, 1518)
WIRE_OVERHEAD = 20  # preamble and gap
GUEST = "vecring:bench/eth0"

Counter = Callable[[rig.Process], int]  # given the sender


class Bench:
    """Each test starts what runs on the second port, and returns what counts its frames."""

    def __init__(self, options: argparse.Namespace, scratch: Path, prefix: list[str]) -> None:
        self.first, self.second = options.ports
        self.prefix = prefix
        self.options, self.scratch, self.numbers = options, scratch, itertools.count()

    def start(self, stack: contextlib.ExitStack, app: str, *words: object,
              container: Path | None = None) -> rig.Process:
        program: list[object] = ([f"vecnet-{app}"] if container
                                 else [*self.prefix, rig.APPS / f"vecnet-{app}"])
        process = rig.Process([*program, "--busy-poll", "-T", 0, *words],
                              self.scratch / str(next(self.numbers)), container)
        stack.callback(process.stop)
        rig.wait_for(lambda: process.ask("/vecnet/info"), f"vecnet-{app} to be ready", 120)
        return process

    def generation(self, stack: contextlib.ExitStack) -> Counter:
        receiver = self.start(stack, "pktgen", "-i", self.second, "--rx-only")
        return lambda _: taken(receiver)

    def forwarding(self, stack: contextlib.ExitStack) -> Counter:
        self.start(stack, "l2fwd", "-i", self.second)
        return taken

    def capture(self, stack: contextlib.ExitStack) -> Counter:
        capture = self.start(stack, "capture", "-i", self.second, "-w", self.options.output)
        return lambda _: int(capture.ask("/vecnet/info")["capture"]["written"])

    def container(self, stack: contextlib.ExitStack) -> Counter:
        guest = self.scratch / "guest"
        if subprocess.run([rig.ROOT / "scripts" / "make-container.sh", guest, "bench"]).returncode:
            raise rig.BenchError("cannot make a container")
        self.start(stack, "l2fwd", "-i", self.second, "-i", f"{GUEST},master,owner=nobody")
        # Claims on isolated CPUs do not reach into a container's network namespace.
        receiver = self.start(stack, "pktgen", "-i", GUEST, "--rx-only", "--cpus",
                              self.options.container_cpu, container=guest)
        return lambda _: taken(receiver)

    def trial(self, count: Counter, size: int) -> dict[str, Any]:
        with contextlib.ExitStack() as stack:
            sender = self.start(stack, "pktgen", "-i", self.first, "--size", size, "--link-wait=60")
            rig.wait_for(lambda: port(sender)["tx_packets"], f"a link on {self.first}", 60)
            so_far = count(sender)
            rig.wait_for(lambda: count(sender) > so_far,
                         f"frames from {self.first}: is it cabled to {self.second}?", 60)
            time.sleep(self.options.seconds / 10)
            first, sent, started = count(sender), port(sender)["tx_packets"], time.monotonic()
            time.sleep(self.options.seconds)
            rate = (count(sender) - first) / (time.monotonic() - started)
            offered = (port(sender)["tx_packets"] - sent) / (time.monotonic() - started)
            mbps = port(sender)["link_mbps"]
        if not mbps:
            raise rig.BenchError(f"{self.first} reports no link speed")
        line_rate = mbps * 1e6 / 8 / (size + WIRE_OVERHEAD)
        return {"size": size, "pps": round(rate), "offered_pps": round(offered),
                "line_rate_pps": round(line_rate),
                "share": rate / line_rate, "passed": rate / line_rate >= self.options.min_share}


TESTS = {test.__name__: test for test in (Bench.generation, Bench.forwarding, Bench.capture,
                                          Bench.container)}


def port(process: rig.Process) -> Any:
    """Not by /ethdev/, which would read a NIC's registers from a second thread."""
    return process.ask("/vecnet/port,0")


def taken(process: rig.Process) -> int:
    """What the program got. A NIC's own count includes frames that still wait in its ring."""
    return int(port(process)["rx_packets"])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ports", nargs="*", metavar="PCI-ADDRESS")
    parser.add_argument("--model", type=int, choices=(100, 1000, 10000), metavar="MBPS",
                        help="in place of ports, the tests' model of the 82599 at 100, 1000 or "
                             "10000 Mbit/s: this shows nothing about hardware")
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=list(TESTS))
    parser.add_argument("--sizes", nargs="+", type=int, choices=SIZES, default=SIZES)
    parser.add_argument("--seconds", type=float, default=5, help="of each trial (default: 5)")
    parser.add_argument("--min-share", type=float, default=0.99,
                        help="of line rate (default: 0.99)")
    parser.add_argument("--output", default="/dev/null", metavar="FILE",
                        help="for capture to write; a disk then gets over 1 GB a second")
    parser.add_argument("--container-cpu", type=int, metavar="CPU",
                        help="default: the last isolated one, if there are three")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if options.model and options.ports:
        parser.error("--model has its own ports: name none")
    if not (options.model or len(set(options.ports)) == len(options.ports) == 2):
        parser.error("name two different ports")
    if not options.seconds > 0:
        parser.error("--seconds: give a time above 0")
    if not 0 < options.min_share <= 1:
        parser.error("--min-share: give a fraction, such as 0.99")
    if not 0 <= (options.container_cpu or 0) < (os.cpu_count() or 1):
        parser.error("--container-cpu: choose a CPU that lscpu lists")
    output = Path(options.output)
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        parser.error(f"--output: cannot write {output}")
    if options.json and not os.access(options.json.parent, os.W_OK):
        parser.error(f"--json: cannot write in {options.json.parent}")
    if options.container_cpu is None:
        spans = Path("/sys/devices/system/cpu/isolated").read_text().strip().split(",")
        isolated = [cpu for span in spans if span for cpu in
                    range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)]
        shared = max(os.sched_getaffinity(0))
        options.container_cpu = isolated[-1] if len(isolated) >= 3 else shared
    return options


def use_model(stack: contextlib.ExitStack, options: argparse.Namespace,
              scratch: Path) -> tuple[list[str], list[str]]:
    """Returns what must come before a program's command, and the doctor's options."""
    rig.build_model()
    stack.enter_context(rig.hugepages(256, scratch))
    host = nic_model.Host(scratch / "host")
    options.ports = [port.address for port in host.pair(options.model, lossless=False)]
    return (["env", *(f"{name}={value}" for name, value in host.environment().items())],
            ["--root", str(host.root)])


def measure(options: argparse.Namespace, report: dict[str, Any],
            whole: contextlib.ExitStack) -> None:
    """Fills in the report as it goes, so that an error keeps what was measured."""
    rig.build("lxc")
    scratch = Path(whole.enter_context(tempfile.TemporaryDirectory(prefix="vecnet-")))
    scratch.chmod(0o755)
    prefix, root = use_model(whole, options, scratch) if options.model else ([], [])
    doctor = subprocess.run([rig.APPS / "vecnet-ctl", "--json", *root, "doctor", *options.ports],
                            stdout=subprocess.PIPE)
    if doctor.returncode == 2:
        sys.exit(2)
    if doctor.returncode:
        raise rig.BenchError("this host is not ready: run vecnet-ctl doctor with these two ports")
    results: dict[str, list[dict[str, Any]]] = {}
    report.update(machine=rig.machine(), doctor=json.loads(doctor.stdout), tests=results,
                  model=bool(options.model))
    if options.model:
        print(f"The real driver on a model of the 82599 at {options.model} Mbit/s: not hardware")
    print(f"{'test':<12}{'size':>6}{'Mpps':>10}{'line rate':>12}{'share':>9}")
    os.environ["VECRING_DIR"] = f"{scratch}/links"
    bench = Bench(options, scratch, prefix)
    for name in dict.fromkeys(options.tests):
        with contextlib.ExitStack() as stack:
            count = TESTS[name](bench, stack)
            for size in options.sizes:
                row = bench.trial(count, size)
                results.setdefault(name, []).append(row)
                print(f"{name:<12}{size:>6}{row['pps'] / 1e6:>10.3f}"
                      f"{row['line_rate_pps'] / 1e6:>12.3f}{row['share']:>9.1%}"
                      + "  short" * (not row["passed"]), flush=True)
    report["passed"] = all(row["passed"] for rows in results.values() for row in rows)


def main() -> None:
    options = parse_options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    report: dict[str, Any] = {"passed": False}
    try:
        with contextlib.ExitStack() as stack:
            measure(options, report, stack)
    except rig.BenchError as error:
        report["error"] = str(error)
        sys.exit(f"bare_metal.py: {error}")
    finally:
        if options.json and "tests" in report:
            options.json.write_text(json.dumps(report, indent=2) + "\n")
    sys.exit(0 if report["passed"] else 3)


if __name__ == "__main__":
    main()
