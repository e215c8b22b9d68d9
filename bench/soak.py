#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Run the whole deployment under load while its parts are killed and restarted at random.

Each round sends numbered frames, ends one part, starts it again, and lets the traffic drain. What
did not come back must then be in a drop counter, but for what a killed process held.
"""

import argparse
import contextlib
import json
import random
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import rig
from soaking.chain import Deployment
from soaking.nodes import Nodes
from soaking.parts import Life, Round

MAX_GROWTH_MIB = 1


def growth(life: Life, settling: int) -> dict[str, float]:
    # By high-water marks, since malloc gives memory back and takes it again.
    gained = max(life.mib) - max(life.mib[:settling + 1])
    return {"rounds": len(life.mib), "mib": life.mib[-1],
            "mib_gained": gained, "descriptors": life.descriptors[-1],
            "descriptors_gained": life.descriptors[-1] - life.descriptors[0]}


def soak(deployment: Deployment | Nodes, options: argparse.Namespace, scratch: Path) -> list[Round]:
    dice, started = random.Random(options.seed), time.monotonic()
    rounds: list[Round] = []
    while (elapsed := time.monotonic() - started) < options.duration:
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            result = deployment.play(dice, elapsed > options.duration / 2, Path(directory))
        for part in deployment.parts.values():
            part.note_resources()
        rounds.append(result)
        rig.progress(f"{elapsed:6.0f} s  {result.signal:<7} {result.part:<9} "
                     f"sent {result.sent:>8}, counted {result.counted:>6}, "
                     f"unaccounted {result.unaccounted:>3} " + "; ".join(result.faults))
    return rounds


def summarise(deployment: Deployment | Nodes, rounds: list[Round], seed: int) -> dict[str, Any]:
    lives = {name: [growth(life, deployment.SETTLING) for life in part.lives if life.mib]
             for name, part in deployment.parts.items()}
    faults = [f"round {number}, {each.part}: {fault}" for number, each in enumerate(rounds, 1)
              for fault in each.faults]
    faults += [f"{name} gained {life['mib_gained']:.1f} MiB and {life['descriptors_gained']} "
               f"descriptors in {life['rounds']} rounds" for name in lives for life in lives[name]
               if life["mib_gained"] > MAX_GROWTH_MIB or life["descriptors_gained"] > 0]
    totals = {key: sum(vars(each)[key] for each in rounds)
              for key in ("sent", "delivered", "counted", "unaccounted")}
    print(f"{len(rounds)} rounds: " + ", ".join(f"{key} {n}" for key, n in totals.items()))
    for name in lives:
        longest = max(lives[name], key=lambda life: life["rounds"])
        most = max((each.unaccounted + each.copies_unaccounted for each in rounds
                    if each.part == name), default=0)
        print("{name}: at most {most} unaccounted in a kill; over its longest life, {rounds} "
              "rounds, {mib:.1f} MiB ({mib_gained:+.2f}) and {descriptors} descriptors "
              "({descriptors_gained:+})".format(name=name, most=most, **longest))
    print("\n".join(faults) or "Passed")
    return {"machine": rig.machine(), "seed": seed, "faults": faults, **totals, "lives": lives,
            "rounds": list(map(vars, rounds))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=(
        "It needs root. Exit status: 0 passed, 1 a part failed or did not recover, 2 bad usage, "
        "3 frames, memory or descriptors were lost."))
    parser.add_argument("--duration", type=float, default=1800, metavar="SECONDS",
                        help="default: %(default)s")
    parser.add_argument("--nodes", action="store_true",
                        help="two whole nodes, in place of a chain of containers on one")
    parser.add_argument("--rate", help="of IMIX frames (default: 500kpps, or 20kpps with --nodes)")
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 32),
                        help="for the order of the restarts (default: random)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write each round here")
    options = parser.parse_args()
    if not options.duration >= 1:
        parser.error("--duration: use 1 or more")
    if options.json and (options.json.is_dir() or not options.json.parent.is_dir()):
        parser.error(f"cannot write {options.json}: name a file in a directory that exists")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    rig.progress(f"seed {options.seed}")
    try:
        rig.build("iperf3 iproute2 iputils-ping procps python3-pytest")
        if options.nodes:
            rig.build_model()
            rig.raise_descriptor_limit()
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vecnet-")))
            deployment: Deployment | Nodes = (
                Nodes(stack, scratch, options.rate or "20kpps") if options.nodes
                else Deployment(stack, scratch, options.rate or "500kpps"))
            report = summarise(deployment, soak(deployment, options, scratch), options.seed)
    except rig.BenchError as error:
        sys.exit(f"soak.py: {error}")
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    return 3 if report["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
