# SPDX-License-Identifier: BSD-3-Clause
"""A network namespace that lasts as long as its lab, and the kernel's tools inside it."""

import hashlib
import json
import random
import subprocess
import sys

from lab import BACKEND, PATIENCE, wait_for

RECEIVE = """
import hashlib, socket
server = socket.create_server(("", 5001), family=socket.AF_INET%s)
print("ready", flush=True)
print(hashlib.sha256(server.accept()[0].makefile("rb").read()).hexdigest())
"""


class Namespace:
    def __init__(self, lab, ipv6):
        self.lab = lab
        self.holder = lab.spawn("unshare", "--net", "sh", "-c", "echo ready; exec cat",
                                stdin=subprocess.PIPE).ready()
        self.path = f"/proc/{self.holder.pid}/ns/net"
        self.enter = ["nsenter", f"--net={self.path}"]
        # Without IPv6 the kernel sends nothing unasked.
        setting = "accept_dad=0" if ipv6 else "disable_ipv6=1"
        self.run(f"sysctl -qe net.ipv6.conf.default.{setting}; ip link set lo up")

    def attempt(self, command):
        return subprocess.run([*self.enter, "sh", "-ec", command], capture_output=True, text=True,
                              timeout=PATIENCE)

    def run(self, command):
        result = self.attempt(command)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def spawn(self, *command, **options):
        return self.lab.spawn(*self.enter, *command, **options)

    def start(self, app, *arguments):
        return self.lab.start(app, *arguments, prefix=self.enter)

    def link(self, name="vEth0"):
        return json.loads(self.run(f"ip -j -s link show dev {name}"))[0]

    def wait_for_state(self, name, state):
        wait_for(lambda: self.link(name)["operstate"] == state, f"{name} to be {state}")

    def give(self, name, other):
        self.run(f"ip link set dev {name} netns {other.holder.pid}")

    def cable(self, name, other, far_name=None):
        """A veth pair from here to there."""
        self.run(f"ip link add {name} up type veth peer name {far_name or name}"
                 f" netns {other.holder.pid}")
        other.run(f"ip link set {far_name or name} up")
        self.wait_for_state(name, "UP")

    def raise_host(self, number, name="vEth0"):
        """Set the interface up as host 10.0.0.N, and fd00::N if there is IPv6."""
        self.run(f"ip link set dev {name} up; ip address add 10.0.0.{number}/24 dev {name};"
                 f"ip address add fd00::{number}/64 dev {name} nodad || true")

    def reaches(self, address, options=""):
        wait_for(lambda: self.attempt(f"ping -c 1 -W 0.2 {options} {address}").returncode == 0,
                 f"a reply from {address}")

    def ping(self, address, count):
        """One at a time, since ping waits only two round trips for the last reply of several."""
        self.run(f"ping -c 1 -W {PATIENCE} {address};" * count)

    def tcpdump(self, path, *arguments, name="vEth0"):
        return self.spawn("tcpdump", "-Z", "root", "-U", "--immediate-mode", "-s", 2000, "-i", name,
                          "-w", path, *arguments).wait_for_log("listening on")

    def copy_to(self, other, address, size=(1 if BACKEND == "kni" else 8) << 20):
        """Send random bytes by TCP, and check what arrives."""
        receiver = other.spawn(sys.executable, "-c", RECEIVE % ("6" * (":" in address))).ready()
        data = random.Random(size).randbytes(size)
        subprocess.run([*self.enter, "bash", "-c", f"cat >/dev/tcp/{address}/5001"], input=data,
                       check=True, timeout=PATIENCE)
        receiver.finish()
        assert hashlib.sha256(data).hexdigest() in receiver.log
