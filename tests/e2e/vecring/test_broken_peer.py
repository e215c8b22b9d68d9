# SPDX-License-Identifier: BSD-3-Clause
"""A broken peer cannot crash, hang or read the other side, and the link works again after it."""

import contextlib
import mmap
import os
import random
import socket
import struct

import pytest

from lab import BUILD, wait_for
from make_capture import udp_frames
from mock_peer import (BUSY, CONSUMER, F_SEAL_FUTURE_WRITE, HELLO, INVALID, LINES, MEMORY, READY,
                       RESOURCES, SEALS, VERSION, Peer, message)


@pytest.fixture(params=["l2fwd", "echo", pytest.param("testpmd", marks=pytest.mark.release_only)])
def path(lab, request):
    """The socket of a master that sends each frame back. It must still do so after the test."""
    if request.param == "l2fwd":
        master = lab.start("l2fwd", "-i", "vecring:t/l,master,lines=1024", "--push-back", 0.1)
    elif request.param == "echo":
        master = lab.spawn(BUILD / "examples" / "vecring-echo",
                           "vecring:t/l,master,lines=1024").ready()
    else:
        master = lab.testpmd(["net_vecring0,domain=t,link=l,master=true,lines=1024"],
                             commands="set fwd io retry\nset burst tx delay 100 retry 1000\n")
    before = master.descriptors()
    yield lab.links / "t" / "l.sock"

    # One more for inotify, which follows the memory of past connections.
    wait_for(lambda: master.descriptors() <= before + 1, "descriptors to be closed")
    with Peer(lab.links / "t" / "l.sock") as peer:
        peer.connect().write_group([b"are you still there?"])
        peer.publish()
        wait_for(lambda: peer.their_ring.find(b"are you still there?") > 0, "the echo")
    master.popen.stdin.close() if request.param == "testpmd" else master.popen.terminate()
    master.finish()


def test_wrong_handshakes(path):
    for data, reason in [
        (b"GET / HTTP/1.0\r\n\r\n" * 3, INVALID), (message(HELLO)[:39], INVALID),
        (message(HELLO, magic=b"VRNH"), INVALID), (message(HELLO, versions=(2, 9)), VERSION),
        (message(HELLO, rings=65), INVALID), (message(HELLO, queues=65535), INVALID),
        (message(HELLO, lines=1000), INVALID), (message(HELLO, lines=0), INVALID),
        (message(HELLO, lines=2**31), INVALID), (message(HELLO, lines=2**20, rings=5), INVALID),
        (message(HELLO, longest=0), INVALID), (message(MEMORY), INVALID),
        (message(READY), INVALID), (message(0), INVALID),
    ]:
        with Peer(path) as peer:
            peer.send(data, peer.own_descriptors())
            assert peer.refusal() == reason, data
    with Peer(path) as peer:
        peer.connect().send(message(HELLO))
        assert peer.refusal() == INVALID


def test_wrong_memory(path):
    with open(__file__) as file:
        for choose in [
            lambda peer: peer.own_descriptors(seals=0),
            lambda peer: peer.own_descriptors(seals=SEALS & ~F_SEAL_FUTURE_WRITE),
            lambda peer: peer.own_descriptors(control_seals=F_SEAL_FUTURE_WRITE),
            lambda peer: peer.own_descriptors(size=LINES * 32),
            lambda peer: peer.own_descriptors(sparse=True),
            lambda peer: [],
            lambda peer: peer.own_descriptors()[:2],
            lambda peer: peer.own_descriptors() * 30,
            lambda peer: [file.fileno(), *peer.own_descriptors()[1:]],
            lambda peer: [*peer.own_descriptors()[:2], file.fileno()],
        ]:
            with Peer(path) as peer:
                peer.greet().send(message(MEMORY), choose(peer))
                assert peer.refusal() == INVALID


def test_wrong_cursors_and_lengths(path):
    frame = bytes(range(60))
    for lengths, lines, frames in [
        ([60], LINES + 1, 1), ([60], -1, 1), ([60], 2, 3), ([60], 2, -1), ([60], 2, 2),
        ([0], 2, 1), ([65], 2, 1), ([65535], 2, 1),
    ]:
        with Peer(path) as peer:
            peer.connect().write_group([frame], lengths)
            peer.store(0, lines, frames)
            assert peer.refusal() is None

    # As a consumer, it claims to have read what was never written.
    with Peer(path) as peer:
        peer.connect().store(CONSUMER, 5000, 1)
        for _ in range(4):
            wait_for(lambda: peer.their_cursor(CONSUMER)[1] == peer.frames, "it to read")
            for _ in range(11):
                peer.write_group([bytes(1514)])
            peer.publish()
        assert peer.refusal() is None


def test_lengths_that_change_in_mid_read(path):
    rng = random.Random(1)
    for _ in range(15):
        with Peer(path) as peer:
            peer.connect()
            with memoryview(peer.ring).cast("H") as words:
                for _ in range(200):
                    header = peer.head % LINES * 32
                    peer.write_group([bytes(60)] * 4)
                    peer.publish()
                    for _ in range(30):
                        words[header + 8 * rng.randrange(4)] = rng.choice([0, 1, 64, 200, 65535])
                    peer.store(CONSUMER, *peer.their_cursor())


@pytest.mark.slow
def test_stalls(path):
    with Peer(path) as silent, Peer(path) as slow:
        assert silent.refusal() is None
        assert slow.greet().refusal() is None

    # It never reads, nor its bell, yet keeps asking to be woken and chatters on the socket.
    with Peer(path) as peer:
        peer.connect()
        for number in range(1, 400):
            struct.pack_into("<I", peer.control, CONSUMER + 128, number)
            peer.send(message(99))
            peer.write_group([bytes(60)])
            peer.publish()
            assert len(peer.read_frames(number)) == number
        with Peer(path) as second:
            assert second.refusal() == BUSY


def test_a_lingering_socket_does_not_hold_it_up(path):
    with socket.create_server(("127.0.0.1", 0)) as server, Peer(path) as peer:
        peer.connect()
        with socket.create_connection(server.getsockname()) as lingering:
            lingering.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                while lingering.send(bytes(65536)):
                    pass
            lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 100))
            peer.send(message(99), [lingering.fileno()])
            wait_for(lambda: not lingering.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER),
                     "the linger time to be cleared")
        peer.send(message(HELLO))
        assert peer.refusal() == INVALID


def test_hoarded_memory_is_bounded(path):
    with contextlib.ExitStack() as hoard:
        for _ in range(4):
            hoard.enter_context(Peer(path)).greet().socket.close()
        with Peer(path) as peer:
            peer.send(message(HELLO))
            assert peer.refusal() == RESOURCES


def test_a_peer_sees_only_its_frames_and_can_write_nothing(path):
    with Peer(path) as peer:
        peer.connect().write_group([b"\xaa" * 1514] * 4)
        peer.publish()
        peer.read_frames(4)

    # The same mbufs now carry shorter frames, whose own padding is rubbish too.
    frames = udp_frames(range(42, 200))
    with Peer(path) as peer:
        peer.connect()
        assert not any(peer.their_ring[:])
        for frame in frames:
            peer.write_group([frame + b"\xbb" * (-len(frame) % 64)], [len(frame)])
        peer.publish()
        assert peer.read_frames(len(frames)) == [(f, bytes(-len(f) % 64)) for f in frames]
        assert not any(peer.their_ring[peer.their_cursor()[0] * 64:])

        for descriptor in peer.given[:2]:
            for attempt in (lambda: peer.map(descriptor, mmap.ACCESS_WRITE),
                            lambda: os.ftruncate(descriptor, 0),
                            lambda: os.pwrite(descriptor, b"x", 0)):
                with pytest.raises(OSError):
                    attempt()
