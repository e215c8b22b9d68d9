# SPDX-License-Identifier: BSD-3-Clause
"""A device under test: it passes frames from link t/in to t/out, with faults to order."""

import argparse
import time
from collections import deque

import frames
from link import Link


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("library")
    for name in ("--drop", "--duplicate", "--swap", "--strays", "--reflect"):
        parser.add_argument(name, type=int, nargs="*", default=[], help="frames' numbers")
    parser.add_argument("--cut", type=int, nargs="*", default=[], help="those that lose a byte")
    parser.add_argument("--delay", type=float, default=0)
    parser.add_argument("--hold", type=float, default=0, help="the dropped ones, for so long")
    parser.add_argument("--police", type=float, nargs=2, metavar=("PPS", "BURST"))
    options = parser.parse_args()
    source, sink = (Link(options.library, f"vecring:t/{name},master") for name in ("in", "out"))
    queue, held, number, swapped, tokens, last = deque(), deque(), -1, [], 0, 0
    print("ready", flush=True)
    while True:
        for frame in source.receive():
            number += 1
            frame = frame[:-1] if number in options.cut else frame
            out = [frame] * (1 + (number in options.duplicate)) + swapped
            swapped = [out.pop(0)] if number in options.swap else []
            if number in options.drop:
                held.extend([(time.monotonic() + options.hold, frame)] * bool(options.hold))
                out = []
            if number in options.reflect:
                source.send(frame)
            if number in options.strays:
                out += [frames.arp("10.9.9.9"), frames.ip(frames.BROADCAST, 17, frames.udp(9))]
            if options.police:
                # By the frame's own stamp, so that a stall of this process changes nothing.
                sent = int.from_bytes(frame[45:50], "big")
                tokens = min(tokens + (sent - last) % 2**40 * options.police[0] / 1e9,
                             options.police[1])
                out, tokens, last = (out, tokens - 1, sent) if tokens >= 1 else ([], tokens, sent)
            queue.extend((time.monotonic() + options.delay, each) for each in out)
        for waiting in (queue, held):
            while waiting and waiting[0][0] <= time.monotonic():
                sink.send(waiting.popleft()[1])
        time.sleep(0.0001)


if __name__ == "__main__":
    main()
