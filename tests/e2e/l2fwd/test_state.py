# SPDX-License-Identifier: BSD-3-Clause
"""A switch restarts: --state, ports that wait for their devices, and addresses that stay."""

import contextlib
import json
import resource
import signal
from pathlib import Path

import pytest

import frames
from lab import drops, wait_for
from nics import wait_for_sent
from switch import Switch, decided, frame, text

STATE = ["--conf", "a.conf", "--state", "state.json"]
PORTS = "".join(f"[port p{number}]\ndevice = {Switch.spec(number)}\nvlan = 10\n"
                for number in range(3))


def configure(lab, ports=PORTS):
    (lab.path / "a.conf").write_text("mode = switch\n" + ports)


def ports(switch, *keys):
    return [tuple(port.get(key) for key in keys or ("port", "name", "label", "keys"))
            for port in switch.ctl("port", "list")["ports"]]


def killed_and_started(lab, switch, *options, **launch):
    switch.stop(signal.SIGKILL, -signal.SIGKILL)
    return lab.start("l2fwd", *(options or STATE), **launch)


def test_changes_and_numbers_outlast_a_kill(lab):
    configure(lab)
    switch = lab.start("l2fwd", *STATE, "--mirror", "vecring:t/m,master")
    for command in ("add net_null0,no-rx=1", "del p0", "add vecring:t/a,master,allow=udp", "del 4",
                    "add vecring:t/b,master,label=b", "add vecring:t/c,master,xconnect=b", "del 0",
                    "set p1 no-vlan,trunk=1,2,disabled,label=one", "del p2",
                    f"add {Switch.spec(2)},lines=64"):
        switch.ctl("port", *command.split())
    before = ports(switch)
    for _ in range(2):
        switch = killed_and_started(lab, switch, *STATE, "--mirror", "vecring:t/m,master")
        assert ports(switch) == before
    assert not (lab.links / "t" / "p0.sock").exists()
    assert json.loads((lab.path / "state.json").read_text())["format"] == 1
    switch.stop()


def test_a_services_options_do_no_harm_in_pair_mode(lab):
    pair = lab.start("l2fwd", "-i", Switch.spec(0), "--state", "state.json", "--restore", "later")
    assert pair.ctl("restore") == {}
    pair.stop()
    assert not list(lab.path.glob("state*"))


def test_the_later_of_a_command_and_an_edit_wins(lab):
    configure(lab)
    switch = lab.start("l2fwd", *STATE)
    for command in ("set p0 vlan=20,isolated", "set p1 vlan=20", "del p2",
                    "add vecring:t/a,master,vlan=5"):
        switch.ctl("port", *command.split())
    configure(lab, PORTS.replace("10", "30", 1) + "uplink = yes\n[port]\ndevice = vecring:t/a\n")
    switch = killed_and_started(lab, switch)
    assert ports(switch, "keys") == [({"vlan": "30", "isolated": "yes"},), ({"vlan": "20"},),
                                     ({"vlan": "10", "uplink": "yes"},), ({},)]
    assert switch.log.count("the configuration has changed since a command") == 3

    # What was overruled does not come back when the edit is undone.
    configure(lab)
    assert ports(killed_and_started(lab, switch), "vlan") == [(10,), (20,), (10,)]


@pytest.mark.parametrize("damage, words", [
    ("", "is damaged"), ('{"format": 1, "configured": [], "numb', "is damaged (line 1"),
    ('{"format": 1, "configured": [], "numbers": {"a": 5000}, "changes": {}}', "is damaged"),
    ('{"format": 2}', "from a later vecnet")])
def test_a_damaged_file_is_reported_and_kept(lab, damage, words):
    configure(lab)
    path = lab.path / "state.json"
    path.write_text(damage)
    check = lab.launch("l2fwd", *STATE, "--check")
    check.finish(2)
    switch = lab.start("l2fwd", *STATE)
    assert words in switch.log and words in check.log
    assert "move it away" in switch.ctl("port", "del", 0, status=1)["error"]
    assert "is damaged" in switch.ctl("port", "list", as_json=False)
    assert len(ports(switch)) == 3 and path.read_text() == damage
    path.rename(lab.path / "away")
    switch.ctl("port", "del", 0)
    assert len(ports(killed_and_started(lab, switch))) == 2


def test_a_change_that_cannot_be_saved_is_not_made(lab):
    configure(lab)
    switch = lab.start("l2fwd", *STATE)
    before, saved = ports(switch), (lab.path / "state.json").read_bytes()
    (lab.path / "state.json.new").mkdir()
    for command in ("add vecring:t/a,master", "set 0 vlan=20", "del 1"):
        assert "nothing was changed" in switch.ctl("port", *command.split(), status=1)["error"]
    assert ports(switch) == before and (lab.path / "state.json").read_bytes() == saved
    second = lab.launch("l2fwd", *STATE)
    second.finish(2)
    assert "another switch is using" in second.log


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("options", [STATE, ["--conf", "a.conf", "--instance", "same"]])
def test_a_start_waits_for_a_switch_that_is_ending(lab, how, options):
    def has_opened_the_lock():
        with contextlib.suppress(OSError):
            return any(each.readlink().suffix == ".lock"
                       for each in Path(f"/proc/{second.pid}/fd").iterdir())

    configure(lab)
    first = lab.start("l2fwd", *options)
    second = lab.launch("l2fwd", *options, environment=first.environment)
    wait_for(has_opened_the_lock, "the second switch to wait")
    first.send(how)
    second.ready()
    first.popen.wait()
    assert first.ctl("port", "list")["ports"]


def test_saved_changes_that_no_longer_work_do_not_keep_the_switch_down(lab):
    configure(lab)
    switch = lab.start("l2fwd", *STATE)
    for keys in (f"a,master,vlan=10,static={text(1)}", "b,master", "c,master"):
        switch.ctl("port", "add", "vecring:t/" + keys)
    switch.ctl("port", "set", "p0", f"disabled,static={text(2)}")
    switch.ctl("port", "set", "p2", "isolated")
    switch.stop()
    configure(lab, PORTS + f"static = {text(1)}, {text(2)}\n")
    squatter = lab.end("vecring:t/b,master", up=False)
    switch = lab.start("l2fwd", *STATE)
    assert ports(switch, "port", "state")[3:] == [(4, "waiting"), (5, "active")]
    assert [set(keys) for keys, in ports(switch, "keys")[:3]] == [
        {"vlan", "disabled"}, {"vlan"}, {"vlan", "static", "isolated"}]
    copy, = lab.path.glob("state.json.2*")
    assert "vecring:t/a" in copy.read_text() and str(copy) in switch.log
    squatter.close()
    switch.wait_for_log("vecring:t/b has its device").stop()


@pytest.mark.slow
def test_a_hundred_containers_outlast_a_kill_under_traffic(lab):
    count, burst, limits = 100, 32, resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
    configure(lab, f"burst = {burst}\npush-back = 60\n")
    switch = lab.start("l2fwd", *STATE)
    for number in range(count):
        switch.ctl("port", "add", Switch.spec(number, f"lines=1024,vlan={10 + number // 2}"))
        switch.ctl("port", "set", number, f"label=c{number},static={text(number + 1)},check-source,"
                   "ip=198.18.0.0/15,rate=1Mpps")

    def everything():
        return ports(switch), sorted(map(str, switch.ctl("fdb", "show")["entries"])), {
            path.name: path.read_text() for path in lab.links.glob("t/*.mac")}

    def counts(report):
        return sum(port["rx_packets"] for port in report["ports"]), sum(
            port["tx_packets"] - sum(drops(port).values()) for port in report["ports"])

    # Each process is 20 containers, in pairs that send to each other.
    links = [("-i", f"vecring:t/p{number},lines=1024") for number in range(count)]
    guests = [lab.start("pktgen", "--bidir", "--rate", "500pps", "--measure",
                        *sum(links[first:first + 20], ())) for first in range(0, count, 20)]

    def all_forward():
        return all(port["switch"]["forwarded"] > 50 for port in switch.ctl("port", "list")["ports"])

    wait_for(all_forward, "traffic on every port")
    before = everything()
    switch = killed_and_started(lab, switch)
    wait_for(all_forward, "traffic after the restart")
    assert everything() == before
    received, sent = map(sum, zip(*(counts(guest.stop()) for guest in guests)))
    dropped = sum(sum(drops(port).values()) for port in switch.stop()["ports"])
    assert 0 <= sent - received - dropped <= count * burst


def test_a_port_waits_for_its_interface(lab, namespace):
    host = namespace()
    configure(lab, PORTS + "[port wire]\ndevice = left\nvlan = 10\n")
    switch = Switch(lab, [], *STATE, "--push-back", 600, prefix=host.enter)
    switch.attach(0)
    switch.attach(1)
    switch.set(2, "disabled")

    def is_waiting(reason):
        wait_for(lambda: reason in (ports(switch, "waits_for")[3][0] or ""), reason)
        assert switch.outputs(0, frame(1)) == {1} and "waiting" in switch.ctl(
            "port", "list", as_json=False)

    def carries():
        switch.process.wait_for_link(3)
        before = switch.process.port(3)
        host.attempt("ip address replace 10.0.0.1/24 dev right; ping -c 1 -W 0.01 10.0.0.9")
        wait_for(switch.ends[0].receive, "a frame from the interface")
        host.run("ip neighbour flush all")
        return before["rx_packets"]

    is_waiting("there is no interface left")
    host.run("ip link add left type veth peer name right; ip link set right up")
    is_waiting("left is down")
    host.run("ip link set left up")
    assert carries() == 0
    host.run("ip link delete left; ip link add left up type veth peer name right;"
             "ip link set right up")
    switch.process.wait_for_log("has its device", 2)
    assert carries() > 0
    host.run("ip link delete left")
    is_waiting("there is no interface left")
    port = switch.process.stop()["ports"][3]
    assert port["drops"]["tx_link_down"] == 3 and decided(port) == port["rx_packets"] > 1

    for arguments in (["--mode", "switch", "-i", "left"], ["--conf", "a.conf", "--check"]):
        lab.launch("l2fwd", *arguments, prefix=host.enter).finish(2)
    switch = host.start("l2fwd", *STATE)
    assert "no such interface" in switch.ctl("port", "add", "right", status=2)["error"]


@pytest.mark.parametrize("with_eal", [True, pytest.param(False, marks=pytest.mark.alone)])
def test_a_nic_joins_when_it_is_bound_and_leaves_when_it_is_not(nics, request, with_eal):
    lab, nic = nics.lab, nics.port()
    driver = nics.devices / nic.address / "driver"
    target = driver.readlink()
    driver.unlink()
    if not with_eal:
        request.getfixturevalue("reserve")(256, "--no-mount")
    configure(lab,
              f"spare-devices = 0\n[port]\ndevice = {nic}\n[port]\ndevice = {Switch.spec(1)}\n")
    switch = Switch(lab, [], *STATE, before=[*nics.eal("0000:00:00.0"), "--"] * with_eal)
    switch.attach(1)
    for turn in (1, 2):
        wait_for(lambda: "not bound" in (ports(switch, "waits_for")[0][0] or ""), "it to wait")
        driver.symlink_to(target)
        switch.process.wait_for_link(0)
        switch.send(1, frame(1))
        assert wait_for_sent(nic, turn) == [frame(1)] * turn
        driver.unlink()
    assert switch.process.stop()["ports"][0]["tx_packets"] == 2


@pytest.mark.tap_only
@pytest.mark.parametrize("later", [False, True])
def test_the_kernels_port_is_as_it_was_after_a_kill(lab, namespace, later):
    host, guest = namespace(True), namespace(True)
    configure(lab, f"kni = yes\nport = {Switch.spec(0)}\n")
    switch = host.start("l2fwd", *STATE)
    guest.start("kni", "-i", "vecring:t/p0")
    host.raise_host(1)
    guest.raise_host(2)
    host.run("ip link set vEth0 mtu 1400; ip route add 10.8.0.1 dev vEth0;"
             "ip route add default via 10.8.0.1 metric 7;"
             "ip route add fd01::/32 via fd00::2 table 9 pref high;"
             "ip route add 10.9.0.0/16 via inet6 fd00::2 mtu 1300;"
             "ip address add 10.7.0.1/16 dev vEth0 label vEth0:1;"
             "ip address add 10.5.0.1/16 dev vEth0 valid_lft 99 preferred_lft 99;"
             "ip address add 10.6.0.1 peer 10.6.0.2 dev vEth0")
    wait_for(lambda: "10.6.0.2" in (lab.path / "state.json").read_text(), "the state to follow")
    host.run("ip address del 10.5.0.1/16 dev vEth0")
    guest.reaches("10.0.0.1")
    shown = ("ip -br link show vEth0; ip -br address show vEth0; ip route;"
             "ip -br address show label vEth0:1;"
             "ip -6 route show table 9; ip link show vEth0 | grep -o 'mtu [0-9]*'")
    before = host.run(shown)
    switch = killed_and_started(lab, switch, *STATE, *["--restore", "later"] * later,
                                prefix=host.enter)
    if later:
        host.run("ip address add 10.0.0.1/24 dev vEth0")
        switch.ctl("restore")
    wait_for(lambda: host.run(shown) == before, "the same settings")
    guest.wait_for_state("vEth0", "UP")
    # The guest still has the old MAC in its cache.
    guest.ping("10.0.0.1", 1)
    guest.copy_to(host, "fd00::1")
    assert "cannot give" not in switch.log
    switch.stop()


@pytest.mark.tap_only
def test_the_kernels_port_takes_a_mac_and_can_be_disabled(lab, namespace):
    host = namespace()
    switch = host.start("l2fwd", "--mode", "switch", "--kni", "--port-options",
                        f"vEth0,mac={text(1)},label=host", "-i", Switch.spec(0))
    assert host.link()["address"] == text(1)
    host.raise_host(1)
    switch.ctl("port", "set", "host", f"mac={text(2)}")
    end = lab.end("vecring:t/p0")
    switch.wait_for_link(0).wait_for_link(1)
    end.send(frames.arp("10.0.0.1"))
    assert wait_for(end.receive, "an answer")[0][6:12].hex(":") == text(2)
    switch.ctl("port", "set", "host", "disabled")
    host.wait_for_state("vEth0", "DOWN")
    assert "only a switch's kernel" in lab.launch(
        "l2fwd", "-i", "net_null0", "--port-options", f"0,mac={text(1)}").wait_for_log("mac").log


def as_host(lab, name, machine):
    (lab.path / machine).write_text(machine.ljust(32, "0") + "\n")
    return ["unshare", "--mount", "--uts", "sh", "-ec",
            f'hostname {name}; mount --bind {machine} /etc/machine-id; exec "$@"', "sh"]


@pytest.mark.tap_only
def test_default_macs_are_stable_and_differ_between_hosts(lab, namespace):
    def macs(*identity):
        host, guest = namespace(), namespace()
        switch = lab.start("l2fwd", "--mode", "switch", "--kni", "--instance", "a", "-i",
                           Switch.spec(0), prefix=[*host.enter, *as_host(lab, *identity)])
        container = guest.start("kni", "-i", "vecring:t/p0")
        found = host.link()["address"], guest.link()["address"]
        container.stop()
        switch.stop()
        return found

    first = macs("a", "1")
    assert macs("a", "1") == first and all(int(each[:2], 16) % 4 == 2 for each in first)
    assert len({*first, *macs("b", "1"), *macs("a", "2")}) == 6
    assert not list((lab.links / "t").iterdir())


@pytest.mark.tap_only
@pytest.mark.parametrize("switch_first", [True, False])
def test_containers_whose_links_have_one_name_differ(lab, namespace, switch_first):
    def mac_in(domain):
        guest = namespace()
        (lab.links / domain).mkdir(parents=True, exist_ok=True)
        (lab.links / "own").mkdir(exist_ok=True)
        container = lab.start("kni", "-i", "vecring:own/eth0", prefix=[
            *guest.enter, "unshare", "--mount", "sh", "-ec",
            f'mount --bind {lab.links / domain} {lab.links}/own; exec "$@"', "sh"])
        found = guest.link()["address"]
        container.stop()
        assert "expects" not in container.log
        return found

    if switch_first:
        lab.start("l2fwd", "--mode", "switch", "-i", "vecring:a/eth0,master", "-i",
                  "vecring:b/eth0,master")
    assert mac_in("a") == mac_in("a") != mac_in("b")
