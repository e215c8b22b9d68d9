# SPDX-License-Identifier: BSD-3-Clause
"""Frames that go from ring to ring: whole, copied once, and as they were judged."""

import re
from pathlib import Path

import pytest

from frames import ip, packed, udp
from lab import EAL, drops, read_pcap, wait_for
from mock_peer import CONSUMER, Peer
from switch import BROADCAST, Switch, decided, frame, mac, text

TAG = b"\x81\x00"
LENGTHS = [*range(14, 200), 1023, 1024, 1025, 1510, 1514, *[60] * 9, *[64] * 9]


def numbered(length, *tags):
    """No byte is like its neighbours, so a shift by any amount shows."""
    payload = bytes((length + at) % 255 + 1 for at in range(length - 14))
    return frame(1, BROADCAST, *tags, payload=payload, size=length)


def connect(lab, number, **options):
    return Peer(lab.links / "t" / f"p{number}.sock", **options).connect()


def send_as_one_burst(peer, frames):
    for first in range(0, len(frames), 4):
        peer.write_group(frames[first:first + 4])
    peer.publish()


@pytest.mark.parametrize("isa", ["sse", "avx2", "avx512"])
@pytest.mark.parametrize("store", ["cached", "stream"])
@pytest.mark.parametrize("tags", [(), (10,)], ids=["untagged", "tagged"])
def test_every_length_leaves_whole_in_both_forms_and_padded_with_zeros(lab, isa, store, tags):
    if isa != "sse" and not re.search(rf"\b{isa}f?\b", Path("/proc/cpuinfo").read_text()):
        pytest.skip(f"this CPU has no {isa}")
    keys = ["trunk=10" if tags else "vlan=10", "vlan=10", "trunk=10"]
    switch = lab.start("l2fwd", "--mode", "switch", *(
        word for number, each in enumerate(keys)
        for word in ("-i", Switch.spec(number, f"{each},isa={isa},store={store}"))),
        "-i", "net_pcap0,tx_pcap=access.pcap,vlan=10",
        "-i", "net_pcap1,tx_pcap=trunk.pcap,trunk=10")
    untagged, tagged = ([numbered(length, *form) for length in LENGTHS] for form in [(), (10,)])
    with connect(lab, 0) as sender, connect(lab, 1) as access, connect(lab, 2) as trunk:
        for number in range(3):
            switch.wait_for_link(number)
        # What lies past a frame's end in the sender's ring is not to be passed on.
        sent = tagged if tags else untagged
        for first in range(0, len(sent), 4):
            group = sent[first:first + 4]
            sender.write_group([each + b"\xee" * (-len(each) % 64) for each in group],
                               list(map(len, group)))
        sender.publish()
        for peer, wanted in [(access, untagged), (trunk, tagged)]:
            assert peer.read_frames(len(wanted)) == [
                (each, bytes(-len(each) % 64)) for each in wanted]
        ports = switch.stop()["ports"]
    assert read_pcap(lab.path / "access.pcap") == untagged
    assert read_pcap(lab.path / "trunk.pcap") == tagged
    assert [ports[0]["rx_bytes"], ports[1]["tx_bytes"], ports[2]["tx_bytes"]] == [
        sum(map(len, each)) for each in (sent, untagged, tagged)]


def test_a_run_of_like_frames_is_counted_frame_by_frame(lab):
    switch = lab.start("l2fwd", "--mode", "switch", "-i", Switch.spec(0, "trunk=10,max-macs=1"),
                       "-i", Switch.spec(1, f"vlan=10,static={text(9)}"))
    runs = [(frame(1, 9, 10), 7), (frame(1, 9, 10)[:17], 2), (frame(2, 9, 10), 5),
            (frame(1, 9, 20), 3), (frame(1, 8, 10), 6), (frame(BROADCAST, 9, 10), 4),
            (frame(1, 1, 10), 9)]
    with connect(lab, 0) as sender:
        receiver = lab.end("vecring:t/p1")
        switch.wait_for_link(1)
        send_as_one_burst(sender, [each for each, count in runs for _ in range(count)])
        wait_for(lambda: decided(switch.port()) == 36, "them all")
        port = switch.stop()["ports"][0]
    assert receiver.receive() == [frame(1, 9)] * 7 + [frame(2, 9)] * 5 + [frame(1, 8)] * 6
    assert port["switch"] == {
        "forwarded": 12, "flooded": 6, "learned": 1, "moved": 0, "not_learned": 5}
    assert drops(port) == {"switch_malformed": 6, "switch_vlan": 3, "switch_no_output": 9}


def ring_image(source, *tags, **contents):
    """64 lines: eight short frames and a long one, four times. Returns it, and its frames."""
    def group(*sizes):
        frames = [frame(source, BROADCAST, *tags, **contents)[:size].ljust(size, b"\x55")
                  for size in sizes]
        header = b"".join(size.to_bytes(2, "little").ljust(16, b"\0") for size in sizes)
        return b"".join(each + bytes(-len(each) % 64) for each in [header, *frames])

    return (group(60, 60, 60, 60) * 2 + group(300)) * 4, 36


def rewrite_while_read(switch, peer, images, count, laps):
    """Publish a ring's worth again and again, changing it meanwhile. Yields after each lap."""
    with memoryview(peer.control).cast("Q") as control:
        for lap in range(1, laps + 1):
            # Each lap starts with another image, so that each is judged even on one CPU.
            images = images[1:] + images[:1]
            peer.ring[:] = images[0]
            control[0] = lap * count << 32 | lap * 64
            while peer.their_cursor(CONSUMER)[0] != lap * 64:
                for image in images:
                    peer.ring[:] = image
                assert switch.popen.poll() is None
            yield lap


@pytest.mark.parametrize("key", ["ip=10.0.0.1", "allow=src 10.0.0.1"])
def test_a_peer_that_rewrites_its_ip_source_gets_none_past_a_check(lab, key):
    switch = lab.start("l2fwd", "--mode", "switch", "--busy-poll", "-i", Switch.spec(0, key),
                       "-i", Switch.spec(1))
    end, sources = lab.end("vecring:t/p1"), set()
    (honest, count), (forged, _) = (
        ring_image(1, kind=0x0800, payload=ip(text(1), 17, udp(9), source=source)[14:])
        for source in ("10.0.0.1", "10.0.0.2"))
    with connect(lab, 0, lines=64) as peer:
        switch.wait_for_link(0).wait_for_link(1)
        for lap in rewrite_while_read(switch, peer, [honest, forged], count, 2000):
            sources.update(each[26:30] for each in (end.receive() if lap % 100 == 0 else []))
        assert drops(switch.stop()["ports"][0]) and sources == {packed("10.0.0.1")}


@pytest.mark.parametrize("keys, tags, forged_tags", [
    ("vlan=10", (), (20,)), ("trunk=10", (10,), (20,)), ("vlan=10", (0,), (0, 20))],
    ids=["access", "trunk", "priority"])
def test_a_peer_that_rewrites_its_frames_gets_none_past_a_check(lab, keys, tags, forged_tags):
    switch = lab.start("l2fwd", "--mode", "switch", "--busy-poll", *(
        word for number, each in enumerate(
            [f"{keys},check-source,static={text(1)}@10", "vlan=10", "trunk=10,20", "vlan=20"])
        for word in ("-i", Switch.spec(number, each))),
        "-i", "net_pcap0,tx_pcap=out.pcap,trunk=10,20")
    ends = [lab.end(f"vecring:t/p{number}") for number in (1, 2, 3)]
    (honest, count), (forged_source, _), (forged_tag, _) = (
        ring_image(1, *tags), ring_image(2, *tags), ring_image(1, *forged_tags))
    heads = [set(), set(), set()]
    with connect(lab, 0, lines=64) as peer:
        for number in range(4):
            switch.wait_for_link(number)
        for lap in rewrite_while_read(switch, peer, [honest, forged_source, honest, forged_tag],
                                      count, 3000):
            for seen, end in zip(heads, ends if lap % 100 == 0 else []):
                seen.update(each[:18] for each in end.receive())
        port = switch.stop()["ports"][0]
    start = BROADCAST + mac(1)
    assert {head[:14] for head in heads[0]} == {start + b"\x88\xb5"}
    assert heads[1] == {each[:18] for each in read_pcap(lab.path / "out.pcap")} == {
        start + TAG + b"\x00\x0a\x88\xb5"}
    assert not heads[2]
    assert set(drops(port)) == {"switch_spoofed", "switch_vlan"} and decided(port) == 3000 * count


def copies_outside_rings(process, marker):
    found = 0
    with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
        for line in Path(f"/proc/{process.pid}/maps").read_text().splitlines():
            span, access = line.split()[:2]
            first, last = (int(each, 16) for each in span.split("-"))
            if access.startswith("rw") and "memfd:vecring" not in line:
                memory.seek(first)
                found += memory.read(last - first).count(marker)
    return found


MARKER = b"".join(b"%d," % number for number in range(30))  # too long for a register
MARKED = frame(1, payload=bytes(200) + MARKER, size=400)
LINKS = ["-i", Switch.spec(0), "-i", Switch.spec(1)]


@pytest.mark.release_only
@pytest.mark.parametrize("arguments, copies", [
    (["l2fwd", "--mode", "switch", *LINKS, "--port-options", "0,vlan=5"], 0),
    (["l2fwd", "--mode", "switch", *LINKS, "--mirror", "vecring:t/m,master"], 0),
    (["l2fwd", *LINKS, "--mac-updating"], 0),
    (["l2fwd", *EAL, "-d", "librte_net_vecring.so", *(
        f"--vdev=net_vecring{n},domain=t,link=p{n},master=true" for n in (0, 1)), "--"], 0),
    (["l2fwd", "--mode", "switch", *LINKS, "-i", "net_null0,no-rx=1"], 1),
    (["capture", *LINKS, "-w", "/dev/null", "ether broadcast"], 1),
], ids=["switch", "idle mirror", "pair", "--vdev", "to a device", "capture"])
def test_a_frame_is_copied_once(lab, arguments, copies):
    """A second copy would stay in the process's memory."""
    process = lab.start(*arguments)
    sender, receiver = lab.end("vecring:t/p0"), lab.end("vecring:t/p1")
    process.wait_for_link(1)
    sender.send(MARKED)
    if arguments[0] == "capture":
        wait_for(lambda: process.ask("/vecnet/info")["capture"]["written"], "the record")
    else:
        assert MARKER in wait_for(receiver.receive, "the frame")[0]
        wait_for(lambda: process.port(2 if copies else 1)["tx_packets"], "its count")
    assert copies_outside_rings(process, MARKER) == copies
    process.stop()


def test_a_flood_that_waits_for_many_links_keeps_its_order_and_its_buffers(lab):
    switch = Switch(lab, ["vlan=7", *["vlan=7,lines=64", "lines=64"] * 60],
                    "--push-back", 60, "--burst", 512)
    sent = [frame(1, payload=b"%d" % number) for number in range(600)]
    received = {number: [] for number in range(1, 121)}

    def gather():
        for number, frames in received.items():
            frames += switch.ends[number].receive()
        return all(len(frames) >= len(sent) for frames in received.values())

    switch.process.pause()
    switch.ends[0].send(*sent)
    switch.process.resume()
    wait_for(gather, "every copy")
    tagged = [each[:12] + TAG + b"\x00\x07" + each[12:] for each in sent]
    assert all(frames == (sent if number % 2 else tagged) for number, frames in received.items())
    assert not any(drops(port) for port in switch.process.stop()["ports"])


def test_the_longest_frames_wait_in_chains_and_one_that_a_tag_would_overflow_is_counted(lab):
    switch = Switch(lab, ["vlan=7", "lines=2048"], "--mtu", 65521, "--push-back", 60)
    sent, received = [numbered(length) for length in (65531, 65532, 65535, 40000, 65531, 30001)], []
    switch.ends[0].send(*sent)
    wait_for(lambda: received.extend(switch.ends[1].receive()) or len(received) == 4, "the frames")
    assert received == [numbered(length, 7) for length in (65531, 40000, 65531, 30001)]
    assert drops(switch.process.stop()["ports"][1]) == {"tx_oversize": 2}


def test_a_reader_that_leaves_counts_its_frames_and_frees_no_room_for_more(lab):
    """A sender would fill that room before it saw the hang-up, and those frames would be lost."""
    reader = lab.end("vecring:t/p0,master", up=False)
    with connect(lab, 0) as peer:
        send_as_one_burst(peer, [frame(1)] * 8)
        wait_for(reader.is_up, "the link")
        reader.close()
        assert peer.their_cursor(CONSUMER) == (0, 8)


@pytest.mark.parametrize("mode", ["pair", "switch"])
def test_a_sender_that_breaks_while_its_frames_wait_is_replaced(lab, mode):
    process = lab.start("l2fwd", "--mode", mode, "--push-back", 3600, *LINKS)
    with connect(lab, 0) as peer:
        send_as_one_burst(peer, [frame(1)] * 8)
        wait_for(lambda: process.port()["rx_packets"] == 8, "the frames to wait")
        peer.send(b"nonsense")
        peer.refusal()
    lab.end("vecring:t/p0").send(frame(2))
    receiver, received = lab.end("vecring:t/p1"), []
    wait_for(lambda: received.extend(receiver.receive()) or len(received) == 9, "them all")
    assert received == [frame(1)] * 8 + [frame(2)]
    process.stop()
