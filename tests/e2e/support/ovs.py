# SPDX-License-Identifier: BSD-3-Clause
"""Debian's OVS-DPDK as a learning switch, in a namespace of its own."""

import subprocess

from lab import CPUS, PATIENCE, wait_for

VSWITCHD = "/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"
# Without hugepages, OVS's EAL starts only with --legacy-mem.
EAL = "--no-huge --legacy-mem -m 1536 --no-pci --no-shconf -d librte_net_vecring.so"


class Ovs:
    """With the bridge br0. Without "dpdk", its ports are kernel interfaces."""

    def __init__(self, lab, home, dpdk):
        self.directory = lab.path / "ovs"
        self.directory.mkdir()
        self.database = self.directory / "db.sock"
        environment = {f"OVS_{name}DIR": str(self.directory) for name in ("RUN", "LOG", "DB")}
        lab.spawn("ovsdb-tool", "create", self.directory / "conf.db",
                  environment=environment).finish()
        lab.spawn("ovsdb-server", f"--remote=punix:{self.database}", environment=environment)
        wait_for(self.database.exists, "OVS's database")
        self.vsctl("--no-wait", "init", "--", "set", "Open_vSwitch", ".",
                   f"other_config:dpdk-init={str(dpdk).lower()}",
                   f'other_config:dpdk-extra="{EAL}"',
                   f"other_config:pmd-cpu-mask={1 << CPUS[-1]:x}")
        self.process = home.spawn(VSWITCHD, f"unix:{self.database}", environment=environment)
        self.vsctl("add-br", "br0", "--", "set", "bridge", "br0", "datapath_type=netdev")

    def vsctl(self, *words):
        subprocess.run(["ovs-vsctl", f"--db=unix:{self.database}", f"--timeout={PATIENCE}", *words],
                       check=True)

    def appctl(self, *words):
        socket = next(self.directory.glob("ovs-vswitchd*.ctl"))
        return subprocess.run(["ovs-appctl", "-t", socket, *words], check=True, text=True,
                              capture_output=True).stdout


def start_ovs(lab, home, devices):
    ovs = Ovs(lab, home, dpdk=True)
    for number, device in enumerate(devices):
        ovs.vsctl("add-port", "br0", f"p{number}", "--", "set", "Interface", f"p{number}",
                  "type=dpdk", f'options:dpdk-devargs="{device}"')
    return ovs.process
