# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-ctl container, with real LXC and Podman containers, on a machine of the test's own."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from container import make_container
from lab import BUILD, drops, need, wait_for
from manual import Machine

pytestmark = pytest.mark.usefixtures("root")
CTL = BUILD / "apps" / "vecnet-ctl"
HERE = {"/etc/vecnet/containers/web.conf", "/etc/vecnet/containers/web.json",
        "/run/cdi/vecnet-web.json"}


class Host(Machine):
    def __init__(self, lab):
        super().__init__(lab)
        self.exports = "".join(f"export {key}='{value}'; " for key, value in lab.environment.items()
                               if key.endswith("SAN_OPTIONS"))
        self.start_switch()

    def start_switch(self, options="--state state.json"):
        self.switch = self.start(f"{BUILD}/apps/vecnet-l2fwd --mode switch -T 0 {options}"
                                 " -i tap:gateway,vlan=10 -i vecring:lab/wire,master,vlan=10")

    def ctl(self, words, status=0):
        process = self.launch(f"{CTL} --json {words} 2>/dev/null")
        process.finish(status)
        return json.loads(process.log)

    def port(self, label="web"):
        return next(port for port in self.ctl("port list")["ports"] if port["label"] == label)

    def files(self):
        return set(self.run("find /etc/vecnet /run/cdi /run/vecring/{containers/,}web "
                            "/run/vecnet-* -type f 2>/dev/null || true").split())


@pytest.fixture
def host(lab):
    return Host(lab)


def test_a_container_gets_a_tenant_s_port_and_leaves_nothing(host):
    said = host.run(f"{CTL} container add web vlan=10")
    assert "podman run --device vecnet/container=web" in said and "(untested)" in said
    assert "lxc.include = /etc/vecnet/containers/web.conf" in said and "--state" not in said
    listed, = host.ctl("container list")["containers"]
    assert host.port()["keys"] == {
        "vlan": "10", "static": listed["mac"], "check-source": "yes",
        "bpdu-guard": "yes", "flood-rate": "10kpps"}
    assert (listed["inside"], listed["port"], listed["link"]) == ("vecring:net1/eth0", 2, "down")
    assert host.files() == HERE | {"/run/vecring/containers/web/eth0.mac"}
    assert host.ctl("container del web")["port"] == 2
    assert host.files() == set() and len(host.ctl("port list")["ports"]) == 2
    assert host.ctl("container del web", 2)["code"] == "not_found"


def test_with_no_vlan_it_is_in_none(host):
    host.ctl("container add web")
    assert (host.port()["vlan"], host.port()["trunk"]) == (0, "")


def test_a_repeat_changes_only_what_differs(host):
    first = host.ctl("container add web vlan=10,rate=1Gbps")
    peer = host.start(f"{BUILD}/apps/vecnet-l2fwd -i vecring:web/eth0,dir=/run/vecring/containers")
    wait_for(lambda: host.port()["link"] == "up", "the link")
    assert host.ctl("container add web vlan=10,rate=1Gbps") == {**first, "link": "up"}
    host.ctl("port set web isolated")
    host.ctl("container add web vlan=20 ip=10.0.0.1,fd00::1 no-flood-rate allow=arp or udp")
    assert host.port()["keys"] == {
        "vlan": "20", "static": first["mac"], "check-source": "yes",
        "bpdu-guard": "yes", "ip": "10.0.0.1,fd00::1", "allow": "arp or udp"}
    for keys in ("kernel", "owner=nobody"):
        assert "container del web" in host.ctl(f"container add web {keys}", 2)["error"]
    assert peer.log.count("connected") == 1


@pytest.mark.parametrize("words, complaint", [
    ("../web", "bad name"), ("7", "not a number"), ("web vlan=5000", "from 1 to 4094"),
    ("web valn=10", "unknown device argument 'valn'"), ("web 10", "is no key"),
    ("web label=x", "takes no label"), ("web address=10.0.0.2/24", "add the key kernel"),
    ("web kernel,address=10.0.0.2", "with its length"), ("web kernel,mtu=9", "68 to"),
    ("web kernel,mtu=1501", "the switch's 1500"),
    ("web kernel,address=10.0.0.2/25,gateway=10.0.0.129", "none of its subnets"),
    ("web kernel,gateway=10.0.0.1", "add address="), ("web kernel=maybe", "yes or no"),
    ("web kernel,owner=nobody", "unknown key 'owner'"), ("web 'name=a b'", "bad name")])
def test_bad_input_changes_nothing(host, words, complaint):
    assert complaint in host.ctl(f"container add {words}", 2)["error"]
    assert host.files() == set() and len(host.ctl("port list")["ports"]) == 2


def test_a_second_container_with_one_address_is_warned_of(host):
    said = [host.run(f"{CTL} container add {name} kernel,vlan={vlan},address=10.0.0.2/24")
            for name, vlan in (("web", 10), ("db", 20), ("twin", 10))]
    assert ["web has the same address" in text for text in said] == [False, False, True]


def test_a_port_that_was_made_by_hand_is_not_taken_over(host):
    host.ctl("port add vecring:web/eth0,master")
    assert host.ctl("container add web", 2)["code"] == "exists"
    assert host.port("")["keys"] and not HERE & host.files()


def test_it_lasts_across_a_reboot_and_stays_private(host):
    added = host.ctl("container add web vlan=10")
    cdi = host.run("cat /run/cdi/vecnet-web.json")
    host.switch.kill()
    host.run("rm -r /run/cdi /run/vecring /run/vecnet")
    host.start_switch()
    assert host.ctl("container restore") == {"restored": 1}
    assert host.ctl("container list")["containers"] == [added]
    assert host.run("cat /run/cdi/vecnet-web.json") == cdi
    host.run("! setpriv --reuid=nobody --regid=nogroup --clear-groups "
             "test -w /run/vecring/containers/web/eth0.sock")


def test_a_switch_with_no_state_is_warned_of_and_a_repeat_mends_it(host):
    host.interrupt(host.switch)
    host.start_switch("")
    assert "start it with --state" in host.run(f"{CTL} container add web")
    host.interrupt(host.switch)
    host.start_switch("")
    assert "repeat its 'container add'" in host.run(f"{CTL} container list")
    assert host.ctl("container add web")["link"] == "down"


def test_a_damaged_record_is_named_and_can_be_deleted(host):
    host.ctl("container add web")
    host.run("echo '{' >/etc/vecnet/containers/web.json")
    assert host.ctl("container list")["containers"][0]["link"] == "damaged"
    assert "damaged" in host.ctl("container add web", 2)["error"]
    host.ctl("container del web")
    assert not HERE & host.files() and len(host.ctl("port list")["ports"]) == 2


class Runtime:
    """Starts containers with the line that "container add" has printed."""

    def __init__(self, host, kind):
        self.host, self.kind, self.home = host, kind, make_container(host.lab, "guest")
        shutil.copy("/bin/busybox", self.home / "rootfs/usr/bin")
        if kind == "podman":
            # It keeps locks in the first, and crun refuses a mixture of cgroup versions.
            host.run("mount -t tmpfs none /dev/shm; mount -t cgroup2 none /sys/fs/cgroup")

    def attach(self, keys):
        said = self.host.run(f"{CTL} container add web vlan=10,{keys}")
        self.device = re.search(r"podman run (--device \S+)", said)[1]
        own = re.sub(r"lxc.mount.entry.*", "", (self.home / "config").read_text())
        if self.kind == "lxc":
            own = re.sub(r"lxc.idmap.*", "", own)
        (self.home / "config").write_text(own + re.search(r"lxc.include.*", said)[0] + "\n")

    def launch(self, command):
        if self.kind == "unprivileged lxc":
            return self.host.launch(f"exec {self.home}/run {command}")
        if self.kind == "lxc":
            return self.host.launch(f"exec lxc-start -F -P {self.home}/state -n guest"
                                    f" -f {self.home}/config -- {command}")
        # Root may lack CAP_SYS_RESOURCE here, which Podman's default limits need.
        return self.host.launch(
            "exec podman --runtime crun --cgroup-manager cgroupfs --events-backend none"
            " --storage-driver vfs run --rm"
            " --cgroups disabled --ulimit nofile=1024 --ulimit nproc=1024 --network none"
            f" --user 1234 --cap-drop all -e RUNTIME_DIRECTORY=/dev/shm {self.device}"
            f" --rootfs {self.home}/rootfs {command}")

    def kill(self, program):
        def is_inside(process):
            try:
                return ((process / "root").samefile(self.home / "rootfs")
                        and (process / "comm").read_text().startswith(program))
            except OSError:
                return False
        for process in filter(is_inside, Path("/proc").glob("[0-9]*")):
            os.kill(int(process.name), signal.SIGKILL)


@pytest.fixture
def runtime(host, request):
    need(request.param != "podman" or shutil.which("podman"), "Podman")
    made = Runtime(host, request.param)
    yield made
    made.kill("")


@pytest.mark.slow
@pytest.mark.release_only
@pytest.mark.parametrize("runtime", ["lxc", "unprivileged lxc", "podman"], indirect=True)
def test_a_link_passes_traffic_across_restarts(host, runtime):
    runtime.attach("owner=nobody" * (runtime.kind == "unprivileged lxc"))
    mac = host.port()["keys"]["static"]
    host.start(f"{BUILD}/apps/vecnet-pktgen -i vecring:lab/wire --rate 20kpps --dst-mac {mac}")
    for _ in range(2):
        so_far = host.port()["rx_packets"]
        container = runtime.launch("vecnet-l2fwd -i vecring:net1/eth0 --mac-updating")
        wait_for(lambda: host.port()["rx_packets"] > so_far + 2000, "frames to come back")
        runtime.kill("vecnet-l2fwd")
        container.popen.wait()
    assert "switch_spoofed" not in drops(host.port())


@pytest.mark.slow
@pytest.mark.release_only
@pytest.mark.parametrize("runtime", ["lxc", "podman"], indirect=True)
def test_a_kernel_interface_passes_tcp_across_restarts(host, runtime):
    runtime.attach("kernel,address=10.0.0.2/24,fd00::2/64,gateway=10.0.0.1,mtu=1400")
    host.run("ip address add 10.0.0.1/24 dev gateway")
    host.launch("exec ping -q -i 0.05 10.0.0.2")

    def copies():
        host.run("until busybox wget -qO copy http://10.0.0.2:8080/busybox; do sleep 0.05; done;"
                 "cmp copy /bin/busybox")

    for _ in range(2):
        container = runtime.launch("busybox httpd -f -p 8080 -h /usr/bin")
        copies()
        host.switch.kill()
        host.start_switch()
        copies()
        assert host.port()["mtu"] == 1400 and "switch_spoofed" not in drops(host.port())
        if runtime.kind == "podman":
            second = runtime.launch("busybox true")
            assert second.popen.wait() != 0
            assert "has web already" in host.run(f"{CTL} container list")
            copies()
        runtime.kill("busybox")
        container.popen.wait()

    shown = runtime.launch("busybox sh -c 'ip route; ip address'")
    shown.finish()
    assert all(text in shown.log for text in (
        "default via 10.0.0.1", "fd00::2/64", host.port()["keys"]["static"]))
    host.ctl("container del web")
    assert host.files() == set() and "vn-web" not in host.run("ip link")


def test_a_container_cannot_reach_the_host_through_its_veth(lab, namespace):
    """Neither by ARP nor by the MAC of the host's end, even while the switch is away."""
    home, guest = namespace(ipv6=True), namespace()
    home.run("ip address add 10.9.9.9/32 dev lo")
    switch = home.start("l2fwd", "--mode", "switch", "-i", "veth:near")
    assert switch.ctl("port", "list")["ports"][0]["state"] == "waiting"
    home.run(f"ip link add near type veth peer name far netns {guest.holder.pid}")
    guest.raise_host(2, "far")
    switch.wait_for_link()
    guest.run("ip route add default dev far;"
              f"ip neighbour add 10.9.9.9 lladdr {home.link('near')['address']} dev far")

    def taken():
        guest.attempt("ping -c 1 -W 0.1 10.9.9.9")
        return json.loads(home.run("nstat -ajsz IpInReceives"))["kernel"]["IpInReceives"]

    assert taken() == 0
    wait_for(lambda: switch.port()["rx_packets"] == 1, "the switch to get the frame")
    assert switch.stop()["ports"][0]["tx_packets"] == guest.link("far")["stats64"]["rx"]["packets"]
    assert taken() == 0
    home.run("tc qdisc del dev near ingress")
    assert taken() == 1


def test_veth_takes_no_other_kind_of_interface(namespace):
    home = namespace()
    switch = home.start("l2fwd", "--mode", "switch")
    assert "lo is no veth" in switch.ctl("port", "add", "veth:lo", status=2)["error"]
