# SPDX-License-Identifier: BSD-3-Clause
"""OVS-DPDK as a learning switch, with one polling CPU, in a namespace of its own."""

import contextlib
import subprocess
from pathlib import Path
from typing import Sequence

from harness import driver, rig

VSWITCHD = "/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"


def home_of(directory: Path) -> Path:
    """Where its sockets are. That of a vhost-user port is p0, p1 and so on."""
    return directory.with_suffix(".ovs")


def vsctl(directory: Path, *words: str) -> None:
    subprocess.run(["ovs-vsctl", f"--db=unix:{home_of(directory)}/db.sock", "--timeout=60", *words],
                   check=True)


def appctl(directory: Path, *words: str) -> str:
    socket = next(home_of(directory).glob("ovs-vswitchd*.ctl"))
    return subprocess.check_output(["ovs-appctl", "-t", socket, *words], text=True)


def on_devices(devices: Sequence[str], at: driver.Setting) -> driver.Launcher:
    return launcher([["type=dpdk", f'options:dpdk-devargs="{device}"'] for device in devices], at)


def launcher(ports: Sequence[Sequence[str]], at: driver.Setting, *tuning: str,
             eal: str = "--no-pci", environment: Sequence[str] = ()) -> driver.Launcher:
    """Each port is the settings of its interface."""
    def launch(stack: contextlib.ExitStack, directory: Path) -> rig.Process:
        home = home_of(directory)
        home.mkdir()
        inside = ["env", *(f"OVS_{name}DIR={home}" for name in ("RUN", "LOG", "DB"))]
        subprocess.run([*inside, "ovsdb-tool", "create", home / "conf.db"], check=True)
        database = stack.enter_context(subprocess.Popen(
            [*inside, "ovsdb-server", "-vconsole:err", f"--remote=punix:{home}/db.sock"]))
        stack.callback(database.kill)
        rig.wait_for((home / "db.sock").exists, "OVS's database")
        # Its other threads get the other CPU. Nothing may expire while it is paused.
        vsctl(directory, "--no-wait", "init", "--", "set", "Open_vSwitch", ".", *(
            f"other_config:{setting}" for setting in (
                "dpdk-init=true", f"pmd-cpu-mask={1 << at.tx_cpu:x}", "max-idle=3600000",
                f"dpdk-lcore-mask={1 << at.rx_cpu:x}", f'dpdk-extra="{eal}"', *tuning)))
        process = rig.Process(
            ["unshare", "--net", *inside, *environment, VSWITCHD, f"unix:{home}/db.sock"],
            directory)
        stack.callback(process.close)
        vsctl(directory, "add-br", "br0", "--", "set", "bridge", "br0", "datapath_type=netdev",
              "other_config:mac-table-size=262144", "other_config:mac-aging-time=3600")
        for number, settings in enumerate(ports):
            vsctl(directory, "add-port", "br0", f"p{number}", "--", "set", "Interface",
                  f"p{number}", *settings)
        return process

    return launch
