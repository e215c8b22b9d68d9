# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-ctl doctor on made-up sysfs and proc trees."""

import json
import os
import shutil
import subprocess

import pytest

from lab import BUILD

FIRST, SECOND, OWN, DISK = "0000:83:00.0", "0000:83:00.1", "0000:01:00.0", "0000:00:1f.2"
CPU, NODE, PCI = "sys/devices/system/cpu", "sys/devices/system/node", "sys/bus/pci/devices"
GROUPS, PORT = "sys/kernel/iommu_groups", f"{PCI}/{FIRST}"
POOL = NODE + "/node{}/hugepages/hugepages-2048kB/{}_hugepages"
UNSAFE = "sys/module/vfio/parameters/enable_unsafe_noiommu_mode"
LIMITS = "Limit  Soft Limit  Hard Limit  Units\nMax locked memory    {}    unlimited    bytes"


class Link(str):
    """The target of a symbolic link."""


def device(address, driver, group, node=1, kind="0x020000"):
    files = {"class": kind, "numa_node": node, "driver": Link(f"../../drivers/{driver}"),
             "iommu_group": Link(f"../../../../kernel/iommu_groups/{group}")}
    for which in ("current", "max"):
        files |= {f"{which}_link_speed": "5.0 GT/s PCIe", f"{which}_link_width": 8}
    return {f"{GROUPS}/{group}/devices/{address}": Link(address),
            **{f"{PCI}/{address}/{name}": value for name, value in files.items()}}


def pages(node, count, free=None):
    return {POOL.format(node, "nr"): count,
            POOL.format(node, "free"): count if free is None else free}


def driver(address, name):
    return {f"{PCI}/{address}/driver": Link(name)}


def tuned():
    """Two nodes, and an 82599 on the second, where two cores of two threads are isolated."""
    files = {
        f"{CPU}/online": "0-127", f"{CPU}/isolated": "34-35,98-99",
        f"{CPU}/nohz_full": "34-35,98-99", f"{NODE}/online": "0-1",
        f"{NODE}/node0/cpulist": "0-31,64-95", f"{NODE}/node1/cpulist": "32-63,96-127",
        "proc/cmdline": "ro rcu_nocbs=34-35,98-99", "proc/self/limits": LIMITS.format("unlimited"),
        "proc/cpuinfo": "processor\t: 0\nflags\t\t: sse4_2 avx2 avx512f\nvmx flags\t: ept",
        "proc/irq/default_smp_affinity": "fffffff3,ffffffff,fffffff3,ffffffff",
        "proc/irq/9/smp_affinity_list": "0-33", "proc/irq/120/smp_affinity_list": "0-127",
        "proc/irq/120/effective_affinity_list": "97", **pages(0, 512), **pages(1, 512),
        **device(FIRST, "vfio-pci", 40), **device(SECOND, "vfio-pci", 41),
        **device(OWN, "igb", 12, 0), **device(DISK, "ahci", 5, 0, "0x010601")}
    for cpu in (34, 35, 98, 99):
        files[f"{CPU}/cpu{cpu}/topology/thread_siblings_list"] = f"{cpu % 64},{cpu % 64 + 64}"
        files[f"{CPU}/cpu{cpu}/cpufreq/scaling_governor"] = "performance"
    return files


class Host:
    def __init__(self, path):
        self.path = path
        self.change(tuned())

    def change(self, files):
        """None removes a file or a directory."""
        for name, value in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            path.unlink(missing_ok=True)
            if isinstance(value, Link):
                path.symlink_to(value)
            elif callable(value):
                value(path)
            elif value is not None:
                path.write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())

    def run(self, *words):
        return subprocess.run([BUILD / "apps/vecnet-ctl", "--root", self.path, *words],
                              capture_output=True, text=True, timeout=60)

    def check(self, *addresses):
        """The findings, by check and subject."""
        result = self.run("doctor", "--json", *addresses)
        assert result.stderr == ""
        report = json.loads(result.stdout)
        results = [finding["result"] for finding in report["checks"]]
        assert all(report[name] == results.count(name) for name in ("ok", "warn", "fail"))
        assert report["result"] == max(results, key=["ok", "warn", "fail"].index)
        assert result.returncode == ("fail" in results)
        assert all(finding["fix"] for finding in report["checks"] if finding["result"] == "fail")
        return {f"{finding['check']} {finding['subject']}": finding for finding in report["checks"]}


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def drivers(findings):
    return {finding["subject"]: finding["result"] for finding in findings.values()
            if finding["check"] == "driver"}


def test_a_tuned_host_passes_and_is_left_alone(host):
    def times():
        return {path: path.lstat().st_mtime_ns for path in host.path.rglob("*")}

    before, findings = times(), host.check()
    assert {(finding["result"], finding["fix"]) for finding in findings.values()} == {("ok", None)}
    assert findings[f"pcie {FIRST}"]["found"] == "x8 at 5 GT/s (32 Gb/s)"
    assert findings["isolcpus host"]["found"] == "34-35,98-99"
    lines = host.run("doctor").stdout.splitlines()
    assert len(lines) == len(findings) + 2 and lines[-1] == "21 ok, 0 warn, 0 fail"
    assert times() == before


def test_which_ports_are_checked(host):
    assert drivers(host.check()) == {FIRST: "ok", SECOND: "ok"}
    assert drivers(host.check("83:00.1", OWN, SECOND)) == {SECOND: "ok", OWN: "fail"}
    assert f"fix: scripts/bind-ports.sh {OWN}\n" in host.run("doctor", OWN).stdout
    host.change({**driver(FIRST, "ixgbe"), f"{PCI}/{SECOND}/driver": None})
    findings = host.check()
    assert drivers(findings) == {OWN: "warn", FIRST: "warn", SECOND: "warn"}
    assert findings["ports host"]["result"] == "fail"
    host.change(device("10000:0a:00.0", "mlx5_core", 50))
    assert drivers(host.check("10000:0A:00.0")) == {"10000:0a:00.0": "ok"}


NO_IOMMU = {GROUPS: None, f"{PORT}/iommu_group": None, f"{PCI}/{SECOND}/iommu_group": None}
SMALL_LIMIT = {"proc/self/limits": LIMITS.format(8 << 20)}
TICKING = {f"{CPU}/nohz_full": "  (null)"}


@pytest.mark.parametrize("files, check, result, text", [
    ({**pages(0, 0), **pages(1, 4)}, "hugepages node 1", "fail", "--pages 512"),
    (pages(1, 0), "hugepages node 1", "warn", "--node 1"),
    (pages(0, 0), "hugepages node 0", "ok", "no port or isolated CPU"),
    (pages(1, 512, 2), "hugepages node 1", "warn", "512 of 2M, 2 free"),
    ({name.replace("2048", "1048576"): 2 for name in pages(1, 0)} | pages(1, 0),
     "hugepages node 1", "ok", "2 of 1G, 2 free"),
    ({NODE: None, **{f"sys/kernel/mm/hugepages/hugepages-2048kB/{name}_hugepages": 64
                     for name in ("nr", "free")}}, "hugepages node 0", "ok", "64 of 2M"),
    (SMALL_LIMIT, "memlock host", "fail", "8192 KiB"),
    ({**SMALL_LIMIT, "proc/self/status": "CapEff:\t0000000000004000"}, "memlock host", "ok", "CAP"),
    ({"proc/self/limits": LIMITS.format(1 << 30)}, "memlock host", "warn", "2048 MiB"),
    ({"proc/self/limits": LIMITS.format(1 << 31)}, "memlock host", "ok", "covers"),
    (NO_IOMMU, "iommu host", "fail", "in the firmware"),
    ({**NO_IOMMU, "sys/firmware/acpi/tables/DMAR": ""}, "iommu host", "fail", "fix: boot with"),
    ({GROUPS: None, UNSAFE: "Y", f"{GROUPS}/40/name": "vfio-noiommu"}, "iommu host", "warn",
     "unsafe"),
    ({f"{PORT}/iommu_group": None}, f"iommu-group {FIRST}", "fail", "another slot"),
    ({**NO_IOMMU, **driver(FIRST, "igb_uio")}, f"iommu-group {FIRST}", "ok", "needs none"),
    ({**driver(FIRST, "igb_uio"), f"{GROUPS}/40/type": "DMA-FQ"}, f"iommu-group {FIRST}", "fail",
     "iommu=pt"),
    (device(SECOND, "ixgbe", 40), f"iommu-group {FIRST}", "fail", f"{SECOND} (ixgbe)"),
    (device(SECOND, "vfio-pci", 40), f"iommu-group {FIRST}", "ok", f"{SECOND} (vfio-pci)"),
    (device("0000:80:01.0", "pcieport", 40, 1, "0x060400"), f"iommu-group {FIRST}", "ok", "shared"),
    ({PCI: None}, "ports host", "fail", "no Ethernet"),
    ({f"{PORT}/current_link_width": 4}, f"pcie {FIRST}", "warn", "x4 at 5 GT/s (16 Gb/s)"),
    ({f"{PORT}/current_link_speed": "2.5 GT/s"}, f"pcie {FIRST}", "warn", "for x8 at 5 GT/s"),
    ({f"{PORT}/current_link_speed": "Unknown"}, f"pcie {FIRST}", "warn", "unknown"),
    ({f"{PORT}/numa_node": 0}, f"numa {FIRST}", "warn", "0-31,64-95"),
    ({f"{PORT}/numa_node": -1}, f"numa {FIRST}", "warn", "unknown"),
    ({f"{PORT}/numa_node": -1, f"{NODE}/online": 0}, f"numa {FIRST}", "ok", "one node"),
    ({f"{CPU}/isolated": ""}, "isolcpus host", "warn", "kernel-cmdline.sh"),
    ({f"{CPU}/isolated": "0-3"}, "isolcpus host", "warn", "CPU 0"),
    ({f"{CPU}/online": "0-8191", f"{CPU}/isolated": "8191"}, "isolcpus host", "ok", "8191"),
    ({f"{CPU}/nohz_full": "34-35"}, "nohz_full host", "warn", "isolated CPUs 98-99"),
    (TICKING, "nohz_full host", "warn", "nohz_full=34-35,98-99"),
    ({f"{CPU}/nohz_full": None}, "nohz_full host", "warn", "CONFIG_NO_HZ_FULL"),
    ({"proc/cmdline": "ro"}, "rcu_nocbs host", "ok", "34-35,98-99"),
    ({**TICKING, "proc/cmdline": "rcu_nocbs=2-N"}, "rcu_nocbs host", "ok", "2-127"),
    ({**TICKING, "proc/cmdline": "ro -- rcu_nocbs=all"}, "rcu_nocbs host", "warn", "leaves out"),
    ({f"{CPU}/isolated": "34-35,98"}, "siblings host", "warn", "CPUs 99 share"),
    ({"proc/irq/120/effective_affinity_list": 98}, "irqs host", "warn", "CPUs: 120"),
    ({"proc/irq/default_smp_affinity": "4,00000000,00000000,00000001"}, "irqs host", "warn",
     "irqaffinity=0-33,36-97,100-127"),
    ({f"{CPU}/cpu99/cpufreq/scaling_governor": "powersave"}, "governor host", "warn",
     "powersave on CPUs 99"),
    ({f"{CPU}/cpu34/cpufreq": None}, "governor host", "warn", "unknown"),
    ({"proc/cpuinfo": "flags\t: avx avx2x"}, "avx2 host", "warn", "absent"),
    ({"proc/cpuinfo": "flags\t: avx2 avx512fp16"}, "avx512 host", "ok", "absent")])
def test_one_thing_changed(host, files, check, result, text):
    host.change(files)
    finding = host.check()[check]
    assert finding["result"] == result and text in f"{finding['found']} fix: {finding['fix']}"


@pytest.mark.parametrize("odd", [
    None, b"", b"\xff\x1b[2J%n\0x", b"9" * 100000, "9223372036854775807", "-5", "7-2", "0-8192",
    "nan", ",".join(map(str, range(0, 8192, 2))), os.mkfifo, os.mkdir, Link("\udcff\x1b")],
    ids=lambda odd: ascii(getattr(odd, "__name__", odd))[:16])
def test_odd_files(host, odd):
    files = tuned()
    for name, value in files.items():
        if not any(address in name for address in (SECOND, OWN, DISK)):
            host.change({name: odd})
            assert all(finding["found"].isprintable() for finding in host.check().values())
            host.change({name: value})
    host.change(dict.fromkeys(files, odd))
    host.check()


@pytest.mark.parametrize("line, message", [
    ("doctor eth0", "'eth0' is not a PCI address"), ("doctor 83:00.8", "not a PCI address"),
    ("doctor pört", "'pört'"), ("doctor 09:00.0", "no PCI device 0000:09:00.0"),
    (f"doctor {DISK}", "not an Ethernet device"), ("doctor --root", "no value"),
    ("doctor --root {}/absent", "No such file"), ("doctor --root {}/sys", "neither sys nor proc"),
    ("doctor --instance a", "drop --instance"), ("port list", "only for doctor")])
def test_bad_input(host, line, message):
    result = host.run("--json", *line.format(host.path).split())
    assert result.returncode == 2 and message in result.stderr
    assert message in json.loads(result.stdout)["error"]
