#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""The KNI bridge: TCP through it against net_tap and Linux's own, and what it costs forwarding."""

import contextlib
import json
import re
import subprocess
from pathlib import Path
from typing import Any, Sequence

from harness import driver, rig
from harness.rig import Namespace

OURS, SOFTWARE, TAP, VETH = "vecnet-kni", "vecnet-kni --no-offload", "testpmd, net_tap", "veth"
BRIDGE = "a Linux bridge"
CIRCULATING = 8192


class Tcp:
    """iperf3 between two namespaces, over the interfaces "a" and "b" that a command makes."""

    def __init__(self, stack: contextlib.ExitStack, command: Sequence[object], at: driver.Setting,
                 directory: Path, bridged: bool = False) -> None:
        home, self.client, server = (Namespace(stack) for _ in range(3))
        self.ends = {"a": self.client, "b": server}
        self.bridge = home.start(stack, command, directory, 2) if command else None
        if self.bridge:
            rig.wait_for(lambda: re.search("ready\n|start packet forwarding",
                                           (directory / "log").read_text()), "the bridge")
        elif bridged:
            home.run("ip link add name br up type bridge; for end in a b; do "
                     "ip link add name to-$end up master br type veth peer name $end; done")
        else:
            home.run("ip link add name a type veth peer name b")
        for number, (name, end) in enumerate(self.ends.items(), 1):
            home.run(f"ip link set dev {name} netns {end.pid}")
            end.run(f"ip address add 198.18.0.{number}/24 dev {name}; ip link set dev {name} up")
        # Over a bare veth pair each end of iperf3 has a CPU. Elsewhere they share one.
        self.cpu, server_cpu = at.tx_cpu, at.tx_cpu if command or bridged else at.rx_cpu
        listener = stack.enter_context(subprocess.Popen(
            [*server.enter, "taskset", "-c", str(server_cpu), "iperf3", "-s"],
            stdout=subprocess.DEVNULL))
        stack.callback(listener.kill)
        rig.wait_for(lambda: server.run("ss -Hltn"), "iperf3")
        self.client.run("ping -c 1 -w 10 -i 0.1 198.18.0.2")
        if self.bridge:
            self.bridge.pause()

    def drops(self) -> int:
        links = [json.loads(end.run(f"ip -j -s link show dev {name}"))[0]
                 for name, end in self.ends.items()]
        return sum(link["stats64"]["tx"]["dropped"] for link in links)

    def sample(self) -> float:
        if self.bridge:
            self.bridge.resume()
        report = json.loads(self.client.run(f"taskset -c {self.cpu} iperf3 -J -t 1 -c 198.18.0.2"))
        if self.bridge:
            self.bridge.pause()
        return float(report["end"]["sum_received"]["bits_per_second"]) / 1e9


def tcp(at: driver.Setting, seconds: float) -> dict[str, Any]:
    drops = dict.fromkeys([OURS, SOFTWARE, TAP, VETH, BRIDGE], 0)

    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        def bridge(link: str, *options: str) -> list[object]:
            port = f"vecring:bench/{link},dir={directory}"
            return [rig.APPS / "vecnet-kni", "-i", port + ",master", "-i", port, "--name", "a",
                    "--name", "b", "--cpus", at.rx_cpu, "-T", 0, *options]

        def sampler(number: int, name: str, command: Sequence[object]) -> driver.Samplers:
            def sample() -> float:
                before = path.drops()
                rate = path.sample()
                drops[name] += path.drops() - before
                return rate

            path = Tcp(stack, command, at, directory / str(number), name == BRIDGE)
            return {name: sample}

        testpmd = ["stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"0@{at.rx_cpu},1@{at.rx_cpu}",
                   "--no-pci", "--in-memory", "--vdev=net_tap0,iface=a", "--vdev=net_tap1,iface=b",
                   "--", "--total-num-mbufs=8192", "--no-mlockall", "--no-lsc-interrupt"]
        return {**sampler(0, OURS, bridge("offload")),
                **sampler(1, SOFTWARE, bridge("software", "--no-offload")),
                **sampler(2, TAP, testpmd), **sampler(3, VETH, []), **sampler(4, BRIDGE, [])}

    result = driver.compare("iperf3, Gbit/s", start, at, seconds, [
        driver.Ratio("times as fast as net_tap", OURS, [TAP]),
        driver.Ratio("the same with --no-offload", SOFTWARE, [TAP]),
        driver.Ratio("share of a Linux bridge's rate", OURS, [BRIDGE])])
    print("transmit drops: " + "; ".join(f"{name} {count}" for name, count in drops.items()))
    return {**result, "transmit_drops": drops}


class Loop:
    """Frames go round between two l2fwds, so that no generator can be the limit."""

    def __init__(self, stack: contextlib.ExitStack, options: Sequence[str], at: driver.Setting,
                 directory: Path) -> None:
        def l2fwd(cpu: int, role: str) -> rig.Process:
            home = Namespace(stack)
            process = home.start(stack, [
                rig.APPS / "vecnet-l2fwd", "-i", port % "there" + role, "-i", port % "back" + role,
                "--cpus", cpu, "-T", 0, "--push-back", 3600, *options],
                directory / f"l2fwd{role}", 2 if options else 0)
            # With IPv6 off the kernel says nothing, so no control frame joins the loop.
            for number in range(2 if options else 0):
                home.run(f"sysctl -e net.ipv6.conf.vEth{number}.disable_ipv6=1;"
                         f"ip link set vEth{number} up;"
                         f"ip address add 198.18.{number}.9/24 dev vEth{number}")
            return process

        directory.mkdir()
        port = f"vecring:bench/%s,dir={directory}"
        self.first = l2fwd(at.rx_cpu, ",master")
        subprocess.run([rig.APPS / "vecnet-pktgen", "-i", port % "there", f"--count={CIRCULATING}"],
                       check=True, capture_output=True)
        self.second = l2fwd(at.tx_cpu, "")
        rig.wait_for(lambda: self.first.received() > 100 * CIRCULATING, "frames to go round")
        if options and self.first.ask("/vecnet/port,0")["kni"]["to_kernel"]:
            raise rig.BenchError("the kernel has put control frames into the loop")
        self.first.pause()
        self.second.pause()

    def sample(self) -> float:
        self.second.resume()
        rate = self.first.rate(self.first.received)
        self.second.pause()
        return rate


def punt(at: driver.Setting, seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        return {"l2fwd": Loop(stack, [], at, directory / "plain").sample,
                "l2fwd --kni": Loop(stack, ["--kni"], at, directory / "kni").sample}

    return driver.compare("64 B, Mpps", start, at, seconds, [
        driver.Ratio("share kept with --kni", "l2fwd --kni", ["l2fwd"], by_turn=True)])


TESTS = {"tcp": tcp, "punt": punt}

if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, list(TESTS), list(TESTS), lambda test, at, seconds: TESTS[test](at, seconds),
        seconds=15, hugepages=256, packages="dpdk-dev iperf3 iproute2 iputils-ping procps"))
