# SPDX-License-Identifier: BSD-3-Clause
"""The switches that containers can be joined by, each with its kind of port."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Sequence

from harness import driver, rig
from peers import ovs, vpp

BURST = 128  # vecnet's between links. VPP's is 256 and OVS-DPDK's 32, and neither can be changed.

# A link's ring holds 26,000 short frames. The first is as near as memif gets, and the second is
# what the peers are usually given. Each peer is judged by the better.
DEPTHS = (16384, 1024)


@dataclass(frozen=True)
class Attachment:
    """A running switch, and how a container reaches each of its ports."""

    switch: rig.Pausable
    devices: Sequence[str]  # for the EAL's --vdev
    links: Sequence[str] = ()  # for libvecring
    depth: int = 1024


Switch = Callable[[contextlib.ExitStack, Path, driver.Setting, int], Attachment]


def eal(cpu: int, devices: Sequence[str] = (), lcores: int = 1) -> list[object]:
    return [f"--lcores=(0-{lcores - 1})@{cpu}", "--no-pci", "--in-memory", "--single-file-segments",
            "--iova-mode=va", "--force-max-simd-bitwidth=256", "-d", "librte_net_vecring.so",
            *(f"--vdev={device}" for device in devices)]


def link(directory: Path, number: int, lines: int | None = None) -> str:
    return f"vecring:bench/p{number},dir={directory}" + (f",lines={lines}" if lines else "")


def vecnet(build: Path = rig.BUILD, *options: object, lines: int | None = None,
           keys: Sequence[str] = ("",),
           more: Callable[[Path], Sequence[str]] = lambda _: ()) -> Switch:
    """The ports take the keys in turn. "more" gives links that no container has."""
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              ports: int) -> Attachment:
        links = [link(directory, number, lines) for number in range(ports)]
        conf = directory.with_suffix(".conf")
        conf.write_text("".join(f"port = {name},master{keys[number % len(keys)]}\n"
                                for number, name in enumerate([*links, *more(directory)])))
        process = driver.launcher([
            *rig.on_build(build, "l2fwd"), "--conf", conf,
            "--cpus", at.tx_cpu, "-T", 0, *(options or ["--mode", "switch"])])(stack, directory)
        rig.wait_for(lambda: "ready\n" in process.log.read_text(), "the switch", 120)
        return Attachment(process, [f"net_vecring{each},dir={directory},domain=bench,link=p{each}"
                                    for each in range(ports)], links)

    return start


def through_driver(switch: Switch) -> Switch:
    """Its containers use the DPDK driver, as the peers' must."""
    return lambda *arguments: replace(switch(*arguments), links=())


def virtio_clients(switch: rig.Pausable, directory: Path, ports: int, depth: int,
                   packed: bool) -> Attachment:
    return Attachment(switch, [
        f"net_virtio_user{number},path={ovs.home_of(directory)}/p{number},queue_size={depth},"
        f"mrg_rxbuf=0,in_order=1,vectorized=1,packed_vq={packed:d}" for number in range(ports)],
        depth=depth)


def ovs_dpdk(depth: int, packed: bool) -> Switch:
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              ports: int) -> Attachment:
        process = ovs.launcher([["type=dpdkvhostuser"]] * ports, at,
                               "emc-insert-inv-prob=1")(stack, directory)
        return virtio_clients(process, directory, ports, depth, packed)

    return start


def memif_clients(switch: rig.Pausable, directory: Path, ports: int, depth: int,
                  zero_copy: bool) -> Attachment:
    return Attachment(switch, [
        f"net_memif{number},socket={directory}/memif,socket-abstract=no,role=client,id={number},"
        f"rsize={depth.bit_length() - 1},zero-copy={'yes' if zero_copy else 'no'}"
        for number in range(ports)], depth=depth)


def vpp_bridge(depth: int, zero_copy: bool) -> Switch:
    return lambda stack, directory, at, ports: memif_clients(
        vpp.start(stack, directory, at, ports), directory, ports, depth, zero_copy)


def testpmd_memif(depth: int, zero_copy: bool) -> Switch:
    """It only forwards, between two ports."""
    def start(stack: contextlib.ExitStack, directory: Path, at: driver.Setting,
              ports: int) -> Attachment:
        devices = [f"net_memif{number},socket={directory}/memif,socket-abstract=no,role=server,"
                   f"id={number}" for number in range(ports)]
        process = driver.launcher([
            "stdbuf", "-oL", "dpdk-testpmd", *eal(at.tx_cpu, devices, 2), "--", f"--burst={BURST}",
            "--mbcache=512", "--total-num-mbufs=6144", "--no-mlockall", "--no-lsc-interrupt",
            "--disable-link-check", "--no-flush-rx"])(stack, directory)
        rig.wait_for(lambda: "start packet forwarding" in process.log.read_text(), "testpmd")
        return memif_clients(process, directory, ports, depth, zero_copy)

    return start


def variants(name: str, make: Callable[[int, bool], Switch],
             choices: tuple[str, str]) -> dict[str, Switch]:
    return {f"{name}, {choice}, {depth}": make(depth, bool(index))
            for depth in DEPTHS for index, choice in enumerate(choices)}


OVS = variants("OVS-DPDK", ovs_dpdk, ("split", "packed"))
VPP = variants("VPP", vpp_bridge, ("copying", "zero-copy")) if vpp.PROGRAM else {}
TESTPMD = variants("testpmd, memif", testpmd_memif, ("copying", "zero-copy"))
