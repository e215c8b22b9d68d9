# SPDX-License-Identifier: BSD-3-Clause
"""What is particular to DPDK's own rte_kni.ko."""

import json

from lab import BUILD, EAL, ROOT


def test_iperf3_beside_the_compatibility_library(lab, namespace):
    a, b = namespace(), namespace()
    preload = {"LD_PRELOAD": str(BUILD / "lib/kni-bridge/compat/libvecnet-kni-compat.so")}
    lab.start("kni", "-i", "vecring:t/l,master", prefix=a.enter, environment=preload)
    b.start("kni", "-i", "vecring:t/l")
    a.raise_host(1)
    b.raise_host(2)
    assert "driver: kni" in a.run("ethtool -i vEth0")
    a.reaches("10.0.0.2")
    b.spawn("iperf3", "-s", "-1", "--forceflush").wait_for_log("Server listening")
    report = json.loads(a.run("iperf3 -J -n 8M -c 10.0.0.2"))
    assert report["end"]["sum_received"]["bytes"] > 1 << 20


def test_a_rebuilt_program_keeps_its_own_symbols_beside_the_real_ones(namespace):
    home = namespace()
    home.spawn(BUILD / "tests" / "kni-program", *EAL, "--vdev=net_ring0",
               environment={"LD_PRELOAD": str(ROOT / "build/kni/librte_kni.so.23")}).ready()
    assert "driver: tun" in home.run("ethtool -i left")


def test_what_it_lacks_is_refused(lab, namespace):
    for options, said in [(["-i", "net_ring0", "--queues", 2], "one queue"),
                          ([*EAL, "--iova-mode=va", "--vdev=net_ring0", "--"], "--iova-mode=pa"),
                          (["--no-huge", "--no-pci", "--vdev=net_ring0", "--"], "needs hugepages")]:
        kni = lab.launch("kni", *options, prefix=namespace().enter)
        assert kni.popen.wait() > 0 and said in kni.log and "use tap, the default" in kni.log
