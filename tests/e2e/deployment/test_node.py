# SPDX-License-Identifier: BSD-3-Clause
"""Two whole nodes, each from config/node.conf, with two cables between them."""

import json
import os
import signal

import pytest

from container import first_process, make_container
from lab import ROOT, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.release_only]
CABLES = ("eth0", "eth1")
RECORDER = "02:00:00:00:70:00"
BURST = 128


class Node:
    def __init__(self, lab, number, home, web):
        self.lab, self.number, self.home, self.web = lab, number, home, web
        self.link = f"vecring:router{number}/eth0"
        self.container = make_container(lab, f"router{number}")
        self.conf = lab.path / f"{number}.conf"
        text = (ROOT / "config" / "node.conf").read_text()
        for old, new in {
                "vecring:wire/a,master": CABLES[0], "vecring:wire/b,master": CABLES[1],
                "local = 192.0.2.1": f"local = 192.0.2.{number}", "instance = node": "",
                "vecring:router/eth0": self.link, "# netns = web": f"netns = {web.path}",
                "/run/vecring/database": f"{lab.path}/database{number}"}.items():
            assert old in text
            text = text.replace(old, new)
        self.conf.write_text(text)
        home.run("".join(f"ip link set {cable} arp off mtu 1600;" for cable in CABLES))
        self.lives = []  # the ports' last counts, for each run of the switch that has ended
        self.start()
        home.run(f"ip address add 192.0.2.{number}/24 dev vEth0; ip link set vEth0 up")
        web.raise_host(number, "web0")

    def start(self):
        self.switch = self.home.start("l2fwd", "--conf", self.conf, "--instance",
                                      f"node{self.number}", "--state", f"{self.number}.state")

    def ports(self):
        return {port["label"]: port for port in self.switch.ctl("port", "list")["ports"]}

    def wait_for_members(self, *states):
        wait_for(lambda: states == tuple(
            member["state"] for member in self.ports()["uplink"]["bond"]["members"]), states)

    def restart(self):
        self.lives.append(self.ports())
        self.switch.kill()
        self.start()

    def inside(self, app, *arguments):
        return self.lab.spawn(self.container / "run", f"vecnet-{app}", "-i", self.link,
                              "--json", "/tmp/report.json", *arguments).ready()

    def stop_inside(self, program):
        os.kill(first_process(program), signal.SIGINT)
        program.finish()
        return json.loads((self.container / "rootfs/tmp/report.json").read_text())

    def counted(self):
        """All drops, and the frames that came to its cables while no switch was reading them."""
        ports = [port for life in (*self.lives, self.ports()) for port in life.values()]
        read = sum(port["rx_packets"] for port in ports if port["name"] in CABLES)
        came = sum(self.home.link(cable)["stats64"]["rx"]["packets"] for cable in CABLES)
        lost = [count for port in ports for reason, count in port["drops"].items()
                if not port["name"].startswith(("vhost:", "tap:", "vEth0"))]
        return sum(lost) + came - read


def test_two_nodes_lose_a_cable_and_restart_under_traffic(lab, namespace):
    def flows():
        """Wait until the containers' stream and both TCP connections have all gone on."""
        def counts():
            ports = two.ports()
            return [ports["router"]["tx_packets"] // 500, ports["web"]["tx_bytes"] >> 17,
                    ports[""]["tx_bytes"] >> 17]

        before = counts()
        wait_for(lambda: all(now > then + 1 for now, then in zip(counts(), before)), "traffic")

    homes = namespace(), namespace()
    for cable in CABLES:
        homes[0].cable(cable, homes[1])
    one, two = nodes = [Node(lab, number, home, namespace())
                        for number, home in enumerate(homes, 1)]
    for node in nodes:
        node.wait_for_members("active", "active")
    one.web.reaches("10.0.0.2", "-s 1472 -M do")
    one.web.copy_to(two.web, "10.0.0.2")

    recorder = two.inside("capture", "-w", "/tmp/out.pcap", "udp dst port 7000")
    two.switch.wait_for_link(4)
    two.switch.ctl("port", "set", "router", f"static={RECORDER}")
    clients = []
    for near, far, address in ((one.home, two.home, "192.0.2.2"), (one.web, two.web, "10.0.0.2")):
        far.spawn("iperf3", "-s", "--forceflush").wait_for_log("listening")
        clients.append(near.spawn("iperf3", "-c", address, "-t", 0, "-b", "20M"))
    before = sum(node.counted() for node in nodes)
    sender = one.inside("pktgen", "--rate", "5kpps", "--src-port", "1-64", "--dst-port", 7000,
                        "--dst-mac", RECORDER)
    flows()
    assert all(one.ports()[f"{which} cable"]["tx_packets"] > 200 for which in ("first", "second"))

    two.home.run(f"ip link set {CABLES[0]} down")
    one.wait_for_members("down", "active")
    flows()
    two.home.run(f"ip link set {CABLES[0]} up")
    for node in nodes:
        node.restart()
        node.wait_for_members("active", "active")
        flows()
    for client in clients:
        assert client.popen.poll() is None, "its connection has lasted"
        client.kill()

    sent = one.stop_inside(sender)["ports"][0]
    one.web.copy_to(two.web, "10.0.0.2", 1 << 20)
    received = two.stop_inside(recorder)["capture"]["written"]
    lost = sent["tx_packets"] - sent["drops"]["tx_unread"] - received
    counted = sum(node.counted() for node in nodes) - before
    print(f"{received} frames arrived and {lost} did not; {counted} of all kinds were counted")

    # The killed sender held a burst of the container's at most, and the receiver one of each cable.
    assert 0 <= lost <= counted + 3 * BURST
