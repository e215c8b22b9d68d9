#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Frames per second from stock testpmd txonly to rxonly, over vecring, memif and vhost-user."""

import argparse
import contextlib
import json
import os
import signal
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import placement
import rig

WARM_UP = 0.03
SAMPLE = 0.12
PAGES_PER_PROCESS = 28


@dataclass(frozen=True)
class Contender:
    """A kind of link. In its device arguments, {dir} is a directory of its own."""

    name: str
    family: str
    server: str
    client: str
    client_sends: bool = True


def contenders() -> list[Contender]:
    vecring = "net_vecring0,dir={dir},domain=bench,link=link"
    memif = "net_memif0,socket={dir}/memif,socket-abstract=no,role="
    vhost = "net_vhost0,iface={dir}/vhost"
    virtio = "net_virtio_user0,path={dir}/vhost"
    found = [Contender("vecring", "vecring", vecring + ",master=true", vecring)]
    for store in ("cached", "stream"):
        fixed = f"{vecring},store={store}"
        found.append(Contender(f"vecring store={store}", "fixed", fixed + ",master=true", fixed))
    # The peers' two directions differ in speed, and each gets to be judged by its better one.
    for name, family, server, client in [
        ("memif", "copying", memif + "server", memif + "client"),
        ("memif zero-copy", "zero-copy", memif + "server", memif + "client,zero-copy=yes"),
        ("vhost-user split", "copying", vhost, virtio),
        ("vhost-user packed", "copying", vhost, virtio + ",packed_vq=1"),
    ]:
        found.append(Contender(f"{name}, client sends", family, server, client))
        found.append(Contender(f"{name}, server sends", family, server, client, False))
    return found


def testpmd(device: str, cpu: int, mode: str, size: int) -> list[object]:
    return ["dpdk-testpmd", "--lcores", f"0@{cpu},1@{cpu}", "--no-pci", "--in-memory",
            "--single-file-segments", "--iova-mode=va", "-d", "librte_net_vecring.so",
            "--vdev", device, "--", f"--forward-mode={mode}", f"--txpkts={size}",
            "--total-num-mbufs=8192", "--no-lsc-interrupt", "--disable-link-check",
            "--no-flush-rx", "--no-mlockall"]


class Pair:
    """Both ends of a link. They run only while they are being sampled."""

    def __init__(self, stack: contextlib.ExitStack, contender: Contender, cpus: tuple[int, int],
                 size: int, directory: Path) -> None:
        directory.mkdir()
        self.ends = []
        for role, device, sends in [("server", contender.server, not contender.client_sends),
                                    ("client", contender.client, contender.client_sends)]:
            command = testpmd(device.format(dir=directory), cpus[0] if sends else cpus[1],
                              "txonly" if sends else "rxonly", size)
            end = stack.enter_context(contextlib.closing(rig.Process(command, directory / role)))
            self.ends.append(end)
            if not sends:
                self.receiver = end
            rig.wait_for(lambda: any(path.is_socket() for path in directory.rglob("*")
                                     if "dpdk" not in path.parts[len(directory.parts):]),
                         f"{contender.name} to listen")
        rig.wait_for(lambda: self.receiver.received() > 1000000, f"{contender.name} traffic")
        for end in self.ends:
            end.pause()

    def sample(self) -> float:
        """Millions of frames received in a second."""
        for end in self.ends:
            end.resume()
        time.sleep(WARM_UP)
        first, start = self.receiver.received(), time.monotonic()
        time.sleep(SAMPLE)
        last, end_time = self.receiver.received(), time.monotonic()
        for end in self.ends:
            end.pause()
        return (last - first) / (end_time - start) / 1e6


def summarise(samples: placement.Samples, field: list[Contender], where: str) -> dict[str, Any]:
    medians = {each.name: samples.median(where, each.name) for each in field}
    result: dict[str, Any] = {
        "round_trip_ns": statistics.median(samples.round_trips[where] or [0]),
        "mpps": medians,
        "samples": {each.name: samples.count(where, each.name) for each in field},
        "ratios": {},
    }
    for label, families in [("fastest peer", {"copying", "zero-copy"}),
                            ("fastest copying peer", {"copying"}),
                            ("better fixed store", {"fixed"})]:
        rates = [medians[each.name] for each in field if each.family in families]
        ours = medians.get("vecring")
        if ours and rates and all(rates):
            result["ratios"][label] = ours / max(rate for rate in rates if rate)
    return result


def measure(field: list[Contender], size: int, options: argparse.Namespace,
            scratch: Path) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        rig.progress(f"{size} B: starting {len(field)} links")
        pairs = {each.name: Pair(stack, each, options.cpus, size, scratch / f"{size}-{number}")
                 for number, each in enumerate(field)}
        rig.progress(f"{size} B: sampling for {options.seconds:g} s")
        samples = placement.interleave({name: pair.sample for name, pair in pairs.items()},
                                       options.cpus, options.seconds)
    return {where: summarise(samples, field, where) for where in placement.PLACEMENTS}


def print_result(size: int, result: dict[str, Any]) -> None:
    def row(label: str, cells: list[str]) -> None:
        print(f"{label:<36}" + "".join(f"{cell:>18}" for cell in cells))

    def number(value: float | None) -> str:
        return "too few" if value is None else f"{value:.2f}"

    columns = list(result.values())
    print()
    row(f"{size} B, median Mpps (samples)",
        [f"{where} ({each['round_trip_ns']:.0f} ns)" if each["round_trip_ns"] else where
         for where, each in result.items()])
    for name in columns[0]["mpps"]:
        row(name, [f"{number(each['mpps'][name])} ({each['samples'][name]})" for each in columns])
    for label in {label: 0 for each in columns for label in each["ratios"]}:
        row(f"vecring / {label}", [number(each["ratios"].get(label)) for each in columns])


def numbers(text: str) -> tuple[int, ...]:
    return tuple(int(word) for word in text.split(","))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=numbers, default=(64,), metavar="N,N",
                        help="frame sizes in memory, 60 to 2048 (default: 64)")
    parser.add_argument("--seconds", type=float, default=60, help="for each size (default: 60)")
    parser.add_argument("--cpus", type=numbers, default=sorted(os.sched_getaffinity(0))[-2:],
                        metavar="TX,RX", help="default: the last two allowed")
    parser.add_argument("--only", metavar="TEXT", default="",
                        help="run only the links with this in their name")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args()
    if len(set(options.cpus) & os.sched_getaffinity(0)) != 2 or len(options.cpus) != 2:
        parser.error("--cpus: name two different CPUs that this process may use")
    if not all(60 <= size <= 2048 for size in options.sizes):
        parser.error("--sizes: use sizes from 60 to 2048")
    return options


def main() -> int:
    options = parse_options()
    field = [each for each in contenders() if options.only in each.name]
    if not field:
        raise rig.BenchError(f"--only: no link has '{options.only}' in its name")
    rig.build()
    report: dict[str, Any] = {"machine": rig.machine(), "sizes": {}}
    print(", ".join(f"{key} {value}" for key, value in report["machine"].items()))
    with tempfile.TemporaryDirectory(prefix="vecnet-") as scratch, \
            rig.hugepages(2 * PAGES_PER_PROCESS * len(field), Path(scratch)):
        for size in options.sizes:
            report["sizes"][size] = measure(field, size, options, Path(scratch))
            print_result(size, report["sizes"][size])
    if options.json:
        options.json.write_text(json.dumps(report, indent=2) + "\n")
    return 0


if __name__ == "__main__":
    # Unwind on SIGTERM too, so that no paused process or hugepage is left behind.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        sys.exit(main())
    except rig.BenchError as error:
        sys.exit(f"link.py: {error}")
