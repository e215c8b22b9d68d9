# SPDX-License-Identifier: BSD-3-Clause
"""An interface's settings reach its port, or are put back."""

import os
import subprocess

import pytest

import frames
from kni_program import use_compat_program
from lab import BACKEND, BUILD, EAL, ROOT, skip_on_the_module, wait_for
from make_capture import write_pcap
from nics import STRICT


def on_nic(host, arguments="", *options):
    return host.start("kni", *EAL, *STRICT, f"--vdev=net_strict0{arguments}", "--", *options)


def wait_for_port(process, key, value):
    wait_for(lambda: process.ask("/ethdev/info,0")[key] == value, f"{key} to be {value}")


def test_settings_reach_the_port(namespace):
    host = namespace()
    kni = on_nic(host)
    host.run("ifconfig vEth0 up mtu 2000 hw ether 02:00:00:00:00:42")
    wait_for_port(kni, "mtu", 2000)
    wait_for_port(kni, "mac_addr", "02:00:00:00:00:42")
    # It has no multicast list, so it must take every group.
    wait_for_port(kni, "all_multicast", 1)
    for change, value in [("promisc", 1), ("-promisc", 0)]:
        host.run(f"ifconfig vEth0 {change}")
        wait_for_port(kni, "promiscuous", value)
    tcpdump = host.tcpdump("/dev/null")
    wait_for_port(kni, "promiscuous", 1)
    tcpdump.stop()
    wait_for_port(kni, "promiscuous", 0)
    skip_on_the_module("link speed; the other settings held")
    wait_for(lambda: "Speed: 10000Mb/s" in host.run("ethtool vEth0"), "the speed")


@pytest.mark.parametrize("change,refused", [
    ("mtu 9000", "MTU 9000"), ("address 02:00:00:00:00:42", "the new MAC address"),
    ("promisc on", "promiscuous mode"), ("allmulticast on", "all-multicast mode"),
    ("up", "to go up")])
def test_a_refused_change_is_put_back(namespace, change, refused):
    def settings():
        return [host.link()[key] for key in ("mtu", "address", "flags")]

    if "mtu" in change:
        skip_on_the_module("MTU of 9000 to put back")
    host = namespace()
    kni = on_nic(host, ",locked=1", "--no-offload")
    before = settings()
    for times in (1, 2):
        host.run(f"ip link set vEth0 {change}")
        kni.wait_for_log(f"refused {refused}", times).wait_for_log("so it is put back", times)
        assert settings() == before


def test_added_addresses_open_the_ports_filter(lab, namespace):
    skip_on_the_module("way to add a group by hand")

    def passes(destination):
        before = kni.port()
        write_pcap(lab.path / "one.pcap", [frames.ethernet(destination, 0x88B5, b"")])
        lab.run("pktgen", "-i", "vecring:t/l", "--pcap", "one.pcap")
        wait_for(lambda: kni.port()["rx_packets"] + kni.port()["drops"]["rx_filtered"]
                 > before["rx_packets"] + before["drops"]["rx_filtered"], "the frame")
        return kni.port()["rx_packets"] > before["rx_packets"]

    host = namespace()
    kni = host.start("kni", "-i", "vecring:t/l,master")
    host.run("ip link set vEth0 up")
    group, added = "01:00:5e:01:02:03", "02:00:00:00:00:77"
    for destination, on, off in [
        (group, f"ip maddress add {group} dev vEth0", f"ip maddress del {group} dev vEth0"),
        (group, "ip link set vEth0 allmulticast on", "ip link set vEth0 allmulticast off"),
        (added, f"ip link add name x link vEth0 address {added} up type macvlan", "ip link del x"),
    ]:
        assert not passes(destination)
        host.run(on)
        wait_for(lambda: passes(destination), on)
        host.run(off)
        wait_for(lambda: not passes(destination), off)


def test_an_added_address_can_become_the_main_one(namespace):
    host, added = namespace(), "02:00:00:00:00:77"
    kni = host.start("kni", "-i", "vecring:t/l,master")
    host.run(f"bridge fdb add {added} dev vEth0 self; ip link set vEth0 mtu 1400")
    wait_for_port(kni, "mtu", 1400)
    host.run(f"ip link set vEth0 address {added}")
    wait_for_port(kni, "mac_addr", added)


def test_carrier_follows_the_link(lab, namespace):
    host = namespace()
    host.start("kni", "-i", "vecring:t/l,master")
    host.run("ip link set vEth0 up")
    assert "NO-CARRIER" in host.link()["flags"]
    peer = lab.start("pktgen", "-i", "vecring:t/l", "--rx-only")
    host.wait_for_state("vEth0", "UP")
    assert BACKEND == "kni" or "Speed: Unknown" in host.run("ethtool vEth0")
    peer.kill()
    host.wait_for_state("vEth0", "DOWN")


@pytest.mark.parametrize("privileges", [[], ["setpriv", "--bounding-set=-sys_admin"]])
def test_moved_and_renamed_interfaces_keep_working(lab, namespace, privileges):
    skip_on_the_module("way to tell where it has been moved")
    home, a, b = namespace(), namespace(True), namespace(True)
    kni = lab.start("kni", "-i", "vecring:t/l,master", "-i", "vecring:t/l",
                    prefix=[*home.enter, *privileges])
    home.give("vEth0", a)
    home.give("vEth1", b)
    a.run("ip link set vEth0 name uplink; ip link set uplink mtu 4000")
    a.raise_host(1, "uplink")
    b.raise_host(2, "vEth1")
    a.reaches("10.0.0.2")
    a.reaches("fd00::2")
    wait_for_port(kni, "mtu", 4000)
    # The program must not keep a namespace alive.
    b.holder.kill()
    kni.wait_for_log("vEth1: the interface has been deleted")
    kni.stop()


@pytest.mark.tap_only
def test_every_call_of_the_old_api(namespace):
    use_compat_program(namespace, BUILD / "tests" / "kni-program")


@pytest.mark.release_only
@pytest.mark.tap_only
def test_an_old_program_rebuilds_with_pkg_config(lab, namespace):
    prefix = lab.path / "stage"
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", prefix],
                   check=True, capture_output=True)
    description = next(prefix.rglob("vecnet-kni-compat.pc"))
    description.write_text(description.read_text().replace("prefix=", f"prefix={prefix}", 1))
    libraries = description.parent.parent
    subprocess.run(f"cc -O2 -Wall -Werror '{ROOT}/tests/compat/kni_program.c' -o program "
                   "$(pkg-config --cflags --libs vecnet-kni-compat)", shell=True, check=True,
                   cwd=lab.path, env={**os.environ, "PKG_CONFIG_PATH": str(description.parent),
                                      "LD_LIBRARY_PATH": str(libraries)})
    use_compat_program(namespace, lab.path / "program", str(libraries))
