#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""One worker on DPDK's ixgbe driver at 64 B, with the model of the 82599 on the other CPU."""

import contextlib
import json
import re
import struct
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Mapping

import nic_model
from harness import driver, rig
from peers import ovs, switches

WIRE_NS = 67.2  # of a 64 B frame at 10 Gbit/s
HOSTS = 64  # on the wire. No two frames in a row are from the same one.
BUSY_ENOUGH = 0.95
DEPTH = switches.DEPTHS[0]
OURS = "vecnet"

Load = Callable[[], tuple[float, int]]  # a worker's busy seconds, and its frames


def mac(side: int, host: int = 0) -> bytes:
    """As the guest numbers them: it is side 0, and sends to side 1."""
    return struct.pack("!BBHH", 2, 0, side, host)


def frame(source: bytes, destination: bytes) -> bytes:
    ip = bytes.fromhex("4500002e000000004011ee97c6120001c6130001")
    return destination + source + b"\x08\0" + ip + bytes.fromhex("00090009001a7380") + bytes(18)


@dataclass
class Run:
    """One contender's ports and processes, which run only while they are sampled."""

    stack: contextlib.ExitStack
    directory: Path
    at: driver.Setting
    processes: list[rig.Pausable] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.host = nic_model.Host(self.directory / "host")
        self.model = [f"{name}={value}"
                      for name, value in self.host.environment(self.at.rx_cpu).items()]
        self.home = self.directory / "worker"
        self.load: Load
        self.delivered: Callable[[], int]

    def port(self) -> nic_model.Port:
        port = self.host.port()
        port.cable.ours.discards = True
        return port

    def load_wire(self, port: nic_model.Port) -> None:
        """For ever, and as fast as the port takes them."""
        port.cable.send(frame(mac(1, number % HOSTS), mac(0)) for number in range(16 * HOSTS))
        port.cable.port.repeats = True

    def launch(self, *command: object) -> rig.Process:
        process = driver.launcher(["env", *self.model, *command])(self.stack, self.home)
        self.processes.append(process)
        return process

    def vecnet(self, app: str, *words: object, counter: str = "rx_packets") -> rig.Process:
        def load() -> tuple[float, int]:
            status = json.loads(rig.command(next(self.home.rglob("*.sock")), "status"))
            return (status["workers"][0]["busy_seconds"],
                    sum(port[counter] for port in status["ports"]))

        process = self.launch(rig.APPS / f"vecnet-{app}", "--cpus", self.at.tx_cpu, "--busy-poll",
                              "-T", 0, *words)
        rig.wait_for(lambda: "ready\n" in process.log.read_text(), f"vecnet-{app}")
        self.load = load
        return process

    def testpmd(self, mode: str, burst: int, *devices: str) -> rig.Process:
        """It counts the cycles of bursts that have frames, and is given those that it drops too."""
        def load() -> tuple[float, int]:
            seen = len(process.log.read_text())
            process.type("show fwd stats all")
            rig.wait_for(lambda: "MHz" in process.log.read_text()[seen:], "testpmd's counts")
            text = process.log.read_text()[seen:].partition("Accumulated")[2]
            received, sent = map(int, re.findall(r"(?:RX-packets|TX-total): *(\d+)", text))
            cycles, mhz = map(int, re.findall(r"total cycles=(\d+).* at (\d+) MHz", text)[0])
            return cycles / mhz / 1e6, received or sent

        process = self.launch(
            "stdbuf", "-oL", "dpdk-testpmd", f"--lcores=0@{self.at.rx_cpu},1@{self.at.tx_cpu}",
            "--in-memory", "--single-file-segments", "--force-max-simd-bitwidth=256",
            *(f"--allow={port}" for port in self.host.ports),
            *(f"--vdev={each}" for each in devices), "--", "-i", "--auto-start",
            f"--forward-mode={mode}", f"--burst={burst}", "--txpkts=60",
            "--rxd=2048", "--txd=1024", "--mbcache=512", "--total-num-mbufs=12288", "--no-mlockall",
            "--record-core-cycles", "--no-lsc-interrupt", "--disable-link-check", "--no-flush-rx")
        rig.wait_for(lambda: "packets/burst" in process.log.read_text(), "testpmd")
        self.load = load
        return process

    def ovs(self, *others: list[str]) -> rig.Process:
        """Its last port has the guest's address, or the one that stands for it."""
        def load() -> tuple[float, int]:
            text = ovs.appctl(self.home, "dpif-netdev/pmd-stats-show")
            frames, cycles = (int(re.findall(rf"{name}: (\d+)", text)[0])
                              for name in ("packets received", "processing cycles"))
            return cycles / rig.tsc_hz(), frames

        ports = [*(["type=dpdk", f'options:dpdk-devargs="{port}"'] for port in self.host.ports),
                 *others]
        process = ovs.launcher(
            ports, self.at, "emc-insert-inv-prob=1", environment=self.model,
            eal=" ".join(f"--allow={port}" for port in self.host.ports))(self.stack, self.home)
        ovs.appctl(self.home, "fdb/add", "br0", f"p{len(ports) - 1}", "0", mac(0).hex(":"))
        self.processes.append(process)
        self.load = load
        return process

    def guest(self, ports: switches.Attachment, *options: str) -> rig.Process:
        process = driver.launcher([
            rig.GUEST, *switches.eal(self.at.rx_cpu, () if ports.links else ports.devices[-1:]),
            "--", "--size=60", "--yield", f"--depth={ports.depth}", *options,
            *ports.links])(self.stack, self.directory / "guest")
        self.processes.append(process)
        return process

    def pause(self) -> None:
        for process in reversed(self.processes):
            process.pause()

    def sample(self, measure: Callable[[], float]) -> float:
        for process in self.processes:
            process.resume()
        value = measure()
        self.pause()
        return value

    def rate(self) -> float:
        return self.sample(lambda: rig.rate_of(self.delivered))

    def nanoseconds(self) -> float:
        def measure() -> float:
            time.sleep(rig.WARM_UP)
            before = self.load()
            time.sleep(rig.SAMPLE)
            after = self.load()
            return (after[0] - before[0]) * 1e9 / max(after[1] - before[1], 1)

        return self.sample(measure)


Contender = Callable[[Run], object]


def sent_by(port: nic_model.Port) -> Callable[[], int]:
    return lambda: int(port.cable.ours.frames)


def generating(start: Callable[[Run, nic_model.Port], object]) -> Contender:
    def contender(run: Run) -> None:
        port = run.port()
        start(run, port)
        run.delivered = sent_by(port)

    return contender


def measuring(run: Run) -> None:
    out, back = run.host.pair()
    pktgen = run.vecnet("pktgen", "-i", out, "-i", back, "--measure", "--flows", HOSTS)
    run.delivered = lambda: int(pktgen.ask("/vecnet/port,1")["rx_packets"])


def forwarding(start: Callable[[Run, nic_model.Port, nic_model.Port], object]) -> Contender:
    def contender(run: Run) -> None:
        left, right = run.port(), run.port()
        start(run, left, right)
        run.load_wire(left)
        run.delivered = sent_by(right)

    return contender


def capturing(start: Callable[[Run, nic_model.Port], rig.Process]) -> Contender:
    def contender(run: Run) -> None:
        port = run.port()
        start(run, port)
        run.load_wire(port)
        run.delivered = lambda: run.load()[1]

    return contender


def on_link(run: Run, port: nic_model.Port) -> switches.Attachment:
    link = switches.link(run.directory, 0)
    return switches.Attachment(run.vecnet(
        "l2fwd", "--mode", "switch", "--push-back", 1, "-i", port,
        "-i", f"{link},master,static={mac(0).hex(':')}"), (), [link])


def on_memif(burst: int) -> Callable[[Run, nic_model.Port], switches.Attachment]:
    return lambda run, _: switches.memif_clients(
        run.testpmd("io", burst, f"net_memif0,socket={run.directory}/memif,socket-abstract=no,"
                                 "role=server,id=0"), run.directory, 1, DEPTH, False)


def on_vhost(packed: bool) -> Callable[[Run, nic_model.Port], switches.Attachment]:
    return lambda run, _: switches.virtio_clients(
        run.ovs(["type=dpdkvhostuser"]), run.home, 2, DEPTH, packed)


def with_container(inward: bool) -> dict[str, Contender]:
    def contender(attach: Callable[[Run, nic_model.Port], switches.Attachment]) -> Contender:
        def start(run: Run) -> None:
            port = run.port()
            ports = attach(run, port)
            if inward:
                guest = run.guest(ports, "--receive-only")
                run.load_wire(port)
                run.delivered = guest.received
            else:
                port.cable.send([frame(mac(1), mac(0))])
                run.guest(ports, "--send-only")
                run.delivered = sent_by(port)

        return start

    return {OURS: contender(on_link),
            **{f"testpmd, memif, {burst}": contender(on_memif(burst)) for burst in (32, 128)},
            "OVS-DPDK, split": contender(on_vhost(False)),
            "OVS-DPDK, packed": contender(on_vhost(True))}


FIELDS: dict[str, Mapping[str, Contender]] = {
    "generate": {
        OURS: generating(lambda run, port: run.vecnet("pktgen", "-i", port, "--measure", "--flows",
                                                      HOSTS, counter="tx_packets")),
        "vecnet, receiving them too": measuring,
        "testpmd, 32": generating(lambda run, _: run.testpmd("txonly", 32)),
        "testpmd, 128": generating(lambda run, _: run.testpmd("txonly", 128))},
    "nic-nic": {
        OURS: forwarding(lambda run, left, right: run.vecnet(
            "l2fwd", "--mode", "switch", "--push-back", 1, "-i", left,
            "-i", f"{right},static={mac(0).hex(':')}")),
        "vecnet, pair mode": forwarding(
            lambda run, left, right: run.vecnet("l2fwd", "-i", left, "-i", right)),
        "testpmd, 32": forwarding(lambda run, *_: run.testpmd("io", 32)),
        "OVS-DPDK": forwarding(lambda run, *_: run.ovs())},
    "nic-container": with_container(inward=True),
    "container-nic": with_container(inward=False),
    "capture": {
        OURS: capturing(lambda run, port: run.vecnet("capture", "-i", port, "-w", "/dev/null")),
        "testpmd, net_pcap": capturing(
            lambda run, _: run.testpmd("io", 32, "net_pcap0,tx_pcap=/dev/null"))}}


def say_what_limits(result: dict[str, Any], names: list[str]) -> None:
    for where, found in result.items():
        medians = {name: (found["medians"][f"{name}, Mpps"], found["medians"][f"{name}, ns"])
                   for name in names}
        found["worker_busy"] = {name: rate * ns / 1e3 for name, (rate, ns) in medians.items()
                                if rate and ns}
        waited = [name for name, busy in found["worker_busy"].items() if busy < BUSY_ENOUGH]
        if waited:
            print(f"{where}, the model's CPU limited the Mpps of: {'; '.join(waited)}")
        if medians[OURS][1]:
            print(f"{where}, vecnet needs {medians[OURS][1] / WIRE_NS:.0%} of the {WIRE_NS} ns "
                  "that a frame lasts at 10 Gbit/s")


def race(test: str, at: driver.Setting, seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        runs = {}
        for number, (name, contender) in enumerate(FIELDS[test].items()):
            runs[name] = run = Run(stack, directory / str(number), at)
            contender(run)
            rig.wait_for(lambda: run.delivered() > 100000, f"traffic through {name}")
            run.pause()
        return {**{f"{name}, ns": run.nanoseconds for name, run in runs.items()},
                **{f"{name}, Mpps": run.rate for name, run in runs.items()}}

    rig.build_model()
    results = driver.compare(f"{test}, 64 B", start, at, seconds, [
        driver.Ratio(f"times as fast as {peer}, by ns", f"{OURS}, ns", [
            f"{name}, ns" for name in FIELDS[test] if name.startswith(peer)], lower_is_better=True)
        for peer in ("testpmd", "OVS-DPDK")])
    for result in results.values():
        say_what_limits(result, list(FIELDS[test]))
    return results


if __name__ == "__main__":
    driver.main(driver.Benchmark(__doc__, list(FIELDS), list(FIELDS), race, seconds=3,
                                 hugepages=2000, packages="dpdk-dev openvswitch-switch-dpdk"))
