# SPDX-License-Identifier: BSD-3-Clause
"""Debian's OVS-DPDK as a learning switch, in a namespace of its own."""

import subprocess

from lab import CPUS, PATIENCE, wait_for

VSWITCHD = "/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"
# Without hugepages, OVS's EAL starts only with --legacy-mem.
EAL = "--no-huge --legacy-mem -m 1536 --no-pci --no-shconf -d librte_net_vecring.so"


def start_ovs(lab, home, devices):
    def vsctl(*words):
        subprocess.run(["ovs-vsctl", f"--db=unix:{database}", f"--timeout={PATIENCE}", *words],
                       check=True)

    directory = lab.path / "ovs"
    directory.mkdir()
    database = directory / "db.sock"
    environment = {f"OVS_{name}DIR": str(directory) for name in ("RUN", "LOG", "DB")}
    lab.spawn("ovsdb-tool", "create", directory / "conf.db", environment=environment).finish()
    lab.spawn("ovsdb-server", f"--remote=punix:{database}", environment=environment)
    wait_for(database.exists, "OVS's database")
    vsctl("--no-wait", "init", "--", "set", "Open_vSwitch", ".", "other_config:dpdk-init=true",
          f'other_config:dpdk-extra="{EAL}"', f"other_config:pmd-cpu-mask={1 << CPUS[-1]:x}")
    switch = home.spawn(VSWITCHD, f"unix:{database}", environment=environment)
    vsctl("add-br", "br0", "--", "set", "bridge", "br0", "datapath_type=netdev")
    for number, device in enumerate(devices):
        vsctl("add-port", "br0", f"p{number}", "--", "set", "Interface", f"p{number}", "type=dpdk",
              f'options:dpdk-devargs="{device}"')
    return switch
