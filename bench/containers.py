#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Container to container through one switch core, against OVS-DPDK, VPP and the last release."""

import contextlib
import functools
import os
import statistics
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from harness import driver, rig
from peers import switches, vpp
from peers.switches import Attachment, Switch

OURS, RELEASED, DRIVER = "vecnet", "the last release", "vecnet, containers on DPDK"
CIRCULATING = 8  # bursts each way
LEAST_REFUSED = 0.02
GUEST_BURST = 256  # no less than any switch's
IDLE_LINKS = 1000
SMALL_LINES = 4096
VPP_TRIES = 5

Container = Callable[[contextlib.ExitStack, Path, driver.Setting, Attachment], rig.Process]


def guest(*options: object) -> Container:
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              ports: Attachment) -> rig.Process:
        return driver.launcher([
            rig.GUEST, *switches.eal(at.rx_cpu, () if ports.links else ports.devices), "--",
            f"--burst={GUEST_BURST}", f"--depth={ports.depth}", *options,
            *ports.links])(stack, directory)

    return start


def testpmd(size: int) -> Container:
    """A closed loop: it swaps each frame's addresses and sends it back."""
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              ports: Attachment) -> rig.Process:
        macs = ["02:00:00:00:00:00", "02:00:00:00:00:01"]
        devices = [f"{device},mac={mac}" for device, mac in zip(ports.devices, macs)]
        process = driver.launcher([
            "dpdk-testpmd", *switches.eal(at.rx_cpu, devices, 2), "--", "-i",
            "--forward-mode=macswap", "--port-topology=loop", f"--txpkts={size}",
            f"--eth-peer=0,{macs[1]}", f"--eth-peer=1,{macs[0]}", f"--burst={switches.BURST}",
            "--mbcache=512", f"--rxd={ports.depth}", f"--txd={ports.depth}",
            f"--total-num-mbufs={4 * ports.depth + 4096}", "--no-lsc-interrupt", "--no-flush-rx",
            "--no-mlockall"])(stack, directory)
        rig.wait_for(lambda: process.is_up(0) and process.is_up(1), "the links")
        # A memif client must poll once before its peer can send to it.
        process.type(f"start\nstop\nstart tx_first {CIRCULATING}")
        return process

    return start


class Joined:
    """A switch and the one process that is all its containers. They run only while sampled."""

    def __init__(self, stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
                 switch: Switch, container: Container, ports: int = 2) -> None:
        directory.mkdir()
        attachment = switch(stack, directory / "switch", at, ports)
        self.switch = attachment.switch
        self.refused: list[float] = []  # the share of its offers, in each sample of a guest
        self.container = container(stack, directory / "container", at, attachment)
        rig.wait_for(lambda: self.received() > 10000 * ports, "traffic")
        self.pause()

    def received(self) -> int:
        return self.container.received(2)

    def pause(self) -> None:
        self.container.pause()
        self.switch.pause()

    def resume(self) -> None:
        self.switch.resume()
        self.container.resume()

    def rate(self) -> float:
        self.resume()
        before = self.container.ask("/bench/frames")
        rate = rig.rate_of(self.received)
        after = self.container.ask("/bench/frames")
        self.pause()
        if before:
            sent, offered = (after[key] - before[key] for key in ("sent", "offered"))
            self.refused.append(1 - sent / max(offered, 1))
        return rate

    def latency(self, seconds: float = rig.SAMPLE) -> float:
        """The median, in microseconds."""
        self.resume()
        time.sleep(rig.WARM_UP)
        self.container.ask("/bench/latency")
        time.sleep(seconds)
        median = self.container.ask("/bench/latency")["ns"] / 1e3
        self.pause()
        return float(median)

    def latency_at(self, mpps: float | None) -> float:
        """None is half of the rate that it has just kept up."""
        def pace(rate: float) -> None:
            self.container.resume()
            self.container.ask(f"/bench/pace,{rate * 1e3:.0f}")

        if mpps is None:
            pace(0)
            mpps = self.rate() / 2
        pace(mpps)
        return self.latency()


def join(stack: contextlib.ExitStack, directory: Path, at: driver.Setting, name: str,
         switch: Switch, container: Container, ports: int = 2) -> Joined:
    """Now and then VPP and a zero-copy client start without passing traffic."""
    for number in range(VPP_TRIES):
        with contextlib.ExitStack() as attempt:
            try:
                joined = Joined(attempt, directory.with_suffix(f".{number}"), at, switch,
                                container, ports)
                stack.push(attempt.pop_all())
                return joined
            except rig.BenchError as error:
                if name not in switches.VPP:
                    raise rig.BenchError(f"{name}: {error}") from None
                rig.progress(f"{name}: {error}")
    raise rig.BenchError(f"{name} passed no traffic in {VPP_TRIES} starts")


def race(title: str, field: Mapping[str, Switch], container: Container, at: driver.Setting,
         seconds: float, ports: int = 2) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        for number, (name, switch) in enumerate(field.items()):
            runs[name].append(
                join(stack, directory / str(number), at, name, switch, container, ports))
        return {name: each[-1].rate for name, each in runs.items()}

    runs: dict[str, list[Joined]] = {name: [] for name in field}
    result = driver.compare(f"{title}, Mpps", start, at, seconds, [
        driver.Ratio(f"times as fast as {peer}", OURS,
                     [name for name in field if name.startswith(peer)])
        for peer in (RELEASED, "OVS-DPDK", "VPP", "testpmd")])
    # A switch that is the limit leaves its containers with full rings.
    full = {name: statistics.mean(share > LEAST_REFUSED for share in shares)
            for name, each in runs.items()
            if (shares := [share for run in each for share in run.refused])}
    if full:
        print("samples in which the switch was the limit: "
              + "; ".join(f"{name} {share:.0%}" for name, share in full.items()))
    return {**result, f"{title}, share of samples limited by the switch": full}


def both_builds(*options: object, keys: Sequence[str] = ("",)) -> dict[str, Switch]:
    return {name: switches.vecnet(build, *options, keys=keys)
            for name, build in ((OURS, rig.BUILD), (RELEASED, rig.released_build()))}


def everyone() -> dict[str, Switch]:
    print(f"\n{vpp.version() if vpp.PROGRAM else vpp.MISSING}")
    return {**both_builds(), DRIVER: switches.through_driver(switches.vecnet()),
            **switches.OVS, **switches.VPP}


def stock(at: driver.Setting, seconds: float) -> dict[str, Any]:
    field = {**both_builds(), **switches.OVS, **switches.TESTPMD}
    return {title: result for size in (64, 1514) for title, result in race(
        f"{size} B, testpmd as containers", field, testpmd(size), at, seconds).items()}


def busy(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """The release takes 32 ports at most."""
    results = {}
    for ports, field in ((32, both_builds()), (256, {OURS: switches.vecnet()})):
        field[f"{OURS}, lines={SMALL_LINES}"] = switches.vecnet(lines=SMALL_LINES)
        results.update(race(f"64 B, {ports} busy links", field, guest(), at, seconds, ports))
    return results


def crowded(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
            ports: int) -> Attachment:
    """The guest's last two links are idle too."""
    def idle_links(links: Path) -> list[str]:
        return [switches.link(links, number, SMALL_LINES)
                for number in range(ports, IDLE_LINKS + 2)]

    attachment = switches.vecnet(more=idle_links)(stack, directory, at, ports)
    crowd = rig.Crowd(stack, idle_links(directory))
    rig.wait_for(lambda: crowd.up() == len(idle_links(directory)), "the idle links", 60)
    return attachment


def idle(at: driver.Setting, seconds: float) -> dict[str, Any]:
    waits = []

    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        beside = Joined(stack, directory / "beside", at, crowded, guest("--probe"), 4)
        waits.append(beside.latency(seconds))
        return {"alone": Joined(stack, directory / "alone", at, switches.vecnet(), guest()).rate,
                "beside them": beside.rate}

    result = driver.compare(f"64 B and {IDLE_LINKS:,} idle links, Mpps", start, at, seconds, [
        driver.Ratio("share kept", "beside them", ["alone"], by_turn=True)])
    print(f"a frame from an idle link takes {statistics.median(waits):.0f} µs at the median")
    return {**result, "an idle link's frame": {"median_us": statistics.median(waits)}}


def latency(at: driver.Setting, seconds: float) -> dict[str, Any]:
    def at_load(title: str, mpps: float | None) -> dict[str, Any]:
        def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
            return {name: functools.partial(
                join(stack, directory / str(number), at, name, switch, guest()).latency_at, mpps)
                for number, (name, switch) in enumerate(field.items())}

        return driver.compare(f"64 B at {title}, µs one way", start, at, seconds, [])

    field = {name: switch for name, switch in everyone().items()
             if name != DRIVER and not name.endswith(str(switches.DEPTHS[0]))}
    return {**at_load("half load", None), **at_load("1 Mpps", 1)}


def trunk(at: driver.Setting, seconds: float) -> dict[str, Any]:
    return race("60 B, access to trunk and back", both_builds(keys=(",vlan=10", ",trunk=10")),
                guest("--size=60", "--vlan=10"), at, seconds)


def tenant(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """Both ports have the keys, and no frame is dropped for them."""
    def keys(more: str) -> Switch:
        return switches.vecnet(keys=[f",static=02:00:00:0{port}:00:00{more}" for port in range(2)])

    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        return {name: Joined(stack, directory / str(number), at, switch, guest()).rate
                for number, (name, switch) in enumerate(field.items())}

    guarded = ",check-source,ip=198.18.0.1,rate=1Gpps"
    field = {"plain": switches.vecnet(), "check-source, ip=, rate=": keys(guarded),
             "and allow=": keys(guarded + ",allow=arp or udp")}
    return driver.compare("64 B with a tenant's keys, Mpps", start, at, seconds, [
        driver.Ratio(f"share kept, {name}", name, ["plain"], by_turn=True)
        for name in list(field)[1:]])


def against(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """What a change costs ports that do not use it."""
    def title(name: str, *options: str) -> dict[str, Any]:
        def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
            return {which: Joined(stack, directory / which, at, switches.vecnet(build),
                                  guest(*options)).rate for which, build in builds.items()}

        return driver.compare(f"{name} against another build, Mpps", start, at, seconds,
                              [driver.Ratio("share kept", "this", ["other"], by_turn=True)])

    if "OTHER_BUILD" not in os.environ:
        raise rig.BenchError("set OTHER_BUILD to the build/release of another checkout")
    builds = {"this": rig.BUILD, "other": Path(os.environ["OTHER_BUILD"])}
    return {**title("64 B"), **title("64 B, 1,024 MACs", "--hosts=512")}


TESTS: dict[str, Callable[[driver.Setting, float], dict[str, Any]]] = {
    "64": lambda *run: race("64 B", everyone(), guest(), *run),
    "1514": lambda *run: race("1514 B", everyone(), guest("--size=1514"), *run),
    "imix": lambda *run: race("IMIX", everyone(), guest("--size=0"), *run),
    "hosts": lambda *run: race("64 B, 1,024 MACs", everyone(), guest("--hosts=512"), *run),
    "pair": lambda *run: race("64 B, pair mode", both_builds("--mode", "pair"), guest(), *run),
    "trunk": trunk, "testpmd": stock, "busy": busy, "idle": idle, "latency": latency,
    "tenant": tenant, "against": against}

if __name__ == "__main__":
    rig.raise_descriptor_limit()
    driver.main(driver.Benchmark(
        __doc__, [test for test in TESTS if test != "against"], ["64"],
        lambda test, at, seconds: TESTS[test](at, seconds), seconds=4, hugepages=2800,
        packages="dpdk-dev openvswitch-switch-dpdk", accepts=TESTS.__contains__,
        other_tests="against (which needs OTHER_BUILD, so is not in all), "))
