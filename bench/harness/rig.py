# SPDX-License-Identifier: BSD-3-Clause
"""What every benchmark needs: a build, hugepages, and processes that can be paused and asked."""

import contextlib
import json
import os
import platform
import re
import resource
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Callable, Iterator, Sequence

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / os.environ.get("VECNET_BUILD", "release")
APPS = BUILD / "apps"
GUEST = BUILD / "bench" / "programs" / "guest" / "guest"
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
WARM_UP = 0.03
SAMPLE = 0.12
LINKS_IN_PROCESS = 50


class BenchError(Exception):
    """The benchmark could not run. The message says why."""


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def build(packages: str) -> None:
    first = "scripts/build.sh" if BUILD.name == "release" else 'ninja -C "$0" >&2'
    steps = f"{first} && source scripts/packages.sh && install_packages {packages}"
    if subprocess.run(["bash", "-c", steps, BUILD], cwd=ROOT).returncode:
        raise BenchError("the build failed")


def build_model() -> None:
    """The model of the 82599 is built with the tests."""
    steps = "source scripts/packages.sh && install_packages libcmocka-dev && scripts/build.sh"
    if subprocess.run(["bash", "-c", f"{steps} release -Dtests=enabled"], cwd=ROOT).returncode:
        raise BenchError("cannot build the model")


def released_build() -> Path:
    if subprocess.run([ROOT / "scripts" / "build-released.sh"]).returncode:
        raise BenchError("cannot build the last release")
    return BUILD.with_name("released")


def on_build(build: Path, app: str) -> list[object]:
    """The start of a command for one of a build's programs, with that build's driver."""
    return ["env", f"LD_LIBRARY_PATH={build}/lib/vecring", build / "apps" / f"vecnet-{app}"]


def raise_descriptor_limit() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def cpu_model() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    cpu = {key.strip(): value.strip() for key, _, value in (li.partition(":") for li in lines)}
    return f"{cpu['model name']} (family {cpu['cpu family']}, model {cpu['model']})"


def tsc_hz() -> float:
    """On x86 the kernel's BogoMIPS are twice the TSC's rate."""
    return float(re.findall(r"bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())[0]) * 5e5


def machine() -> dict[str, str]:
    def output(command: str) -> str:
        result = subprocess.run(command, shell=True, cwd=ROOT, capture_output=True, text=True)
        return result.stdout.strip() or "unknown"

    project = json.loads((BUILD / "meson-info" / "intro-projectinfo.json").read_text())
    return {"cpu": cpu_model(), "cpus": str(os.cpu_count()), "kernel": platform.release(),
            "dpdk": output("pkg-config --modversion libdpdk"),
            "compiler": output("cc --version").splitlines()[0],
            "vecnet": project["version"], "build": BUILD.name,
            "commit": output("git describe --always --dirty")}


def node_of(cpu: int) -> str:
    nodes = Path(f"/sys/devices/system/cpu/cpu{cpu}").glob("node*")
    return next(nodes, Path("node0")).name.removeprefix("node")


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


def command(path: Path, name: str, *arguments: object) -> bytes:
    """On a program's control socket, since starting vecnet-ctl takes longer than most commands."""
    request = json.dumps({"command": name, "arguments": list(map(str, arguments))})
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        connection.sendall(request.encode())
        connection.shutdown(socket.SHUT_WR)
        answer = connection.makefile("rb").read()
    if answer.startswith(b'{"error"'):
        raise BenchError(f"{name}: {answer.decode()}")
    return answer


def rate_of(count: Callable[[], int]) -> float:
    """How fast the count rises over one sample, in millions a second."""
    time.sleep(WARM_UP)
    first, started = count(), time.monotonic()
    time.sleep(SAMPLE)
    return (count() - first) / (time.monotonic() - started) / 1e6


class Pausable:
    def __init__(self, pid: int) -> None:
        self.pid = pid

    def _threads(self, file: str) -> list[str]:
        return [path.read_text() for path in Path(f"/proc/{self.pid}/task").glob(f"*/{file}")]

    def pause(self) -> None:
        os.kill(self.pid, signal.SIGSTOP)
        while any(line.rpartition(") ")[2][0] in "RD" for line in self._threads("stat")):
            time.sleep(0.0005)

    def resume(self) -> None:
        os.kill(self.pid, signal.SIGCONT)

    def rate(self, count: Callable[[], int]) -> float:
        """Run for one sample."""
        self.resume()
        rate = rate_of(count)
        self.pause()
        return rate


class Process(Pausable):
    """A DPDK program whose counters are read through its telemetry socket."""

    def __init__(self, command: Sequence[object], directory: Path,
                 container: Path | None = None) -> None:
        directory.mkdir()
        self.log, self.is_guest = directory / "log", str(GUEST) in map(str, command)
        environment = {**os.environ, "RUNTIME_DIRECTORY": str(directory),
                       "LD_LIBRARY_PATH": f"{BUILD}/lib/vecring:{BUILD}/bench"}
        if container:
            command, directory = [container / "run", *command], container / "rootfs" / "run"
        try:
            self._start(command, environment, directory)
        except BenchError as error:
            # LXC 5.0.2 aborts about one start in 800, before it runs the program.
            if "Sync wait failure" not in str(error):
                raise
            progress("LXC failed to start a container; trying once more")
            self._start(command, environment, directory)

    def _start(self, command: Sequence[object], environment: dict[str, str],
               directory: Path) -> None:
        self.telemetry = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with self.log.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in command], env=environment,
                                            stdin=subprocess.PIPE, stdout=log, stderr=log,
                                            bufsize=0)
        try:
            wait_for(lambda: self._connect(directory), f"{command[0]} to start", 120)
        except BaseException:
            self.close()
            raise
        # In a container, the program is not the process that we started.
        credentials = self.telemetry.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        super().__init__(struct.unpack("3i", credentials)[0])

    def _connect(self, directory: Path) -> bool:
        if self.process.poll() is not None:
            raise BenchError(f"{self.process.args!r} failed:\n{self.log.read_text()}")
        path = next(directory.glob("dpdk/*/dpdk_telemetry.v2"), None)
        return bool(path and self.telemetry.connect_ex(str(path)) == 0
                    and self.telemetry.recv(1024))

    def ask(self, command: str) -> Any:
        try:
            self.telemetry.send(command.encode())
            return json.loads(self.telemetry.recv(65536))[command.partition(",")[0]] or {}
        except (OSError, ValueError):
            raise BenchError(f"{self.process.args!r} ended:\n{self.log.read_text()}") from None

    def type(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(line.encode() + b"\n")

    def received(self, ports: int = 1) -> int:
        """On its first few ports. A guest's need not be ethdevs, and it counts them all."""
        if self.is_guest:
            return int(self.ask("/bench/frames").get("received", 0))
        return sum(int(self.ask(f"/ethdev/stats,{port}").get("ipackets", 0))
                   for port in range(ports))

    def sent(self, ports: int) -> int:
        return sum(int(self.ask(f"/ethdev/stats,{port}").get("opackets", 0))
                   for port in range(ports))

    def is_up(self, port: int = 0) -> bool:
        return bool(self.ask(f"/ethdev/link_status,{port}").get("status") == "UP")

    def cpu_seconds(self) -> float:
        return sum(int(line.split()[0]) for line in self._threads("schedstat")) / 1e9

    def resident_mib(self) -> float:
        """The peak, with hugepages."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return sum(map(int, re.findall(r"(?:VmHWM|HugetlbPages):\s*(\d+)", status))) / 1024

    def stop(self) -> None:
        """In good order, so that a NIC is left stopped."""
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            if self.process.poll() is None:
                os.kill(self.pid, signal.SIGTERM)
            self.process.wait(20)
        self.close()

    def close(self) -> None:
        self.telemetry.close()
        self.process.kill()
        self.process.communicate()


class Crowd:
    """The containers' ends of idle links."""

    def __init__(self, stack: contextlib.ExitStack, names: Sequence[str]) -> None:
        self.processes = [stack.enter_context(subprocess.Popen(
            [str(BUILD / "bench" / "crowd"), *names[first:first + LINKS_IN_PROCESS]],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
            for first in range(0, len(names), LINKS_IN_PROCESS)]

    def up(self) -> int:
        for process in self.processes:
            assert process.stdin
            process.stdin.write(b"\n")
        answers = [process.stdout.readline() for process in self.processes if process.stdout]
        if not all(answers):
            raise BenchError("the far ends of the links could not be opened")
        return sum(map(int, answers))


class Namespace:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        holder = stack.enter_context(subprocess.Popen(
            ["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE))
        if not holder.stdout or not holder.stdout.readline():
            raise BenchError("cannot make a network namespace: run as root")
        self.pid = holder.pid
        self.enter = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]

    def run(self, command: str) -> str:
        result = subprocess.run([*self.enter, "sh", "-ec", command], capture_output=True, text=True)
        if result.returncode:
            raise BenchError(f"'{command}' failed:\n{result.stdout}{result.stderr}")
        return result.stdout

    def start(self, stack: contextlib.ExitStack, command: Sequence[object], directory: Path,
              interfaces: int) -> Process:
        process = Process([*self.enter, *command], directory)
        stack.callback(process.close)
        wait_for(lambda: self.run("ip -o link").count("link/ether") == interfaces, "interfaces")
        return process
