# SPDX-License-Identifier: BSD-3-Clause
"""The keys that hold a tenant in."""

import struct

import pytest

from frames import BROADCAST, ethernet, ip, packed, tcp, udp
from lab import CPUS, MEMORY, ROOT, drops, wait_for
from switch import Switch, frame

OWN, NEIGHBOUR = "02:00:00:00:00:99", "02:00:00:00:00:42"
LINK_LOCAL = "fe80::ff:fe00:99"  # from OWN
GUARD = f"static={OWN},check-source,ip=10.0.0.99,10.1.0.0/17,fd00::99,fd01::/64"


def v4(source, protocol=17, payload=udp(9), fragment=0):
    whole = ip(BROADCAST, protocol, payload, source=source)
    return whole[:20] + struct.pack("!H", fragment) + whole[22:]


def v6(source, protocol=17, payload=udp(9), extensions=()):
    """Each extension is its type, and for a fragment header its offset and flags."""
    for kind, *field in reversed(extensions):
        payload, protocol = struct.pack("!BBH4x", protocol, 0, sum(field)) + payload, kind
    return ip(BROADCAST, protocol, payload, "ff02::1", source=source)


def arp(sender, operation=1, hardware=OWN, kind=0x0800):
    return ethernet(BROADCAST, 0x0806, struct.pack("!HHBBH", 1, kind, 6, 4, operation)
                    + bytes.fromhex(hardware.replace(":", "")) + packed(sender) + bytes(6)
                    + packed("10.0.0.1"))


def nd(source, kind, target="fd00::1", hardware=None, extensions=()):
    option = b"\2\1" + bytes.fromhex(hardware.replace(":", "")) if hardware else b""
    return v6(source, 58, bytes([kind]) + bytes(7) + packed(target) + option, extensions)


def dhcp(source, destination):
    return struct.pack("!4H", source, destination, 8, 0)


def disguises(whole):
    """The frame behind each thing that a receiver may strip."""
    return [whole[:12] + wrapping + whole[12:] for wrapping in (
        b"", b"\x81\0\0\0", b"\x88\xa8\0\0" * 5, b"\x91\0\0\0\x81\0\0\7",
        b"\0\x64\xaa\xaa\3\0\0\0", b"\x88\xa8\0\0\0\x64\xaa\xaa\3\0\0\xf8")]


HOPS, FIRST, LATER = [(0,), *[(60,)] * 20], [(44, 1)], [(44, 64)]
HONEST = [
    v4("10.0.0.99"), v4("10.1.127.255", payload=udp(9, bytes(1400))), v4("10.0.0.99", fragment=5),
    v4("0.0.0.0", payload=dhcp(68, 67)), arp("10.0.0.99", 2), arp("0.0.0.0"), v6("fd00::99"),
    v6("fd01::ffff", extensions=HOPS), v6("fd00::99", extensions=LATER), v6(LINK_LOCAL),
    v6("fe80::1234", payload=dhcp(546, 547)), nd("::", 135, "fd00::99"), nd("::", 135, "fe80::5"),
    nd("::", 143, extensions=[(0,)]), v6("::", 58, bytes([133]) + bytes(7)),
    nd(LINK_LOCAL, 135, hardware=OWN), nd(LINK_LOCAL, 136, "fd00::99", OWN),
    ethernet(BROADCAST, 0x88B5, b"")]
FORGED = [
    v4("10.0.0.1"), v4("10.1.128.0"), v4("10.0.0.1", fragment=5), v4("0.0.0.0"),
    v4("10.0.0.1", payload=dhcp(68, 67)), v4("0.0.0.0", payload=dhcp(68, 67), fragment=1),
    v4("10.0.0.99")[:28], arp("10.0.0.1"), arp("0.0.0.0", 2), arp("10.0.0.99", hardware=NEIGHBOUR),
    arp("10.0.0.99", kind=0x1000), v6("fd00::1"), v6("fe80::1"), v6("::"),
    v6("fd00::1", extensions=LATER), nd("::", 135, "fd00::1"), nd("fd00::99", 136, "fd00::1"),
    nd("fd00::99", 136, "fe80::1", extensions=HOPS), nd("fd00::99", 136, "fd00::99", NEIGHBOUR),
    nd("fd00::99", 136, "fd00::99", extensions=FIRST), v6("fd00::99", 60, b"", FIRST),
    nd("fd00::99", 136, extensions=FIRST + LATER), nd(LINK_LOCAL, 134), nd(LINK_LOCAL, 137)]


@pytest.fixture(params=["in place", "in mbufs", "on a wire"])
def guarded(lab, request):
    """Gives a function that says which of some frames get past a port's keys."""
    def start(keys):
        mirror = ["--mirror", "vecring:t/m,master"] * (request.param == "in mbufs")
        switch = Switch(lab, [keys, "xconnect=0" * (request.param == "on a wire")], *mirror)
        if mirror:
            lab.start("capture", "-i", "vecring:t/m", "-w", "/dev/null").wait_for_link()

        def passing(sent):
            # The last frame always passes, and shows that all before it have.
            last, received = v4("10.0.0.99", payload=udp(9, b"last")), []
            switch.ends[0].send(*sent, last)
            wait_for(lambda: received.extend(switch.ends[1].receive()) or last in received, "all")
            return received[:-1], drops(switch.process.port(0))
        return passing
    return start


def test_ip_lets_a_port_claim_only_its_own_addresses(guarded):
    honest, forged = ([each for whole in kind for each in disguises(whole)]
                      for kind in (HONEST, FORGED))
    assert guarded(GUARD)(forged + honest) == (honest, {"switch_spoofed": len(forged)})


def test_nothing_hides_a_frame_from_allow(guarded):
    ssh, web = tcp(1, 22), tcp(1, 80)
    allowed = [v4("10.0.0.99", 6, web), v6("fd00::99", 6, web, HOPS),
               v4("10.0.0.99", 6, web, 0x2000),
               v4("10.0.0.99", 6, ssh, 3), v6("fd00::99", 6, web, FIRST)]
    denied = [v4("10.0.0.99", 6, ssh), v6("fd00::99", 6, ssh), v6("fd00::99", 6, ssh, HOPS),
              v6("fd00::99", 6, ssh, FIRST), v6("fd00::99", 60, b"", FIRST),
              v4("10.0.0.99", 6, web[:8], 0x2000), v4("10.0.0.99", 6, ssh, 1)]
    allowed, denied = ([each for whole in kind for each in disguises(whole)]
                       for kind in (allowed, denied))
    assert guarded("allow=not tcp port 22")(denied + allowed) == (
        allowed, {"filter_denied": len(denied)})


def test_allow_sees_as_many_tags_as_it_speaks_of(lab):
    switch = Switch(lab, ["allow=vlan 10 and udp", ""])
    wanted = ip(BROADCAST, 17, udp(9), tags=[10])
    assert switch.send(0, ip(BROADCAST, 17, udp(9), tags=[20, 10]), wanted,
                       ip(BROADCAST, 6, tcp(1, 2), tags=[10])) == {1: [wanted]}


def test_bpdu_guard(guarded):
    bpdus = [each for group in ("01:80:c2:00:00:00", "01:80:c2:00:00:08", "01:00:0c:cc:cc:cd")
             for each in disguises(ethernet(group, 38, b"\x42\x42\3"))]
    other = ethernet("01:00:5e:00:00:01", 0x88B5, b"")
    assert guarded("bpdu-guard")([*bpdus, other]) == ([other], {"filter_denied": len(bpdus)})


def test_chains_are_checked_whole(lab):
    switch = Switch(lab, [GUARD, ""], "--mtu", 30000)
    trace = switch.reader("trace")
    far = [(60,)] * 1000
    honest = nd("fd00::99", 136, "fd00::99", extensions=far)
    assert switch.send(0, nd("fd00::99", 136, "fd00::1", extensions=far), honest) == {1: [honest]}
    trace.stop()


def test_isolated_ports_reach_all_but_each_other(lab):
    switch = Switch(lab,
                    ["isolated,vlan=0", "isolated,vlan=0", "vlan=0", "isolated,vlan=5",
                     "isolated,vlan=5"])
    assert [switch.outputs(number, frame(number + 1)) for number in range(4)] == [
        {2}, {2}, {0, 1}, set()]
    assert switch.outputs(0, frame(1, 2)) == set() and switch.outputs(0, frame(1, 3)) == {2}
    assert [switch.process.port(number)["drops"]["switch_isolated"] for number in (0, 3)] == [1, 1]


def test_a_burst_is_what_may_come_at_once(lab):
    switch = Switch(lab, ["rate=0.01pps,rate-burst=3000", "flood-rate=6.72bps,rate-burst=1000", ""])
    assert len(switch.send(0, *[frame(1)] * 100)[2]) in (30, 31)
    assert len(switch.send(1, *[frame(2), frame(2, 9), frame(2, 1)] * 20)[0]) in (30, 31)
    assert switch.process.port(1)["drops"]["flood_limited"] in (29, 30)
    switch.set(0, "rate=1Mpps")
    assert len(switch.send(0, *[frame(1)] * 100)[2]) == 100


@pytest.mark.slow
@pytest.mark.release_only
@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("keys, reason", [
    ("rate=20kpps", "policed"), ("rate=99.2Mbps", "policed"),
    ("flood-rate=20kpps", "flood_limited")])
def test_rates_hold_whatever_the_number_of_workers(lab, workers, keys, reason):
    """The burst is long, so that no credit is lost while a busy machine runs something else."""
    switch = lab.start("l2fwd", *MEMORY, "--no-pci", f"--lcores=(0-{workers - 1})@({CPUS[0]})",
                       "--",
                       "--mode", "switch", "-i", Switch.spec(0, keys + ",rate-burst=1"),
                       "-i", "net_null0,no-rx=1")
    lab.start("pktgen", "-i", "vecring:t/p0", "--queues", workers, "--size", 600, "--rate",
              "200kpps")
    wait_for(lambda: switch.port(0)["drops"][reason], "the burst to be used up")

    def sample():
        status, = switch.ctl("top")["programs"].values()
        return status["clock"], status["ports"][0]["switch"]["flooded"], status["ports"][0]

    start, first, _ = sample()
    wait_for(lambda: switch.port(1)["tx_packets"] > first + 40000, "two seconds' worth")
    end, last, port = sample()
    assert (last - first) / (end - start) == pytest.approx(20000, rel=0.05)
    assert [queue["packets"] > 0 for queue in port["rx_queues"]] == [True] * workers


@pytest.mark.tap_only
def test_a_guarded_linux_guest_works_and_cannot_take_an_address(lab, namespace):
    host, guest = namespace(True), namespace(True)
    guest.run("sysctl -q net.ipv6.conf.default.accept_dad=1")
    switch = host.start("l2fwd", "--conf", ROOT / "config" / "tenant.conf")
    guest.start("kni", "-i", "vecring:tenant/eth0")
    for side, number in ((host, 1), (guest, 10)):
        side.run(f"ip link set vEth0 up; ip address add 192.0.2.{number}/24 dev vEth0;"
                 f"ip address add 2001:db8::{number}/64 dev vEth0")
    wait_for(lambda: "tentative" not in guest.run("ip address"), "duplicate address detection")
    for address in ("192.0.2.1", "2001:db8::1"):
        guest.reaches(address)
        guest.copy_to(host, address)
    assert "switch_spoofed" not in drops(switch.port(0))
    guest.run("ip address add 192.0.2.66/24 dev vEth0")
    assert guest.attempt("ping -c 1 -W 0.3 -I 192.0.2.66 192.0.2.1").returncode != 0
    assert switch.port(0)["drops"]["switch_spoofed"]
