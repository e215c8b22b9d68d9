# SPDX-License-Identifier: BSD-3-Clause
"""vxlan: ports, against Linux's own VXLAN device and against frames made by hand."""

import pytest
from scapy.all import IP, TCP, UDP, VXLAN, Dot1Q, Ether, IPv6

from lab import drops, tshark, wait_for
from switch import frame, start_reader, text

pytestmark = pytest.mark.usefixtures("root")
CHECKSUMS = [f"{name}.check_checksum:TRUE" for name in ("ip", "udp", "tcp")]
HOST = "02:00:00:00:01:01"


def remotes(switch, port):
    found = switch.ctl("port", "list")["ports"][port]["vxlan"].get("remotes", [])
    return {remote["address"]: remote["state"] for remote in found}


def warning(switch, port):
    return switch.ctl("port", "list")["ports"][port].get("warning")


def wait_for_remotes(switch, port, *addresses):
    wait_for(lambda: remotes(switch, port) == dict.fromkeys(addresses, "reachable"), "the remotes")


@pytest.mark.parametrize("prefix, uplink, mtu", [
    pytest.param("10.0.0.", "eth0,uplink", 1450, marks=pytest.mark.threads),
    ("fd00::", "eth0", 1430)])
def test_tcp_passes_to_linux_and_tshark_accepts_every_frame(lab, namespace, prefix, uplink, mtu):
    home, far, tenant = namespace(ipv6=True), namespace(ipv6=True), namespace()
    home.cable("eth0", far)
    home.run("ip link set eth0 arp off")
    far.raise_host(2, "eth0")
    far.run(f"ip link add vx up type vxlan id 5010 local {prefix}2 remote {prefix}1 dstport 4789"
            " dev eth0; ip address add 10.1.0.2/24 dev vx")
    switch = home.start("l2fwd", "--mode", "switch", "--kni", "-i", uplink,
                        "-i", f"vxlan:5010,local={prefix}1,remote={prefix}2,vlan=10",
                        "-i", f"tap:eth0,netns={tenant.path},vlan=10,mtu={mtu}")
    assert f"address {prefix}1" in switch.ctl("port", "list")["ports"][1]["waits_for"]
    tenant.run("ip address add 10.1.0.1/24 dev eth0")
    tcpdump = far.tcpdump("out.pcap", "-Q", "in", "-B", 32768, "udp or vlan", name="eth0")
    home.raise_host(1)
    wait_for_remotes(switch, 1, f"{prefix}2")
    tenant.reaches("10.1.0.2")
    tenant.copy_to(far, "10.1.0.2", 1 << 20)
    far.copy_to(tenant, "10.1.0.1")
    tcpdump.stop()

    seen = tshark(lab.path / "out.pcap", "vxlan.vni", "udp.dstport", "frame.len", "tcp.stream",
                  "udp.srcport")
    assert {(vni, port) for vni, port, *_ in seen} == {("5010", "4789")}
    assert max(int(each[2]) for each in seen) == 1514
    ports = {(stream, int(port)) for *_, stream, port in seen if stream}
    assert len(ports) == 2 and all(port >= 49152 for _, port in ports)
    assert not tshark(lab.path / "out.pcap", "frame.number", options=CHECKSUMS, where=(
        "_ws.malformed || ip.checksum.status == 0 || tcp.checksum.status == 0"
        " || udp.checksum.status == 0 || (ipv6 && udp.checksum == 0)"))
    tunnel = switch.ctl("port", "list")["ports"][1]
    assert tunnel["mtu"] == mtu and not drops(tunnel).keys() - {"tx_link_down"}
    assert f"vxlan:5010 from {prefix}2" in switch.ctl("fdb", "show", as_json=False)

    tenant.run(f"ip link set eth0 mtu {mtu + 1}")
    assert tenant.attempt(f"ping -c 1 -W 0.1 -s {mtu - 27} 10.1.0.2").returncode == 1
    switch.wait_for_log(f"give the tenants an MTU of {mtu}")
    assert switch.port(1)["drops"]["vxlan_oversize"] == 1


def test_a_tunnels_mtu_follows_that_of_a_bonds_interfaces(lab, namespace):
    home = namespace()
    home.cable("eth0", namespace())
    switch = home.start("l2fwd", "--mode", "switch", "--kni", "--mtu", 1600,
                        "-i", "bond:b,mode=active-backup,uplink", "-i", "eth0,bond=b",
                        "-i", "vxlan:7,local=10.0.0.1,remote=10.0.0.2,vlan=10")
    home.raise_host(1)
    for mtu in (1400, 1600):
        home.run(f"ip link set eth0 mtu {mtu}")
        wait_for(lambda: switch.ctl("port", "list")["ports"][2]["mtu"] == mtu - 50, "the tunnel")


class Node:
    """A switch whose uplink, tenant and neighbouring tenant are this process's links."""

    def __init__(self, lab, home, *options, keys="", uplink="uplink"):
        self.home = home
        self.switch = home.start(
            "l2fwd", "--mode", "switch", "--kni", "--port-options", f"vEth0,mac={HOST}", *options,
            "-i", f"vecring:t/up,master,{uplink}",
            "-i", f"vxlan:7,local=10.0.0.1,remote=10.0.0.2,10.0.0.3,10.0.0.1,vlan=10{keys}",
            "-i", "vecring:t/a,master,vlan=10", "-i", "vecring:t/b,master")
        self.uplink, self.tenant, self.other = (lab.end(f"vecring:t/{name}")
                                                for name in ("up", "a", "b"))
        home.run("ip link set vEth0 up")
        home.run("".join(f"ip neigh replace 10.0.0.{n} lladdr {text(0x100 + n)} dev vEth0;"
                         for n in (2, 3, 4)))
        home.raise_host(1)
        wait_for_remotes(self.switch, 1, "10.0.0.2", "10.0.0.3")

    @staticmethod
    def take(end, count):
        taken = []
        wait_for(lambda: taken.extend(end.receive()) or len(taken) >= count, f"{count} frames")
        assert len(taken) == count
        return taken

    def wrap(self, *frames, count=1):
        """What leaves by the uplink, as (remote, inner frame)."""
        self.tenant.send(*frames)
        return [(each[IP].dst, bytes(each[VXLAN].payload))
                for each in map(Ether, self.take(self.uplink, count))]

    def unwrap(self, *frames, count=1):
        self.uplink.send(*frames)
        return self.take(self.tenant, count)


def outer(inner, remote=2, vni=7, tag=None, ip={}, **udp):
    ether = Ether(src=text(0x100 + remote), dst=HOST)
    return bytes((ether / Dot1Q(vlan=tag) if tag else ether)
                 / IP(**{"src": f"10.0.0.{remote}", "dst": "10.0.0.1", **ip})
                 / UDP(**{"sport": 50000, "dport": 4789, **udp}) / VXLAN(flags=8, vni=vni) / inner)


@pytest.fixture
def node(lab, namespace):
    return Node(lab, namespace())


def test_floods_go_to_each_remote_and_a_learned_host_to_its_own(node):
    assert node.wrap(frame(1), count=2) == [("10.0.0.2", frame(1)), ("10.0.0.3", frame(1))]
    for remote in (3, 2):
        assert node.unwrap(outer(frame(9), remote)) == [frame(9)]
        assert node.wrap(frame(1, 9)) == [(f"10.0.0.{remote}", frame(1, 9))]

    # Had the remote's broadcasts, or this frame, gone to the other remote, they would come first.
    node.uplink.send(outer(frame(8, 9), 3))
    wait_for(lambda: drops(node.switch.port(1)) == {"switch_no_output": 1}, "the drop")
    node.switch.ctl("fdb", "flush")
    assert node.wrap(frame(1, 9), count=2) == [(f"10.0.0.{n}", frame(1, 9)) for n in (2, 3)]
    tunnel = node.switch.port(1)
    assert (tunnel["tx_packets"], tunnel["vxlan"]) == (4, {"encapsulated": 6, "replicated": 2})


def test_only_sound_frames_of_a_listed_remote_on_an_uplink_are_decapsulated(node):
    node.other.send(outer(frame(20)))
    wait_for(lambda: node.switch.port(3)["rx_packets"], "the tenant's frame")
    refused = [outer(frame(21), 4), outer(frame(22), vni=8), outer(frame(23), dport=4790),
               outer(frame(24), ip={"dst": "10.0.0.5"}), outer(frame(25), ip={"flags": "MF"}),
               outer(frame(26), tag=11), outer(frame(27), chksum=1),
               outer(frame(28), ip={"chksum": 1}), outer(b"short"),
               outer(frame(29, 1, 11))]
    assert node.unwrap(*refused, outer(frame(30), chksum=0) + b"padding") == [frame(30)]
    assert drops(node.switch.port(1)) == {"vxlan_unlisted": 1, "vxlan_malformed": 3,
                                          "switch_vlan": 1}


def test_a_tenant_that_claims_the_next_hops_mac_gets_none_of_the_tunnel(node):
    node.other.send(frame(0x102))
    assert node.take(node.uplink, 1) == [frame(0x102)]
    assert len(node.wrap(frame(1), count=2)) == 2
    assert node.other.receive() == [frame(1, b"\xff" * 6, 10)]


def test_a_congestion_mark_reaches_the_inner_packet(node):
    def inner(ip):
        return bytes(Ether(src=text(9), dst=text(1)) / ip / TCP())

    sent = [inner(IP(tos=2)), inner(IP(tos=0)), inner(IPv6(src="::1", tc=1))]
    assert node.unwrap(*(outer(each, ip={"tos": 3}) for each in sent), count=3) == [
        inner(IP(tos=3)), inner(IP(tos=0)), inner(IPv6(src="::1", tc=3))]


def test_the_underlay_may_be_a_tagged_vlan(lab, namespace):
    node = Node(lab, namespace(), "--port-options", "vEth0,vlan=100", uplink="uplink,trunk=100")
    assert node.unwrap(outer(frame(8)), outer(frame(9), tag=100)) == [frame(9)]
    node.tenant.send(frame(1, 9))
    assert Ether(node.take(node.uplink, 1)[0])[Dot1Q].vlan == 100
    assert warning(node.switch, 1) is None
    node.switch.ctl("port", "set", 0, "trunk=200")
    assert "in an uplink's trunk=" in warning(node.switch, 1)


@pytest.mark.parametrize("port, keys, advice", [
    (0, "trunk=20", "give one vlan=0"), (0, "no-uplink", "the key uplink"),
    (1, "no-remote", "set remote=")])
def test_keys_that_leave_it_no_way_out_are_named(lab, node, port, keys, advice):
    assert warning(node.switch, 1) is None
    node.switch.ctl("port", "set", port, keys)
    assert advice in node.switch.ctl("port", "list", as_json=False)
    trace = start_reader(lab, node.switch, "trace", 2, "-c", 1)
    node.tenant.send(frame(1, 9))
    trace.finish()
    assert advice in trace.lines()[0]


@pytest.mark.threads
def test_it_follows_port_set_and_the_kernels_routes(node):
    switch, home = node.switch, node.home
    assert node.unwrap(outer(frame(9))) == [frame(9)]
    switch.ctl("port", "set", "vxlan:7", "remote=10.0.0.4,192.0.2.9,dstport=8472")
    assert remotes(switch, 1) == {"10.0.0.4": "reachable", "192.0.2.9": "no route"}
    assert node.wrap(frame(1, 9)) == [("10.0.0.4", frame(1, 9))]
    assert drops(switch.port(1)) == {"vxlan_unresolved": 1}
    assert node.unwrap(outer(frame(8), dport=8472), outer(frame(9), 4, dport=8472)) == [frame(9)]

    home.run("ip route add default via 10.0.0.3")
    wait_for_remotes(switch, 1, "10.0.0.4", "192.0.2.9")
    node.tenant.send(frame(1))
    assert [(each.dst, each[UDP].dport) for each in map(Ether, node.take(node.uplink, 2))] == [
        (text(0x104), 8472), (text(0x103), 8472)]
    home.run("ip link add other up type veth; ip route add 192.0.2.9 dev other")
    wait_for(lambda: remotes(switch, 1)["192.0.2.9"] == "routed by another interface", "the route")
    home.run("ip address flush dev vEth0")
    switch.wait_for_log("vxlan:7 is waiting", times=2)
    assert "remote = 10.0.0.4,192.0.2.9" in switch.ctl("config", "show")["configuration"]
    switch.ctl("port", "del", "vxlan:7")


def test_its_changes_outlast_a_kill(lab, namespace):
    node = Node(lab, namespace(), "--state", "state")
    node.switch.ctl("port", "set", 1, "remote=10.0.0.4")
    node.switch.ctl("port", "add", "vxlan:8,local=10.0.0.1,remote=10.0.0.2,10.0.0.3,vlan=11")
    wait_for(lambda: "10.0.0.1\"" in (lab.path / "state").read_text(), "the address to be saved")
    node.switch.kill()
    switch = lab.spawn(*node.switch.popen.args).ready()
    assert "is waiting" not in switch.log, "the tunnels' frames went to the kernel meanwhile"
    wait_for(lambda: list(remotes(switch, 1)) == ["10.0.0.4"], "the first tunnel")
    wait_for(lambda: list(remotes(switch, 5)) == ["10.0.0.2", "10.0.0.3"], "the second")


def test_it_takes_tenants_keys_and_is_traced(lab, namespace):
    node = Node(lab, namespace(), keys=f",static={text(9)},check-source")
    trace = start_reader(lab, node.switch, "trace", "-c", 4)
    capture = start_reader(lab, node.switch, "capture", 0, "-c", 4, "-w", "up.pcapng")
    node.unwrap(outer(frame(8)), outer(frame(9), 4), outer(frame(9)))
    node.wrap(frame(1, 9))
    trace.finish()
    capture.finish()
    lines = trace.lines()
    assert "from port 1 (vxlan:7)" in lines[0] and "is not in the port's static=" in lines[0]
    assert "not in the tunnel's remote=" in lines[1] and "in VLAN 10" in lines[2]
    assert "sent to port 0 (vecring:t/up) as the underlay, port 1 (vxlan:7)" in lines[3]
    assert "table: not asked" in lines[1] and "VLAN" not in lines[1]
    assert tshark(lab.path / "up.pcapng", "vxlan.vni") == [["7"]] * 4


@pytest.mark.parametrize("ports, advice", [
    (["vxlan:16777216,local=10.0.0.1,vlan=1"], "VNI from 0 to 16777215"),
    (["vxlan:1,remote=10.0.0.2,vlan=1"], "add local="),
    (["vxlan:1,local=10.0.0.1/24,vlan=1"], "no /LENGTH"),
    (["vxlan:1,local=10.0.0.1,remote=239.1.1.1,vlan=1"], "not a group's"),
    (["vxlan:1,local=10.0.0.1,remote=fd00::2,vlan=1"], "mix IPv4 and IPv6"),
    (["vxlan:1,local=10.0.0.1"], "give it vlan="),
    (["vxlan:1,local=10.0.0.1,vlan=0"], "its own underlay"),
    (["vxlan:1,local=10.0.0.1,vlan=1", "vxlan:2,local=10.0.0.1,vlan=1"], "give a VLAN one VNI"),
    (["vxlan:1,local=10.0.0.1,vlan=1", "vxlan:01,local=10.0.0.1,vlan=2"], "named twice"),
    (["vxlan:1,local=10.0.0.1,vlan=1,remote=" + ",".join(f"10.1.0.{n}" for n in range(256))],
     "at most 255")])
def test_bad_input_names_its_fix(lab, ports, advice):
    refused = lab.launch("l2fwd", "--check", "--mode", "switch", "--kni",
                         *(f"--port={port}" for port in ports), report=False)
    refused.finish(2)
    assert advice in refused.log
