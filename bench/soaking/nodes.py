# SPDX-License-Identifier: BSD-3-Clause
"""Two whole nodes for the soak. Each pair of arrows is a bond of two modelled 82599 ports.

    pktgen -> switch a => VNI 10 => switch b -> the same pktgen
    iperf3 <-> veth: <-> switch a <=> VNI 20 <=> switch b <-> tap: <-> iperf3

Each switch also has 100 connected links, and one for a peer that misbehaves.
"""

import contextlib
import json
import os
import random
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

import nic_model
from harness import rig
from soaking.parts import BURST, Part, Round, drops, links

LINKS, LINES = 100, 4096
NIC_RINGS = 2048 + 1024
CONFIGURATION = """
mode = switch
kni = yes
mtu = 1600
burst = {burst}
port-options = vEth0, vlan=0, mac=02:00:00:00:01:0{number}
port-options = 0, bond=uplink
port-options = 1, bond=uplink

[port uplink]
device = bond:uplink,lacp-rate=fast,uplink,vlan=0
[port stream]
device = vxlan:10,local=192.0.2.{number},remote=192.0.2.1,192.0.2.2,vlan=10
[port bulk]
device = vxlan:20,local=192.0.2.{number},remote=192.0.2.1,192.0.2.2,vlan=20
[port tester]
device = vecring:{name}/tester,master,vlan=10,static=02:00:00:00:00:0{number},check-source
[port web]
device = {web},vlan=20
[port rogue]
device = vecring:{name}/rogue,master,vlan=40
"""
# Only the measured frames pass these ports, and all kinds pass the uplinks.
OWN, SHARED = ("stream", "tester"), ("uplink", "nic")


class Child:
    """A process that is only ever killed."""

    def __init__(self, *command: object, stdout: int = subprocess.DEVNULL) -> None:
        self.popen = subprocess.Popen(list(map(str, command)), stdout=stdout,
                                      stderr=subprocess.DEVNULL)

    def close(self) -> None:
        with self.popen:
            self.popen.kill()


class Node:
    def __init__(self, stack: contextlib.ExitStack, scratch: Path, number: int,
                 host: nic_model.Host, nics: list[nic_model.Port]) -> None:
        self.name, self.number, self.nics = "ab"[number - 1], number, nics
        self.scratch, self.conf = scratch, scratch / f"{number}.conf"
        self.home = rig.Namespace(stack)
        self.socket = scratch / f"control{number}" / "part.sock"
        self.web_path = scratch / f"web{number}"
        self.crowd_stack = stack.enter_context(contextlib.ExitStack())
        self.web_stack = stack.enter_context(contextlib.ExitStack())
        self.write_configuration(extra=False)
        cpus = ",".join(map(str, os.sched_getaffinity(0)))
        self.switch = Part(
            [*self.home.enter, "env", *map("=".join, host.environment().items()),
             f"VECNET_CONTROL_DIR={self.socket.parent}", rig.APPS / "vecnet-l2fwd", "--no-huge",
             "-m", 1024, "--no-shconf", f"--lcores=0@({cpus})",
             *(f"--allow={nic}" for nic in nics), "--", "--conf", self.conf, "--state",
             scratch / f"{number}.state"], scratch / self.name, LINKS + 9)
        self.ended: list[Any] = []  # the ports of each run of the switch that is over

    def start(self) -> None:
        self.switch.start()
        self.home.run("sysctl -qe net.ipv6.conf.vEth0.disable_ipv6=1;"
                      f"ip address add 192.0.2.{self.number}/24 dev vEth0; ip link set vEth0 up")
        self.restart_crowd()
        self.restart_web()

    def link(self, number: int) -> str:
        return f"vecring:{self.name}/p{number},lines={LINES}"

    def write_configuration(self, extra: bool) -> None:
        web = "veth:web" if self.number == 1 else f"tap:eth0,netns={self.web_path}"
        self.conf.write_text(
            CONFIGURATION.format(burst=BURST, number=self.number, name=self.name, web=web)
            + "".join(f"[port]\ndevice = {self.link(number)},master,vlan={30 + extra}\n"
                      for number in range(LINKS + extra)))

    def ctl(self, command: str, *arguments: object) -> Any:
        return json.loads(rig.command(self.socket, command, *arguments))

    def ports(self) -> list[Any]:
        return list(self.ctl("port list")["ports"])

    def port(self, label: str) -> Any:
        return next(port for port in self.ports() if port["label"] == label)

    def reload(self) -> None:
        for extra in (True, False):
            self.write_configuration(extra)
            self.ctl("reload")

    def restart_crowd(self) -> None:
        self.crowd_stack.close()
        self.crowd = rig.Crowd(self.crowd_stack, [self.link(number) for number in range(LINKS)])
        for process in self.crowd.processes:
            self.crowd_stack.callback(process.kill)

    def restart_web(self) -> None:
        """A new container, with a new network namespace."""
        self.web_stack.close()
        self.web = rig.Namespace(self.web_stack)
        if self.number == 1:
            self.home.run("ip link delete web 2>/dev/null || true;"
                          f"ip link add web type veth peer name eth0 netns {self.web.pid}")
        else:
            self.web_path.unlink(missing_ok=True)
            self.web_path.symlink_to(f"/proc/{self.web.pid}/ns/net")
            rig.wait_for(lambda: "eth0" in self.web.run("ip link"), "the switch's interface")
        self.web.run(f"ip link set eth0 up address 02:00:00:00:20:0{self.number};"
                     f"ip address add 10.0.20.{self.number}/24 dev eth0")

    def restart_switch(self, how: signal.Signals, pause: float) -> None:
        before = self.ports()
        report = self.switch.end(how)
        self.ended += before if how == signal.SIGKILL else report["ports"]
        time.sleep(pause)
        self.switch.start()

    def lacks(self) -> list[str]:
        ports = {port["label"]: port for port in self.ports()}
        found = [f"member {member['port']} is {member['state']}"
                 for member in ports["uplink"]["bond"]["members"] if member["state"] != "active"]
        found += [f"{label} is down" for label in ("stream", "bulk", "web")
                  if ports[label]["link"] != "up"]
        found += ["a link is down"] * (self.crowd.up() < LINKS)
        return [f"{self.name}: {each}" for each in found]

    def tally(self) -> tuple[int, int]:
        """The drops of measured frames, and those that may have been of any kind."""
        def of(labels: tuple[str, ...]) -> list[Any]:
            return [port for port in ports
                    if ("nic" if port["name"].startswith("0000:") else port["label"]) in labels]

        def arrived() -> int:
            return int(sum(nic.cable.settings.ends[self.number - 1].frames for nic in self.nics))

        # LACP goes on at rest, and a frame that came between the two readings would seem lost.
        while True:
            on_the_cable, ports = arrived(), self.ended + self.ports()
            if arrived() == on_the_cable:
                break
        # No program counts what comes to a NIC that is stopped, but the model's cable does.
        unread = on_the_cable - sum(port["rx_packets"] + port["drops"]["rx_missed"]
                                    + port["drops"]["rx_abandoned"] for port in of(("nic",)))
        return drops(of(OWN)), drops(of(SHARED)) + unread


class Nodes:
    # In rounds of a switch's life. Only one that is spared lives this long.
    WARM_UP, SETTLING = 30, 60

    def __init__(self, stack: contextlib.ExitStack, scratch: Path, rate: str) -> None:
        os.environ["VECRING_DIR"] = str(scratch / "links")
        host = nic_model.Host(scratch / "host")
        self.cables = [host.pair(lossless=False) for _ in range(2)]
        self.nodes = [Node(stack, scratch, end + 1, host, [pair[end] for pair in self.cables])
                      for end in range(2)]
        self.parts = {f"switch {node.name}": node.switch for node in self.nodes}
        self.rate = rate
        for node in self.nodes:
            stack.callback(node.switch.discard)
            node.start()

    def events(self, dice: random.Random) -> dict[str, Callable[[], object]]:
        """All that can happen in a round, but for the end of a switch."""
        node = dice.choice(self.nodes)

        def for_a_while(child: Child) -> None:
            with contextlib.closing(child):
                if child.popen.stdout:
                    child.popen.stdout.readline()
                time.sleep(dice.uniform(0.1, 1))

        def pull_cable() -> None:
            settings = dice.choice(self.cables)[0].cable.settings
            settings.plugged = False
            time.sleep(dice.uniform(0.1, 1))
            settings.plugged = True

        def set_keys() -> None:
            for keys in ("rate=1kpps,ip=198.18.0.0/15", "allow=udp", "no-rate,no-ip,no-allow"):
                node.ctl("port set", "tester", keys)
                time.sleep(dice.uniform(0, 0.2))

        reader = dice.choice([["trace"], ["trace", "--drops"], ["capture", "-w", "-"]])
        return {
            "cable": pull_cable, "port set": set_keys, "reload": node.reload,
            "links": node.restart_crowd, "container": node.restart_web,
            "trace": lambda: for_a_while(Child(
                rig.APPS / "vecnet-ctl", "--socket", node.socket, *reader)),
            "rogue": lambda: for_a_while(Child(
                "/usr/bin/python3", rig.ROOT / "tests/e2e/support/rogue.py",
                node.scratch / "links" / node.name / "rogue.sock", dice.random(),
                stdout=subprocess.PIPE))}

    def wait_until_whole(self) -> None:
        def lacks() -> list[str]:
            return [each for node in self.nodes for each in node.lacks()]

        try:
            rig.wait_for(lambda: not lacks(), "both nodes to be whole", 60)
        except rig.BenchError as error:
            raise rig.BenchError(f"{error}: {', '.join(lacks())}") from None

    def at_rest(self) -> tuple[int, int]:
        """Drivers' counters are read ten times a second, so wait for two readings that agree."""
        def steady() -> bool:
            time.sleep(0.15)
            own, shared = map(sum, zip(*(node.tally() for node in self.nodes)))
            readings.append((own, shared))
            return len(readings) > 1 and readings[-1] == readings[-2] and all(
                node.port(label)["link"] == "down"
                for node in self.nodes for label in ("tester", "rogue"))

        readings: list[tuple[int, int]] = []
        self.wait_until_whole()
        rig.wait_for(steady, "the counters to settle")
        return readings[-1]

    def start_tcp(self, stack: contextlib.ExitStack) -> None:
        near, far = self.nodes
        server = stack.enter_context(contextlib.closing(
            Child(*far.web.enter, "iperf3", "-s", "--forceflush", stdout=subprocess.PIPE)))
        assert server.popen.stdout
        while b"listening" not in server.popen.stdout.readline():
            if server.popen.poll() is not None:
                raise rig.BenchError("iperf3 did not start")
        stack.enter_context(contextlib.closing(
            Child(*near.web.enter, "iperf3", "-c", "10.0.20.2", "-t", 0, "-b", "50M")))

    def await_traffic(self, tester: Part) -> None:
        def counts() -> tuple[int, int]:
            return (tester.process.ask("/vecnet/port,1")["rx_packets"] // 100,
                    self.nodes[1].port("web")["tx_bytes"] >> 17)

        self.wait_until_whole()
        before = counts()
        rig.wait_for(lambda: all(now > then + 1 for now, then in zip(counts(), before)),
                     "frames and TCP to pass", 60)

    def warm_up(self, node: Node) -> None:
        """malloc keeps a cache for each link's thread, which takes dozens of peers to fill."""
        for _ in range(30):
            node.reload()
            node.restart_crowd()
            self.wait_until_whole()

    def play(self, dice: random.Random, late: bool, directory: Path) -> Round:
        # A leak shows only in a long life, so each switch is spared for half of the run.
        victim, how = self.nodes[late], dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
        for node in self.nodes:
            if len(node.switch.lives[-1].mib) == self.WARM_UP:
                self.warm_up(node)
        events = self.events(dice)
        name = dice.choice([*events, *[f"switch {victim.name}"] * 3])
        tester = Part([rig.APPS / "vecnet-pktgen", *links("a/tester", "b/tester"), "--measure",
                       "--size", "imix", "--rate", self.rate], directory, 2)
        before = self.at_rest()
        with contextlib.ExitStack() as stack, contextlib.ExitStack() as tcp:
            stack.callback(tester.discard)
            tester.start()
            self.start_tcp(tcp)
            self.await_traffic(tester)
            if name in events:
                events[name]()
            else:
                victim.restart_switch(how, dice.uniform(0, 0.5))
            if name == "container":
                tcp.close()
                self.start_tcp(tcp)
            self.await_traffic(tester)
            report = tester.end(signal.SIGTERM)

        own, shared = (now - then for now, then in zip(self.at_rest(), before))
        measure = report["measure"]
        own += drops(report["ports"])
        unaccounted = max(measure["lost"] - own - shared, 0)
        killed = name not in events and how == signal.SIGKILL
        bound = (BURST + NIC_RINGS) * len(victim.nics) * killed
        # A flow moves to the other member when one fails, and may overtake what that one holds.
        moved = name == "cable" or name not in events
        faults = [text for wrong, text in [
            (unaccounted > bound, f"{unaccounted} frames unaccounted for, not 0 to {bound}"),
            (own > measure["lost"], f"{own} drops were counted, of {measure['lost']} lost"),
            (measure["duplicated"], "frames were duplicated"),
            (measure["reordered"] and not moved, "frames were reordered")] if wrong]
        return Round(name, "" if name in events else how.name, measure["sent"],
                     measure["received"], measure["lost"] - unaccounted, unaccounted, bound, 0,
                     faults)
