# SPDX-License-Identifier: BSD-3-Clause
"""Interleaved samples, sorted by how far apart the two CPUs were while each was taken.

A hypervisor can move two virtual CPUs between sharing a cache and not sharing one from one second
to the next, which changes a shared-memory result severalfold. Each sample is therefore short, and
counts only if a cache line's round trip was on the same side of NEAR_NS before and after it.
"""

import random
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from typing import Callable, Mapping

from harness import rig

NEAR_NS = 250
PLACEMENTS = ("near", "far")
MIN_SAMPLES = 5


@dataclass
class Samples:
    """Values by placement and then by contender."""

    values: dict[str, dict[str, list[float]]] = field(
        default_factory=lambda: {placement: {} for placement in PLACEMENTS})
    round_trips: dict[str, list[int]] = field(
        default_factory=lambda: {placement: [] for placement in PLACEMENTS})

    def count(self, placement: str, name: str) -> int:
        return len(self.values[placement].get(name, []))

    def median(self, placement: str, name: str) -> float | None:
        """None when there are too few samples to say."""
        if self.count(placement, name) < MIN_SAMPLES:
            return None
        return statistics.median(self.values[placement][name])


def round_trip(cpus: tuple[int, int] | None) -> int:
    """Work on one CPU has no distance to cross."""
    if not cpus:
        return 0
    return int(subprocess.check_output([rig.BUILD / "bench" / "cpu-distance", *map(str, cpus)]))


def classify(nanoseconds: int) -> str:
    return "near" if nanoseconds < NEAR_NS else "far"


def interleave(samples: Samples, contenders: Mapping[str, Callable[[], float]],
               cpus: tuple[int, int] | None, seconds: float) -> None:
    """Sample for this long, giving each turn to whoever has had least of the present placement."""
    order = random.Random(1)
    deadline = time.monotonic() + seconds
    before = round_trip(cpus)
    while time.monotonic() < deadline:
        placement = classify(before)
        name = min(contenders, key=lambda each: (samples.count(placement, each), order.random()))
        value = contenders[name]()
        after = round_trip(cpus)
        if classify(after) == placement:
            samples.values[placement].setdefault(name, []).append(value)
            samples.round_trips[placement].append(after)
        before = after
