# SPDX-License-Identifier: BSD-3-Clause
"""A virtual function of the 82599, whose host follows the rules of Linux's driver."""

import pytest

import frames
from lab import drops, read_pcap, wait_for
from make_capture import mixed_frames
from nic_model import VIRTUAL
from nics import VECTOR, wait_for_count, wait_for_sent


def for_port(port, sent):
    return [bytes.fromhex(port.mac.replace(":", "")) + each[6:] for each in sent]


@pytest.mark.parametrize("host_mtu", [1500, 9000])
def test_capture_takes_what_the_host_allows_and_says_what_it_misses(lab, nics, host_mtu):
    port = nics.port(kind=VIRTUAL)
    port.cable.port.host_mtu = host_mtu
    sent = [frames.ethernet(port.mac, 0x88B5, bytes(size)) for size in (46, host_mtu)]
    capture = lab.start("capture", *nics(port), "-w", "out.pcap", "-c", 2)
    port.cable.send([frames.ethernet("02:00:00:00:00:77", 0x88B5, b""), *sent])
    capture.finish()
    assert read_pcap(lab.path / "out.pcap") == sent
    assert "expect only the frames for its own addresses" in capture.log
    assert ("the host allows no jumbo frames" in capture.log) == (host_mtu == 1500)


def test_what_the_function_cannot_have_is_refused(lab, nics):
    for options, message in [(["--mtu", 9000], "raise that of the physical port"),
                             (["--queues", 3], "takes only a power of two")]:
        l2fwd = lab.launch("l2fwd", *nics(nics.port(kind=VIRTUAL)), *options)
        l2fwd.finish(2)
        assert message in l2fwd.log


def test_a_refused_mtu_does_not_leave_it_deaf(nics, namespace):
    port, host = nics.port(kind=VIRTUAL), namespace()
    kni = host.start("kni", *nics(port))
    host.run("ip link set vEth0 up mtu 9000")
    kni.wait_for_log("raise that of the physical port").wait_for_log("so it is put back")
    port.cable.send([frames.arp("10.0.0.1")])
    wait_for_count(kni, 1)


@pytest.mark.parametrize("mode", ["pair", "switch"])
def test_it_recovers_from_its_hosts_resets(lab, nics, mode):
    port, other = nics.port(kind=VIRTUAL), nics.port()
    l2fwd = lab.start("l2fwd", *nics(port, other), "-P", "--no-mac-updating", "--mode", mode)
    sent = for_port(port, mixed_frames(300))
    for resets in range(3):
        port.cable.send(sent)
        wait_for_sent(other, len(sent) * (resets + 1))
        other.cable.send([frames.arp("10.0.0.1")] * 10)
        wait_for_sent(port, 10 * (resets + 1))
        port.cable.settings.plugged = resets != 1
        port.cable.port.host_resets += 1
        if resets == 1:
            l2fwd.wait_for_link(0, "down")
            port.cable.settings.plugged = True
        l2fwd.wait_for_log("asked to be reset, and is running again", resets + 1).wait_for_link()
    report = l2fwd.stop()["ports"][0]
    assert (report["rx_packets"], report["tx_packets"], drops(report)) == (900, 30, {})
    assert l2fwd.log.count(VECTOR) == 2


def test_it_waits_for_a_host_that_has_lowered_its_mtu(lab, nics):
    port = nics.port(kind=VIRTUAL)
    port.cable.port.host_mtu = 9000
    l2fwd = lab.start("l2fwd", *nics(port), "--mtu", 9000).wait_for_link()
    port.cable.port.host_mtu = 1500
    port.cable.port.host_resets += 1
    l2fwd.wait_for_log("raise that of the physical port").wait_for_link(0, "down")
    port.cable.port.host_mtu = 9000
    l2fwd.wait_for_link()
    port.cable.send([frames.ethernet(port.mac, 0x88B5, bytes(9000))])
    assert len(wait_for_sent(port, 1)[0]) == 9014


def test_a_reset_keeps_the_kernels_addresses(nics, namespace):
    def passes():
        before = kni.port()["rx_packets"]
        port.cable.send(frames.ethernet(each, 0x88B5, b"") for each in (own, group))
        wait_for(port.cable.is_empty, "the NIC to take the frames")
        return kni.port()["rx_packets"] >= before + 2

    port, host = nics.port(kind=VIRTUAL), namespace()
    own, group = "02:00:00:00:00:42", "01:00:5e:01:02:03"
    kni = host.start("kni", *nics(port))
    host.run(f"ip link set vEth0 up address {own}; ip maddress add {group} dev vEth0")
    wait_for(passes, "both addresses to pass")
    port.cable.port.host_resets += 1
    kni.wait_for_log("is running again")
    before = kni.port()["rx_packets"]
    port.cable.send(frames.ethernet(each, 0x88B5, b"") for each in (own, group))
    wait_for_count(kni, before + 2)
