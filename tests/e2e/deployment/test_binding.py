# SPDX-License-Identifier: BSD-3-Clause
"""bind-ports.sh and kernel-cmdline.sh on a made-up host. No real device or tool is in reach."""

import shutil
import subprocess

import pytest

from lab import ROOT

FIRST, SECOND, VIRTIO, DISK = "0000:03:00.0", "0000:03:00.1", "0000:05:00.0", "0000:00:1f.2"
UTILITIES = "awk bash cat dirname find grep ln mkdir mv paste readlink realpath rm seq sort"

# Like the real one, it exits with 0 when a bind fails, and leaves driver_override set.
DEVBIND = """
device=$VECNET_SYSFS/bus/pci/devices/${!#}
rm -f "$device/driver"
[[ $1 == --bind ]] || exit 0
[[ $2 != vfio-pci ]] || echo vfio-pci >"$device/driver_override"
[[ ! -e $device/interrupts-$2 ]] || kill -TERM $PPID
[[ ! -e $device/refuses-$2 && -d $VECNET_SYSFS/bus/pci/drivers/$2 ]] || exit 0
[[ $(<"$device/driver_override") =~ ^($2)?$ ]] || exit 0
ln -s "../../drivers/$2" "$device/driver"
echo >"$device/driver_override"
"""
STAND_INS = {"dpdk-devbind.py": DEVBIND, "modprobe": 'mkdir "$VECNET_SYSFS/bus/pci/drivers/$1"',
             "ip": 'if [[ $2 == route ]]; then cat "$HOME/routes"; else cat "$HOME/$5"; fi'}
IDLE_ROUTES = """default via 10.9.0.1 dev eth10
fe80::/64 dev eth0 proto kernel metric 256 pref medium
local fe80::1 dev eth0 table local proto kernel metric 0 pref medium
multicast ff00::/8 dev eth0 table local proto kernel metric 256 pref medium
"""


class Host:
    """Three ports and a disk; two nodes of 64 CPUs, where CPU n + 64 is the sibling of n."""

    def __init__(self, path):
        self.path, self.state = path, path / "run/state"
        for name, text in STAND_INS.items():
            log = "" if name == "ip" else f'echo {name} "$@" >>"$HOME/calls"\n'
            self.write(f"bin/{name}", f"#!/bin/bash\n{log}{text}\n").chmod(0o755)
        for name in UTILITIES.split():
            (path / "bin" / name).symlink_to(shutil.which(name))
        self.write("calls", "")
        self.write("routes", IDLE_ROUTES)
        self.add(FIRST, "ixgbe", 1, "eth0")
        self.add(SECOND, "ixgbe", 2, "eth1")
        self.add(VIRTIO, "virtio-pci", 3, "eth2", "virtio0/")
        self.add(DISK, "ahci", 4)
        self.write("sys/class/net/lo/mtu", "65536")
        self.write("sys/devices/system/cpu/online", "0-127\n")
        for cpu in range(128):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list",
                       f"{cpu % 64},{cpu % 64 + 64}\n")
        for node in (0, 1):
            self.write(f"sys/devices/system/node/node{node}/cpulist", "")
        self.write("proc/cpuinfo", "vendor_id\t: GenuineIntel\nflags\t: pdpe1gb\n")
        self.write("proc/meminfo", "MemTotal: 16777216 kB\n")

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)
        return self.path / name

    def link(self, name, target):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).unlink(missing_ok=True)
        (self.path / name).symlink_to(self.path / target)

    def device(self, address):
        return self.path / "sys/bus/pci/devices" / address

    def add(self, address, driver, group, interface=None, bus=""):
        device = self.device(address)
        self.write(device / "class", "0x020000\n" if interface else "0x010601\n")
        self.write(device / "driver_override", "\n")
        self.write(f"sys/bus/pci/drivers/{driver}/bind", "")
        self.link(device / "driver", f"sys/bus/pci/drivers/{driver}")
        self.link(device / "iommu_group", f"sys/kernel/iommu_groups/{group}")
        self.link(f"sys/kernel/iommu_groups/{group}/devices/{address}", device)
        if interface:
            self.link(device / f"{bus}net/{interface}/device", device / bus)
            self.link(f"sys/class/net/{interface}", device / f"{bus}net/{interface}")
            self.write(interface, f"2: {interface}    inet6 fe80::1/64 scope link\n")

    def drivers(self):
        links = [self.device(address) / "driver" for address in (FIRST, SECOND, VIRTIO)]
        return [link.resolve().name if link.is_symlink() else None for link in links]

    def untouched(self):
        return not (self.path / "calls").read_text() and not self.state.exists()

    def run(self, script, words, status):
        result = subprocess.run(
            [ROOT / "scripts" / script, *words], text=True, capture_output=True, timeout=60,
            cwd=self.path, env={"PATH": self.path / "bin", "HOME": self.path,
                                "VECNET_SYSFS": self.path / "sys",
                                "VECNET_PROCFS": self.path / "proc"})
        assert result.returncode == status, result.stderr
        return result

    def bind(self, line, status=0):
        result = self.run("bind-ports.sh", ["--state", self.state, *line.split()], status)
        return result.stdout + result.stderr

    def cmdline(self, line, status=0):
        return self.run("kernel-cmdline.sh", line.split(), status)


KERNEL = ["ixgbe", "ixgbe", "virtio-pci"]


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_bind_show_repeat_and_undo(host):
    assert f"bind {FIRST} to vfio-pci, from ixgbe" in host.bind("eth0 --dry-run")
    assert host.untouched()
    host.bind(f"eth0 03:00.1 eth2 {FIRST}")
    assert host.drivers() == ["vfio-pci"] * 3
    shown = [line.split() for line in host.bind("--show").splitlines()]
    assert len(shown) == 4 and shown[1][2:5] == ["vfio-pci", "ixgbe", "1"]

    state = host.state.read_text()
    assert "already" in host.bind(FIRST)
    host.bind("--undo --dry-run")
    assert host.state.read_text() == state and host.drivers() == ["vfio-pci"] * 3
    shutil.rmtree(host.path / "sys/bus/pci/drivers/ixgbe")
    host.bind("--undo 03:00.1")
    assert host.drivers() == ["vfio-pci", "ixgbe", "vfio-pci"]
    host.bind("--undo")
    assert host.drivers() == KERNEL and not host.state.exists()
    assert "nothing to undo" in host.bind("--undo")


def test_a_port_with_no_driver_goes_back_to_none(host):
    (host.device(FIRST) / "driver").unlink()
    host.bind(FIRST)
    host.bind("--undo")
    assert host.drivers()[0] is None


@pytest.mark.parametrize("file, text, message", [
    ("eth1", "3: eth1    inet 10.0.0.2/24 scope global eth1\n", "address 10.0.0.2/24"),
    ("eth1", "3: eth1    inet6 2001:db8::2/64 scope global\n", "address 2001:db8::2/64"),
    ("routes", "default via fe80::9 dev eth1 table 7\n", "route to default"),
    ("routes", "10.1.0.0/16 \\\tnexthop dev eth7 \\\tnexthop dev eth1\n", "route to 10.1.0.0/16"),
    ("sys/class/net/eth1/master", None, "enslaved to bond0"),
    ("sys/class/net/eth1/upper_eth1.5", None, "carries eth1.5"),
    ("bin/ip", "#!/bin/bash\nexit 1\n", "cannot tell")])
def test_a_port_in_use_takes_force(host, file, text, message):
    if text:
        host.write(file, text)
    else:
        host.link(file, "sys/class/net/bond0")
    assert message in host.bind(f"eth0 {SECOND}", 1) and host.untouched()
    host.bind("eth1 --force")
    assert host.drivers()[1] == "vfio-pci"


def test_an_interface_in_another_namespace_is_in_use(host):
    shutil.rmtree(host.device(FIRST) / "net/eth0")
    assert "another network namespace" in host.bind(FIRST, 1)


@pytest.mark.parametrize("table, message", [
    ("DMAR", "left VT-d off"), ("IVRS", "left AMD-Vi off"), ("APIC", "firmware offers no IOMMU")])
def test_no_iommu(host, table, message):
    shutil.rmtree(host.path / "sys/kernel/iommu_groups")
    (host.device(FIRST) / "iommu_group").unlink()
    host.write(f"sys/firmware/acpi/tables/{table}", "")
    assert message in host.bind("eth0 --force", 1) and host.untouched()
    host.write("sys/module/vfio/parameters/enable_unsafe_noiommu_mode", "Y\n")
    assert "unsafe" in host.bind("eth0")


def test_a_shared_group_is_pointed_out(host):
    host.link(f"sys/kernel/iommu_groups/1/devices/{SECOND}", host.device(SECOND))
    assert f"unusable while {SECOND}" in host.bind("eth0 --dry-run")
    assert "unusable" not in host.bind("eth0 eth1")


@pytest.mark.parametrize("mishap, message", [
    ("refuses", f"could not bind {SECOND}"), ("interrupts", "interrupted")])
def test_one_failure_puts_this_run_back(host, mishap, message):
    host.bind("eth2")
    host.write(host.device(SECOND) / f"{mishap}-vfio-pci", "")
    assert message in host.bind("eth0 eth1", 1)
    assert host.drivers() == ["ixgbe", "ixgbe", "vfio-pci"]
    assert host.state.read_text() == f"{VIRTIO} virtio-pci\n"


def test_what_cannot_be_given_back_stays_on_record(host):
    host.bind("eth0 eth1 eth2")
    refusal = host.write(host.device(FIRST) / "refuses-ixgbe", "")
    host.link("proc/77/fd/9", "/dev/vfio/2")
    output = host.bind("--undo", 1)
    assert f"could not give {FIRST}" in output and "process 77" in output
    assert host.drivers() == [None, "vfio-pci", "virtio-pci"]
    refusal.unlink()
    shutil.rmtree(host.path / "proc/77")
    host.bind("--undo")
    assert host.drivers() == KERNEL


def test_missing_tools_and_bad_records(host):
    host.write(host.state, "pages 5 /somewhere\n")
    assert "not a record of ports" in host.bind("--undo", 2)
    host.state = host.state / "below a file"
    assert "cannot record" in host.bind("eth0", 1) and host.drivers() == KERNEL
    (host.path / "bin/dpdk-devbind.py").unlink()
    assert "install the package dpdk" in host.bind("eth0", 1)


@pytest.mark.parametrize("line, status, message", [
    ("--help", 0, "--undo"), ("", 2, "name the ports"), ("--state", 2, "needs a value"),
    ("--colour", 2, "'--colour'"), ("eth0 eth9", 2, "'eth9'"), ("lo", 2, "not a PCI port"),
    ("09:00.0", 2, "no such PCI device"), (f"--force {DISK}", 2, "not an Ethernet device"),
    ("--undo eth0", 2, "PCI addresses"), (f"--undo {FIRST}", 2, "no earlier driver"),
    ("--show --undo", 2, "one of"), ("--show eth0", 2, "no ports")])
def test_what_binds_nothing(host, line, status, message):
    assert message in host.bind(line, status) and host.untouched()


def test_command_line(host):
    result = host.cmdline("67,2-3,066,3")
    assert result.stderr == "" and result.stdout == (
        "intel_iommu=on iommu=pt isolcpus=managed_irq,domain,2-3,66-67 nohz_full=2-3,66-67 "
        "rcu_nocbs=2-3,66-67 irqaffinity=0-1,4-65,68-127 default_hugepagesz=2M hugepagesz=2M "
        "hugepages=1024\n")
    assert host.cmdline("2 --size 1g --pages=4").stdout.endswith("hugepagesz=1G hugepages=4\n")
    assert "huge" not in host.cmdline("2 --pages 0").stdout
    host.write("proc/cpuinfo", "vendor_id\t: AuthenticAMD\n")
    assert host.cmdline("2").stdout.startswith("iommu=pt isolcpus")
    assert "no 1G pages" in host.cmdline("2 --size 1G", 2).stderr


def test_siblings_left_out(host):
    warnings = host.cmdline("2,64").stderr
    assert "add 66 to the list" in warnings and "choose another core" in warnings


@pytest.mark.parametrize("line, message", [
    ("", "name the CPUs"), ("0-3", "CPU 0 boots"), ("0-127", "every CPU"), ("2,128", "CPU 128"),
    ("5-2", "'5-2'"), ("2,,3", "'2,,3'"), ("2 3", "one list"), ("2 --pages", "needs a value"),
    ("2 --pages x", "'x'"), ("2 --size 4M", "2M or 1G"), ("2 --pages 8192", "16384 MiB")])
def test_bad_command_line_input(host, line, message):
    result = host.cmdline(line, 2)
    assert message in result.stderr and result.stdout == ""
