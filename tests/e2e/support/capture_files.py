# SPDX-License-Identifier: BSD-3-Clause
"""Capture files made by hand, for what no tool writes."""

import struct


def write_records(path, records, link_type=1, order="<", nano=False):
    """Each record is its time in milliseconds, its bytes, and perhaps another wire length."""
    data = struct.pack(order + "IHHiIII", 0xA1B23C4D if nano else 0xA1B2C3D4, 2, 4, 0, 0, 262144,
                       link_type)
    for when, frame, *length in records:
        data += struct.pack(order + "IIII", when // 1000, when % 1000 * (10**6 if nano else 1000),
                            len(frame), *length or [len(frame)]) + frame
    path.write_bytes(data)


def padded(data):
    return data + bytes(-len(data) % 4)


def block(kind, body, options=None):
    body = padded(body) + b"".join(struct.pack("<HH", code, len(value)) + padded(value)
                                   for code, value in (options or {}).items())
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def section():
    return block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))


def interface(options=None):
    return block(1, struct.pack("<II", 1, 0), options)


def packet(frame, when=0, options=None):
    return block(6, struct.pack("<5I", 0, *divmod(when, 2**32), len(frame), len(frame)) + frame,
                 options)
