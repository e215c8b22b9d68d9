# SPDX-License-Identifier: BSD-3-Clause
"""The soak's programs, which can be ended and started again, and the record of each round."""

import contextlib
import json
import os
import re
import signal
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Sequence

from harness import rig

BURST = 64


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


def links(*names: str) -> list[str]:
    return [word for name in names for word in ("-i", f"vecring:{name}")]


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

    def discard(self) -> None:
        if self.lives and self.process.process.returncode is None:
            self.process.stop()

    def read_ports(self) -> list[Any]:
        return [self.process.ask(f"/vecnet/port,{number}") for number in range(self.ports)]

    def is_connected(self) -> bool:
        return all(port["link"] == "up" for port in self.read_ports())

    def note_resources(self) -> None:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        held = re.findall(r"(?:RssAnon|RssShmem|HugetlbPages):\s*(\d+)", status)
        self.lives[-1].mib.append(sum(map(int, held)) / 1024)
        # The least of a few, since it opens some for a moment, such as that of the last query.
        self.lives[-1].descriptors.append(min(self.count_descriptors() for _ in range(5)))

    def count_descriptors(self) -> int:
        targets = []
        for each in Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(each))
        # Each link opens one inotify descriptor when it first loses a peer, and keeps it.
        return len(targets) - min(targets.count("anon_inode:inotify"), self.ports)
