# SPDX-License-Identifier: BSD-3-Clause
"""keepalived, bird and lldpd on the interfaces of l2fwd --kni."""

import re

import pytest

import frames
from lab import wait_for
from make_capture import write_pcap

pytestmark = pytest.mark.slow

KEEPALIVED = """
vrrp_instance gateway {
    interface %s
    use_vmac
    version 3
    virtual_router_id 51
    priority %d
    advert_int 0.5
    virtual_ipaddress {
        10.0.0.254/24
    }
}
"""
BIRD = """
router id 10.0.0.{own};
log stderr all;
protocol device {{ scan time 1; }}
protocol bfd {{ interface "*" {{ interval 300 ms; multiplier 10; }}; }}
protocol ospf inner {{
    debug {{ events }};
    area 0 {{ interface "{name}" {{ type ptp; hello 1; dead 3; }}; }};
}}
protocol bgp peer {{
    debug {{ states }};
    local 10.0.0.{own} as 6500{own};
    neighbor 10.0.0.{other} as 6500{other};
    hold time 3;
    connect delay time 1;
    connect retry time 1;
    error wait time 1, 1;
    bfd on;
    ipv4 {{ import all; export none; }};
}}
"""


def keepalived(host, priority, name="vEth0"):
    path = host.lab.path / f"keepalived{priority}"
    path.write_text(KEEPALIVED % (name, priority))
    # In a PID namespace of its own, its child cannot outlive the test.
    return host.spawn("unshare", "--pid", "--kill-child", "keepalived", "-nlP", "-f", path,
                      "-p", f"{path}.pid", "-r", f"{path}.vrrp")


class Wire:
    """A kernel bridge that stands for the network, with a veth into each namespace."""

    def __init__(self, namespace):
        self.home = namespace()
        self.home.run("ip link add lan up type bridge ageing_time 0 mcast_snooping 0")

    def plug(self, host, name):
        self.home.run(f"ip link add {name} up master lan type veth peer name wire")
        self.home.give("wire", host)
        host.run("ip link set wire arp off up; ethtool -K wire tx off")


def test_keepalived_fails_over_and_a_backup_swallows_nothing(lab, namespace):
    """With no ageing time the bridge floods, so each router sees the other's traffic."""
    def taken(l2fwd):
        return l2fwd.port()["punt_icmp"]["taken"]

    wire, client, routers = Wire(namespace), namespace(), []
    wire.plug(client, "client")
    client.run("ip link set wire arp on")
    client.raise_host(9, "wire")
    for number, priority in ((1, 200), (2, 100)):
        host = namespace()
        wire.plug(host, f"router{number}")
        l2fwd = host.start("l2fwd", "-i", "wire", "-i", "net_null0,no-rx=1", "--kni")
        host.run(f"ip link set vEth0 address 02:00:00:00:00:0{number};"
                 "sysctl -q net.ipv4.conf.all.arp_announce=2")
        host.raise_host(number)
        daemon = keepalived(host, priority)
        routers.append((host, l2fwd, daemon.wait_for_log("MASTER" if number == 1 else "BACKUP")))
    (_, master, _), (second, backup, standby) = routers

    client.reaches("10.0.0.254")
    assert "00:00:5e:00:01:33" in client.run("ip neigh")
    assert "00:00:5e:00:01:33" in second.run("bridge fdb show dev vEth0")
    wait_for(lambda: backup.port()["punt_vrrp"]["copied"] >= 3, "advertisements")
    before, forwarded = (taken(master), taken(backup)), backup.port(1)["tx_packets"]
    client.ping("10.0.0.254", 20)
    assert (taken(master), taken(backup)) == (before[0] + 20, before[1])
    wait_for(lambda: backup.port(1)["tx_packets"] >= forwarded + 20, "the backup to pass them on")
    assert "MASTER" not in standby.log

    master.kill()
    standby.wait_for_log("Entering MASTER STATE")
    client.reaches("10.0.0.254")
    assert taken(backup) > before[1]


def bird(host, name, own, other):
    path = host.lab.path / f"bird{own}"
    path.write_text(BIRD.format(name=name, own=own, other=other))
    host.raise_host(own, name)
    return host.spawn("bird", "-f", "-c", path, "-s", f"{path}.ctl")


def test_sessions_stay_up_through_saturation_and_a_flood(lab, namespace):
    """pktgen -> near router -> far router -> sink, with the sessions on the middle link."""
    def is_up():
        return re.search(r"Established.*Full/PtP.* Up ", near.attempt(
            f"for what in protocols 'ospf neighbors' 'bfd sessions'; do "
            f"birdc -s {lab.path}/bird1.ctl show $what; done").stdout, re.DOTALL)

    def changes():
        return [re.findall("changed state|State changed|Entering", each.log)
                for each in (*birds, master, backup)]

    near, far, target = namespace(), namespace(), "02:00:00:00:00:02"
    routers = [
        near.start("l2fwd", "-i", "vecring:t/in,master", "-i", "vecring:t/middle,master,lines=2048",
                   "--kni"),
        far.start("l2fwd", "-i", f"vecring:t/middle,mac={target}", "-i", "net_null0,no-rx=1",
                  "--kni")]
    birds = [bird(near, "vEth1", 1, 2), bird(far, "vEth0", 2, 1)]
    master, backup = keepalived(far, 200), keepalived(near, 100, "vEth1")
    wait_for(is_up, "BGP, OSPF and BFD")
    master.wait_for_log("Entering MASTER STATE")
    vrrp = routers[0].port(1)["punt_vrrp"]["copied"]
    wait_for(lambda: routers[0].port(1)["punt_vrrp"]["copied"] > vrrp + 1, "advertisements")
    before = changes()

    write_pcap(lab.path / "load.pcap", [frames.ip("02:00:00:00:00:77", 17, frames.udp(9)),
                                        frames.ip(target, 1, b"\x08\0\xf7\xff" + bytes(4),
                                                  "10.0.0.2", source="10.0.0.1")] * 500)
    load = lab.start("pktgen", "-i", "vecring:t/in", "--pcap", "load.pcap", "--speed", "max",
                     "--loop", 10**9)
    hellos = routers[1].port()["punt_ospf"]["copied"]
    wait_for(lambda: routers[1].port()["punt_ospf"]["copied"] >= hellos + 7, "two dead intervals")
    assert is_up() and changes() == before
    near.run("ip neigh flush all")
    wait_for(lambda: target in near.run("ip neigh"), "ARP")
    load.stop()
    punt = routers[1].stop()["ports"][0]["punt"]
    assert punt["icmp"]["limited"] > 100000
    for name in ("arp", "bgp", "bfd", "ospf"):
        assert punt[name]["limited"] == punt[name]["full"] == 0


def test_lldpd_sees_its_neighbour(lab, namespace):
    lab.path.chmod(0o755)  # it gives up root
    hosts = [namespace(), namespace()]
    for number, (host, role) in enumerate(zip(hosts, (",master", ""))):
        host.start("l2fwd", "-i", f"vecring:t/l{role}", "-i", "net_null0,no-rx=1", "--kni")
        host.run("ip link set vEth0 up")
        (lab.path / "lldpd.conf").write_text("configure lldp tx-interval 1\n")
        # A process that changes its group outlives --kill-child, so a shell comes first.
        host.spawn("unshare", "--pid", "--kill-child", "sh", "-c", '"$@" & wait', "-",
                   "lldpd", "-d", "-I", "vEth0",
                   "-O", lab.path / "lldpd.conf", "-u", lab.path / f"lldpd{number}.ctl",
                   "-p", lab.path / f"lldpd{number}.pid")
    wait_for(lambda: hosts[1].link()["address"] in hosts[0].attempt(
        f"lldpcli -u {lab.path}/lldpd0.ctl show neighbors").stdout, "the neighbour")
