# SPDX-License-Identifier: BSD-3-Clause
"""What each benchmark program does alike: options, set-up, the table and the JSON file."""

import argparse
import contextlib
import json
import os
import signal
import statistics
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from harness import placement, rig

# The same link can be a sixth slower for the life of one pair of processes.
STARTS = 3

Samplers = dict[str, Callable[[], float]]
Launcher = Callable[[contextlib.ExitStack, Path], rig.Process]


@dataclass(frozen=True)
class Setting:
    tx_cpu: int
    rx_cpu: int
    scratch: Path

    def eal(self, *devices: str) -> list[object]:
        """For a program with one lcore, on the sender's CPU."""
        return ["--no-pci", "--in-memory", "--single-file-segments",
                *(f"--vdev={device}" for device in devices), "--lcores", f"0@{self.tx_cpu}"]


@dataclass(frozen=True)
class Ratio:
    """Of one contender to the best of some others."""

    label: str
    ours: str
    others: Sequence[str]
    lower_is_better: bool = False
    by_turn: bool = False  # the median of each turn's ratio, in which slow spells cancel


def summarise(samples: placement.Samples, names: Sequence[str],
              ratios: Sequence[Ratio]) -> dict[str, Any]:
    def one(where: str) -> dict[str, Any]:
        medians = {name: samples.median(where, name) for name in names}
        found = {}
        for ratio in ratios:
            ours, others = medians.get(ratio.ours), [medians[name] or 0 for name in ratio.others]
            if ours and others and all(others) and ratio.by_turn:
                found[ratio.label] = statistics.median(mine / max(theirs) for mine, *theirs in zip(
                    *(samples.values[where][name] for name in [ratio.ours, *ratio.others])))
            elif ours and others and all(others):
                found[ratio.label] = (min(others) / ours if ratio.lower_is_better
                                      else ours / max(others))
        return {"round_trip_ns": statistics.median(samples.round_trips[where] or [0]),
                "medians": medians, "ratios": found,
                "samples": {name: samples.count(where, name) for name in names}}

    return {where: one(where) for where in placement.PLACEMENTS}


def print_result(title: str, result: dict[str, Any]) -> None:
    def row(label: str, cells: list[str]) -> None:
        print(f"{label:<42}" + "".join(f"{cell:>18}" for cell in cells), flush=True)

    def number(value: float | None) -> str:
        return "too few" if value is None else f"{value:.2f}"

    columns = list(result.values())
    print()
    row(f"{title} (samples)",
        [f"{where} ({each['round_trip_ns']:.0f} ns)" if each["round_trip_ns"] else where
         for where, each in result.items()])
    for name in columns[0]["medians"]:
        row(name, [f"{number(each['medians'][name])} ({each['samples'][name]})"
                   for each in columns])
    for label in {label: 0 for each in columns for label in each["ratios"]}:
        row(label, [number(each["ratios"].get(label)) for each in columns])


def compare(title: str, start: Callable[[contextlib.ExitStack, Path], Samplers], at: Setting,
            seconds: float, ratios: Sequence[Ratio], one_cpu: bool = False) -> dict[str, Any]:
    """Start the contenders, each paused, and let them take turns. Prints and returns the result."""
    samples = placement.Samples()
    for number in range(STARTS):
        rig.progress(f"{title}: round {number + 1} of {STARTS}")
        with contextlib.ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=at.scratch)))
            samplers = start(stack, directory)
            placement.interleave(samples, samplers, None if one_cpu else (at.tx_cpu, at.rx_cpu),
                                 seconds * len(samplers) / STARTS)
    result = summarise(samples, list(samplers), ratios)
    if one_cpu:
        result = {"one CPU": result["near"]}
    print_result(title, result)
    return {title: result}


def alternate(title: str, samplers: Samplers, ratios: Sequence[Ratio]) -> dict[str, Any]:
    """For runs on one CPU that are too long to be samples: each gets just enough turns."""
    samples = placement.Samples()
    for number in range(placement.MIN_SAMPLES):
        rig.progress(f"{title}: round {number + 1} of {placement.MIN_SAMPLES}")
        for name, sample in samplers.items():
            samples.values["near"].setdefault(name, []).append(sample())
    result = {"one CPU": summarise(samples, list(samplers), ratios)["near"]}
    print_result(title, result)
    return {title: result}


def launcher(command: Sequence[object]) -> Launcher:
    return lambda stack, directory: stack.enter_context(
        contextlib.closing(rig.Process(command, directory)))


def sampler(process: rig.Process, ports: int) -> Callable[[], float]:
    rig.wait_for(lambda: process.sent(ports), "frames")
    process.pause()
    return lambda: process.rate(lambda: process.sent(ports))


def race(title: str, launchers: Mapping[str, Launcher], at: Setting, seconds: float,
         ratios: Sequence[Ratio], ports: int = 1) -> dict[str, Any]:
    """Compare how fast programs on one CPU send on their first few ports."""
    def start(stack: contextlib.ExitStack, directory: Path) -> Samplers:
        return {name: sampler(launch(stack, directory / str(number)), ports)
                for number, (name, launch) in enumerate(launchers.items())}

    return compare(title, start, at, seconds, ratios, one_cpu=True)


def cpu_pair(text: str) -> list[int]:
    cpus = [int(word) for word in text.split(",")]
    if len(set(cpus) & os.sched_getaffinity(0)) != 2 or len(cpus) != 2:
        raise argparse.ArgumentTypeError("name two different CPUs that this process may use")
    return cpus


@dataclass(frozen=True)
class Benchmark:
    summary: str
    tests: Sequence[str]  # what "all" runs
    default: Sequence[str]
    run: Callable[[str, Setting, float], dict[str, Any]]
    seconds: float
    hugepages: int
    packages: str = "dpdk-dev"
    other_tests: str = ""  # for --help, those that "accepts" lets through
    accepts: Callable[[str], bool] = lambda _: False


def parse_options(benchmark: Benchmark) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=benchmark.summary)
    parser.add_argument("tests", nargs="*", default=benchmark.default, metavar="TEST",
                        help=f"{benchmark.other_tests}{', '.join(benchmark.tests)}, or all "
                             f"(default: {' '.join(benchmark.default)})")
    parser.add_argument("--seconds", type=float, default=benchmark.seconds,
                        help="of samples for each contender in each test (default: %(default)s)")
    parser.add_argument("--cpus", type=cpu_pair, metavar="TX,RX",
                        default=",".join(map(str, sorted(os.sched_getaffinity(0))[-2:])),
                        help="default: the last two allowed")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if options.tests == ["all"]:
        options.tests = benchmark.tests
    for test in options.tests:
        if test not in benchmark.tests and not benchmark.accepts(test):
            parser.error(f"unknown test '{test}': --help lists them")
    return options


def main(benchmark: Benchmark) -> None:
    options = parse_options(benchmark)
    # Unwind on SIGTERM too, so that no paused process or hugepage is left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        rig.build(benchmark.packages)
        report: dict[str, Any] = {"machine": rig.machine(), "tests": {}}
        print(", ".join(f"{key} {value}" for key, value in report["machine"].items()))
        with tempfile.TemporaryDirectory(prefix="vecnet-") as scratch, \
                rig.hugepages(benchmark.hugepages, Path(scratch)):
            at = Setting(options.cpus[0], options.cpus[1], Path(scratch))
            for test in dict.fromkeys(options.tests):
                report["tests"][test] = benchmark.run(test, at, options.seconds)
    except rig.BenchError as error:
        sys.exit(f"{Path(sys.argv[0]).name}: {error}")
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")
