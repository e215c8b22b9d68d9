#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""vecring against memif and vhost-user, with stock testpmd at both ends."""

import argparse
import contextlib
import json
import os
import signal
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import costs
import placement
import rig
import scenarios
from pairs import Pair

HUGEPAGES = 1100
# The same link can be a sixth slower for the life of one pair of processes.
STARTS = 3
SIZES = ["64", "128", "256", "512", "1024", "1514", "9000"]
RATIOS = {
    "fastest peer": {"copying peer", "zero-copy"},
    "fastest copying peer": {"copying peer"},
    "better fixed store": {"fixed store"},
}


def summarise(samples: placement.Samples, scenario: scenarios.Scenario,
              where: str) -> dict[str, Any]:
    field = scenario.contenders
    medians = {each.name: samples.median(where, each.name) for each in field}
    ours = next((medians[each.name] for each in field if each.family == "ours"), None)
    ratios = {}
    for label, families in RATIOS.items():
        others = [medians[each.name] or 0 for each in field if each.family in families]
        if ours and others and all(others):
            ratios[label] = min(others) / ours if scenario.lower_is_better else ours / max(others)
    return {"round_trip_ns": statistics.median(samples.round_trips[where] or [0]),
            "medians": medians, "ratios": ratios,
            "samples": {each.name: samples.count(where, each.name) for each in field}}


def measure(scenario: scenarios.Scenario, at: scenarios.Setting, seconds: float) -> dict[str, Any]:
    samples = placement.Samples()
    for start in range(STARTS):
        rig.progress(f"{scenario.title}: starting the links, round {start + 1} of {STARTS}")
        with contextlib.ExitStack() as stack:
            directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=at.scratch)))
            pairs = {each.name: Pair(stack, each, directory / str(number))
                     for number, each in enumerate(scenario.contenders)}
            placement.interleave(samples, {name: pair.sample for name, pair in pairs.items()},
                                 (at.tx_cpu, at.rx_cpu), seconds * len(pairs) / STARTS)
    return {where: summarise(samples, scenario, where) for where in placement.PLACEMENTS}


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
        row(f"times as fast as the {label}",
            [number(each["ratios"].get(label)) for each in columns])


def cpu_pair(text: str) -> list[int]:
    return [int(word) for word in text.split(",")]


def parse_options() -> argparse.Namespace:
    names = [*scenarios.NAMED, *costs.NAMED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", nargs="*", default=["64"], metavar="TEST",
                        help=f"a frame size from 60 to 9000 (default: 64), {', '.join(names)}, "
                             "or all")
    parser.add_argument("--seconds", type=float, default=6,
                        help="of samples for each link in each test (default: 6)")
    parser.add_argument("--cpus", type=cpu_pair, default=sorted(os.sched_getaffinity(0))[-2:],
                        metavar="TX,RX", help="default: the last two allowed")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if len(set(options.cpus) & os.sched_getaffinity(0)) != 2 or len(options.cpus) != 2:
        parser.error("--cpus: name two different CPUs that this process may use")
    if options.tests == ["all"]:
        options.tests = SIZES + names
    for test in options.tests:
        if test not in names and not (test.isdecimal() and 60 <= int(test) <= 9000):
            parser.error(f"unknown test '{test}': --help lists them")
    return options


def run(test: str, at: scenarios.Setting, seconds: float) -> dict[str, Any]:
    if test in costs.NAMED:
        return costs.NAMED[test](at)
    results = {}
    for scenario in (scenarios.NAMED[test](at) if test in scenarios.NAMED
                     else [scenarios.one_way(at, int(test))]):
        results[scenario.title] = measure(scenario, at, seconds)
        print_result(scenario.title, results[scenario.title])
    return results


def main() -> None:
    options = parse_options()
    rig.build()
    report: dict[str, Any] = {"machine": rig.machine(), "tests": {}}
    print(", ".join(f"{key} {value}" for key, value in report["machine"].items()))
    with tempfile.TemporaryDirectory(prefix="vecnet-") as scratch, \
            rig.hugepages(HUGEPAGES, Path(scratch)):
        at = scenarios.Setting(options.cpus[0], options.cpus[1], Path(scratch))
        for test in dict.fromkeys(options.tests):
            report["tests"][test] = run(test, at, options.seconds)
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")


if __name__ == "__main__":
    # Unwind on SIGTERM too, so that no paused process or hugepage is left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        main()
    except rig.BenchError as error:
        sys.exit(f"link.py: {error}")
