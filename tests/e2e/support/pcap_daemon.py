# SPDX-License-Identifier: BSD-3-Clause
"""Usage: pcap_daemon.py DEVICE exit|stay|drop-root

A libpcap program that opens a link and forks. The child sends back the first frame that it gets.
"""

import ctypes
import os
import select
import sys
from ctypes import byref, c_char_p, c_int, c_void_p

lib, error = ctypes.CDLL(None), ctypes.create_string_buffer(256)
lib.pcap_open_live.restype, lib.pcap_geterr.restype = c_void_p, c_char_p
pcap = c_void_p(lib.pcap_open_live(sys.argv[1].encode(), 0, 0, 0, error))
lib.pcap_setnonblock(pcap, 1, error)
descriptor = lib.pcap_get_selectable_fd(pcap)


def echo(name):
    header, data, events = ctypes.POINTER(c_int * 6)(), c_void_p(), select.epoll()
    events.register(descriptor, select.EPOLLIN)
    while events.poll(60):
        if (count := lib.pcap_next_ex(pcap, byref(header), byref(data))) < 0:
            assert lib.pcap_sendpacket(pcap, bytes(60), 60) < 0
            print(name, "failed:", lib.pcap_geterr(pcap).decode(), flush=True)
            return
        if count:
            assert lib.pcap_sendpacket(pcap, data, header[0][4]) == 0
            return
        print(name, "waits", flush=True)


echo("parent")
if os.fork() == 0:
    if sys.argv[2] == "drop-root":
        os.setgid(65534)
        os.setuid(65534)
    echo("child")
    lib.pcap_close(pcap)
    print("child ends", flush=True)
elif sys.argv[2] == "stay":
    assert os.wait()[1] == 0
    echo("parent")
else:
    os._exit(0)
