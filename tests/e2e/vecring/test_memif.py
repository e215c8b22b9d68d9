# SPDX-License-Identifier: BSD-3-Clause
"""The programs on DPDK's memif."""

import pytest

from lab import CPUS, drops, wait_for


def memif(lab, role):
    return f"net_memif0,socket={lab.path}/memif,socket-abstract=no,role={role}"


@pytest.mark.release_only
def test_frames_that_a_departed_peer_had_taken_are_not_drops(lab):
    l2fwd = lab.start("l2fwd", "-i", memif(lab, "server"))
    peer = lab.run("pktgen", "-i", memif(lab, "client"), "--count", 200, "--rate", "2kpps")
    l2fwd.wait_for_link(state="down")
    port = l2fwd.stop()["ports"][0]
    assert port["tx_packets"] == peer["ports"][0]["rx_packets"] > 0
    assert "tx_unread" not in drops(port)


@pytest.mark.release_only
def test_pktgen_sends_from_memory_that_zero_copy_has_shared(lab, reserve):
    reserve(100, "--no-mount")
    for _ in range(3):
        receiver = lab.start("pktgen", "-i", memif(lab, "server"), "--rx-only")
        lab.run("pktgen", "--in-memory", "--single-file-segments", "--no-pci", "-l", CPUS[0], "--",
                "-i", memif(lab, "client") + ",zero-copy=yes", "--count", 100, "--queues", 1)
        wait_for(lambda: receiver.port()["rx_packets"] == 100, "the frames")
        receiver.stop()


@pytest.mark.release_only
def test_the_largest_zero_copy_rings_get_their_mbufs(lab, reserve):
    reserve(150, "--no-mount")
    sender = lab.launch("pktgen", "-i", memif(lab, "server"), "--link-wait", 60)
    wait_for((lab.path / "memif").exists, "its socket")
    receiver = lab.start("pktgen", "--in-memory", "--single-file-segments", "--no-pci", "-l",
                         CPUS[0], "--", "-i", memif(lab, "client") + ",zero-copy=yes,rsize=14",
                         "--rx-only")
    wait_for(lambda: receiver.port()["rx_packets"] > 50000, "several rings of frames")
    sender.stop()
