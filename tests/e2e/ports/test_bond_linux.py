# SPDX-License-Identifier: BSD-3-Clause
"""Linux's bonding driver, in a QEMU guest, as the partner of a bond."""

import re

import pytest

from lab import wait_for
from vm import Vm, need_qemu

pytestmark = [pytest.mark.slow, pytest.mark.release_only]

AGREED = 0x3c  # of LACP's port state: aggregation, in sync, collecting and distributing
SHORT_TIMEOUT = 0x02


def members(switch):
    return {port["label"]: port for port in switch.ctl("port", "list")["ports"] if "member" in port}


def wait_for_agreement(switch, vm, rate):
    """Linux must have both in its active aggregator, and see the switch's timeout."""
    def agreed():
        text = vm.run(f"cat /proc/net/bonding/{rate}")
        states = [int(state) & ~1 for state in re.findall(r"port state: (\d+)", text)]
        return "Number of ports: 2" in text and states == [
            AGREED | SHORT_TIMEOUT * (rate == "fast")] * 4

    wait_for(lambda: [members(switch)[f"{rate}{n}"]["member"]["state"] for n in (0, 1)]
             == ["active"] * 2, "both members")
    wait_for(agreed, "Linux to agree")


def test_tcp_outlasts_the_member_that_carried_it(lab, namespace):
    """A bond of each rate in one guest, since booting and negotiating are most of the cost."""
    need_qemu()
    rates = ("slow", "fast")
    hosts = namespace(), namespace()
    switch = lab.start("l2fwd", "--mode", "switch", *(
        word for net, rate in enumerate(rates) for port in (
            f"bond:{rate},mode=lacp,lacp-rate={rate},vlan={net + 1}",
            *(f"vhost:{rate}{n}.sock,bond={rate},label={rate}{n}" for n in (0, 1)),
            f"tap:eth0,netns={hosts[net].path},vlan={net + 1}") for word in ("-i", port)))
    vm = Vm(lab, [f"{rate}{n}.sock" for rate in rates for n in (0, 1)], ["bonding"],
            properties="speed=1000,duplex=full")
    for net, rate in enumerate(rates):
        hosts[net].run(f"ip address add 10.0.{net}.1/24 dev eth0")
        vm.run(f"""echo +{rate} >/sys/class/net/bonding_masters
                   cd /sys/class/net/{rate}/bonding
                   echo 802.3ad >mode
                   [ {rate} = slow ] || echo fast >lacp_rate
                   echo +eth{2 * net} >slaves; echo +eth{2 * net + 1} >slaves
                   ip address add 10.0.{net}.2/24 dev {rate}; ip link set {rate} up""")

    for net, rate in enumerate(rates):
        wait_for_agreement(switch, vm, rate)
        names = [f"{rate}0", f"{rate}1"]

        def take_the_busier():
            def busy():
                return [n for n in (0, 1) if members(switch)[names[n]]["tx_bytes"] > 1 << 20]
            gone = wait_for(busy, "a member to carry the file")[0]
            name = names.pop(gone)
            if rate == "slow":
                switch.ctl("port", "del", name)
            else:
                # The switch keeps carrier, so only the missing LACPDUs can tell it.
                vm.run(f"ip link set eth{2 * net + gone} down")

        vm.copy(hosts[net], f"10.0.{net}.1", midway=take_the_busier)
        left = members(switch)[names[0]]
        assert left["member"]["state"] == "active"
        assert left["tx_bytes"] > 2 << 20 and left["rx_bytes"] > 4 << 20
        assert switch.log.count("no longer sends on") == net + 1
    assert [members(switch)[f"fast{n}"]["link"] for n in (0, 1)] == ["up"] * 2
    switch.stop()
