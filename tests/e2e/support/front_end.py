# SPDX-License-Identifier: BSD-3-Clause
"""The least of a vhost-user guest: it only sends, and costs so little that there can be many."""

import mmap
import os
import socket
import struct

SET_FEATURES, SET_MEM_TABLE = 2, 5
RING_SIZE, RING_ADDRESSES, RING_KICK, RING_CALL = 8, 9, 12, 13
FEATURES = 1 << 0 | 1 << 11 | 1 << 29 | 1 << 32  # CSUM, HOST_TSO4, EVENT_IDX and VERSION_1
SLOTS, SLOT, MEMORY = 256, 65536, 18 << 20  # as many as QEMU's rings have
BASE = 1 << 20  # of its memory, in the addresses that it gives
AVAILABLE, USED, RING = 4096, 8192, 12288  # offsets in a ring, and its size
SENDING, BUFFERS = RING, 2 * RING


class FrontEnd:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.kick, self.sent = os.eventfd(0, os.EFD_NONBLOCK), 0
        memory = os.memfd_create("guest")
        os.ftruncate(memory, MEMORY)
        self.memory = mmap.mmap(memory, MEMORY)
        self.tell(SET_FEATURES, struct.pack("Q", FEATURES))
        self.tell(SET_MEM_TABLE, struct.pack("5Q", 1, BASE, MEMORY, BASE, 0), memory)
        os.close(memory)
        for ring, at in enumerate((BASE, BASE + SENDING)):
            self.tell(RING_SIZE, struct.pack("II", ring, SLOTS))
            self.tell(RING_ADDRESSES,
                      struct.pack("II4Q", ring, 0, at, at + USED, at + AVAILABLE, 0))
            self.tell(RING_CALL, struct.pack("Q", ring | 0x100))  # with no descriptor
            self.tell(RING_KICK, struct.pack("Q", ring), self.kick)

    def tell(self, request, payload, *descriptors):
        socket.send_fds(self.socket, [struct.pack("III", request, 1, len(payload)) + payload],
                        descriptors)

    def send(self, *frames, header=bytes(12)):
        """As Linux does, it kicks only if the switch has asked for that. None is a bad slot."""
        before = self.sent
        for frame in frames:
            slot, data = self.sent % SLOTS, header + frame if frame else b"\0"
            at = BUFFERS + slot * SLOT
            self.memory[at:at + len(data)] = data
            struct.pack_into("QIHH", self.memory, SENDING + 16 * slot, BASE + at, len(data), 0, 0)
            struct.pack_into("H", self.memory, SENDING + AVAILABLE + 4 + 2 * slot, slot)
            self.sent += 1
        # Not pack_into(), which first writes zeros.
        memoryview(self.memory).cast("H")[(SENDING + AVAILABLE + 2) // 2] = self.sent
        os.sched_yield()  # for its barrier
        if before <= struct.unpack_from("H", self.memory, SENDING + USED + 4 + 8 * SLOTS)[0]:
            os.eventfd_write(self.kick, 1)

    def is_read(self):
        return struct.unpack_from("H", self.memory, SENDING + USED + 2)[0] == self.sent

    def close(self):
        if not self.memory.closed:
            self.socket.close()
            self.memory.close()
            os.close(self.kick)
