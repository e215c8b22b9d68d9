# SPDX-License-Identifier: BSD-3-Clause
"""All that a peer can do to its master. Each lasts until the tenant is closed."""

import contextlib
import os
import signal
import socket
import struct
import sys
import threading
from pathlib import Path

from lab import need, wait_for
from mock_peer import CONSUMER, MEMORY, UNKNOWN, Peer, message
from switch import frame

LINGER = 3600
FRAME = frame(99)
ABUSES = {}


class Tenant(contextlib.ExitStack):
    def __init__(self, lab, master, path):
        super().__init__()
        self.lab, self.master, self.path = lab, master, path

    def peer(self, **geometry):
        return self.enter_context(Peer(self.path, **geometry))

    @contextlib.contextmanager
    def lingering_socket(self):
        """A descriptor whose last close takes an hour. The master is left with the last copy."""
        server = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.master.pause()
        with socket.create_connection(server.getsockname()) as lingering:
            lingering.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while lingering.send(bytes(65536)):
                    pass
            lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, LINGER))
            yield lingering.fileno()
        self.master.send(signal.SIGCONT)

    def repeat(self, step, times):
        """Do it over and over on a thread, and return once it has been done this often."""
        def run():
            while not stop.is_set():
                with contextlib.suppress(OSError, AssertionError, TypeError):  # it was hung up on
                    step()
                    self.repeats += 1

        stop, thread, self.repeats = threading.Event(), threading.Thread(target=run), 0
        thread.start()
        self.callback(thread.join)
        self.callback(stop.set)
        wait_for(lambda: self.repeats >= times, f"{times} repeats")


def abuse(function):
    ABUSES[function.__name__] = function
    return function


def send_down_bell(bell, descriptor):
    """With chimes on both sides, so that the bell must be emptied."""
    with socket.socket(fileno=os.dup(bell)) as copy:
        copy.send(bytes(64))
        socket.send_fds(copy, [b"!"], [descriptor])
        copy.send(bytes(64))


@abuse
def lingering_socket_down_its_own_bell(tenant):
    peer = tenant.peer().connect()
    with tenant.lingering_socket() as lingering:
        send_down_bell(peer.bell, lingering)


@abuse
def lingering_socket_down_the_masters_bell(tenant):
    peer = tenant.peer().connect()
    with tenant.lingering_socket() as lingering:
        send_down_bell(peer.given[2], lingering)


@abuse
def lingering_socket_left_in_a_bell(tenant):
    with contextlib.ExitStack() as leaving:
        peer = leaving.enter_context(Peer(tenant.path)).connect()
        with tenant.lingering_socket() as lingering:
            send_down_bell(peer.bell, lingering)
            leaving.close()


@abuse
def lingering_socket_inside_another(tenant):
    peer = tenant.peer().connect()
    with tenant.lingering_socket() as lingering:
        near, far = socket.socketpair()
        with near, far:
            socket.send_fds(near, [b"!"], [lingering])
            peer.send(message(UNKNOWN), [far.fileno()])


@abuse
def lingering_socket_after_too_many_descriptors(tenant):
    peer = tenant.peer().greet()
    with tenant.lingering_socket() as lingering:
        peer.send(message(MEMORY), [peer.given[0]] * 200 + [lingering])


@abuse
def lingering_socket_behind_a_bad_message(tenant):
    peer = tenant.peer().connect()
    with tenant.lingering_socket() as lingering:
        peer.send(b"nonsense")
        peer.send(message(UNKNOWN), [lingering])


@abuse
def lingering_sockets_from_waiting_clients(tenant):
    """The first holds the link's thread, so the second is still in the backlog at the exit."""
    tenant.peer().connect()
    for _ in range(2):
        with tenant.lingering_socket() as lingering:
            tenant.peer().send(message(UNKNOWN), [lingering])


@abuse
def file_that_cannot_be_closed(tenant):
    need(os.geteuid() == 0 and os.path.exists("/dev/fuse"), "root and /dev/fuse")
    (tenant.lab.path / "fuse").mkdir()
    server = tenant.lab.spawn(
        "unshare", "--mount", sys.executable, Path(__file__).with_name("stuck_file.py"),
        tenant.path, tenant.lab.path / "fuse")
    tenant.callback(server.kill)
    server.wait_for_log("holding a close")


@abuse
def silence_in_the_handshake(tenant):
    tenant.peer().greet()
    for _ in range(8):
        tenant.peer()


@abuse
def most_rings_and_memory(tenant):
    tenant.peer(rings=64, lines=65536).connect().deliver(FRAME)


@abuse
def reconnecting(tenant):
    def step():
        with Peer(tenant.path) as peer:
            peer.connect()

    tenant.repeat(step, 30)


@abuse
def chatter_and_chimes(tenant):
    def step():
        peer.send(message(UNKNOWN), [peer.given[0]] * 4)
        with contextlib.suppress(BlockingIOError):
            os.write(peer.bell, bytes(4096))

    peer = tenant.peer().connect()
    tenant.repeat(step, 1000)


def fill_with_runts(peer):
    """Returns a step that publishes them again, as far as the ring has room."""
    def step():
        peer.store(0, *(read + more for read, more in zip(peer.their_cursor(CONSUMER), lap)))

    lap = peer.lines, peer.lines // 2
    peer.ring[:] = struct.pack("<H126x", 1) * lap[1]
    return step


@abuse
def endless_bad_frames(tenant):
    tenant.repeat(fill_with_runts(tenant.peer(lines=2**20).connect()), 100)


@abuse
def publishing_after_it_has_left(tenant):
    peer = tenant.peer(lines=2**20).connect()
    tenant.repeat(fill_with_runts(peer), 100)
    peer.socket.close()
    tenant.master.wait_for_log("the peer has left")
