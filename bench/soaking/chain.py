# SPDX-License-Identifier: BSD-3-Clause
"""All of vecnet at once, in parts that can be restarted. Each arrow is a link.

    wire -> switch -> container one -> switch -> container two -> switch -> wire
              |  \\--> capture, by the mirror
            vEth0 <-> vecnet-kni, in another namespace

VLANs make the switch's ports into that chain. Every part pushes back, so none drops by choice.
"""

import contextlib
import os
import random
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

from harness import rig
from soaking.parts import BURST, Part, Round, drops, links

CHAIN = ["wire/in", "one/in", "one/out", "two/in", "two/out", "wire/out"]
MIRROR = len(CHAIN) + 2  # the port's number, after the bridge's and the kernel's
BUFFER_MIB, SNAPLEN = 4, 32
RECORD = 16 + SNAPLEN  # bytes in a pcap file
PATIENT = ["--push-back", 3600, "--burst", BURST]
CAPTURE_BOUND = ((BUFFER_MIB + 2) << 20) // RECORD + BURST  # its worker has 2 MiB too

Ports = dict[str, list[Any]]


class Tally:
    """Counts the records that each life of the capture writes, without keeping them."""

    def __init__(self, stack: contextlib.ExitStack, path: Path) -> None:
        os.mkfifo(path)
        self.path = path
        self.counter: subprocess.Popen[bytes] | None = None
        stack.callback(lambda: self.counter.kill() if self.counter else None)

    def begin(self) -> None:
        self.counter = subprocess.Popen(["wc", "-c", self.path], stdout=subprocess.PIPE)

    def end(self) -> int:
        assert self.counter
        return (int(self.counter.communicate()[0].split()[0]) - 24) // RECORD


class Deployment:
    SETTLING = 5  # rounds in which a new process may still touch memory for the first time

    def __init__(self, stack: contextlib.ExitStack, scratch: Path, rate: str) -> None:
        def raise_host(home: rig.Namespace, number: int) -> Callable[[], object]:
            return lambda: home.run("sysctl -qe net.ipv6.conf.vEth0.disable_ipv6=1;"
                                    f"ip address add 192.0.2.{number}/24 dev vEth0;"
                                    f"ip link set vEth0 up address 02:00:00:00:02:0{number}")

        scratch.chmod(0o755)
        os.environ["VECRING_DIR"] = str(scratch / "links")
        self.host, guest = rig.Namespace(stack), rig.Namespace(stack)
        self.tally = Tally(stack, scratch / "mirror.pcap")
        chain = [f"{name},master,owner=nobody,vlan={1 + number // 2}"
                 for number, name in enumerate(CHAIN)]
        self.parts = {
            "switch": Part([*self.host.enter, rig.APPS / "vecnet-l2fwd", "--mode", "switch",
                            "--kni", *PATIENT, *links(*chain, "bridge/eth0,master,vlan=9"),
                            "--port-options", "vEth0,vlan=9", "--mirror-filter", "udp",
                            "--mirror", "vecring:switch/mirror,master"],
                           scratch / "switch", MIRROR + 1, len(CHAIN), len(CHAIN) // 2,
                           set_up=raise_host(self.host, 1)),
            "capture": Part([rig.APPS / "vecnet-capture", *links("switch/mirror"), "-s", SNAPLEN,
                             "--buffer", BUFFER_MIB, "-w", self.tally.path, "--burst", BURST],
                            scratch / "capture", 1, prepare=self.tally.begin),
            "bridge": Part([*guest.enter, rig.APPS / "vecnet-kni", *links("bridge/eth0")],
                           scratch / "bridge", 1, set_up=raise_host(guest, 2))}
        for name in ("one", "two"):
            home = scratch / f"container-{name}"
            if subprocess.run([rig.ROOT / "scripts" / "make-container.sh", home, name]).returncode:
                raise rig.BenchError("cannot make a container")
            self.parts[name] = Part(["vecnet-l2fwd", *PATIENT, *links(f"{name}/in", f"{name}/out")],
                                    scratch / name, 2, 2, 1, home)
        for part in self.parts.values():
            stack.callback(part.discard)
            part.start()
        rig.wait_for(self.is_whole, "the deployment to come up", 60)
        self.rate, self.ports = rate, at_rest(self)

    def play(self, dice: random.Random, late: bool, directory: Path) -> Round:
        # A leak shows only in a long life, so the parts take turns at being spared.
        spared = ["switch"] if late else ["two", "capture", "bridge"]
        name = dice.choice([each for each in self.parts if each not in spared])
        how = dice.choice([signal.SIGKILL] * 3 + [signal.SIGTERM])
        result, self.ports = restart(self, name, how, self.rate, dice, self.ports, directory)
        return result

    def is_whole(self) -> bool:
        ping = [*self.host.enter, "ping", "-c", "1", "-W", "0.2", "192.0.2.2"]
        return (all(part.is_connected() for name, part in self.parts.items() if name != "switch")
                and subprocess.run(ping, stdout=subprocess.DEVNULL).returncode == 0)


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


def restart(deployment: Deployment, name: str, how: signal.Signals, rate: str,
            dice: random.Random, before: Ports, directory: Path) -> tuple[Round, Ports]:
    def await_traffic() -> None:
        rig.wait_for(deployment.is_whole, "every link to be up, and a ping's reply", 60)
        so_far = wire.process.ask("/vecnet/port,1")["rx_packets"]
        rig.wait_for(lambda: wire.process.ask("/vecnet/port,1")["rx_packets"] > so_far, "frames")

    wire = Part([rig.APPS / "vecnet-pktgen", *links(CHAIN[0], CHAIN[-1]), "--measure", "--size",
                 "imix", "--rate", rate, "--link-wait", 0], directory, 2)
    victim = deployment.parts[name]
    with contextlib.ExitStack() as stack:
        stack.callback(wire.discard)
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
