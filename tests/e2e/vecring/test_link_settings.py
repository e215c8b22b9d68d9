# SPDX-License-Identifier: BSD-3-Clause
"""What a link tells its application: the address that its master gave it, and its speed."""

import pytest

from lab import drops, wait_for
from switch import Switch, text


def probed_mac(lab, link):
    client = lab.start("pktgen", "-i", f"vecring:t/{link}", "--rx-only")
    mac = client.ask("/ethdev/info,0")["mac_addr"].lower()
    client.stop()
    return mac


def test_a_client_takes_the_address_that_its_master_publishes(lab):
    master = lab.start("pktgen", "-i", f"vecring:t/l,master,peer-mac={text(7)}", "--rx-only")
    assert probed_mac(lab, "l") == text(7)
    assert probed_mac(lab, f"l,mac={text(8)}") == text(8)
    (lab.links / "t" / "l.mac").unlink()
    master.wait_for_log("it is written again").stop()
    assert probed_mac(lab, "l") == text(7), "while the master is away"
    lab.start("pktgen", "-i", "vecring:t/l,master", "--rx-only")
    assert probed_mac(lab, "l") != text(7)


@pytest.mark.release_only
def test_testpmd_has_it_before_any_handshake(lab):
    master = lab.start("pktgen", "-i", f"vecring:t/l,master,peer-mac={text(7)}", "--rx-only")
    master.pause()
    lab.testpmd(["net_vecring0,domain=t,link=l"]).wait_for_log(f"Port 0: {text(7)}")


def test_a_container_behind_check_source_needs_no_configuration(lab):
    ports = [f"static={text(1)},{text(2)},check-source",
             f"static={text(3)},{text(4)},check-source,peer-mac={text(4)}"]
    switch = lab.start("l2fwd", "--mode", "switch", "-i", Switch.spec(0, ports[0]), "-i",
                       Switch.spec(1, ports[1]))
    switch.ctl("port", "add", Switch.spec(2, f"static={text(5)},check-source"))
    lab.run("pktgen", "-i", "vecring:t/p0", "-i", "vecring:t/p1", "--bidir", "--count", 50,
            "--measure", "--max-loss", 0)
    assert [probed_mac(lab, f"p{number}") for number in range(3)] == [text(1), text(4), text(5)]
    assert not any(drops(port) for port in switch.stop()["ports"][:2])


def test_a_client_that_started_too_early_is_told(lab):
    client = lab.start("pktgen", "-i", "vecring:t/l", "--rx-only")
    lab.start("pktgen", "-i", f"vecring:t/l,master,peer-mac={text(7)}", "--rx-only")
    client.wait_for_log(f"the master expects this end to use {text(7)}")


def test_a_speed_gives_percentages_a_meaning(lab):
    report = lab.run("pktgen", "-i", "vecring:t/l,master,speed=100M", "-i", "vecring:t/l",
                     "--rate", "1%", "--size", 105, "--duration", 0.5)
    assert report["ports"][0]["tx_packets"] <= 500  # 1 Mbit/s in frames of 1000 bits on the wire
    assert report["ports"][1]["rx_packets"] == report["ports"][0]["tx_packets"] > 0


@pytest.mark.tap_only
def test_a_kernel_interface_shows_its_links_speed(lab, namespace):
    home = namespace()
    home.start("kni", "-i", "vecring:t/l,master,speed=25G")
    home.run("ip link set vEth0 up")
    lab.end("vecring:t/l")
    wait_for(lambda: "Speed: 25000Mb/s" in home.run("ethtool vEth0"), "the speed")


def test_private_closes_only_a_directory_of_its_own(lab):
    switch = Switch(lab, [])
    (lab.path / "shared").mkdir()
    (lab.path / "shared").chmod(0o1777)
    for where, complaint in [("", "a dir= of its own"), (",dir=shared", "this user's alone")]:
        assert complaint in switch.ctl("port", "add", f"vecring:t/l,master,private{where}",
                                       status=None)["error"]
    switch.ctl("port", "add", "vecring:t/l,master,private,mode=0666,dir=own")
    assert [(lab.path / name).stat().st_mode & 0o777 for name in ("shared", "own", "own/t")] == [
        0o777, 0o700, 0o777]
