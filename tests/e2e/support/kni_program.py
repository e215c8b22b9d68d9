# SPDX-License-Identifier: BSD-3-Clause
"""What tests/compat/kni_program.c must do, whichever release it was built on."""

from lab import EAL


def use_compat_program(namespace, program, libraries=""):
    home, far = namespace(), namespace()
    process = home.spawn(program, *EAL, "--vdev=net_ring0",
                         environment={"LD_LIBRARY_PATH": libraries}).ready()
    assert (home.link("left")["mtu"], home.link("left")["address"]) == (1400, "02:00:00:00:00:11")
    home.give("right", far)
    home.raise_host(1, "left")
    far.raise_host(2, "right")
    home.reaches("10.0.0.2")
    home.copy_to(far, "10.0.0.2", 1 << 20)
    for change, said in [("mtu 5000", "mtu 5000"), ("promisc on", "promiscuous 1"),
                         ("address 02:00:00:00:00:2a", "mac ends in 2a"),
                         ("allmulticast on", "allmulticast 1"), ("down", "up 0")]:
        home.run(f"ip link set left {change}")
        process.wait_for_log(f"port 7 {said}\n")
    for mtu in (1234, 9001):
        home.run(f"ip link set left mtu {mtu}")
        process.wait_for_log(f"refused MTU {mtu}")
        assert home.link("left")["mtu"] == 5000
    far.run("ip link set right allmulticast on; ip link set right promisc on")
    far.run("ip link set right address 02:00:00:00:00:2b")
    process.wait_for_log("right: the port refused the new MAC")  # as net_ring does
    process.stop()
