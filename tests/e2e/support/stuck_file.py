# SPDX-License-Identifier: BSD-3-Clause
"""Usage: stuck_file.py SOCKET DIRECTORY

Pass a link's master a FUSE file whose server never lets it be closed. Run it in a mount namespace.
"""

import ctypes
import os
import stat
import struct
import sys
import threading

from mock_peer import UNKNOWN, Peer, message

LOOKUP, OPEN, RELEASE, FLUSH, INIT = 1, 14, 18, 25, 26
REQUEST = struct.Struct("<IIQQIIII")
ENOSYS = -38
REPLIES = {
    INIT: struct.pack("<IIIIHHI", 7, 22, 0, 0, 1, 1, 4096),
    LOOKUP: struct.pack("<4Q2I6Q10I", 2, 0, 60, 60, 0, 0, 2, *[0] * 8, stat.S_IFREG | 0o444, 1,
                        *[0] * 5),
    OPEN: bytes(16), FLUSH: b"", RELEASE: b"",
}


def serve(device):
    while True:
        _, kind, unique, _, _, _, pid, _ = REQUEST.unpack_from(os.read(device, 1 << 17))
        if kind == FLUSH and pid != os.getpid():
            print("holding a close", flush=True)
            continue
        reply = REPLIES.get(kind, b"")
        os.write(device, struct.pack("<IiQ", 16 + len(reply), 0 if kind in REPLIES else ENOSYS,
                                     unique) + reply)


def main(path, directory):
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
    assert ctypes.CDLL(None).mount(b"stuck", directory.encode(), b"fuse", 0, options.encode()) == 0
    server = threading.Thread(target=serve, args=[device])
    server.start()
    with Peer(path) as peer:
        peer.connect()
        file = os.open(f"{directory}/file", os.O_RDONLY)
        peer.send(message(UNKNOWN), [file])
        os.close(file)
        server.join()


main(*sys.argv[1:])
