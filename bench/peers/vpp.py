# SPDX-License-Identifier: BSD-3-Clause
"""VPP as a learning bridge between memif ports, with one worker."""

import contextlib
import shutil
import subprocess
from pathlib import Path

from harness import driver, rig

PROGRAM = shutil.which("vpp")
MISSING = "No vpp is installed, so VPP is left out."


def version() -> str:
    return subprocess.check_output([str(PROGRAM), "--version"], text=True).split(" built")[0]


def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
          ports: int) -> rig.Pausable:
    """It is the master of DIRECTORY/memif, in which role it is the faster."""
    directory.mkdir()
    commands = [f"create memif socket id 1 filename {directory}/memif"]
    for number in range(ports):
        commands += [f"create interface memif socket-id 1 id {number} master",
                     f"set interface l2 bridge memif1/{number} 1",
                     f"set interface state memif1/{number} up"]
    (directory / "commands").write_text("\n".join(commands) + "\n")
    (directory / "conf").write_text(f"""
        unix {{ nodaemon runtime-dir {directory} exec {directory}/commands }}
        api-segment {{ prefix {directory.parent.name} }}
        cpu {{ main-core {at.rx_cpu} corelist-workers {at.tx_cpu} }}
        memory {{ main-heap-size 256M main-heap-page-size default-hugepage }}
        plugins {{ plugin default {{ disable }} plugin memif_plugin.so {{ enable }} }}""")
    with (directory / "log").open("w") as log:
        # Its API segment goes in /dev/shm, and would outlast it.
        process = stack.enter_context(subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c",
             'mount -t tmpfs none /dev/shm && exec "$0" -c "$1"', str(PROGRAM), directory / "conf"],
            stdout=log, stderr=log))
    stack.callback(process.kill)
    rig.wait_for(lambda: process.poll() is not None or (directory / "memif").exists(), "VPP")
    if process.returncode is not None:
        raise rig.BenchError(f"VPP failed:\n{(directory / 'log').read_text()}")
    return rig.Pausable(process.pid)
