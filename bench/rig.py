# SPDX-License-Identifier: BSD-3-Clause
"""What every benchmark needs: a build, hugepages, and processes that can be paused and asked."""

import contextlib
import json
import os
import platform
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")


class BenchError(Exception):
    """The benchmark could not run. The message says why."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def build() -> None:
    subprocess.run([ROOT / "scripts" / "build.sh"], check=True)
    subprocess.run(["bash", "-c", "source scripts/packages.sh && install_packages dpdk-dev"],
                   cwd=ROOT, check=True)


def machine() -> dict[str, str]:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (li.partition(":") for li in lines)}
    dpdk = subprocess.check_output(["pkg-config", "--modversion", "libdpdk"], text=True)
    return {"cpu": f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})",
            "kernel": platform.release(), "dpdk": dpdk.strip()}


@contextlib.contextmanager
def hugepages(count: int, scratch: Path) -> Iterator[None]:
    """Have this many 2 MB pages free, and afterwards give back any that were added."""
    lacking = count - int((HUGEPAGES / "free_hugepages").read_text())
    if lacking <= 0:
        yield
        return
    script = [str(ROOT / "scripts" / "setup-hugepages.sh"), "--state", str(scratch / "undo")]
    pools = Path("/sys/devices/system/node").glob(f"node*/hugepages/{HUGEPAGES.name}")
    most = max(int((pool / "nr_hugepages").read_text()) for pool in [*pools] or [HUGEPAGES])
    if subprocess.run([*script, "--no-mount", "--pages", str(most + lacking)],
                      stdout=sys.stderr).returncode:
        raise BenchError(f"{count} free hugepages are needed: run as root, or reserve them first")
    try:
        yield
    finally:
        subprocess.run([*script, "--undo"], stdout=sys.stderr)


def wait_for(condition: Callable[[], object], what: str, seconds: float = 20) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(0.02)


class Process:
    """A DPDK program whose counters are read through its telemetry socket."""

    def __init__(self, command: Sequence[object], directory: Path) -> None:
        directory.mkdir()
        self.log = directory / "log"
        self.telemetry = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        environment = {**os.environ, "RUNTIME_DIRECTORY": str(directory),
                       "LD_LIBRARY_PATH": str(BUILD / "lib" / "vecring")}
        with self.log.open("w") as log:
            # testpmd forwards until its standard input ends.
            self.process = subprocess.Popen([str(word) for word in command], env=environment,
                                            stdin=subprocess.PIPE, stdout=log, stderr=log)
        try:
            wait_for(lambda: self._connect(directory), f"{command[0]} to start")
        except BaseException:
            self.close()
            raise

    def _connect(self, directory: Path) -> bool:
        if self.process.poll() is not None:
            raise BenchError(f"{self.process.args!r} failed:\n{self.log.read_text()}")
        path = next(directory.glob("dpdk/*/dpdk_telemetry.v2"), None)
        return bool(path and self.telemetry.connect_ex(str(path)) == 0
                    and self.telemetry.recv(1024))

    def ask(self, command: str) -> Any:
        self.telemetry.send(command.encode())
        reply = self.telemetry.recv(65536)
        if not reply:
            raise BenchError(f"{self.process.args!r} ended:\n{self.log.read_text()}")
        return json.loads(reply)[command.partition(",")[0]]

    def received(self) -> int:
        return int((self.ask("/ethdev/stats,0") or {}).get("ipackets", 0))

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def close(self) -> None:
        self.telemetry.close()
        self.process.kill()
        self.process.communicate()
