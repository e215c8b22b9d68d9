# SPDX-License-Identifier: BSD-3-Clause
"""All of vecnet at once, in parts that can be restarted. Each arrow is a link.

    wire -> switch -> container one -> switch -> container two -> switch -> wire
              |  \\--> capture, by the mirror
            vEth0 <-> vecnet-kni, in another namespace

VLANs make the switch's ports into that chain. Every part pushes back, so none drops by choice.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Sequence

import rig

BURST = 64
CHAIN = ["wire/in", "one/in", "one/out", "two/in", "two/out", "wire/out"]
MIRROR = len(CHAIN) + 2  # the port's number, after the bridge's and the kernel's
BUFFER_MIB, SNAPLEN = 4, 32
RECORD = 16 + SNAPLEN  # bytes in a pcap file
PATIENT = ["--push-back", 3600, "--burst", BURST]


@dataclass
class Life:
    """What one process held, each time that the deployment was at rest."""

    mib: list[float] = field(default_factory=list)
    descriptors: list[int] = field(default_factory=list)


@dataclass
class Part:
    command: Sequence[object]
    directory: Path
    ports: int
    chain_ports: int = 0  # the first few
    chain_inputs: int = 0
    container: Path | None = None
    prepare: Callable[[], object] = lambda: None
    set_up: Callable[[], object] = lambda: None
    lives: list[Life] = field(default_factory=list)
    process: rig.Process = field(init=False)

    def start(self) -> None:
        self.directory.mkdir(exist_ok=True)
        self.prepare()
        self.process = rig.Process([*self.command, "--instance", "part", "-T", 0, "--json", "-"],
                                   self.directory / str(len(self.lives)), self.container)
        self.lives.append(Life())
        rig.wait_for(self.is_ready, "a part to be ready", 60)
        self.set_up()

    def is_ready(self) -> bool:
        self.process.ask("/info")  # which shows the log of one that has failed
        return "ready\n" in self.process.log.read_text()

    def end(self, how: signal.Signals) -> Any:
        """Returns its report, or for a kill the last that is known of its ports."""
        ports = self.read_ports()
        os.kill(self.process.pid, how)
        rig.wait_for(lambda: self.process.process.poll() is not None, "a part to end", 60)
        status = self.process.process.returncode
        self.process.close()
        if how == signal.SIGKILL:
            return {"ports": ports}
        log = self.process.log.read_text()
        report = re.search(r"^\{.*^\}", log, re.MULTILINE | re.DOTALL)
        if status or not report:
            raise rig.BenchError(f"{self.command} did not stop cleanly:\n{log}")
        return json.loads(report[0])

    def read_ports(self) -> list[Any]:
        return [self.process.ask(f"/vecnet/port,{number}") for number in range(self.ports)]

    def is_connected(self) -> bool:
        return all(port["link"] == "up" for port in self.read_ports())

    def note_resources(self) -> None:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        held = re.findall(r"(?:RssAnon|RssShmem|HugetlbPages):\s*(\d+)", status)
        self.lives[-1].mib.append(sum(map(int, held)) / 1024)
        # Each link opens one inotify descriptor when it first loses a peer, and keeps it.
        targets = [os.readlink(each) for each in Path(f"/proc/{self.process.pid}/fd").iterdir()]
        watching = min(targets.count("anon_inode:inotify"), self.ports)
        self.lives[-1].descriptors.append(len(targets) - watching)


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


def links(*names: str) -> list[str]:
    return [word for name in names for word in ("-i", f"vecring:{name}")]


class Deployment:
    def __init__(self, stack: contextlib.ExitStack, scratch: Path) -> None:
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
            stack.callback(self.discard, part)
            part.start()

    @staticmethod
    def discard(part: Part) -> None:
        if part.lives and part.process.process.returncode is None:
            part.process.stop()

    def is_whole(self) -> bool:
        ping = [*self.host.enter, "ping", "-c", "1", "-W", "0.2", "192.0.2.2"]
        return (all(part.is_connected() for name, part in self.parts.items() if name != "switch")
                and subprocess.run(ping, stdout=subprocess.DEVNULL).returncode == 0)
