# SPDX-License-Identifier: BSD-3-Clause
"""What is measured: each scenario is a set of contenders."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Callable, Sequence

from harness import rig
from harness.driver import Setting
from peers import switches
from vecring.pairs import Contender, End

DRIVER = "librte_net_vecring.so"
VECRING = "net_vecring0,dir={dir},domain=bench,link=link"


@dataclass(frozen=True)
class Scenario:
    title: str
    contenders: list[Contender]
    lower_is_better: bool = False


@dataclass(frozen=True)
class Link:
    name: str
    family: str
    server: str
    client: str
    server_sends: bool = False
    depth: int = 1024


def links(both_ways: bool = True, buffer: int = 2048) -> list[Link]:
    memif = f"net_memif0,socket={{dir}}/memif,socket-abstract=no,bsize={buffer},role="
    vhost, virtio = "net_vhost0,iface={dir}/vhost", "net_virtio_user0,path={dir}/vhost"
    found = [Link("vecring", "ours", VECRING + ",master=true", VECRING)]
    for store in ("cached", "stream"):
        fixed = f"{VECRING},store={store}"
        found.append(Link(f"vecring store={store}", "fixed store", fixed + ",master=true", fixed))
    for peer in [
        Link("memif", "copying peer", memif + "server", memif + "client"),
        Link("memif zero-copy", "zero-copy", memif + "server", memif + "client,zero-copy=yes"),
        Link("vhost-user split", "copying peer", vhost, virtio),
        Link("vhost-user packed", "copying peer", vhost, virtio + ",packed_vq=1"),
    ]:
        # A peer's two directions differ in speed, and it is judged by the better.
        found += [replace(peer, name=f"{peer.name}, client sends"),
                  replace(peer, name=f"{peer.name}, server sends", server_sends=True),
                  ] if both_ways else [peer]
    return found


def tuned_links(depths: Sequence[int], buffer: int = 2048) -> list[Link]:
    """vecring as it comes, and each peer in both directions at each of these ring depths."""
    def tuned(link: Link, depth: int) -> Link:
        more = (f",rsize={depth.bit_length() - 1}" if "memif" in link.client else
                f",queue_size={depth},in_order=1"
                + (",mrg_rxbuf=0,vectorized=1" if buffer == 2048 else ""))
        return replace(link, name=f"{link.name}, {depth}", client=link.client + more, depth=depth)

    ours, *others = links(buffer=buffer)
    return [ours, *(tuned(link, depth) for link in others if link.family != "fixed store"
                    for depth in depths)]


def eal(cpu: int, device: str, driver: str = DRIVER) -> list[object]:
    return ["--lcores", f"0@{cpu},1@{cpu}", "--no-pci", "--in-memory", "--single-file-segments",
            "--iova-mode=va", "-d", driver, "--vdev", device]


def testpmd(eal_words: list[object], mode: str, *options: str, go: str = "start") -> End:
    return End(["dpdk-testpmd", *eal_words, "--", "-i", f"--forward-mode={mode}",
                "--total-num-mbufs=6144", "--no-lsc-interrupt", "--disable-link-check",
                "--no-flush-rx", "--no-mlockall", *options], go)


def traffic(mode: str, size: int) -> tuple[str, str]:
    """flowgen both sends and receives, and unlike txonly it counts the FCS in the size."""
    return mode, f"--txpkts={size + 4 if mode == 'flowgen' else size}"


def field(chosen: list[Link], sender: Callable[[str], End],
          receiver: Callable[[str], End], size: int | None = None) -> list[Contender]:
    return [Contender(link.name, link.family,
                      sender(link.server if link.server_sends else link.client),
                      receiver(link.client if link.server_sends else link.server),
                      link.server_sends, size) for link in chosen]


def one_way(at: Setting, size: int) -> Scenario:
    buffer = 2048 if size <= 2048 else 9216

    def options(device: str) -> list[str]:
        # memif carries any frame that fits its buffers, but refuses to be told so.
        mtu = [] if size <= 1514 or "memif" in device else [f"--max-pkt-len={size + 4}"]
        return [f"--mbuf-size={buffer + 128}", f"--txpkts={size}", *mtu]

    return Scenario(f"{size} B, Mpps", field(
        links(buffer=buffer),
        lambda device: testpmd(eal(at.tx_cpu, device), "txonly", *options(device)),
        lambda device: testpmd(eal(at.rx_cpu, device), "rxonly", *options(device)), size))


def fast_ends(at: Setting, size: int) -> Scenario:
    """With testpmd, it is testpmd that limits a fast link."""
    def pktgen(cpu: int, device: str, *options: object) -> End:
        return End([rig.APPS / "vecnet-pktgen", *switches.eal(cpu, [device]), "--", "-T", 0,
                    "--busy-poll", "--link-wait", 60, *options])

    return Scenario(f"{size} B between two pktgens, Mpps", field(
        tuned_links(switches.DEPTHS), lambda device: pktgen(at.tx_cpu, device, "--size", size + 4),
        lambda device: pktgen(at.rx_cpu, device, "--rx-only"), size))


def fresh(at: Setting, size: int) -> Scenario:
    """The sender writes each payload afresh, and the receiver reads it all."""
    def guest(sends: bool, devices: Sequence[str], *options: object) -> End:
        role = ["--send-only", "--write-all"] if sends else ["--receive-only", "--read-all"]
        return End([rig.GUEST, *switches.eal(at.tx_cpu if sends else at.rx_cpu, devices), "--",
                    f"--size={size}", "--burst=32", *role, *options])

    ways: dict[str, list[str]] = {"in place": ["--in-place"], "copying": []}
    name = "vecring:bench/link,dir={dir}"
    contenders = [Contender(f"libvecring, {way}", "ours too", guest(True, [], *options, name),
                            guest(False, [], name + ",master"))
                  for way, options in ways.items()]
    # A link's ring holds 1,300 frames of 1514 B, and 230 of 9000 B.
    for link in tuned_links((1024, 256), 2048 if size <= 2048 else 9216):
        depth = f"--depth={link.depth}"
        contenders += field([link],
                            lambda device: guest(True, [device], depth),
                            lambda device: guest(False, [device], depth), size)
    return Scenario(f"{size} B, each payload written and read, Mpps", contenders)


RELEASED = "the last release"


def released(at: Setting, size: int, sender: str) -> Scenario:
    """testpmd turns packet types off unless it is told otherwise."""
    def contender(name: str, build: Path, setup: str = "") -> Contender:
        def on_build(end: End) -> End:
            return replace(end, command=["env", f"LD_LIBRARY_PATH={build}/lib/vecring",
                                         *end.command])

        senders = {
            "testpmd": testpmd(eal(at.tx_cpu, VECRING), *traffic("txonly", size)),
            "pktgen": End([build / "apps" / "vecnet-pktgen", "-i", "vecring:bench/link,dir={dir}",
                           "--cpus", at.tx_cpu, "-T", 0, "--size", size + 4, "--busy-poll",
                           "--link-wait", 60])}
        receiver = testpmd(eal(at.rx_cpu, VECRING + ",master=true"), "rxonly", go=setup + "start")
        return Contender(name, "released" if name == RELEASED else "current",
                         on_build(senders[sender]), on_build(receiver), size=size)

    return Scenario(f"{size} B from {sender}, Mpps", [
        contender(RELEASED, rig.released_build()),
        contender("packet types off", rig.BUILD),
        contender("packet types on", rig.BUILD, "set port 0 ptype_mask 0xfff\n")])


def imix(at: Setting) -> Scenario:
    path = at.scratch / "imix.pcap"
    subprocess.run([sys.executable, rig.ROOT / "scripts" / "make_capture.py", path, "--imix",
                    "--count=240"], check=True)
    source = ["--vdev", f"net_pcap0,rx_pcap={path},infinite_rx=1"]
    return Scenario("IMIX, Mpps", field(
        links(),
        lambda device: testpmd([*eal(at.tx_cpu, device), *source], "io"),
        lambda device: testpmd(eal(at.rx_cpu, device), "rxonly")))


def duplex(at: Setting, size: int) -> Scenario:
    contenders = field(
        links(),
        lambda device: testpmd(eal(at.tx_cpu, device), *traffic("flowgen", size)),
        lambda device: testpmd(eal(at.rx_cpu, device), *traffic("flowgen", size)), size)
    return Scenario(f"{size} B duplex, Mpps each way",
                    [replace(each, duplex=True) for each in contenders])


def latency(at: Setting) -> Scenario:
    """One frame goes round for ever. It must not be dropped before the first buffers exist."""
    start = "set fwd io retry\nset burst tx delay 1 retry 5000000\nstart"
    contenders = field(
        links(both_ways=False),
        lambda device: testpmd(eal(at.tx_cpu, device), "io", "--burst=1", go=start + " tx_first"),
        lambda device: testpmd(eal(at.rx_cpu, device), "io", go=start), 64)
    return Scenario("64 B round trip, ns", [
        replace(each, figure=lambda frames, seconds: seconds / frames * 1e9)
        for each in contenders], lower_is_better=True)


def programs(at: Setting) -> Scenario:
    def pktgen(cpu: int, role: str, *options: object) -> End:
        return End([rig.APPS / "vecnet-pktgen", "-i", f"vecring:bench/link,dir={{dir}}{role}",
                    "--cpus", cpu, "-T", 0, *options])

    modes: list[list[str]] = [[], ["--busy-poll"]]
    return Scenario("vecnet-pktgen at both ends, Mpps", [
        Contender(f"{size} B{''.join(' ' + option for option in polling)}", "",
                  pktgen(at.tx_cpu, "", "--size", size + 4, *polling),
                  pktgen(at.rx_cpu, ",master", "--rx-only", *polling))
        for size in (64, 1514) for polling in modes])


def container(at: Setting) -> Scenario:
    """The host sends. The container has no hugepages of its own."""
    links_dir, contenders = at.scratch / "links", []
    at.scratch.chmod(0o755)
    for size, mode in [(64, "txonly"), (1514, "txonly"), (1514, "flowgen")]:
        domain, home = f"{mode}{size}", at.scratch / f"{mode}{size}"
        # The host makes it only as its port starts, which can be after the container mounts it.
        subprocess.run(["install", "-d", links_dir / domain], check=True)
        subprocess.run(["env", f"VECRING_DIR={links_dir}",
                        rig.ROOT / "scripts" / "make-container.sh", home, domain], check=True)
        device = f"net_vecring0,domain={domain},link=link,isa=avx2,store=stream"
        host = (f"{device},dir={links_dir},master=true,owner=nobody,"
                f"socket={rig.node_of(at.tx_cpu)}")
        guest = testpmd(["--lcores", f"0@{at.rx_cpu},1@{at.rx_cpu}", "--no-pci", "--no-huge",
                         "--vdev", device], *traffic(mode.replace("txonly", "rxonly"), size))
        contenders.append(Contender(
            f"{size} B" + (", both sending" if mode == "flowgen" else ""), "",
            testpmd(eal(at.tx_cpu, host), *traffic(mode, size)),
            replace(guest, container=home), sender_listens=True, size=size,
            duplex=mode == "flowgen"))
    return Scenario(f"node {rig.node_of(at.tx_cpu)} to container on {rig.node_of(at.rx_cpu)}, Mpps",
                    contenders)


def cache(at: Setting, loaded: str, kib: int) -> Scenario:
    """One end also looks up a table. A copy that spares the cache lets it go faster."""
    def end(cpu: int, device: str, role: str, driver: str = DRIVER) -> End:
        return End([rig.BUILD / "bench" / "table-load", *eal(cpu, device, driver), "--", role, 1514,
                    kib if role == loaded else 0])

    variants = [("cached stores", "cached", DRIVER), ("non-temporal stores", "stream", DRIVER)]
    if loaded == "rx":
        variants += [(f"{name}, stream loads", store, "librte_net_vecring_stream_loads.so")
                     for name, store, _ in variants]
    return Scenario(f"1514 B, {kib} KiB table at {loaded}, Mpps", [
        Contender(name, "", end(at.tx_cpu, f"{VECRING},store={store}", "tx"),
                  end(at.rx_cpu, VECRING + ",master=true", "rx", driver))
        for name, store, driver in variants])


def cache_sizes(cpu: int) -> list[int]:
    """In KiB: three quarters of the second-level cache, and half of the third."""
    sizes = {(index / "level").read_text().strip(): int((index / "size").read_text()[:-2])
             for index in Path(f"/sys/devices/system/cpu/cpu{cpu}/cache").glob("index*")}
    return [sizes.get("2", 512) * 3 // 4, sizes.get("3", 8192) // 2]


NAMED: dict[str, Callable[[Setting], list[Scenario]]] = {
    "pktgen": lambda at: [fast_ends(at, 64)],
    "fresh": lambda at: [fresh(at, 1514), fresh(at, 9000)],
    "imix": lambda at: [imix(at)],
    "duplex": lambda at: [duplex(at, 64), duplex(at, 1514)],
    "latency": lambda at: [latency(at)],
    "programs": lambda at: [programs(at)],
    "container": lambda at: [container(at)],
    "released": lambda at: [released(at, size, sender) for size in (64, 1514)
                            for sender in ("testpmd", "pktgen")],
    "cache": lambda at: [cache(at, loaded, kib) for loaded in ("tx", "rx")
                         for kib in cache_sizes(at.tx_cpu)],
}
