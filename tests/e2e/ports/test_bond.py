# SPDX-License-Identifier: BSD-3-Clause
"""Bonds, against Open vSwitch, a Linux bridge, DPDK's bonding driver and one another."""

import pytest
from scapy.all import IP, UDP, Ether

from lab import EAL, bonding_words, drops, tshark, wait_for
from nics import VECTOR
from ovs import Ovs
from switch import BROADCAST, Switch, frame, mac, start_reader, text

MEMBERS = ["-i", "eth0,bond=b", "-i", "eth1,bond=b"]


def states(program):
    return [port["member"]["state"] for port in program.ctl("port", "list")["ports"]
            if "member" in port]


def wait_for_states(program, *wanted):
    wait_for(lambda: states(program) == list(wanted), f"the members to be {wanted}")


def flows(count, rounds=1):
    return [bytes(Ether(src=text(1), dst=text(2)) / IP(id=turn) / UDP(sport=flow) / bytes(18))
            for turn in range(rounds) for flow in range(count)]


def take(ends, count):
    taken = [[] for _ in ends]

    def all_here():
        for frames, end in zip(taken, ends):
            frames += end.receive()
        return sum(map(len, taken)) >= count

    wait_for(all_here, f"{count} frames")
    return taken


@pytest.fixture
def cabled(namespace):
    home, far = namespace(), namespace()
    for name in ("eth0", "eth1"):
        home.cable(name, far)
        for end in (home, far):
            end.run(f"ip link set {name} arp off")
    return home, far


@pytest.mark.release_only
@pytest.mark.parametrize("app", [["l2fwd", "--mode", "switch", "--kni"], ["kni"]])
def test_lacp_with_open_vswitch(lab, cabled, app):
    home, far = cabled
    ovs = Ovs(lab, far, dpdk=False)
    ovs.vsctl("add-bond", "br0", "bond0", "eth0", "eth1", "lacp=active", "bond_mode=balance-tcp")
    far.raise_host(2, "br0")
    tcpdump = far.tcpdump("lacp.pcap", "-Q", "in", "ether proto 0x8809", name="eth0")
    program = home.start(*app, "-i", "bond:b", *MEMBERS)
    home.raise_host(1)
    wait_for_states(program, "active", "active")
    wait_for(lambda: ovs.appctl("lacp/show").count("current attached") == 2, "OVS to agree")
    home.copy_to(far, "10.0.0.2", 1 << 20)
    far.run("ip link set eth1 down")
    wait_for_states(program, "active", "down")
    far.copy_to(home, "10.0.0.1", 1 << 20)
    far.run("ip link set eth1 up")
    wait_for_states(program, "active", "active")
    tcpdump.stop()
    assert tshark(lab.path / "lacp.pcap", "lacp.actor.state", where="!_ws.expert")[-1] == ["0x3d"]


@pytest.mark.threads
@pytest.mark.parametrize("app", [["l2fwd", "--mode", "switch", "--kni"], ["kni"]])
def test_active_backup_tells_a_bridge_of_its_failover(cabled, app):
    home, far = cabled
    far.run("ip link add br0 type bridge; ip link set eth0 master br0; ip link set eth1 master br0")
    far.raise_host(2, "br0")
    program = home.start(*app, "-i", "bond:b,mode=active-backup", *MEMBERS)
    home.raise_host(1)
    wait_for_states(program, "active", "backup")
    far.copy_to(home, "10.0.0.1", 1 << 20)
    assert drops(program.port(2)).keys() == {"bond_inactive"}
    far.run("ip link set eth0 down")
    wait_for(lambda: f"{home.link()['address']} dev eth1" in far.run("bridge fdb"), "the bridge")
    assert program.port(0)["bond"]["announced"] > 0
    home.copy_to(far, "10.0.0.2", 1 << 20)
    far.run("ip link set eth0 up")
    wait_for_states(program, "backup", "active")
    assert program.port(0)["bond"]["failovers"] == 1


def test_a_failover_announces_each_local_address_in_its_vlan(lab):
    switch = Switch(lab, ["trunk=10,20,30"])
    switch.ctl("port", "add", "bond:b,mode=active-backup,vlan=10,trunk=20")
    switch.add(2, "bond=b")
    switch.add(3, "bond=b")
    wait_for_states(switch.process, "active", "backup")
    assert switch.outputs(0, *(frame(vlan, BROADCAST, vlan) for vlan in (10, 20, 30))) == {2}
    assert switch.send(2, frame(7)) == {0: [frame(7, BROADCAST, 10)]}
    switch.ends.pop(2).close()
    told = {(each[6:12], each[12:16]) for each in take([switch.ends[3]], 2)[0]}
    assert told == {(mac(10), b"\x80\x35\0\1"), (mac(20), b"\x81\0\0\x14")}


class Pair:
    """Two switches, joined by a bond of links, each with a link to this process."""

    def __init__(self, lab, members=2, keys="", before=()):
        self.near, self.far = (lab.start(
            "l2fwd", *before, "--mode", "switch", "-i", f"vecring:t/{name},master",
            "-i", f"bond:{name}{keys}",
            *(f"--port=vecring:t/m{n},bond={name}{role}" for n in range(members)))
            for name, role in (("a", ",master"), ("b", "")))
        self.a, self.b = lab.end("vecring:t/a"), lab.end("vecring:t/b")
        for switch in (self.near, self.far):
            wait_for_states(switch.wait_for_link(), *["active"] * members)

    def spread(self, frames, ports):
        """How many of the frames each member takes. All must arrive, each flow in its order."""
        before = [self.near.port(port)["tx_packets"] for port in ports]
        self.a.send(*frames)
        arrived = take([self.b], len(frames))[0]
        assert sorted(arrived, key=lambda each: each[34:36]) == sorted(
            frames, key=lambda each: each[34:36])
        return [self.near.port(port)["tx_packets"] - old for port, old in zip(ports, before)]


@pytest.mark.threads
def test_flows_are_spread_and_keep_their_order_as_members_come_and_go(lab):
    pair = Pair(lab, 3, before=[*EAL, "--"])
    frames = flows(300, 4)
    assert all(300 < share < 500 for share in pair.spread(frames, (2, 3, 4)))
    pair.near.ctl("port", "set", 3, "disabled")
    wait_for_states(pair.far, "active", "down", "active")
    assert all(450 < share < 750 for share in pair.spread(frames, (2, 4)))
    pair.near.ctl("port", "del", 2)
    assert pair.spread(frames, (4,))[0] >= 1200
    pair.near.ctl("port", "add", "vecring:t/m0,master,bond=a")
    wait_for_states(pair.near, "active", "down", "active")
    assert all(450 < share < 750 for share in pair.spread(frames, (2, 4)))
    assert pair.near.port(1)["tx_packets"] == pair.far.port(1)["rx_packets"] == 4 * 1200


def test_lacp_goes_on_while_the_members_are_saturated(lab):
    pair = Pair(lab, keys=",lacp-rate=fast")
    pair.a.close()
    lab.start("pktgen", "-i", "vecring:t/a", "--src-port", "1-64", "--size", 1518)
    heard = pair.far.port(1)["bond"]["lacp_received"]
    wait_for(lambda: pair.far.port(1)["bond"]["lacp_received"] >= heard + 8, "four periods")
    assert "no longer" not in pair.near.log + pair.far.log
    assert pair.far.port(1)["rx_packets"] > 10000


def test_a_partner_that_falls_silent_is_given_up(lab):
    pair = Pair(lab, keys=",lacp-rate=fast")
    pair.far.pause()
    wait_for_states(pair.near, "no partner", "no partner")
    trace = start_reader(lab, pair.near, "trace", 0, "-c", 1)
    pair.a.send(frame(1))
    trace.finish()
    assert "the bond has no member in use" in trace.lines()[0]
    pair.far.resume()
    wait_for_states(pair.near, "active", "active")


def test_members_that_lead_to_two_partners_are_not_used_together(lab):
    pair = Pair(lab)
    lab.start("l2fwd", "--mode", "switch", "-i", "bond:c", "-i", "vecring:t/m2,bond=c")
    pair.near.ctl("port", "add", "vecring:t/m2,master,bond=a")
    wait_for_states(pair.near, "active", "active", "other partner")
    assert "port 4: other partner" in pair.near.ctl("port", "list", as_json=False)


def test_members_that_are_cabled_to_each_other_are_not_used(namespace):
    home = namespace()
    home.run("ip link add eth0 up type veth peer name eth1; ip link set eth1 up")
    switch = home.start("l2fwd", "--mode", "switch", "-i", "bond:b", *MEMBERS)
    wait_for_states(switch, "looped", "looped")
    assert "leads back to bond:b" in switch.log and "now sends" not in switch.log
    assert switch.port(0)["link"] == "down"


def test_a_trace_tells_a_member_from_a_second_copy(lab):
    pair = Pair(lab)
    trace = start_reader(lab, pair.near, "trace", 0, "-c", 1)
    pair.a.send(frame(1))
    trace.finish()
    assert "port 1 (bond:a)" in trace.lines()[0] and trace.lines()[0].count("for its bond") == 1


def test_its_keys_judge_the_members_frames_and_change_in_place(lab):
    pair = Pair(lab)
    pair.far.ctl("port", "set", "bond:b", "ip=10.0.0.1")
    trace = start_reader(lab, pair.far, "trace", "bond:b", "-c", 1, "udp")
    pair.a.send(*flows(1))
    trace.finish()
    assert "from port 1 (bond:b)" in trace.lines()[0] and "ip=10.0.0.1" in trace.lines()[0]
    # The near end first: as LACP ends, the other may fail over, and would announce host 1.
    pair.near.ctl("port", "set", "bond:a", "mode=active-backup")
    pair.far.ctl("port", "set", "bond:b", "no-ip,mode=active-backup,mac=02:00:00:00:00:99")
    for switch in (pair.near, pair.far):
        wait_for_states(switch, "active", "backup")
    assert pair.spread(flows(50), (2, 3)) == [50, 0]
    assert "delete it after them" in pair.near.ctl("port", "del", 1, status=2)["error"]


@pytest.mark.threads
def test_a_reload_may_dissolve_a_bond_under_traffic(lab):
    ports = "mode = switch\nport = vecring:t/a,master\n%sport = net_null0%s\n"
    (lab.path / "a.conf").write_text(ports % ("", ""))
    switch = lab.start("l2fwd", "--conf", "a.conf")
    lab.start("pktgen", "-i", "vecring:t/a")
    for parts in [("port = bond:b,mode=active-backup\n", ",bond=b"), ("", "")] * 2:
        (lab.path / "a.conf").write_text(ports % parts)
        switch.ctl("reload")
        sent = switch.port(1)["tx_packets"]
        wait_for(lambda: switch.port(1)["tx_packets"] > sent + 1000, "more frames")
    switch.stop()


def test_a_bond_of_82599_ports_survives_a_pulled_cable(lab, nics, namespace):
    cables = [nics.pair(lossless=False) for _ in range(2)]
    homes = namespace(), namespace()
    programs = [home.start(app, *nics.eal("0000:00:00.0"), "--", *options, "-i", "bond:b",
                           *(f"--port={cable[end]},bond=b" for cable in cables))
                for end, (home, (app, *options)) in enumerate(zip(homes, [
                    ("l2fwd", "--mode", "switch", "--kni"), ("kni",)]))]
    for number, (home, program) in enumerate(zip(homes, programs), 1):
        home.raise_host(number)
        wait_for_states(program, "active", "active")
    for pulled in (0, 1):
        cables[pulled][0].cable.settings.plugged = False
        for program in programs:
            wait_for_states(program, *["down", "active"][::1 - 2 * pulled])
        homes[pulled].copy_to(homes[1 - pulled], f"10.0.0.{2 - pulled}", 1 << 20)
        cables[pulled][0].cable.settings.plugged = True
    assert programs[0].log.count(VECTOR) == 2
    assert homes[1].link()["stats64"]["tx"]["packets"] < programs[0].port(0)["rx_packets"]


def test_a_marker_is_answered(lab):
    switch = Switch(lab, [])
    switch.ctl("port", "add", "bond:b")
    switch.add(1, "bond=b")
    wait_for_states(switch.process, "no partner")
    marker = frame(1, b"\x01\x80\xc2\0\0\2", kind=0x8809, payload=b"\2\1\1\x10marker", size=124)
    switch.ends[1].send(marker)
    answer = wait_for(lambda: [each for each in switch.ends[1].receive() if each[14] == 2], "it")
    assert answer[0][12:] == marker[12:16] + b"\2" + marker[17:]


@pytest.mark.parametrize("app", [["l2fwd"], ["kni"]])
def test_dpdks_own_bond_negotiates_while_idle_and_its_members_are_not_ports(lab, namespace, app):
    partner = lab.start("l2fwd", "--mode", "switch", "-i", "bond:b,lacp-rate=fast",
                        *(f"--port=vecring:t/m{n},master,bond=b" for n in (0, 1)))
    member, _ = bonding_words()
    program = namespace().start(
        *app, *EAL, *(f"--vdev=net_vecring{n},domain=t,link=m{n}" for n in (0, 1)),
        f"--vdev=net_bonding0,mode=4,{member}=net_vecring0,{member}=net_vecring1", "--")
    wait_for_states(partner, "active", "active")
    assert [port["name"] for port in program.stop()["ports"]] == ["net_bonding0"]


@pytest.mark.parametrize("app, ports, advice", [
    ("switch", ["net_null0,bond=b"], "add a bond before its members"),
    ("switch", ["bond:b", "net_null0,bond=bond:b"], "write bond=b"),
    ("switch", ["bond:b", "net_null0,bond=b,vlan=3"], "give vlan to bond:b"),
    ("switch", ["bond:b", "bond:c,bond=b"], "cannot be in a bond"),
    ("switch", ["bond:b,mode=4"], "active-backup"),
    ("switch", ["bond:a b"], "letters, digits"),
    ("switch", ["bond:b", *(f"vecring:t/{n},bond=b" for n in range(17))], "at most 16"),
    ("pair", ["bond:b", "net_null0,bond=b"], "--mode switch")])
def test_bad_input_names_its_fix(lab, app, ports, advice):
    refused = lab.launch("l2fwd", "--check", "--mode", app, *(f"--port={port}" for port in ports),
                         report=False)
    refused.finish(2)
    assert advice in refused.log
