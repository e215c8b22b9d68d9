#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""A compute node's ports through one switch core: tap:, vxlan:, bond: and vhost:."""

import contextlib
import functools
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

import containers
import kni
import nic
from containers import OURS, Joined, guest
from harness import driver, rig
from peers import ovs, switches
from peers.switches import Attachment, Switch

# The tunnel's two ends, as bench/programs/guest/traffic.c has them.
LOCAL, LOCAL_MAC = "198.18.255.1", "02:00:00:ff:00:01"
REMOTE, REMOTE_MAC = "198.18.255.2", "02:00:00:ff:00:02"
VNI = 5010
FLOWS = "--flows=256"
MODES = ("lacp", "active-backup")
PLAIN = "a plain port"
PULLS = 10


def start_switch(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
                 ports: Sequence[str], *options: str) -> tuple[rig.Process, rig.Namespace]:
    home = rig.Namespace(stack)
    process = driver.launcher([
        *home.enter, rig.APPS / "vecnet-l2fwd", "--mode", "switch", "--cpus", at.tx_cpu, "-T", 0,
        *options, *(f"--port={port}" for port in ports)])(stack, directory)
    rig.wait_for(lambda: "ready\n" in process.log.read_text(), "the switch")
    return process, home


def tap(at: driver.Setting, seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        switch = [rig.APPS / "vecnet-l2fwd", "--mode", "switch", "--cpus", at.rx_cpu, "-T", 0,
                  "-i", "tap:a", "-i", "tap:b"]
        return {OURS: kni.Tcp(stack, switch, at, directory / "switch").sample,
                kni.BRIDGE: kni.Tcp(stack, [], at, directory, bridged=True).sample}

    return driver.compare("iperf3 on one CPU between two containers, Gbit/s", start, at,
                          3 * seconds, [driver.Ratio("times the bridge's", OURS, [kni.BRIDGE])])


def our_tunnel(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
               _: int) -> Attachment:
    links = [switches.link(directory, number) for number in range(2)]
    process, home = start_switch(
        stack, directory, at,
        [f"{links[0]},master,vlan=10", f"{links[1]},master,uplink",
         f"vxlan:{VNI},local={LOCAL},remote={REMOTE},vlan=10"],
        "--kni", f"--port-options=vEth0,mac={LOCAL_MAC}")
    home.run(f"ip link set vEth0 up; ip neighbour add {REMOTE} lladdr {REMOTE_MAC} dev vEth0;"
             f"ip address add {LOCAL}/24 dev vEth0")
    rig.wait_for(lambda: process.ask("/vecnet/port,2")["link"] == "up", "the tunnel")
    return Attachment(process, [], links)


def ovs_tunnel(depth: int, packed: bool) -> Switch:
    """As its manual has it: the tunnel in the tenant's bridge, and the underlay in another."""
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              ports: int) -> Attachment:
        process = ovs.launcher([["type=dpdkvhostuser"]], at,
                               "emc-insert-inv-prob=1")(stack, directory)
        ovs.vsctl(directory, "add-br", "br1", "--", "set", "bridge", "br1", "datapath_type=netdev",
                  f"other_config:hwaddr={LOCAL_MAC}", "--", "add-port", "br1", "p1", "--",
                  "set", "Interface", "p1", "type=dpdkvhostuser", "--", "add-port", "br0", "tunnel",
                  "--", "set", "Interface", "tunnel", "type=vxlan", f"options:key={VNI}",
                  f"options:remote_ip={REMOTE}")
        subprocess.run(["nsenter", f"--net=/proc/{process.pid}/ns/net", "sh", "-ec",
                        f"ip address add {LOCAL}/24 dev br1; ip link set br1 up"], check=True)
        ovs.appctl(directory, "tnl/neigh/aging", "3600")
        ovs.appctl(directory, "tnl/neigh/set", "br1", REMOTE, REMOTE_MAC)
        return switches.virtio_clients(process, directory, ports, depth, packed)
    return start


def vxlan(at: driver.Setting, seconds: float) -> dict[str, Any]:
    field = {OURS: our_tunnel, **switches.variants("OVS-DPDK", ovs_tunnel, ("split", "packed"))}
    return {title: result for way, sender in (("into", 1), ("out of", 2))
            for title, result in containers.race(
                f"64 B {way} VXLAN", field, guest(f"--vni={VNI}", f"--sender={sender}", FLOWS),
                at, seconds).items()}


def loop_ports(links: Sequence[str], cables: Sequence[Sequence[object]],
               mode: str | None) -> list[str]:
    """Each frame leaves by a bond or a plain port, and comes straight back by another."""
    ports = []
    for end, link in enumerate(links):
        way_out = f"bond:b{end},mode={mode}" if mode else cables[0][end]
        ports += [f"{link},master,vlan=1{end}", f"{way_out},vlan=1{end}",
                  *(f"{cable[end]},bond=b{end}" for cable in cables if mode)]
    return ports


def looped(mode: str | None) -> Switch:
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              _: int) -> Attachment:
        links = [switches.link(directory, number) for number in range(4)]
        ports = loop_ports(links[:2], [(f"{link},master", link) for link in links[2:]], mode)
        return Attachment(start_switch(stack, directory, at, ports)[0], [], links[:2])
    return start


def share_kept(title: str, field: Mapping[str, Switch], at: driver.Setting,
               seconds: float) -> dict[str, Any]:
    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        return {name: Joined(stack, directory / str(number), at, switch, guest(FLOWS)).rate
                for number, (name, switch) in enumerate(field.items())}

    plain, *others = field
    return driver.compare(title, start, at, seconds, [
        driver.Ratio(f"share kept, {name}", name, [plain], by_turn=True) for name in others])


def bond(at: driver.Setting, seconds: float) -> dict[str, Any]:
    field = {PLAIN: looped(None), **{mode: looped(mode) for mode in MODES}}
    return share_kept("64 B out and in again by links, Mpps", field, at, seconds)


def on_nics(mode: str | None) -> nic.Contender:
    """The same, with modelled 82599 ports for the cables."""
    def start(run: nic.Run) -> None:
        cables = [run.host.pair() for _ in range(2 if mode else 1)]
        links = [switches.link(run.directory, number) for number in range(2)]
        process = run.vecnet("l2fwd", "--mode", "switch", "--push-back", 1,
                             *(f"--port={port}" for port in loop_ports(links, cables, mode)))
        sink = run.guest(Attachment(process, [], links), FLOWS)
        run.delivered = sink.received
        busy = run.load
        run.load = lambda: (busy()[0], sink.received())
    return start


def bond_nics(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """The model is slower than the worker, so this counts only the worker's own time."""
    def rate(run: nic.Run) -> float:
        return 1e3 / run.nanoseconds()

    def start(stack: contextlib.ExitStack, directory: Path) -> driver.Samplers:
        samplers: dict[str, Callable[[], float]] = {}
        for mode in (None, *MODES):
            (directory / str(mode)).mkdir()
            run = nic.Run(stack, directory / str(mode), at)
            on_nics(mode)(run)
            rig.wait_for(lambda: run.delivered() > 100000, "traffic")
            run.pause()
            samplers[mode or PLAIN] = functools.partial(rate, run)
        return samplers

    rig.build_model()
    return driver.compare(
        "60 B out and in again by modelled NICs, Mpps of the worker's time", start, at, seconds,
        [driver.Ratio(f"share kept, {mode}", mode, [PLAIN], by_turn=True) for mode in MODES])


def gaps_of(mode: str, at: driver.Setting, directory: Path) -> list[float]:
    """A ping each millisecond crosses two switches, while their cables are pulled in turn."""
    gaps = []
    with contextlib.ExitStack() as stack:
        ports = [f"bond:b,mode={mode}", "tap:host"]
        ends = [start_switch(stack, directory / f"{mode}{end}", at, ports) for end in range(2)]
        (near, home), (_, far) = ends
        for cable in ("eth0", "eth1"):
            home.run(f"ip link add {cable} up arp off type veth peer name {cable} netns {far.pid}")
            far.run(f"ip link set {cable} up arp off")
        for number, (process, end) in enumerate(ends, 1):
            end.run(f"ip address add 198.18.0.{number}/24 dev host")
            for cable in ("eth0", "eth1"):
                rig.command(next(process.log.parent.glob("**/*.sock")), "port add",
                            f"{cable},bond=b")
        for pull in range(PULLS):
            time.sleep(1.5)
            sent = [near.ask(f"/vecnet/port,{port}")["tx_packets"] for port in (2, 3)]
            with subprocess.Popen([*home.enter, "ping", "-nD", "-i", "0.001", "-w", "1",
                                   "198.18.0.2"], stdout=subprocess.PIPE, text=True) as ping:
                time.sleep(0.2 + pull / 1000)
                busy = int(near.ask("/vecnet/port,2")["tx_packets"] - sent[0] < 50)
                far.run(f"ip link set eth{busy} down")
                pulled_at = time.time()
                times = [float(each) for each in re.findall(r"\[(.*)\] 64", ping.communicate()[0])]
            if not times or times[-1] < pulled_at + 0.2:
                raise rig.BenchError(f"{mode}: the traffic did not come back")
            gaps.append(1e3 * max(after - before for before, after in zip(times, times[1:])))
            far.run(f"ip link set eth{busy} up")
    return gaps


def failover(at: driver.Setting, _: float) -> dict[str, Any]:
    results = {}
    with tempfile.TemporaryDirectory(prefix="vecnet-") as directory:
        for mode in MODES:
            gaps = gaps_of(mode, at, Path(directory))
            print(f"{mode}: traffic is back after {statistics.median(gaps):.0f} ms at the median,"
                  f" and {max(gaps):.0f} ms at worst, in {PULLS} pulls")
            results[f"fail-over, {mode}"] = {"gaps_ms": gaps}
    return results


def our_vhost(depth: int) -> Switch:
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              _: int) -> Attachment:
        process = start_switch(stack, directory, at, [
            f"vhost:{ovs.home_of(directory)}/p0", f"{switches.link(directory, 1)},master"])[0]
        machine = switches.virtio_clients(process, directory, 1, depth, packed=False)
        return Attachment(process, [*machine.devices,
                                    f"net_vecring1,dir={directory},domain=bench,link=p1"],
                          depth=depth)
    return start


def vhost(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """vecnet has a split ring of 1,024, and OVS-DPDK also a packed and a deeper one."""
    field = {OURS: our_vhost(1024), **switches.OVS}
    loads = {"64 B": guest(), "1514 B, payloads untouched": guest("--size=1514"),
             "1514 B, payloads used": guest("--size=1514", "--write-all", "--read-all")}
    return {title: result for name, load in loads.items() for title, result in containers.race(
        f"{name}, a virtual machine's port", field, load, at, seconds).items()}


def beside_kernel(at: driver.Setting, seconds: float) -> dict[str, Any]:
    """What tap: ports cost two links on their worker, when idle and when flooded by a third."""
    def with_taps(count: int, flooded: bool) -> Switch:
        def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
                  _: int) -> Attachment:
            links = [switches.link(directory, number) for number in range(2)]
            ports = [*(f"{link},master,vlan=10" for link in links),
                     *(f"tap:t{number},vlan=20" for number in range(count)),
                     *["net_null0,vlan=20"] * flooded]
            return Attachment(start_switch(stack, directory, at, ports)[0], [], links)
        return start

    field = {"alone": with_taps(0, False), "4 idle": with_taps(4, False),
             "100 idle": with_taps(100, False), "4 flooded": with_taps(4, True)}
    return share_kept("64 B between links, beside tap: ports, Mpps", field, at, seconds)


TESTS: dict[str, Callable[[driver.Setting, float], dict[str, Any]]] = {
    "tap": tap, "beside": beside_kernel, "vxlan": vxlan, "bond": bond, "bond-nics": bond_nics,
    "failover": failover, "vhost": vhost}

if __name__ == "__main__":
    driver.main(driver.Benchmark(
        __doc__, list(TESTS), list(TESTS), lambda test, at, seconds: TESTS[test](at, seconds),
        seconds=4, hugepages=2800,
        packages="dpdk-dev iperf3 iproute2 iputils-ping openvswitch-switch-dpdk"))
