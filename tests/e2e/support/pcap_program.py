# SPDX-License-Identifier: BSD-3-Clause
"""A libpcap program that holds both ends of a link, and checks each call's contract."""

import ctypes
import select
import threading
import time
from ctypes import byref, c_char_p, c_int, c_long, c_size_t, c_uint, c_void_p

BREAK, NOT_ACTIVATED, ACTIVATED = -2, -3, -4


class Header(ctypes.Structure):
    _fields_ = [("seconds", c_long), ("fraction", c_long), ("caplen", c_uint), ("len", c_uint)]


Callback = ctypes.CFUNCTYPE(None, c_void_p, ctypes.POINTER(Header), c_void_p)
lib, error, got = ctypes.CDLL(None), ctypes.create_string_buffer(256), []
lib.pcap_create.restype = lib.pcap_open_live.restype = lib.pcap_next.restype = c_void_p
lib.pcap_geterr.restype = c_char_p
keep = Callback(lambda _, header, data: got.append(ctypes.string_at(data, header[0].caplen)))


def frame(mark, size=60):
    return bytes([mark]) * size


def inject(*frames):
    for each in frames:
        assert lib.pcap_inject(sender, each, c_size_t(len(each))) == len(each)


assert not lib.pcap_open_live(b"vecring:t/../x", 0, 0, 0, error) and b"bad link" in error.value
sender = c_void_p(lib.pcap_open_live(b"vecring:t/l,master,lines=64", 0, 0, 0, error))
assert lib.pcap_sendpacket(sender, frame(1), 60) == -1 and b"nobody" in lib.pcap_geterr(sender)

pcap = c_void_p(lib.pcap_create(b"vecring:t/l", error))
assert lib.pcap_dispatch(pcap, 1, keep, None) == NOT_ACTIVATED
assert lib.pcap_set_snaplen(pcap, 100) == lib.pcap_set_timeout(pcap, 50) == 0
assert lib.pcap_set_tstamp_precision(pcap, 1) == lib.pcap_activate(pcap) == 0
assert lib.pcap_set_snaplen(pcap, 1) == lib.pcap_activate(pcap) == ACTIVATED
assert (lib.pcap_datalink(pcap), lib.pcap_snapshot(pcap)) == (1, 100)

header, data, started = ctypes.POINTER(Header)(), c_void_p(), time.monotonic()
assert lib.pcap_next_ex(pcap, byref(header), byref(data)) == 0
assert time.monotonic() - started >= 0.05

before = time.time()
inject(frame(1, 300), frame(2))
assert lib.pcap_next_ex(pcap, byref(header), byref(data)) == 1
assert (header[0].caplen, header[0].len, ctypes.string_at(data, 100)) == (100, 300, frame(1, 100))
assert before <= header[0].seconds + header[0].fraction / 1e9 <= time.time()
assert lib.pcap_inject(sender, b"short", c_size_t(5)) == -1

# The descriptor is readable for as long as frames are left, and not for long after.
fd = lib.pcap_get_selectable_fd(pcap)
assert lib.pcap_setnonblock(pcap, 1, error) == 0 and lib.pcap_getnonblock(pcap, error) == 1
assert select.select([fd], [], [], 0)[0]
assert ctypes.string_at(lib.pcap_next(pcap, byref(Header())), 60) == frame(2)
while select.select([fd], [], [], 0.1)[0]:
    assert lib.pcap_dispatch(pcap, -1, keep, None) == 0

program = (c_void_p * 2)()
assert lib.pcap_compile(pcap, program, b"nonsense", 1, 0) == -1 and lib.pcap_geterr(pcap)
assert lib.pcap_compile(pcap, program, b"ether[0] != 4", 1, 0) == 0
assert lib.pcap_setfilter(pcap, program) == 0
lib.pcap_freecode(program)
inject(frame(3), frame(4), frame(5), frame(6))
assert select.select([fd], [], [], 30)[0]
assert lib.pcap_dispatch(pcap, 2, keep, None) == 2 and lib.pcap_loop(pcap, 1, keep, None) == 0
assert got == [frame(3), frame(5), frame(6)]

# A full ring refuses a sender that will not wait, and holds up one that will.
lib.pcap_setnonblock(sender, 1, error)
taken = next(count for count in range(100) if lib.pcap_sendpacket(sender, frame(7), 60) < 0)
assert b"full" in lib.pcap_geterr(sender)
lib.pcap_setnonblock(sender, 0, error)
threading.Thread(target=inject, args=[frame(8)] * 500).start()
assert lib.pcap_loop(pcap, taken + 500, keep, None) == 0 and got[-1] == frame(8)
stats = (c_uint * 3)()
assert lib.pcap_stats(pcap, stats) == 0 and list(stats) == [5 + taken + 500, 0, 0]

threading.Timer(0.05, lib.pcap_breakloop, [sender]).start()
assert lib.pcap_loop(sender, c_int(-1), keep, None) == BREAK
lib.pcap_close(pcap)
lib.pcap_close(sender)
