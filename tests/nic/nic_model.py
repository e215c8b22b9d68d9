#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Run a command with two modelled 82599 ports, 0000:7f:00.0 and 0000:7f:00.1, cabled together."""

import argparse
import ctypes
import mmap
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterable

LIBRARY = Path(__file__).resolve().parents[2] / "build/release/tests/nic/libnic-model.so"
PHYSICAL, VIRTUAL = 0x10F9, 0x10ED  # a CX4 port needs no module or PHY
SLACK = 2 * 16384


# These two are the structures of 82599/cable.h.
class End(ctypes.Structure):
    _fields_ = [("written", ctypes.c_uint64), ("frames", ctypes.c_uint64),
                ("_line", ctypes.c_uint8 * 48),
                ("taken", ctypes.c_uint64), ("_next_line", ctypes.c_uint8 * 56),
                *((name, ctypes.c_uint32) for name in (
                    "on", "repeats", "discards", "is_port", "host_mtu", "host_resets")),
                ("_last_line", ctypes.c_uint8 * 40)]


class Header(ctypes.Structure):
    _fields_ = [*((name, ctypes.c_uint32) for name in (
                    "size", "plugged", "mbps", "paced", "lossless")),
                ("_line", ctypes.c_uint8 * 44), ("ends", End * 2)]


class Cable:
    """Its settings can change while ports use it. With no port at its second end, it is ours."""

    def __init__(self, path: Path, size: int, mbps: int | None, lossless: bool) -> None:
        with path.open("w+b") as file:
            file.truncate(ctypes.sizeof(Header) + 2 * (size + SLACK))
            self.memory = mmap.mmap(file.fileno(), 0)
        self.path, self.settings = path, Header.from_buffer(self.memory)
        self.settings.size, self.settings.plugged, self.settings.lossless = size, True, lossless
        self.settings.mbps, self.settings.paced = mbps or 10000, bool(mbps)
        self.port, self.ours = self.settings.ends
        self.port.host_mtu = self.ours.host_mtu = 1500
        self.frames: list[bytes] = []

    def _offset(self, end: int, position: int) -> int:
        size: int = self.settings.size
        return ctypes.sizeof(Header) + end * (size + SLACK) + position % size

    def send(self, frames: Iterable[bytes]) -> None:
        """To the port, all at once."""
        written = self.port.written
        for frame in frames:
            record = len(frame).to_bytes(8, "little") + frame + bytes(-len(frame) % 8)
            if written + len(record) - self.port.taken > self.settings.size:
                raise ValueError("the frames do not fit on the cable")
            start = self._offset(0, written)
            self.memory[start:start + len(record)] = record
            written += len(record)
        self.port.written = written

    def is_empty(self) -> bool:
        """Whether the port has taken or dropped all that it was sent."""
        return bool(self.port.taken == self.port.written)

    def received(self) -> list[bytes]:
        """All that the port has sent so far."""
        taken, written = self.ours.taken, self.ours.written
        while taken < written:
            start = self._offset(1, taken) + 8
            length = int.from_bytes(self.memory[start - 8:start], "little")
            self.frames.append(self.memory[start:start + length])
            taken += 8 + length + -length % 8
        self.ours.taken = taken
        return self.frames


class Port:
    def __init__(self, number: int, cable: Cable) -> None:
        self.address = f"0000:7f:{number // 2:02x}.{number % 2}"
        self.mac = f"02:82:59:90:00:{number:02x}"
        self.cable = cable

    def __str__(self) -> str:
        return self.address


class Host:
    """The made-up sysfs and VFIO files of a machine whose ports are bound to vfio-pci."""

    def __init__(self, root: Path) -> None:
        self.root, self.devices = root, root / "sys/bus/pci/devices"
        self.ports: list[Port] = []
        for directory in ("dev/vfio", "sys/module/vfio", "sys/module/vfio_pci", "sys/kernel",
                          "sys/bus/pci/devices", "sys/bus/pci/drivers/vfio-pci"):
            (root / directory).mkdir(parents=True)
        (root / "dev/vfio/vfio").touch()
        for real in ("proc", "sys/devices", "sys/kernel/mm"):
            (root / real).symlink_to(f"/{real}")

    def environment(self, polling_cpu: int | None = None) -> dict[str, str]:
        """With a CPU, the model polls the doorbells from there, and is built for speed."""
        if not LIBRARY.exists():
            raise FileNotFoundError("no model: run scripts/build.sh release -Dtests=enabled")
        return {"LD_PRELOAD": str(LIBRARY), "SYSFS_PCI_DEVICES": str(self.devices),
                **({} if polling_cpu is None else {"NIC_MODEL_CPU": str(polling_cpu)})}

    def _add(self, cable: Cable, end: int, kind: int) -> Port:
        number = len(self.ports)
        port = Port(number, cable)
        device = self.devices / port.address
        group = self.root / f"sys/kernel/iommu_groups/{number}"
        device.mkdir()
        (group / "devices").mkdir(parents=True)
        for name, value in {
                "vendor": "0x8086", "device": hex(kind), "subsystem_vendor": "0x8086",
                "subsystem_device": "0x0", "class": "0x020000", "numa_node": 0, "cable_end": end,
                "mac": "0x" + port.mac.replace(":", ""),
                "resource": "0xf0000000 0xf007ffff 0x40200" + "\n0x0 0x0 0x0" * 6}.items():
            (device / name).write_text(f"{value}\n")
        (device / "driver").symlink_to("../../drivers/vfio-pci")
        (device / "iommu_group").symlink_to(group)
        (device / "cable").symlink_to(cable.path)
        (group / "devices" / port.address).symlink_to(device)
        (self.root / f"dev/vfio/{number}").touch()
        self.ports.append(port)
        return port

    def port(self, mbps: int | None = None, lossless: bool = True, kind: int = PHYSICAL) -> Port:
        """A port whose cable leads to the caller. Without "mbps", the wire has no limit."""
        cable = Cable(self.root / f"cable{len(self.ports)}", 64 << 20, mbps, lossless)
        cable.ours.on = True
        return self._add(cable, 0, kind)

    def pair(self, mbps: int | None = None, lossless: bool = True,
             kind: int = PHYSICAL) -> tuple[Port, Port]:
        """Two ports cabled to each other. The second is of that kind."""
        cable = Cable(self.root / f"cable{len(self.ports)}", 2 << 20, mbps, lossless)
        return self._add(cable, 0, PHYSICAL), self._add(cable, 1, kind)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mbps", type=int, choices=(100, 1000, 10000), default=1000,
                        help="the wire's speed (default: 1000)")
    parser.add_argument("--lossless", action="store_true",
                        help="frames wait for a full ring, as with flow control")
    parser.add_argument("command", nargs=argparse.REMAINDER, help="default: a shell")
    options = parser.parse_args()
    command = options.command[options.command[:1] == ["--"]:]
    with tempfile.TemporaryDirectory(prefix="vecnet-") as root:
        host = Host(Path(root))
        host.pair(options.mbps, options.lossless)
        try:
            process = subprocess.Popen(command or [os.environ.get("SHELL", "sh")],
                                       env={**os.environ, **host.environment()})
        except OSError as error:
            sys.exit(f"nic_model.py: {error}")
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command gets it too
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        sys.exit(process.wait())


if __name__ == "__main__":
    main()
