#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Write a pcap file of UDP frames with mixed lengths and random contents, the same each time."""

import argparse
import random
import struct
from pathlib import Path
from typing import Iterable, Sequence

HEADERS = 42


def udp_frame(length: int, rng: random.Random, destination: bytes = b"\2\0\0\0\0\2") -> bytes:
    ip = struct.pack("!BBHHHBBH4B4B", 0x45, 0, length - 14, 0, 0, 64, 17, 0,
                     198, 18, 0, 1, 198, 19, 0, 1)
    checksum = -sum(struct.unpack("!10H", ip)) % 0xFFFF
    udp = struct.pack("!4H", rng.randrange(49152, 65536), 9, length - 34, 0)
    return (destination + b"\2\0\0\0\0\1\x08\0" + ip[:10] + struct.pack("!H", checksum) + ip[12:]
            + udp + rng.randbytes(length - HEADERS))


def udp_frames(lengths: Iterable[int]) -> list[bytes]:
    rng = random.Random(1)
    return [udp_frame(length, rng) for length in lengths]


def mixed_frames(count: int) -> list[bytes]:
    """Half are short, as on a real link. The rest have any length up to 1514."""
    rng = random.Random(2)
    return udp_frames(rng.randint(60, rng.choice((68, 1514))) for _ in range(count))


def imix_frames(count: int) -> list[bytes]:
    """Simple IMIX: 64, 594 and 1518 bytes with the FCS, in shares of 7, 4 and 1, shuffled."""
    lengths = (([60] * 7 + [590] * 4 + [1514]) * (count // 12 + 1))[:count]
    random.Random(3).shuffle(lengths)
    return udp_frames(lengths)


def write_pcap(path: Path, frames: Sequence[bytes], microseconds: Sequence[int] = ()) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, 1))
        for frame, time in zip(frames, microseconds or range(len(frames))):
            file.write(struct.pack("<IIII", *divmod(time, 10**6), len(frame), len(frame)) + frame)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--count", type=int, default=10000)
    parser.add_argument("--imix", action="store_true", help="use the three IMIX lengths")
    options = parser.parse_args()
    write_pcap(options.file, (imix_frames if options.imix else mixed_frames)(options.count))
