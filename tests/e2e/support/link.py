# SPDX-License-Identifier: BSD-3-Clause
"""One end of a link, through libvecring."""

import ctypes
import math
import time

SEND_TIMEOUT = 60


class Frame(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("len", ctypes.c_size_t)]


class Link:
    def __init__(self, library, name):
        self.library = ctypes.CDLL(str(library))
        self.library.vecring_open.restype = ctypes.c_void_p
        self.library.vecring_is_up.restype = ctypes.c_bool
        self.handle = ctypes.c_void_p(
            self.library.vecring_open(name.encode(), None, ctypes.c_size_t(0)))
        assert self.handle, f"cannot open {name}"

    def is_up(self):
        return self.library.vecring_is_up(self.handle)

    def receive(self, most=math.inf):
        """All that has come, unless that is more."""
        found, frames = (Frame * 256)(), []
        while count := self.library.vecring_receive(
                self.handle, found, min(len(found), most - len(frames))):
            frames += [ctypes.string_at(frame.data, frame.len) for frame in found[:count]]
        return frames

    def send(self, *frames):
        for data in frames:
            frame = Frame(ctypes.cast(data, ctypes.c_void_p), len(data))
            deadline = time.monotonic() + SEND_TIMEOUT
            while not self.library.vecring_send(self.handle, ctypes.byref(frame), 1):
                assert time.monotonic() < deadline, "nobody reads the link"
                time.sleep(0.001)

    def close(self):
        self.library.vecring_close(self.handle)
        self.handle = None
