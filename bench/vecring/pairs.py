# SPDX-License-Identifier: BSD-3-Clause
"""The two ends of a link under test. They stay connected, and run only while being sampled."""

import contextlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from harness import rig


@dataclass(frozen=True)
class End:
    """A command. In its words, {dir} is the pair's own directory."""

    command: Sequence[object]
    go: str = ""  # typed once the link is up
    container: Path | None = None


def million_a_second(frames: float, seconds: float) -> float:
    return frames / seconds / 1e6


@dataclass(frozen=True)
class Contender:
    name: str
    family: str  # "ours" is compared with the best of each other family
    sender: End
    receiver: End
    sender_listens: bool = False
    size: int | None = None  # of each frame
    duplex: bool = False  # judged by its slower direction
    figure: Callable[[float, float], float] = million_a_second


class Pair:
    def __init__(self, stack: contextlib.ExitStack, contender: Contender, directory: Path) -> None:
        def start(role: str, end: End) -> rig.Process:
            command = [str(word).replace("{dir}", str(directory)) for word in end.command]
            process = rig.Process(command, directory / role, end.container)
            return stack.enter_context(contextlib.closing(process))

        directory.mkdir()
        self.figure, self.duplex = contender.figure, contender.duplex
        # A peer's server has its socket before it has telemetry, so its client will find it.
        if contender.sender_listens:
            self.sender = start("sender", contender.sender)
        self.receiver = start("receiver", contender.receiver)
        if not contender.sender_listens:
            self.sender = start("sender", contender.sender)

        for process, end in [(self.receiver, contender.receiver), (self.sender, contender.sender)]:
            if end.go:
                rig.wait_for(lambda: self.sender.is_up() and self.receiver.is_up(), "the link")
                process.type(end.go)
        rig.wait_for(lambda: self.receiver.received() > 50000, f"traffic on {contender.name}")
        # testpmd falls back to 64 bytes when it dislikes a size.
        if contender.size:
            stats = self.receiver.ask("/ethdev/stats,0")
            if abs((size := stats["ibytes"] / stats["ipackets"]) / contender.size - 1) > 0.05:
                raise rig.BenchError(f"{contender.name} carries {size:.0f} B, not {contender.size}")
        self.pause()

    def pause(self) -> None:
        self.sender.pause()
        self.receiver.pause()

    def resume(self) -> None:
        self.receiver.resume()
        self.sender.resume()

    def sample(self) -> float:
        self.resume()
        time.sleep(rig.WARM_UP)
        ends = [self.receiver, self.sender] if self.duplex else [self.receiver]
        first = [(end.received(), time.monotonic()) for end in ends]
        time.sleep(rig.SAMPLE)
        last = [(end.received(), time.monotonic()) for end in ends]
        self.pause()
        return min(self.figure(max(new[0] - old[0], 1), new[1] - old[1])
                   for old, new in zip(first, last))
