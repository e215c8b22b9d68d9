# SPDX-License-Identifier: BSD-3-Clause
"""Usage: forking_master.py LIBRARY NAME

A libvecring master that forks for each frame. The children live until standard input ends.
"""

import ctypes
import os
import select
import sys

from link import Link

link = Link(*sys.argv[1:])
descriptor = link.library.vecring_fd(link.handle, 0)
print("ready", flush=True)
while select.select([descriptor], [], []):
    for frame in link.receive():
        if os.fork() != 0:
            link.send(frame)
            continue
        status = ctypes.create_string_buffer(512)
        link.library.vecring_status(link.handle, status, ctypes.c_size_t(len(status)))
        assert not link.is_up() and not link.receive()
        print("child:", status.value.decode(), flush=True)
        sys.stdin.read()
        link.close()
        os._exit(0)
