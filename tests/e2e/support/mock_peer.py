# SPDX-License-Identifier: BSD-3-Clause
"""A vecring client written from docs/protocol.md alone, which can be told to break any rule."""

import fcntl
import mmap
import os
import socket
import struct

from lab import PATIENCE, wait_for

HELLO, MEMORY, READY, REFUSE = 1, 2, 3, 4
BUSY, VERSION, INVALID, RESOURCES = 1, 2, 3, 4
UNKNOWN = 99
F_SEAL_FUTURE_WRITE = 0x10
SEALS = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | F_SEAL_FUTURE_WRITE
MESSAGE = struct.Struct("<4sHHHHIQHHIII")
LINES, CONTROL, CONSUMER = 1024, 32768, 16384


def message(kind, magic=b"VRNG", versions=(1, 1), rings=1, queues=1, lines=LINES, longest=65535):
    return MESSAGE.pack(magic, kind, 0, *versions, 1, 0, rings, queues, lines, longest, 0)


class Peer:
    def __init__(self, path, rings=1, lines=LINES):
        self.rings, self.lines = rings, lines
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.settimeout(PATIENCE)
        if error := self.socket.connect_ex(str(path)):
            self.socket.close()
            raise OSError(error, os.strerror(error))
        self.descriptors, self.maps = [], []
        self.head = self.frames = 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()
        for mapping in self.maps:
            mapping.close()
        for descriptor in self.descriptors:
            os.close(descriptor)

    def send(self, data, descriptors=()):
        try:
            socket.send_fds(self.socket, [data], descriptors)
        except ConnectionError:
            pass  # receive() will tell why

    def hello(self):
        self.send(message(HELLO, rings=self.rings, lines=self.lines))
        return self

    def receive(self):
        """The fields of a message and its descriptors, or None at the end."""
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, 64, 66)
        except ConnectionResetError:
            return self.receive()
        self.descriptors += descriptors
        return (MESSAGE.unpack(data), descriptors) if data else None

    def refusal(self):
        """Wait to be hung up on. Returns the reason given, if any."""
        reason = None
        while received := self.receive():
            if received[0][1] == REFUSE:
                reason = received[0][2]
                self.limits = {"rings": received[0][7], "lines": received[0][9]}
        return reason

    def map(self, descriptor, access=mmap.ACCESS_READ):
        self.maps.append(mmap.mmap(descriptor, 0, access=access))
        return self.maps[-1]

    def memory(self, size, seals=SEALS, sparse=False):
        descriptor = os.memfd_create("mock", os.MFD_ALLOW_SEALING)
        self.descriptors.append(descriptor)
        os.ftruncate(descriptor, size)
        os.posix_fallocate(descriptor, 0, 1 if sparse else size)
        mapping = self.map(descriptor, mmap.ACCESS_WRITE)
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, seals)
        return descriptor, mapping

    def own_descriptors(self, size=None, seals=SEALS, control_seals=SEALS, sparse=False):
        control, self.control = self.memory(CONTROL, control_seals)
        ring, self.ring = self.memory(size or self.rings * self.lines * 64, seals, sparse)
        bells = [[end.detach() for end in socket.socketpair()] for _ in range(self.rings)]
        self.bell = bells[0][0]
        os.set_blocking(self.bell, False)
        self.descriptors += [end for pair in bells for end in pair]
        return [control, ring, *(theirs for _, theirs in bells)]

    def greet(self):
        """As far as the other side's memory."""
        assert self.hello().receive()[0][:2] == (b"VRNG", HELLO)
        fields, self.given = self.receive()
        assert fields[1] == MEMORY
        self.their_control = self.map(self.given[0])
        self.their_ring = self.map(self.given[1]) if self.given[1:] else None
        return self

    def connect(self):
        self.greet().send(message(MEMORY), self.own_descriptors())
        assert self.receive()[0][1] == READY
        self.send(message(READY))
        return self

    def store(self, offset, lines, frames):
        """One 8-byte write, and then the bell in case the other side sleeps."""
        with memoryview(self.control).cast("Q") as words:
            words[offset // 8] = frames % 2**32 << 32 | lines % 2**32
        try:
            os.write(self.bell, b"!")
        except (ConnectionError, BlockingIOError):
            pass

    def write_group(self, frames, lengths=None):
        lengths = lengths or [len(frame) for frame in frames]
        data = b"".join(struct.pack("<H14x", length) for length in lengths).ljust(64, b"\0")
        data += b"".join(frame + bytes(-len(frame) % 64) for frame in frames)
        for at in range(0, len(data), 64):
            start = self.head % self.lines * 64
            self.ring[start:start + 64] = data[at:at + 64]
            self.head += 1
        self.frames += len(frames)

    def publish(self):
        self.store(0, self.head, self.frames)

    def deliver(self, frame):
        """Send a frame, and wait until the other side has read it."""
        self.write_group([frame])
        self.publish()
        wait_for(lambda: self.their_cursor(CONSUMER)[1] == self.frames, "the frame to be read")

    def their_cursor(self, offset=0):
        return struct.unpack_from("<II", self.their_control, offset)

    def read_frames(self, count):
        """The first frames of their ring, each with the rest of its last line."""
        wait_for(lambda: self.their_cursor()[1] >= count, f"{count} frames")
        frames, at = [], 0
        while len(frames) < count:
            lengths, at = struct.unpack_from("<" + "H14x" * 4, self.their_ring, at), at + 64
            for length in filter(None, lengths):
                end = at + length + -length % 64
                frames.append((self.their_ring[at:at + length], self.their_ring[at + length:end]))
                at = end
        return frames
