# SPDX-License-Identifier: BSD-3-Clause
"""What a link costs each end: cycles for a frame, and CPU time and memory when idle."""

import contextlib
import statistics
import time
from pathlib import Path
from typing import Any, Callable

from harness import placement, rig
from harness.driver import Setting
from vecring import scenarios
from vecring.pairs import Contender, End, Pair

ROUNDS = 25
IDLE_SECONDS = 10


def cycles(at: Setting) -> dict[str, Any]:
    """TSC cycles inside the burst calls that moved something, for each frame moved."""
    def end(cpu: int, role: str, size: int, extra: str = "") -> End:
        return End([rig.BUILD / "bench" / "table-load",
                    *scenarios.eal(cpu, scenarios.VECRING + extra), "--", role, size, 0])

    results: dict[str, Any] = {}
    print("\nTSC cycles for each frame, in the driver")
    for size in (64, 1514):
        found: dict[str, list[list[float]]] = {}
        with contextlib.ExitStack() as stack:
            pair = Pair(stack, Contender("vecring", "", end(at.tx_cpu, "tx", size),
                                         end(at.rx_cpu, "rx", size, ",master=true")),
                        at.scratch / f"cycles{size}")
            for _ in range(ROUNDS):
                before = placement.classify(placement.round_trip((at.tx_cpu, at.rx_cpu)))
                pair.resume()
                first = [process.ask("/bench/cycles") for process in (pair.sender, pair.receiver)]
                time.sleep(0.1)
                last = [process.ask("/bench/cycles") for process in (pair.sender, pair.receiver)]
                pair.pause()
                if before == placement.classify(placement.round_trip((at.tx_cpu, at.rx_cpu))):
                    found.setdefault(before, []).append([
                        (new["cycles"] - old["cycles"]) / (new["frames"] - old["frames"])
                        for old, new in zip(first, last)])
        for where, samples in found.items():
            send, receive = (statistics.median(column) for column in zip(*samples))
            results[f"{size} B {where}"] = {"send": send, "receive": receive}
            print(f"{size} B, {where} ({len(samples)}): send {send:.0f}, receive {receive:.0f}")
    return results


def shared_mib(process: rig.Process) -> float:
    """Each ring is mapped twice."""
    spans = [line.split()[0].split("-") for line in
             Path(f"/proc/{process.pid}/maps").read_text().splitlines() if "memfd:vecring" in line]
    return sum(int(end, 16) - int(start, 16) for start, end in spans) / 2 / 2**20


def idle(at: Setting) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        ends = [stack.enter_context(contextlib.closing(rig.Process(
            [rig.APPS / "vecnet-l2fwd", "-i", f"vecring:idle/link,dir={at.scratch}{role}"],
            at.scratch / f"idle{role}"))) for role in (",master", "")]
        rig.wait_for(lambda: all(end.is_up() for end in ends), "the link")
        before = [end.cpu_seconds() for end in ends]
        time.sleep(IDLE_SECONDS)
        used = max(end.cpu_seconds() - was for end, was in zip(ends, before))
        percent = used / IDLE_SECONDS * 100
        mib = shared_mib(ends[0])
    print(f"\nIdle and connected: vecnet-l2fwd uses {percent:.2f}% of a CPU. "
          f"A queue pair has {mib:.2f} MiB.")
    return {"cpu_percent": percent, "queue_pair_mib": mib}


NAMED: dict[str, Callable[[Setting], dict[str, Any]]] = {"cycles": cycles, "idle": idle}
