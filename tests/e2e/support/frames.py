# SPDX-License-Identifier: BSD-3-Clause
"""Frames of the kinds that the tests send."""

import socket
import struct

BROADCAST = "ff:ff:ff:ff:ff:ff"


def ethernet(destination, kind, payload, tags=(), source="02:00:00:00:00:99"):
    header = bytes.fromhex((destination + source).replace(":", ""))
    header += b"".join(struct.pack("!HH", 0x8100, tag) for tag in tags)
    return (header + struct.pack("!H", kind) + payload).ljust(60, b"\0")


def ones_sum(data):
    return int.from_bytes(data + b"\0" * (len(data) % 2), "big") % 0xFFFF


def packed(address):
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


def ip(destination, protocol, payload, address="10.0.0.1", tags=(), source=None):
    ends = packed(source or ("fd00::99" if ":" in address else "10.0.0.99")) + packed(address)
    if ":" in address:
        header = struct.pack("!IHBB", 6 << 28, len(payload), protocol, 255) + ends
        return ethernet(destination, 0x86DD, header + payload, tags)
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(payload), 1, 0x4000, 255, protocol)
    header = start + struct.pack("!H", -ones_sum(start + ends) % 0xFFFF) + ends
    return ethernet(destination, 0x0800, header + payload, tags)


def udp(port, payload=b"payload"):
    return struct.pack("!4H", 40000, port, 8 + len(payload), 0) + payload


def tcp(source, destination, payload=b"", checksum=0):
    return struct.pack("!HHIIBBHHH", source, destination, 1, 1, 0x50, 0x18, 1000, checksum,
                       0) + payload


def arp(target, tags=()):
    return ethernet(BROADCAST, 0x0806, struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1)
                    + bytes.fromhex("020000000099") + packed("10.0.0.99") + bytes(6)
                    + packed(target), tags)
