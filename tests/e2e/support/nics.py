# SPDX-License-Identifier: BSD-3-Clause
"""Modelled 82599 ports (tests/nic) for a lab's programs, which run DPDK's own driver on them."""

import contextlib
import itertools
from pathlib import Path

from lab import CPUS, MEMORY, wait_for
from make_capture import write_pcap
from nic_model import Host

VECTOR = "vector receive, vector transmit"
STRICT = ["-d", "librte_net_strict.so"]


class Nics(Host):
    def __init__(self, lab):
        super().__init__(lab.path / "host")
        self.lab, self.with_eal, self.one_worker = lab, True, False
        lab.environment.update(self.environment())
        lab.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def eal(self, *ports):
        # Ordinary pages cost nothing until they are used.
        return [*MEMORY, *["-m", "1024"] * ("-m" in MEMORY),
                f"--lcores=0@{CPUS[0]}" + f",1@{CPUS[-1]}" * (not self.one_worker),
                *(f"--allow={port}" for port in ports)]

    def __call__(self, *ports):
        """The start of a command line for these ports, in the form that the test is for."""
        if self.with_eal:
            return [*self.eal(*ports), "--"]
        return list(itertools.chain(*(("-i", port.address) for port in ports)))

    def write_sent(self, port, name="out.pcap"):
        write_pcap(self.lab.path / name, port.cable.received())
        return self.lab.path / name


def wait_for_sent(port, count):
    wait_for(lambda: len(port.cable.received()) >= count, f"{count} frames on the wire")
    return port.cable.received()


def wait_for_count(process, count, port=0, counter="rx_packets", at_least=False):
    def value():
        found = process.port(port)
        return found[counter] if counter in found else found["drops"][counter]

    wait_for(lambda: value() >= count, f"{counter} to be {count}")
    assert at_least or value() == count


def sleeps(process):
    """How often each worker has gone to sleep."""
    found = []
    for task in sorted(Path(f"/proc/{process.pid}/task").iterdir(), key=lambda t: int(t.name)):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # some come and go
            status = dict(line.split(":\t") for line in (task / "status").read_text().splitlines())
            if task.name == str(process.pid) or "worker" in status["Name"]:
                found.append(int(status["voluntary_ctxt_switches"]))
    return found
