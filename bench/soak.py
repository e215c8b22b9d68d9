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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rig
from deployment import BUFFER_MIB, BURST, CHAIN, MIRROR, RECORD, Deployment, Life, Part, links

MAX_GROWTH_MIB = 1
CAPTURE_BOUND = ((BUFFER_MIB + 2) << 20) // RECORD + BURST  # its worker has 2 MiB too
SETTLING_ROUNDS = 5  # in which a new process may still touch memory for the first time

Ports = dict[str, list[Any]]


@dataclass(frozen=True)
class Round:
    part: str
    signal: str
    sent: int
    delivered: int
    counted: int
    unaccounted: int
    bound: int
    copies_unaccounted: int
    faults: list[str]


def drops(ports: list[Any]) -> int:
    return sum(sum(port["drops"].values()) for port in ports)


def at_rest(deployment: Deployment) -> Ports:
    """Drivers' counters are read ten times a second, so wait for two readings that agree."""
    def steady() -> bool:
        time.sleep(0.15)
        readings.append({name: part.read_ports() for name, part in deployment.parts.items()})
        return (len(readings) > 1 and readings[-1] == readings[-2]
                and readings[-1]["switch"][0]["link"] == "down")

    readings: list[Ports] = []
    rig.wait_for(steady, "the counters to settle")
    return readings[-1]


def mirror_balance(ports: Ports) -> int:
    mirror = ports["switch"][MIRROR]
    return int(mirror["tx_packets"] - mirror["drops"]["tx_unread"]
               - ports["capture"][0]["rx_packets"] - drops(ports["capture"]))


def play(deployment: Deployment, name: str, how: signal.Signals, rate: str, dice: random.Random,
         before: Ports, directory: Path) -> tuple[Round, Ports]:
    def await_traffic() -> None:
        rig.wait_for(deployment.is_whole, "every link to be up, and a ping's reply", 60)
        so_far = wire.process.ask("/vecnet/port,1")["rx_packets"]
        rig.wait_for(lambda: wire.process.ask("/vecnet/port,1")["rx_packets"] > so_far, "frames")

    wire = Part([rig.APPS / "vecnet-pktgen", *links(CHAIN[0], CHAIN[-1]), "--measure", "--size",
                 "imix", "--rate", rate, "--link-wait", 0], directory, 2)
    victim = deployment.parts[name]
    with contextlib.ExitStack() as stack:
        stack.callback(deployment.discard, wire)
        wire.start()
        await_traffic()
        time.sleep(dice.uniform(0, 1))
        last = victim.end(how)["ports"]
        recorded = deployment.tally.end() + drops(last) if name == "capture" else 0
        time.sleep(dice.uniform(0, 0.5))
        victim.start()
        await_traffic()
        report = wire.end(signal.SIGTERM)

    after, measure = at_rest(deployment), report["measure"]
    counted = drops(report["ports"]) + drops(last[:victim.chain_ports]) + sum(
        drops(after[each][:part.chain_ports]) - drops(before[each][:part.chain_ports])
        for each, part in deployment.parts.items())
    unaccounted = measure["lost"] - counted
    bound = BURST * victim.chain_inputs if how == signal.SIGKILL else 0
    # The mirror's own count ends with the switch.
    copies = 0 if name == "switch" else mirror_balance(after) - mirror_balance(before) - recorded
    copies_bound = CAPTURE_BOUND if (name, how) == ("capture", signal.SIGKILL) else 0
    faults = [text for wrong, text in [
        (not 0 <= unaccounted <= bound, f"{unaccounted} frames unaccounted for, not 0 to {bound}"),
        (measure["duplicated"] or measure["reordered"], "frames were duplicated or reordered"),
        (not 0 <= copies <= copies_bound, f"{copies} mirrored frames unaccounted for")] if wrong]
    return Round(name, how.name, measure["sent"], measure["received"], counted, unaccounted, bound,
                 copies, faults), after


def growth(life: Life) -> dict[str, float]:
    start = min(SETTLING_ROUNDS, len(life.mib) - 1)
    return {"rounds": len(life.mib), "mib": life.mib[-1],
            "mib_gained": life.mib[-1] - life.mib[start], "descriptors": life.descriptors[-1],
            "descriptors_gained": life.descriptors[-1] - life.descriptors[0]}


def soak(deployment: Deployment, options: argparse.Namespace, scratch: Path) -> list[Round]:
    dice, started = random.Random(options.seed), time.monotonic()
    rounds: list[Round] = []
    rig.wait_for(deployment.is_whole, "the deployment to come up", 60)
    ports = at_rest(deployment)
    while (elapsed := time.monotonic() - started) < options.duration:
        # A leak shows only in a long life, so the parts take turns at being spared.
        spared = ["switch"] if elapsed > options.duration / 2 else ["two", "capture", "bridge"]
        name = dice.choice([each for each in deployment.parts if each not in spared])
        how = dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
        with tempfile.TemporaryDirectory(dir=scratch) as directory:
            result, ports = play(deployment, name, how, options.rate, dice, ports, Path(directory))
        for part in deployment.parts.values():
            part.note_resources()
        rounds.append(result)
        rig.progress(f"{elapsed:6.0f} s  {how.name:<7} {name:<7} sent {result.sent:>8}, counted "
                     f"{result.counted:>6}, unaccounted {result.unaccounted:>3} "
                     + "; ".join(result.faults))
    return rounds


def summarise(deployment: Deployment, rounds: list[Round], seed: int) -> dict[str, Any]:
    lives = {name: [growth(life) for life in part.lives if life.mib]
             for name, part in deployment.parts.items()}
    faults = [f"round {number}, {each.part}: {fault}" for number, each in enumerate(rounds, 1)
              for fault in each.faults]
    faults += [f"{name} gained {life['mib_gained']:.1f} MiB and {life['descriptors_gained']} "
               f"descriptors in {life['rounds']} rounds" for name in lives for life in lives[name]
               if life["mib_gained"] > MAX_GROWTH_MIB or life["descriptors_gained"] > 0]
    totals = {key: sum(vars(each)[key] for each in rounds)
              for key in ("sent", "delivered", "counted", "unaccounted")}
    print(f"{len(rounds)} restarts: " + ", ".join(f"{key} {n}" for key, n in totals.items()))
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
    parser.add_argument("--rate", default="500kpps", help="of IMIX frames (default: %(default)s)")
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
        rig.build("iproute2 iputils-ping procps")
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="vecnet-")))
            deployment = Deployment(stack, scratch)
            report = summarise(deployment, soak(deployment, options, scratch), options.seed)
    except rig.BenchError as error:
        sys.exit(f"soak.py: {error}")
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    return 3 if report["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
