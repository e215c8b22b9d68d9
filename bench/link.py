#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""vecring against memif and vhost-user, with the same program at both ends."""

import contextlib
from pathlib import Path
from typing import Any

from harness import driver
from vecring import costs, scenarios
from vecring.pairs import Pair

SIZES = ["64", "128", "256", "512", "1024", "1514", "9000"]
RATIOS = {
    "fastest peer": {"copying peer", "zero-copy"},
    "fastest copying peer": {"copying peer"},
    "better fixed store": {"fixed store"},
}


def measure(scenario: scenarios.Scenario, at: driver.Setting, seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        return {each.name: Pair(stack, each, directory / str(number)).sample
                for number, each in enumerate(field)}

    field = scenario.contenders
    ours = next((each.name for each in field if each.family == "ours"), "")
    ratios = [driver.Ratio(f"times as fast as the {label}", ours,
                           [each.name for each in field if each.family in families],
                           scenario.lower_is_better) for label, families in RATIOS.items()]
    ratios += [driver.Ratio(f"{each.name}, to the fastest peer", each.name, ratios[0].others)
               for each in field if each.family == "ours too"]
    ratios += [driver.Ratio(f"{each.name}, to the release", each.name, [scenarios.RELEASED],
                            by_turn=True) for each in field if each.family == "current"]
    return driver.compare(scenario.title, start, at, seconds, ratios)


def run(test: str, at: driver.Setting, seconds: float) -> dict[str, Any]:
    if test in costs.NAMED:
        return costs.NAMED[test](at)
    results = {}
    for scenario in (scenarios.NAMED[test](at) if test in scenarios.NAMED
                     else [scenarios.one_way(at, int(test))]):
        results.update(measure(scenario, at, seconds))
    return results


if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, [*SIZES, *scenarios.NAMED, *costs.NAMED], ["64"], run, seconds=6, hugepages=1100,
        other_tests="a frame size from 60 to 9000, ",
        accepts=lambda test: test.isdecimal() and 60 <= int(test) <= 9000))
