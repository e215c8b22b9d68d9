# SPDX-License-Identifier: BSD-3-Clause
"""l2fwd --kni: which frames go to the kernel, and how many."""

import signal
from pathlib import Path

import pytest

from frames import BROADCAST, arp, ethernet, ip, tcp, udp
from lab import drops, read_pcap, skip_on_the_module, tshark, wait_for
from make_capture import write_pcap

OWN, OTHER = "02:00:00:00:00:01", "02:00:00:00:41:01"  # they end alike
PORTS = ["-i", f"vecring:t/in,master,mac={OWN}", "-i", "vecring:t/out,master"]


def control_frames(tags):
    """By class. Those for OWN are taken, and the rest are copied."""
    return {
        "arp": [arp("10.0.0.7", tags), ethernet(OWN, 0x0806, bytes(28), tags)],
        "nd": [ip("33:33:ff:00:00:07", 58, bytes([135]) + bytes(23), "ff02::1:ff00:7", tags)],
        "icmp": [ip(OWN, 1, bytes(8), tags=tags), ip(OWN, 58, bytes([129]) + bytes(7), "fd00::1")],
        "dhcp": [ip(BROADCAST, 17, udp(67), "255.255.255.255", tags),
                 ip("33:33:00:01:00:02", 17, udp(547), "ff02::1:2", tags)],
        "vrrp": [ip("01:00:5e:00:00:12", 112, bytes(20), "224.0.0.18", tags)],
        "ospf": [ip("01:00:5e:00:00:05", 89, bytes(24), "224.0.0.5", tags),
                 ip(OWN, 51, bytes([89, 4]) + bytes(46), "fd00::1", tags)],
        "bgp": [ip(OWN, 6, tcp(179, 40000), tags=tags), ip(OWN, 6, tcp(40000, 179), "fd00::1")],
        "bfd": [ip(OWN, 17, udp(port), tags=tags) for port in (3784, 4784)],
        "lldp": [ethernet("01:80:c2:00:00:0e", 0x88CC, bytes(4), tags)],
        "lacp": [ethernet("01:80:c2:00:00:02", 0x8809, bytes([1, 1]), tags)],
        "stp": [ethernet("01:80:c2:00:00:00", 38, b"\x42\x42\x03", tags)],
        "local": [ip(OWN, 6, tcp(40000, 22), tags=tags), ethernet(OWN, 0x88B5, b"", tags)],
        "multicast": [ip("01:00:5e:00:00:01", 2, bytes(8), "224.0.0.1", tags),
                      ip(BROADCAST, 17, udp(137), "10.0.0.255", tags)],
    }


TRANSIT = [ip(OTHER, 17, udp(53), "10.0.0.2"), ip(OTHER, 1, bytes(8), "10.0.0.2"),
           ip(OTHER, 6, tcp(40000, 179), "10.0.0.2"), ethernet(OTHER, 0x0806, bytes(28)),
           ip("01:00:5e:01:02:03", 17, udp(5004), "239.1.2.3")]


def is_own(frame):
    return frame[:6].hex(":") == OWN


def punted(port):
    return {name: counts["taken"] + counts["copied"] for name, counts in port["punt"].items()
            if counts["taken"] + counts["copied"]}


class Switch:
    def __init__(self, lab, namespace, *options, address=False):
        self.lab, self.host = lab, namespace()
        self.l2fwd = self.host.start("l2fwd", *PORTS, "--kni", *options)
        self.host.run("ip address add 10.0.0.1/24 dev vEth0;" * address + "ip link set vEth0 up")
        self.sync()

    def sync(self):
        """A change that has reached the port shows that those before it have been seen."""
        for mtu in (1501, 1500):
            self.host.run(f"ip link set vEth0 mtu {mtu}")
            wait_for(lambda: self.l2fwd.ask("/ethdev/info,0")["mtu"] == mtu, "a sync")

    def forward(self, sent):
        """Returns the frames that came out of the other port."""
        write_pcap(self.lab.path / "in.pcap", sent)
        before = self.l2fwd.port()["rx_packets"]
        capture = self.lab.start("capture", "-i", "vecring:t/out", "-w", "out.pcap")
        self.l2fwd.wait_for_link(1)
        self.lab.run("pktgen", "-i", "vecring:t/in", "--pcap", "in.pcap", "--speed", "max")
        wait_for(lambda: self.l2fwd.port()["rx_packets"] == before + len(sent), "the frames")
        self.report = self.l2fwd.stop()["ports"][0]
        capture.stop()
        return read_pcap(self.lab.path / "out.pcap")


@pytest.mark.threads
@pytest.mark.parametrize("tags", [(), (100,), (100, 200)])
def test_each_class_reaches_the_kernel_and_the_rest_is_forwarded(lab, namespace, tags):
    classes = control_frames(tags)
    control = [frame for each in classes.values() for frame in each]
    switch = Switch(lab, namespace)
    tcpdump = switch.host.tcpdump("kernel.pcap", "-Q", "in", "-c", len(control))
    sent = TRANSIT + control + TRANSIT
    write_pcap(lab.path / "in.pcap", sent)
    capture = lab.start("capture", "-i", "vecring:t/out", "-w", "out.pcap")
    switch.l2fwd.wait_for_link(1)
    lab.run("pktgen", "-i", "vecring:t/in", "--pcap", "in.pcap")
    tcpdump.finish()
    port = switch.l2fwd.stop()["ports"][0]
    capture.stop()
    assert sorted(read_pcap(lab.path / "kernel.pcap")) == sorted(control)
    assert read_pcap(lab.path / "out.pcap") == [frame for frame in sent if not is_own(frame)]
    assert punted(port) == {name: len(each) for name, each in classes.items()}
    assert port["kni"]["to_kernel"] == len(control) and drops(port) == {}


@pytest.mark.parametrize("rules,expected", [
    (["no-icmp, No-ARP"], {"bgp": 2}),
    (["none,arp", "+icmp=5kpps"], {"arp": 2, "icmp": 2}),
    (["none", "DNS=1k: udp port 53"], {"dns": 1}),
    (["icmp and host 10.0.0.2"], {"arp": 2, "icmp": 2, "bgp": 2, "expression1": 1}),
])
@pytest.mark.tap_only
def test_rules_choose_the_classes(lab, namespace, rules, expected):
    classes = control_frames(())
    sent = TRANSIT + classes["arp"] + classes["icmp"] + classes["bgp"]
    switch = Switch(lab, namespace, *(word for rule in rules for word in ("--punt", rule)))
    forwarded = switch.forward(sent)
    assert punted(switch.report) == expected
    taken = sum(counts["taken"] for counts in switch.report["punt"].values())
    assert len(forwarded) == len(sent) - taken


@pytest.mark.threads
def test_a_flood_of_one_class_starves_no_other(lab, namespace):
    classes = control_frames(())
    switch = Switch(lab, namespace, "--punt", "icmp=100,arp=100")
    sent = (classes["icmp"] * 100 + classes["arp"][:1] * 100 + classes["bgp"][:1]) * 100
    assert switch.forward(sent) == classes["arp"][:1] * 10000
    port = switch.report
    icmp, broadcasts = port["punt"]["icmp"], port["punt"]["arp"]
    assert port["punt"]["bgp"] == {"taken": 100, "copied": 0, "limited": 0, "full": 0}
    assert 10 <= icmp["taken"] < 1000 and icmp["taken"] + icmp["limited"] == 20000
    assert 10 <= broadcasts["copied"] == 10000 - broadcasts["limited"] < 1000
    assert drops(port) == {"punt_limited": icmp["limited"]}


def test_workers_that_outrun_the_kernel_drop_and_count(lab, namespace):
    def resident():
        return int(Path(f"/proc/{switch.l2fwd.pid}/statm").read_text().split()[1])

    def flood():
        lab.run("pktgen", "-i", "vecring:t/in", "--dst-mac", OWN, "--queues", 4, "--count", 500000)

    switch = Switch(lab, namespace, "--queues", 4, "--punt", "local=10Mpps")
    flood()
    before = resident()
    for _ in range(3):
        flood()
    assert resident() - before < 1024  # pages
    port = switch.l2fwd.stop()["ports"][0]
    assert port["drops"]["punt_full"] > 0
    assert port["kni"]["to_kernel"] + sum(drops(port).values()) == port["rx_packets"] == 2000000


@pytest.mark.threads
@pytest.mark.parametrize("command", ["ip link set vEth0 down", "ip link delete vEth0"])
def test_forwarding_outlives_the_interface(lab, namespace, command):
    if "delete" in command:
        skip_on_the_module("deletion")
    switch = Switch(lab, namespace)
    switch.host.run(command)
    switch.host.run("ip link set vEth1 mtu 1501")
    wait_for(lambda: switch.l2fwd.ask("/ethdev/info,1")["mtu"] == 1501, "a sync")
    switch.host.run("ip link set vEth1 mtu 1502")
    wait_for(lambda: switch.l2fwd.ask("/ethdev/info,1")["mtu"] == 1502, "another")
    sent = TRANSIT + control_frames(())["arp"]
    assert switch.forward(sent) == sent
    assert drops(switch.report) == {}


def test_deleting_the_interface_undoes_a_low_mtu(lab, namespace):
    skip_on_the_module("deletion")
    switch = Switch(lab, namespace)
    for command, mtu in [("set vEth0 mtu 1000", 1000), ("delete vEth0", 1500)]:
        switch.host.run(f"ip link {command}")
        wait_for(lambda: switch.l2fwd.ask("/ethdev/info,0")["mtu"] == mtu, "the MTU")


@pytest.mark.threads
@pytest.mark.parametrize("address,taken", [("", False), ("10.0.0.254/24", True)])
def test_interfaces_on_a_bridge_on_it_get_their_frames(lab, namespace, address, taken):
    bridge, virtual = "02:00:00:00:00:55", "00:00:5e:00:01:33"
    switch = Switch(lab, namespace)
    switch.host.run(f"ip link add name lan address {bridge} up type bridge mcast_snooping 0;"
                    "ip link set vEth0 master lan;"
                    f"ip link add name router link lan address {virtual} up type macvlan;"
                    + f"ip address add {address} dev router" * taken)
    switch.sync()
    sent = [ethernet(mac, 0x88B5, b"") for mac in (OTHER, virtual, bridge)]
    assert switch.forward(sent) == sent[:2 - taken]


def test_a_joined_group_is_copied(lab, namespace):
    skip_on_the_module("way to add a group by hand")
    switch = Switch(lab, namespace)
    switch.host.run("ip maddress add 01:00:5e:01:02:03 dev vEth0")
    switch.sync()
    assert switch.forward(TRANSIT) == TRANSIT
    assert punted(switch.report) == {"multicast": 1}


def test_with_mac_updating_only_the_kernels_own_addresses_are_taken(lab, namespace):
    switch = Switch(lab, namespace, "--mac-updating", address=True)
    routed = [ip(OWN, 17, udp(9), "10.9.9.9"), ip(OWN, 1, bytes(8), "fd00::9")]
    forwarded = switch.forward([*routed, ip(OWN, 1, bytes(8))])
    assert [frame[12:] for frame in forwarded] == [frame[12:] for frame in routed]
    assert punted(switch.report) == {"icmp": 1}


def test_with_mac_updating_the_kernel_still_gets_its_lease(lab, namespace):
    def offer(client):
        message = (b"\2" + bytes(27) + bytes.fromhex(client.replace(":", ""))).ljust(300, b"\0")
        return ip(OWN, 17, udp(68, message), "10.7.7.7")

    switch = Switch(lab, namespace, "--mac-updating")
    advertisement = ip(OWN, 58, bytes([134]) + bytes(15), "ff02::1")
    forwarded = switch.forward([offer(OWN), offer(OTHER), advertisement])
    assert [frame[12:] for frame in forwarded] == [offer(OTHER)[12:]]
    assert punted(switch.report) == {"dhcp": 1, "nd": 1}


@pytest.mark.threads
def test_ping_and_tcp_reach_the_kernel(lab, namespace):
    host, far = namespace(True), namespace(True)
    l2fwd = host.start("l2fwd", *PORTS, "--kni", "--kni-name", "uplink", "--push-back", 0)
    far.start("kni", "-i", "vecring:t/in")
    host.raise_host(1, "uplink")
    far.raise_host(2)
    for address in ("10.0.0.", "fd00::"):
        far.reaches(address + "1")
        far.copy_to(host, address + "1")
        host.copy_to(far, address + "2")
    l2fwd.send(signal.SIGUSR1)
    l2fwd.wait_for_log("uplink: punt local: taken ")
    assert l2fwd.port()["punt_nd"]["copied"] > 0
    assert l2fwd.stop()["ports"][0]["drops"]["kni_overflow"] == 0


def test_a_nic_keeps_its_vector_paths(nics, namespace):
    skip_on_the_module("MTU of 9000 to put back")
    host = namespace()
    port = nics.port()
    l2fwd = host.start("l2fwd", *nics(port, nics.port()), "--kni")
    host.raise_host(1)
    host.wait_for_state("vEth0", "UP")
    host.run("ip link set vEth0 mtu 9000")
    l2fwd.wait_for_log("start with --mtu 9000").wait_for_log("put back")
    host.run(f"ip neigh add 10.0.0.2 lladdr {OTHER} dev vEth0")
    host.run("bash -c 'echo hello >/dev/udp/10.0.0.2/9'")
    l2fwd.stop()
    assert tshark(nics.write_sent(port), "udp.checksum.status",
                  options=["udp.check_checksum:TRUE"]) == [["1"]]
    assert l2fwd.log.count("vector receive, vector transmit") == 2


@pytest.mark.parametrize("options,message", [
    (["--punt", "arp"], "add --kni"),
    (["--kni", "--punt", "arp,bgb"], "'bgb' is not a class"),
    (["--kni", "--punt", "bgb"], "or a class: arp, nd"),
    (["--kni", "--punt", "arp=0"], "a rate from 1 to 10Mpps"),
    (["--kni", "--punt", "no-arp=5"], "a class that stays on"),
    (["--kni", "--punt", "dns:udp port"], "use a tcpdump expression"),
    (["--kni", "--punt", "dns:"], "give a class or a tcpdump expression"),
    (["--kni", "--punt", "arp:udp"], "'arp' is taken"),
    (["--kni", *["--punt", "udp"] * 9], "at most 8 expressions"),
    (["--kni", "--kni-backend", "tun"], "use tap"),
])
@pytest.mark.tap_only
def test_bad_input(lab, namespace, options, message):
    l2fwd = lab.launch("l2fwd", *PORTS, *options, prefix=namespace().enter)
    assert l2fwd.finish(2) is None
    assert message in l2fwd.log
