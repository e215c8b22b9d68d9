# SPDX-License-Identifier: BSD-3-Clause
"""Whether a ratio has fallen by more than its noise.

Only the baseline's runs say how much noise to allow. If the new ones did too, a change that made
the speed erratic would excuse itself.
"""

import math
import statistics
from dataclasses import dataclass

from .results import Results

STANDARD_ERRORS = 4
MIN_BASELINE_RUNS = 3
MAX_ALLOWANCE = 0.5  # with more noise than this, a pass would mean nothing


@dataclass(frozen=True)
class Verdict:
    benchmark: str
    ratio: str
    before: list[float]
    now: list[float]
    outcome: str  # passed, regressed or skipped
    detail: str
    limit: float | None = None  # the lowest median that passes


def allowance(before: list[float], runs: int, tolerance: float) -> float:
    """As a share of the baseline. Noise multiplies a rate, so it is taken from logarithms."""
    error = statistics.stdev(map(math.log, before)) * math.sqrt(1 / len(before) + 1 / runs)
    return max(tolerance, 1 - math.exp(-STANDARD_ERRORS * error))


def judge_one(before: list[float], now: list[float],
              tolerance: float) -> tuple[str, str, float | None]:
    if not now:
        return "skipped", "too few samples in this placement", None
    if len(before) < MIN_BASELINE_RUNS:
        return "skipped", f"the baseline has under {MIN_BASELINE_RUNS} runs of it", None
    old, new = statistics.median(before), statistics.median(now)
    allowed = allowance(before, len(now), tolerance)
    detail = f"{old:.2f} to {new:.2f} ({new / old - 1:+.1%}, with {allowed:.1%} allowed)"
    limit = old * (1 - allowed)
    if new < limit:
        return "regressed", detail, limit
    if allowed > MAX_ALLOWANCE:
        return "skipped", f"too noisy: {detail}", None
    return "passed", detail, limit


def judge(baseline: Results, results: Results, tolerance: float) -> list[Verdict]:
    verdicts = []
    for benchmark, ratios in results.ratios.items():
        earlier = baseline.ratios.get(benchmark, {})
        for name in {**earlier, **ratios}:
            before, now = earlier.get(name, []), ratios.get(name, [])
            verdicts.append(Verdict(benchmark, name, before, now,
                                    *judge_one(before, now, tolerance)))
    return verdicts
