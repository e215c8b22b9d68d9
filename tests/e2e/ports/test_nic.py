# SPDX-License-Identifier: BSD-3-Clause
"""Every program on DPDK's ixgbe driver, over the model of the 82599."""

import re
import time

import pytest

import frames
from lab import CPUS, drops, read_pcap, wait_for
from make_capture import mixed_frames, udp_frames, write_pcap
from nics import VECTOR, sleeps, wait_for_count, wait_for_sent
from switch import frame, text

PLAIN = ["-P", "--no-mac-updating"]


@pytest.mark.usefixtures("either_form")
class TestInEitherForm:
    def test_pktgen_keeps_up_with_itself(self, lab, nics):
        """On one worker, and a wire that drops what finds the ring full."""
        nics.one_worker = True
        pktgen = lab.launch("pktgen", *nics(*nics.pair(lossless=False)), "--measure",
                            "--count", 200000)
        report = pktgen.finish()
        assert [drops(port) for port in report["ports"]] == [{}, {}]
        assert report["measure"]["received"] == report["ports"][0]["tx_packets"] == 200000
        assert pktgen.log.count(VECTOR) == 2

    def test_a_replay_waits_for_the_link_and_for_its_last_frame(self, lab, nics, mixed):
        port = nics.port(mbps=1000)
        port.cable.settings.plugged = False
        pktgen = lab.start("pktgen", *nics(port), "--pcap", mixed, "--speed", "max", "--loop", 20)
        port.cable.settings.plugged = True
        assert drops(pktgen.finish()["ports"][0]) == {}
        assert port.cable.received() == read_pcap(mixed) * 20

    def test_rfc2544_through_a_switch_in_another_process(self, lab, nics):
        (out, left), (back, right) = nics.pair(mbps=100), nics.pair(mbps=100)
        switch = lab.start("l2fwd", *nics(left, right), "--mode", "switch", "--push-back", 1)
        pktgen = lab.launch("pktgen", *nics(out, back), "--rfc2544", "--size", "1518",
                            "--duration", 0.2, "--linger", 0.3, "--resolution", 10)
        report = pktgen.finish()
        size, = report["rfc2544"]["sizes"]
        assert report["rfc2544"]["complete"] and size["offered_pps"] == 8127
        assert 0 < size["throughput"]["pps"] <= 8127 and size["latency_ns"]["min"] > 0
        ports = switch.stop()["ports"]
        assert ports[0]["rx_packets"] == report["ports"][0]["tx_packets"]
        assert ports[1]["tx_packets"] == report["ports"][1]["rx_packets"]
        assert pktgen.log.count(VECTOR) == switch.log.count(VECTOR) == 2

    def test_pair_mode_forwards_jumbo_frames_on_several_queues(self, lab, nics):
        left, right = nics.port(), nics.port()
        l2fwd = lab.start("l2fwd", *nics(left, right), *PLAIN, "--mtu", 9000, "--queues", 4)
        sent = udp_frames([60, 1514, 9014, 61] * 1500)
        left.cable.send(sent)
        right.cable.send(sent[:100])
        assert sorted(wait_for_sent(right, len(sent))) == sorted(sent)
        assert sorted(wait_for_sent(left, 100)) == sorted(sent[:100])
        queues = l2fwd.ctl("port", "list")["ports"][0]["rx_queues"]
        assert [queue["packets"] > 1000 for queue in queues] == [True] * 4
        assert [drops(port) for port in l2fwd.stop()["ports"]] == [{}, {}]
        assert l2fwd.log.count(VECTOR) == 2

    def test_capture_takes_every_size(self, lab, nics):
        port, sent = nics.port(), udp_frames([60, 9000, 15868, 60] * 50) + mixed_frames(5000)
        capture = lab.start("capture", *nics(port), "-w", "out.pcap", "-c", len(sent), "udp")
        port.cable.send(sent)
        assert drops(capture.finish()["ports"][0]) == {}
        assert read_pcap(lab.path / "out.pcap") == sent
        assert "vector scattered receive" in capture.log

    @pytest.mark.parametrize("program", [["kni"], ["l2fwd", "--kni", "--kni-offload"]])
    def test_tcp_between_two_kernels_uses_the_nics_offloads(self, nics, namespace, program):
        near, far = nics.pair()
        a, b = namespace(ipv6=True), namespace(ipv6=True)
        sender = a.start(program[0], *nics(near), *program[1:], *(
            ["--punt", "tcp:tcp"] * (len(program) > 1)))
        b.start("kni", *nics(far))
        a.raise_host(1)
        b.raise_host(2)
        for address in ("10.0.0.2", "fd00::2"):
            a.reaches(address)
            a.copy_to(b, address, 2 << 20)
        port = sender.port()
        # The NIC counts segments, where vecnet has counted the frames that it cut them from.
        assert sender.ask("/ethdev/stats,0")["opackets"] > port["tx_packets"] + 1000
        assert "scalar transmit" in sender.log
        assert re.search("TcpInCsumErrors +0 ", b.run("nstat -asz"))

    def test_a_link_that_flaps_loses_only_what_is_counted(self, lab, nics):
        left, right = nics.port(), nics.port()
        l2fwd = lab.start("l2fwd", *nics(left, right), *PLAIN, "--push-back", 0.001)
        sent = mixed_frames(3000)
        for flap in (1, 2):
            right.cable.settings.plugged = False
            l2fwd.wait_for_log(f"{right}: link down", flap)
            left.cable.send(sent)
            wait_for(lambda: l2fwd.port(1)["tx_packets"] + l2fwd.port(1)["drops"]["tx_link_down"]
                     == flap * len(sent), "the frames")
            right.cable.settings.plugged = True
            l2fwd.wait_for_link(1)
            wait_for_sent(right, l2fwd.port(1)["tx_packets"])
        port = l2fwd.stop()["ports"][1]
        assert list(drops(port)) == ["tx_link_down"]
        assert len(right.cable.received()) == port["tx_packets"] > 0

    @pytest.mark.parametrize("queues", [1, 2])
    def test_idle_workers_sleep_until_their_interrupts(self, lab, nics, queues):
        def all_asleep():
            before = sum(sleeps(l2fwd))
            time.sleep(0.2)  # the span to count over: naps would make 100 in it
            return sum(sleeps(l2fwd)) - before <= 2

        port = nics.port()
        l2fwd = lab.start("l2fwd", *nics(port), *PLAIN, "--queues", queues)
        sent = mixed_frames(40)
        wait_for(all_asleep, "the workers to sleep")
        started = time.monotonic()
        for count, each in enumerate(sent, 1):
            port.cable.send([each])
            wait_for_sent(port, count)
        # With no interrupt, each frame would wait out a worker's sleep of a second.
        assert time.monotonic() - started < len(sent) / 4
        assert port.cable.received() == sent

    def test_a_nic_is_deleted_and_added_while_the_switch_runs(self, lab, nics):
        first, second = nics.port(), nics.port()
        switch = lab.start("l2fwd", *nics(first), "--mode", "switch")
        for count in (1, 2):
            switch.ctl("port", "add", second)
            first.cable.send([frame(1)])
            second.cable.send([frame(2)])
            assert wait_for_sent(second, count) == [frame(1)] * count
            assert wait_for_sent(first, count) == [frame(2)] * count
            assert drops(switch.ctl("port", "del", second.address[5:])) == {}
        switch.stop()


def paths_in_both_logs(process):
    """As the driver's debug log has them. The program's summary must say the same."""
    chosen = "\n".join(re.findall(r"ixgbe_set_[rt]x_function\(\): (.*)", process.log))
    receive = "vector" if re.search("Vector (rx enabled|Scattered Rx)", chosen) else "scalar"
    receive += " scattered" * ("Scattered" in chosen)
    transmit = "vector" if "Vector tx enabled" in chosen else "scalar"
    assert f"port 0 (0000:7f:00.0): {receive} receive, {transmit} transmit" in process.log
    return receive, transmit


@pytest.mark.parametrize("program,paths", [
    (["kni"], ("vector scattered", "scalar")), (["kni", "--no-offload"], ("vector", "vector")),
    (["l2fwd", "--kni", "--kni-offload"], ("vector", "scalar")),
    (["l2fwd", "--kni", "--mode", "switch"], ("vector", "vector"))])
def test_kernel_interfaces_get_the_paths_that_the_manual_names(nics, namespace, program, paths):
    process = namespace().start(program[0], "--log-level=pmd.net.ixgbe.init:debug",
                                *nics(nics.port()), *program[1:])
    assert paths_in_both_logs(process) == paths


@pytest.mark.parametrize("options", [[], ["--force-max-simd-bitwidth=64"]], ids=["simd", "none"])
@pytest.mark.parametrize("program", [
    ["pktgen", "--measure", "--flows", 9, "--count", 1, "--linger", 0.001],
    ["pktgen", "--checksums", "hardware", "--count", 1],
    ["l2fwd", "--mtu", 2022, "--duration", 0.001],
    ["capture", "-w", "/dev/null", "--duration", 0.001]], ids=lambda words: "".join(words[:2]))
def test_the_summary_names_the_paths_that_the_driver_logs(lab, nics, program, options):
    process = lab.launch(program[0], *options, "--log-level=pmd.net.ixgbe.init:debug",
                         *nics(nics.port()), *program[1:])
    process.finish()
    receive, transmit = paths_in_both_logs(process)
    if not options:
        assert receive == ("vector scattered" if "capture" in program else "vector")
        assert transmit == ("scalar" if "hardware" in program else "vector")


def test_a_measuring_receiver_has_a_cpu_to_itself_and_never_sleeps(lab, nics):
    pktgen = lab.start("pktgen", *nics(*nics.pair()), "--measure", "--rate", "20pps")
    wait_for_count(pktgen, 1, 1, at_least=True)
    _, before = sleeps(pktgen)
    wait_for_count(pktgen, 6, 1, at_least=True)
    assert sleeps(pktgen)[1] - before < 3
    assert f"port 1 (0000:7f:00.1): node 0, queue 0 on CPU {CPUS[-1]}" in pktgen.log


def test_a_switch_reads_its_nic_as_fast_as_its_other_ports_fill_the_wire(lab, nics):
    """Four ports of VLAN 1 send out of one NIC, and all of it comes back in VLAN 2."""
    nics.one_worker = True
    out, back = nics.pair(lossless=False)
    write_pcap(lab.path / "in.pcap", [frame(1, 2)] * 20000)
    switch = lab.start(
        "l2fwd", *nics(out, back), "--mode", "switch", "--push-back", 10,
        "--port-options", f"0,vlan=1,static={text(2)}",
        "--port-options", "1,vlan=2", "-i", "net_null0,no-rx=1,vlan=2",
        *(word for n in range(4) for word in ("-i", f"net_pcap{n},rx_pcap=in.pcap,vlan=1")))
    wait_for(lambda: switch.port(1)["rx_packets"] + switch.port(1)["drops"]["rx_missed"] == 80000,
             "the frames")
    assert drops(switch.stop()["ports"][1]) == {}


def test_pktgen_has_mbufs_for_every_ring(lab, nics):
    out, idle = nics.port(), nics.port()
    report = lab.run("pktgen", *nics(out, idle), "--queues", 8, "--count", 50001)
    assert len(out.cable.received()) == report["ports"][0]["tx_packets"] == 50001


def test_a_percentage_is_of_the_link_speed(lab, nics):
    report = lab.run("pktgen", *nics(nics.port(mbps=1000)), "--rate", "0.1%", "--count", 745)
    # 0.1% of 1.488 Mpps: the last frame is due at half a second.
    assert report["seconds"] >= 0.4999


@pytest.mark.parametrize("burst", [1, 3, 100])
def test_l2fwd_forwards_at_any_burst_size(lab, nics, burst):
    left, right, sent = nics.port(), nics.port(), mixed_frames(5003)
    l2fwd = lab.start("l2fwd", *nics(left, right), *PLAIN, "--burst", burst)
    left.cable.send(sent)
    assert wait_for_sent(right, len(sent)) == sent
    assert [drops(port) for port in l2fwd.stop()["ports"]] == [{}, {}]


@pytest.mark.parametrize("count", [1, 33])
def test_capture_takes_counts_that_the_nic_cannot_give(lab, nics, count):
    port, sent = nics.port(), mixed_frames(100)
    capture = lab.start("capture", *nics(port), "-w", "out.pcap", "-c", count)
    port.cable.send(sent)
    report, = capture.finish()["ports"]
    assert read_pcap(lab.path / "out.pcap") == sent[:count]
    assert count <= report["rx_packets"] == count + report["drops"]["past_count"] <= count + 3
    assert report["rx_packets"] + report["drops"]["rx_abandoned"] == len(sent)


@pytest.mark.parametrize("queues", [1, 4])
def test_frames_that_find_the_ring_full_are_counted(lab, nics, queues):
    """One queue's wait in the NIC until that is full too. Those of several are dropped at once."""
    port, sent = nics.port(lossless=False), mixed_frames(1000) * 40
    l2fwd = lab.start("l2fwd", *nics(port), *PLAIN, "--queues", queues, "--push-back", 1000)
    port.cable.ours.on = False
    port.cable.send(sent)
    wait_for(lambda: l2fwd.port()["drops"]["rx_missed"] > 10000, "frames to be missed")
    port.cable.ours.on = True
    wait_for(lambda: l2fwd.port()["tx_packets"] + l2fwd.port()["drops"]["rx_missed"] == len(sent),
             "every frame to be sent or counted")
    report, = l2fwd.stop()["ports"]
    assert list(drops(report)) == ["rx_missed"]
    assert len(port.cable.received()) == report["tx_packets"]


def test_what_a_dead_link_leaves_in_the_ring_is_counted(lab, nics):
    port = nics.port()
    port.cable.settings.plugged = False
    l2fwd = lab.start("l2fwd", *nics(port), *PLAIN)
    port.cable.send(mixed_frames(100))
    wait_for_count(l2fwd, 100, counter="tx_packets")
    assert drops(l2fwd.stop()["ports"][0]) == {"tx_unread": 100}


def test_frames_that_the_nic_filters_are_counted(lab, nics):
    port = nics.port()
    l2fwd = lab.start("l2fwd", *nics(port))
    wanted = [frames.ethernet(port.mac, 0x88B5, bytes(size)) for size in range(1500)]
    others = udp_frames([60, 59, 2000]) * 5
    # A little at a time, so that some come while the counters are being read.
    for count in range(0, len(wanted), 10):
        port.cable.send(wanted[count:count + 10] + others)
        wait_for_sent(port, count + 10)
    assert drops(l2fwd.stop()["ports"][0]) == dict.fromkeys(
        ["rx_filtered", "rx_errors", "rx_oversize"], 750)


def test_the_kernel_sets_the_nics_filters(nics, namespace):
    def passing():
        before = kni.port()["rx_packets"]
        port.cable.send(frames.ethernet(each, 0x88B5, b"") for each in (group, added, port.mac))
        wait_for(port.cable.is_empty, "the NIC to take the frames")
        return kni.ask("/ethdev/stats,0")["ipackets"] - before

    def wait_until_passing(count):
        wait_for(lambda: kni.port()["rx_packets"] == kni.ask("/ethdev/stats,0")["ipackets"]
                 and passing() == count, f"{count} frames to pass")

    port, host = nics.port(), namespace()
    group, added = "01:00:5e:01:02:03", "02:00:00:00:00:77"
    kni = host.start("kni", *nics(port))
    host.run("ip link set vEth0 up")
    wait_until_passing(1)
    for change, count in [(f"ip maddress add {group} dev vEth0", 2),
                          (f"bridge fdb add {added} dev vEth0 self", 3),
                          (f"bridge fdb del {added} dev vEth0 self", 2),
                          (f"ip maddress del {group} dev vEth0", 1),
                          ("ip link set vEth0 address 02:00:00:00:00:42", 0),
                          ("ip link set vEth0 allmulticast on", 1),
                          ("ip link set vEth0 promisc on", 3)]:
        host.run(change)
        wait_until_passing(count)


def test_a_nic_joins_a_switch_that_started_with_none(lab, nics):
    """Its pool was made for links, so each mbuf must be one that the NIC can reach."""
    port = nics.port()
    switch = lab.start("l2fwd", *nics.eal("0000:7e:00.0"), "--", "--mode", "switch",
                       "-i", "vecring:t/l,master")
    switch.ctl("port", "add", port)
    sent = [frame(1, size=1514 - number % 1000) for number in range(1000)]
    end = lab.end("vecring:t/l")
    end.send(*sent)
    assert wait_for_sent(port, len(sent)) == sent
    port.cable.send([frame(2)])
    assert wait_for(end.receive, "a frame from the NIC") == [frame(2)]


def test_a_nic_works_with_physical_addresses(lab, nics, reserve):
    reserve(128, "--no-mount")
    port, sent = nics.port(), mixed_frames(5000)
    l2fwd = lab.start("l2fwd", "--in-memory", "--iova-mode=pa", f"--allow={port}", "--", *PLAIN)
    port.cable.send(sent)
    assert wait_for_sent(port, len(sent)) == sent and "IOVA mode 'PA'" in l2fwd.log


def test_a_nic_is_refused_if_the_buffers_are_out_of_its_reach(lab, nics):
    switch = lab.start("l2fwd", *nics.eal("0000:7e:00.0"), "-m", 24, "--", "--mode", "switch",
                       "-i", "vecring:t/l,master")
    refusal = switch.ctl("port", "add", nics.port(), status=1, as_json=False)
    assert "no NIC can reach them" in refusal
    assert len(switch.stop()["ports"]) == 1


def test_a_port_that_cannot_be_had_is_explained(lab, nics):
    taken, shared = nics.port(), nics.port()
    (nics.devices / shared.address / "driver").unlink()
    (nics.devices / shared.address / "driver").symlink_to("../../drivers/mlx5_core")
    lab.start("l2fwd", *nics(taken))
    switch = lab.start("l2fwd", *nics.eal("0000:7e:00.0"), "--", "--mode", "switch")
    assert "stop any other program" in switch.ctl("port", "add", taken, status=1, as_json=False)
    assert "-a 0000:7e:00.0: no such PCI device" in switch.log
    half = lab.launch("l2fwd", *nics(taken, nics.port()))
    half.finish(1)
    assert f"{taken}: DPDK cannot use this device: stop any other" in half.log
    advice = switch.ctl("port", "add", shared, status=1, as_json=False)
    assert "leave it bound to mlx5_core" in advice and "vfio" not in advice
