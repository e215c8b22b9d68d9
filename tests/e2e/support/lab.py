# SPDX-License-Identifier: BSD-3-Clause
"""Real processes in a scratch directory, and the means to judge what they did."""

import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

import pytest

from link import Link

ROOT = Path(__file__).resolve().parents[3]
SUPPORT = Path(__file__).resolve().parent
BUILD = ROOT / "build" / os.environ.get("VECNET_BUILD", "release")
# A sanitized library cannot be loaded into Python.
LIBVECRING = ROOT / "build" / "release" / "lib" / "vecring" / "libvecring.so"
PRELOAD = {"LD_PRELOAD": str(LIBVECRING.with_name("libvecnet-pcap.so"))}
CPUS = sorted(os.sched_getaffinity(0))
PATIENCE = int(os.environ.get("VECNET_PATIENCE", 60))
BACKEND = os.environ.get("VECNET_KNI_BACKEND", "tap")

# The form of command line that any DPDK program takes, for a machine with no hugepages.
# rte_kni.ko cannot do without them.
MEMORY = ["--in-memory"] if BACKEND == "kni" else ["--no-huge", "-m", "256", "--no-shconf"]
EAL = [*MEMORY, "--no-pci", f"--lcores=0@{CPUS[0]},1@{CPUS[-1]}"]


def need(present, rig):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {rig}")


def skip_on_the_module(lacking):
    if BACKEND == "kni":
        pytest.skip(f"rte_kni.ko has no {lacking}")


def wait_for(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result


def on_time(run, tries=8):
    """The report of a pktgen run that kept its schedule. A busy machine stalls some, not all."""
    for _ in range(tries):
        if (report := run())["seconds_behind"] == 0:
            return report
    pytest.fail(f"pktgen fell behind in each of {tries} runs")


def bonding_words():
    """DPDK 23.11 renamed its bonding driver's members, and testpmd's view of them."""
    version = subprocess.check_output(["pkg-config", "--modversion", "libdpdk"], text=True)
    is_old = tuple(map(int, version.split("."))) < (23, 11)
    return ("slave", "lacp info") if is_old else ("member", "config")


def drops(port):
    """The reasons that are not zero."""
    return {reason: count for reason, count in port["drops"].items() if count}


def tshark(path, *fields, where="", options=()):
    """One list of field values for each frame. tshark must find the file whole."""
    command = ["tshark", "-n", "-r", path, "-Y", where, "-T", "fields"]
    for option in ("frame.generate_md5_hash:TRUE", *options):
        command += ["-o", option]
    for field in fields:
        command += ["-e", field]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    digits = {"True": "1", "False": "0"}  # as releases before 4.2 print flags
    return [[digits.get(each, each) for each in line.split("\t")] for line in output.splitlines()]


def hashes(path, where=""):
    return tshark(path, "frame.len", "frame.md5_hash", where=where)


def capinfos(path):
    return subprocess.run(["capinfos", path], capture_output=True, text=True, check=True).stdout


def statistics(path):
    """What each interface of a pcapng file received and dropped, as tshark reads its blocks."""
    fields = subprocess.run(
        ["tshark", "-r", path, "-X", "read_format:MIME Files Format", "-T", "fields", "-e",
         "pcapng.options.option.data.interface.received", "-e",
         "pcapng.options.option.data.interface.dropped"], capture_output=True, text=True,
        check=True).stdout.split()
    return list(zip(*(map(int, field.split(",")) for field in fields)))


def read_records(path):
    """Of a little-endian pcap file, where tshark's start-up would be the whole cost."""
    data, at, records = path.read_bytes(), 24, []
    tick = 1e-9 if data[:2] == b"\x4d\x3c" else 1e-6
    while at < len(data):
        seconds, ticks, length = struct.unpack_from("<III", data, at)
        records.append((seconds + ticks * tick, data[at + 16:at + 16 + length]))
        at += 16 + length
    assert at == len(data), "the last record is cut"
    return records


def read_pcap(path):
    return [frame for _, frame in read_records(path)]


def read_times(path):
    return [when for when, _ in read_records(path)]


def copy_programs(directory, *apps):
    """With their libraries, for a user who may not be able to read the build."""
    for file in (*(f"apps/vecnet-{app}" for app in apps), "lib/vecring/librte_net_vecring.so",
                 "lib/kni-bridge/libvecnet-kni.so.0"):
        shutil.copy(BUILD / file, directory)


class Process:
    def __init__(self, command, directory, environment, **popen):
        directory.mkdir()
        self.directory = directory
        self.json = directory / "report.json"
        self.environment = environment = {"RUNTIME_DIRECTORY": str(directory), **environment}
        with (directory / "log").open("w") as log:
            self.popen = subprocess.Popen(
                [str(word).replace("{json}", str(self.json)) for word in command],
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, "env": environment,
                   "cwd": directory.parent, **popen})
        self.pid = self.popen.pid

    @property
    def log(self):
        return (self.directory / "log").read_text(errors="replace")

    def wait_for_log(self, text, times=1):
        def said():
            ended = self.popen.poll() is not None
            assert self.log.count(text) >= times or not ended, f"ended without saying {text!r}"
            return self.log.count(text) >= times
        wait_for(said, repr(text))
        return self

    def ready(self):
        return self.wait_for_log("ready\n")

    def ask(self, command):
        """Query DPDK's telemetry socket."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(next(self.directory.glob("dpdk/*/dpdk_telemetry.v2"))))
            connection.recv(1024)
            connection.send(command.encode())
            return json.loads(connection.recv(65536))[command.partition(",")[0]]

    def port(self, number=0):
        return self.ask(f"/vecnet/port,{number}")

    def wait_for_link(self, number=0, state="up"):
        wait_for(lambda: self.port(number)["link"] == state, f"link {state}")
        return self

    def ctl(self, *words, status=0, as_json=True):
        """Run vecnet-ctl on this program. Returns its JSON, or else its text."""
        result = subprocess.run(
            [BUILD / "apps" / "vecnet-ctl", *map(str, words), *["--json"] * as_json],
            env=self.environment, capture_output=True, text=True, timeout=PATIENCE)
        assert status in (None, result.returncode), result.stderr
        return json.loads(result.stdout) if as_json else result.stdout + result.stderr

    def type(self, text):
        os.write(self.popen.stdin.fileno(), text.encode())

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def send(self, number):
        self.popen.send_signal(number)

    def pause(self):
        self.send(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WNOWAIT)

    def resume(self):
        self.send(signal.SIGCONT)

    def finish(self, status=0):
        """Wait for the exit, and return the JSON report if there is one."""
        assert self.popen.wait(PATIENCE) == status, self.log
        return json.loads(self.json.read_text()) if self.json.exists() else None

    def stop(self, number=signal.SIGINT, status=0):
        self.send(number)
        return self.finish(status)

    def kill(self):
        with self.popen:
            self.popen.kill()


class Lab:
    def __init__(self, path):
        self.path = path
        self.links = path / "links"
        self.processes = []
        self.ends = []
        self.environment = {
            "PATH": os.environ["PATH"],
            "VECRING_DIR": str(self.links),
            # The EAL refuses -d with a path below a world-writable directory, but not a bare name.
            "LD_LIBRARY_PATH": f"{BUILD}/lib/vecring:{BUILD}/tests/nic"
                               + f":{ROOT}/build/kni" * (BACKEND == "kni"),
            "ASAN_OPTIONS": "exitcode=99",
            "LSAN_OPTIONS": f"suppressions={ROOT}/tests/lsan.supp:print_suppressions=0",
            "TSAN_OPTIONS": "halt_on_error=1:exitcode=99"
                            f":suppressions={ROOT}/tests/tsan/suppressions",
            "UBSAN_OPTIONS": "halt_on_error=1:exitcode=99:print_stacktrace=1",
        }

    def spawn(self, *command, environment=None, **popen):
        directory = self.path / f"p{len(self.processes)}"
        self.processes.append(
            Process(command, directory, {**self.environment, **(environment or {})}, **popen))
        return self.processes[-1]

    def launch(self, app, *arguments, prefix=(), report=True, **popen):
        if BACKEND != "tap" and "--kni-backend" not in arguments and (
                app == "kni" or "--kni" in arguments):
            arguments += ("--kni-backend", BACKEND)
        return self.spawn(*prefix, BUILD / "apps" / f"vecnet-{app}", *arguments,
                          *(["--json", "{json}"] if report else []), **popen)

    def start(self, app, *arguments, **options):
        return self.launch(app, *arguments, **options).ready()

    def run(self, app, *arguments, **options):
        return self.launch(app, *arguments, **options).finish()

    def end(self, name, up=True):
        """This process's own end of a link, by default once it is up."""
        self.ends.append(Link(LIBVECRING, f"{name},dir={self.links}"))
        wait_for(lambda: not up or self.ends[-1].is_up(), f"{name} to come up")
        return self.ends[-1]

    def launch_testpmd(self, devices, *arguments):
        return self.spawn("stdbuf", "-oL", "dpdk-testpmd", *EAL, "-d", "librte_net_vecring.so",
                          *(f"--vdev={device}" for device in devices), "--",
                          "--total-num-mbufs=8192", "--no-flush-rx", "--disable-link-check",
                          "--no-mlockall", "-i", *arguments, stdin=subprocess.PIPE)

    def testpmd(self, devices, *arguments, commands=""):
        """Stock testpmd, forwarding after the commands and until its input ends."""
        process = self.launch_testpmd(devices, *arguments)
        process.type(commands + "start\n")
        return process.wait_for_log("packets/burst=")

    def close(self):
        for end in self.ends:
            end.close()
        for process in self.processes:
            process.kill()
        for process in self.processes[:4] + self.processes[4:][-4:]:
            print(f"--- {' '.join(process.popen.args)}\n{process.log[-3000:]}")
