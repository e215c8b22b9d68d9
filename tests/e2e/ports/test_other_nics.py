# SPDX-License-Identifier: BSD-3-Clause
"""The rules of NICs other than the 82599, on net_strict (tests/nic) and on virtio."""

import pytest

from lab import EAL, drops, read_pcap
from nics import STRICT, wait_for_count


def on_strict(arguments=""):
    return [*EAL, *STRICT, f"--vdev=net_strict0,{arguments}", "--"]


@pytest.mark.parametrize("options", [["-c", 3], ["-c", 21, "--burst", 1],
                                     ["-c", 50, "--burst", 12]])
def test_capture_takes_any_count_from_a_nic_that_gives_eights(lab, options):
    capture = lab.launch("capture", *on_strict("frames=100"), "-w", "out.pcap", *options)
    capture.finish()
    assert len(read_pcap(lab.path / "out.pcap")) == options[1]
    assert "Vector AVX2 receive, Vector AVX2 transmit" in capture.log


def test_a_switch_has_room_for_a_burst_that_is_rounded_up(lab):
    switch = lab.start("l2fwd", *EAL, *STRICT, "--vdev=net_strict0,frames=1000",
                       "--vdev=net_strict1", "--vdev=net_strict2", "--", "--mode", "switch",
                       "--burst", 1)
    wait_for_count(switch, 1000)
    assert [port["tx_packets"] for port in switch.stop()["ports"]] == [0, 1000, 1000]


@pytest.mark.release_only
def test_capture_takes_three_frames_from_virtios_vector_path(lab):
    lab.start("pktgen", *EAL, "--vdev=net_vhost0,iface=vhost.sock", "--", "--rate", "1kpps")
    capture = lab.launch("capture", *EAL, "--log-level=pmd.net.virtio.init:info", "--file-prefix=c",
                         "--vdev=net_virtio_user0,path=vhost.sock,vectorized=1,mrg_rxbuf=0,"
                         "in_order=0", "--", "--mtu", 1500, "-w", "out.pcap", "-c", 3)
    capture.finish()
    assert "using vectorized Rx path" in capture.log
    assert len(read_pcap(lab.path / "out.pcap")) == 3


def test_a_missed_frame_is_counted_once(lab):
    report = lab.run("pktgen", *on_strict("frames=8,missed=7"), "--rx-only", "--queues", 2,
                     "--count", 8)
    assert drops(report["ports"][0]) == {"rx_missed": 7}


def test_a_nic_is_told_its_mtu_and_restarted_for_a_new_one(namespace):
    host = namespace()
    kni = host.start("kni", *on_strict("frames=8"), "--mtu", 2000)
    assert "net_strict0: the MTU is 2000" in kni.log
    wait_for_count(kni, 8)
    host.run("ip link set vEth0 up mtu 1400")
    kni.wait_for_log("net_strict0: the MTU is 1400").wait_for_link()
    wait_for_count(kni, 16)
    assert host.link()["mtu"] == 1400 and "restarting it" in kni.log
    assert set(drops(kni.stop()["ports"][0])) <= {"kni_down"}


@pytest.mark.parametrize("program", [["capture", "-w", "/dev/null"], ["l2fwd"]])
def test_an_mtu_that_the_kernel_shares_changes_only_on_request(namespace, program):
    host = namespace()
    host.run("ip link add shared mtu 4000 type veth peer name other")
    process = host.start(program[0], *on_strict("iface=shared"), *program[1:])
    assert "net_strict0: the MTU is 4000" in process.log and "kernel interface" not in process.log
    process.stop()
    process = host.start(program[0], *on_strict("iface=shared"), *program[1:], "--mtu", 9000)
    assert "kernel interface's MTU too, from 4000 to 9000" in process.log
