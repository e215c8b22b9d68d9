# SPDX-License-Identifier: BSD-3-Clause
"""A running switch is changed: port set, reload, config show, labels, disabled and xconnect."""

import re

import pytest

from lab import EAL, drops, tshark, wait_for
from switch import BROADCAST, Switch, frame, text

WEB = "[port web]\ndevice = vecring:t/p0\nmaster = yes\nvlan = 10\n"
DB = "[port db]\ndevice = vecring:t/p1,master\nvlan = 10\n"


def configure(lab, *sections):
    (lab.path / "a.conf").write_text("mode = switch\n" + "".join(sections))


def from_file(lab, *sections, options=()):
    configure(lab, *sections)
    switch = Switch(lab, [], "--conf", "a.conf", *options)
    for number in range(len(sections)):
        switch.attach(number)
    return switch


def summary(switch):
    return [(port["port"], port["name"], port["label"], port["keys"])
            for port in switch.ctl("port", "list")["ports"]]


def test_set_changes_keys_and_keeps_the_link(lab):
    switch = Switch(lab, ["vlan=10", "vlan=10", "vlan=20"])
    assert switch.outputs(0, frame(1)) == {1}
    port = switch.set(0, "vlan=20,label=web,trunk=30,40-41")
    assert (port["vlan"], port["label"], port["trunk"]) == (20, "web", "30,40-41")
    assert switch.table() == {}
    assert switch.outputs(0, frame(1)) == {2}
    assert switch.set("web", "no-trunk,no-label")["keys"] == {"vlan": "20"}
    assert switch.process.log.count("t/p0: connected") == 1


@pytest.mark.parametrize("keys, key, words", [
    ("vlan=20,rate=fast", "rate", "such as 1000pps"), ("rate=50%", "rate", "500Mbps"),
    ("vlna=20", "vlna", "no key that can be set"), ("lines=64", "lines", "delete the port"),
    ("vlan,20", "vlan", "needs '=' and a value"), ("mtu=9000", "mtu", "with --mtu"),
    ("no-colour", "colour", "no-KEY"), ("ip=10.0.0.1/33", "ip", "prefixes"),
    ("ip=10.0.0.1/24", "ip", "for this host alone"),
    ("allow=udp,vlan=20", "allow", "after the other keys"), ("allow=", "allow", "an expression"),
    ("check-source", "check-source", "static=MAC"), ("label=a]", "label", "no ']'"),
    (f"static={text(7)}", "static", "same static address"), ("xconnect=0", "xconnect", "itself"),
    ("xconnect=9", "xconnect", "no port is '9'"), ("mirror=rx", "mirror", "no mirror"),
    ("peer-mac=1", "peer-mac", "unicast address"), ("rate-burst=0", "rate-burst", "seconds")])
def test_a_bad_set_changes_nothing(lab, keys, key, words):
    switch = Switch(lab, ["vlan=10", f"vlan=10,static={text(7)}"])
    before = summary(switch)
    error = switch.set(0, keys, status=2)
    assert error["key"] == key and words in error["error"]
    assert summary(switch) == before and switch.outputs(0, frame(1)) == {1}
    switch.process.stop()


def test_a_links_terms_change_in_place(lab):
    switch = Switch(lab, [""])
    published = lab.links / "t" / "p0.mac"
    switch.set(0, f"static={text(5)}")
    assert published.read_text() == text(5) + "\n"
    switch.set(0, f"peer-mac={text(6)},max-peer-queues=1")
    assert published.read_text() == text(6) + "\n" and switch.ends[0].is_up()
    switch.ends.pop(0).close()
    lab.launch("pktgen", "-i", "vecring:t/p0", "--queues", 2).wait_for_log("transmit queues to 1")


@pytest.mark.threads
@pytest.mark.parametrize("before", [[], [*EAL, "--"]], ids=["one worker", "two workers"])
def test_no_frame_is_lost_while_ports_and_keys_change(lab, before):
    configure(lab, WEB, DB)
    switch = lab.start("l2fwd", *before, "--conf", "a.conf", "--push-back", 60,
                       "--mirror", "vecring:t/mirror,master")
    traffic = lab.start("pktgen", "-i", f"vecring:t/p0,mac={text(1)}", "-i",
                        f"vecring:t/p1,mac={text(2)}", "--bidir", "--measure", "--rate", "100kpps")
    wait_for(lambda: switch.port(1)["switch"]["forwarded"], "traffic")
    for turn in range(15):
        switch.ctl("port", "set", "web", f"static={text(1)},check-source,rate=1Gpps,mirror=none,"
                   "ip=0.0.0.0/0,isolated,trunk=20,allow=udp")
        switch.ctl("port", "set", "db", f"max-macs={turn + 9}")
        configure(lab, WEB, DB + f"trunk = {turn + 30}\n",
                  f"[port]\ndevice = vecring:t/x{turn},master\nvlan = 99\n")
        assert len(switch.ctl("reload")["added"]) == 1
        switch.ctl("port", "set", "web",
                   "no-static,no-check-source,no-rate,no-ip,no-allow,no-isolated,no-mirror")
    measure = traffic.stop()["measure"]
    assert measure["lost"] == measure["reordered"] == 0 < measure["received"]
    assert all(port["drops"]["tx_link_down"] == 0 for port in switch.ctl("port", "list")["ports"])
    switch.stop()


def test_reload_applies_the_difference(lab):
    switch = from_file(lab, WEB, DB, "[port old]\ndevice = vecring:t/p2,master\n")
    assert switch.ctl("reload", as_json=False) == "no port has changed\n"
    configure(lab, "ageing = 5\n", DB.replace(",master", ",master,lines=128"),
              "[port new]\ndevice = vecring:t/p3,master\nvlan = 20\n",
              WEB.replace("10", "20").replace("yes", "true"))
    answer = switch.ctl("reload")
    assert {kind: [port["label"] for port in answer[kind]]
            for kind in ("added", "changed", "reopened", "deleted")} == {
        "added": ["new"], "changed": ["web"], "reopened": ["db"], "deleted": ["old"]}
    assert answer["needs_restart"] == ["ageing"]
    assert "ageing has changed, and that needs a restart" in switch.ctl("reload", as_json=False)
    switch.attach(3)
    assert switch.outputs(0, frame(1)) == {3} and switch.process.log.count("t/p0: connected") == 1
    switch.process.wait_for_log("[db] vecring:t/p1: connected", 2).stop()


@pytest.mark.parametrize("addition, where", [
    ("vlan = 5000\n", "a.conf:9: "),
    ("check-source = yes\n", "a.conf:9: see the key 'check-source'"),
    ("xconnect = nobody\n", "a.conf:9: see the key 'xconnect'"),
    ("[vecnet]\nmtu = 5\n", "a.conf:10: mtu"),
    ("[port]\ndevice = vecring:t/new,master\n[port]\ndevice = net_null0,colour=red\n",
     "a.conf:12: "),
    ("lines = 128\n[port]\ndevice = vecring:t/p0,master=yes\n", "a.conf:11: "),
    ("[port]\ndevice = vecring:t/new,master\n[port]\ndevice = vecring:t/taken,master\n",
     "another master")])
def test_a_bad_reload_changes_nothing(lab, addition, where):
    switch = from_file(lab, WEB, DB)
    lab.end("vecring:t/taken,master", up=False)
    before = summary(switch)
    configure(lab, WEB.replace("10", "20"), DB + addition)
    assert where in switch.ctl("reload", status=None)["error"]
    assert summary(switch) == before and switch.outputs(0, frame(1)) == {1}
    assert not (lab.links / "t" / "new.sock").exists()
    assert switch.process.log.count(": connected") == 2
    switch.process.stop()


@pytest.mark.parametrize("contents, words", [
    ("", "is empty"), (WEB, "no longer describes a switch"),
    ("mode = switch\n" + WEB + "isolate = yes\n", "also takes these keys: label, vlan"),
    ("mode = switch\n" + WEB + "ageing = 9\n", "above the first section")])
def test_slips_in_a_file_are_named(lab, contents, words):
    configure(lab, WEB, DB)
    switch = lab.start("l2fwd", "--conf", "a.conf")
    (lab.path / "a.conf").write_text(contents)
    assert words in switch.ctl("reload", status=2)["error"] and len(summary(switch)) == 2


def test_reloading_what_runs_changes_nothing_and_shows_warnings(lab):
    switch = from_file(lab, WEB, DB)
    switch.ctl("port", "set", "db", "isolated", "vlan=20", "allow=arp", "or", "udp")
    shown = switch.ctl("config", "show", as_json=False)
    (lab.path / "a.conf").write_text(shown.replace("vlan = 20", "vlan = 7\nvlan = 20"))
    assert "allow = arp or udp" in shown and re.fullmatch(
        "no port has changed\na.conf:\\d+: ignoring vlan, .*\n",
        switch.ctl("reload", as_json=False))


def test_reload_keeps_what_commands_changed_unless_the_file_changed_it_too(lab):
    switch = from_file(lab, WEB, DB)
    switch.set("web", "vlan=20,rate=5pps")
    switch.ctl("port", "add", "vecring:t/extra,master,label=extra")
    switch.ctl("port", "del", "db")
    configure(lab, WEB.replace("10", "30"), DB)
    answer = switch.ctl("reload")
    assert [(label, keys) for _, _, label, keys in summary(switch)] == [
        ("web", {"vlan": "30", "rate": "5pps"}), ("extra", {})]
    assert "a command set vlan" in answer["overruled"][0] and len(answer["kept"]) == 3
    assert "without --conf" in Switch(lab, []).ctl("reload", status=2)["error"]


def test_config_show_starts_the_same_switch(lab):
    vlans = ",".join(map(str, range(1, 2000, 2)))
    switch = lab.start(
        "l2fwd", *EAL, "--vdev=net_null0,no-rx=1", "--", "--mode", "switch", "--mtu", 2000,
        "--mirror",
        "vecring:t/m,master", "--port-options", "0,vlan=7,label=null",
        "-i",
        Switch.spec(1, f"label=a #1;,trunk={vlans},static={text(1)}@1,{text(2)}@3,check-source"),
        "-i", Switch.spec(2, "ip=10.0.0.0/8,fd00::1,rate=1.5Mpps,allow=udp and not port 53"),
        "-i", Switch.spec(3, "lines=64"), report=False)
    switch.ctl("port", "set", 3, "xconnect=a #1;,disabled")

    def settings(process):
        return [{key: port.get(key) for key in ("name", "label", "keys", "mtu", "xconnect",
                                                "state")}
                for port in process.ctl("port", "list")["ports"]]

    shown, before = switch.ctl("config", "show", as_json=False), settings(switch)
    switch.stop()
    (lab.path / "b.conf").write_text(shown)
    again = lab.start("l2fwd", "--conf", "b.conf", report=False)
    assert settings(again) == before and again.ctl("config", "show", as_json=False) == shown
    again.stop()


def test_labels_are_shown_everywhere_and_any_heading_opens(lab):
    headings = ["port first uplink", "port first uplink", "port 0", 'port a, "b" \x1b', "port-x"]
    switch = from_file(lab, *(f"[{heading}]\ndevice = {Switch.spec(number)}\n"
                              for number, heading in enumerate(headings)))
    assert [label for _, _, label, _ in summary(switch)] == [
        "first uplink", "first uplink", "0", 'a, "b" \x1b', "x"]
    assert "name one by its number, 0 or 1" in switch.set("first uplink", "uplink",
                                                          status=2)["error"]
    assert switch.set(0, "label=vecring:t/p4")["port"] == 0
    assert switch.set("vecring:t/p4", "label=web")["port"] == 4
    switch.send(4, frame(1))
    for view in (["port", "list"], ["top", 0.1], ["fdb", "show", "port", "web"]):
        shown = switch.ctl(*view, as_json=False)
        assert re.search("t/p4.*web|web.*t/p4", shown) and "\x1b" not in shown
    assert 'name="vecring:t/p4",label="web"}' in switch.ctl("metrics", as_json=False)
    assert switch.ctl("links")["links"][4]["label"] == switch.process.port(4)["label"] == "web"
    switch.ends.pop(4).close()
    switch.process.wait_for_log("[web] vecring:t/p4: the peer has left")
    assert switch.process.stop()["ports"][4]["label"] == "web"
    assert "[web] vecring:t/p4: received" in switch.process.log


def test_other_programs_take_labels(lab):
    capture = lab.start("capture", "-i", "vecring:t/a,master,label=tap", "-w", "out", "-c", 1)
    lab.run("pktgen", "-i", "vecring:t/a", "--count", 1)
    assert capture.finish()["ports"][0]["label"] == "tap"
    assert "[tap] vecring:t/a: connected" in capture.log
    assert tshark(lab.path / "out", "frame.interface_description") == [["tap"]]


def test_a_disabled_port_is_out_of_service_until_it_is_enabled(lab):
    switch = Switch(lab, ["", f"static={text(2)}", ""])
    port = switch.set(1, "disabled")
    assert (port["state"], port["link"]) == ("disabled", "down")
    wait_for(lambda: not switch.ends[1].is_up(), "its peer to see it")
    assert switch.outputs(0, frame(1)) == {2} and switch.outputs(0, frame(1, 2)) == set()
    switch.set(1, "no-disabled")
    switch.process.wait_for_link(1)
    assert switch.outputs(0, frame(1, 2)) == {1}
    switch.ctl("port", "add", "net_null0,disabled")
    wait_for(lambda: switch.process.port(3)["drops"]["switch_disabled"], "its frames' drops")
    port = switch.process.stop()["ports"][3]
    assert drops(port) == {"switch_disabled": port["rx_packets"]}


def test_a_disabled_nic_takes_its_link_down(nics):
    first, second = nics.pair()
    switch = nics.lab.start("l2fwd", *nics(first, second), "--mode", "switch",
                            "--port-options", "1,vlan=5")
    switch.wait_for_link(1)
    switch.ctl("port", "set", 0, "disabled")
    switch.wait_for_link(0, "down")
    switch.ctl("port", "set", 0, "no-disabled")
    switch.wait_for_link(0).wait_for_link(1).stop()


def test_wired_ports_get_each_others_frames_unchanged(lab):
    switch = Switch(lab, ["vlan=10,xconnect=1", "", "vlan=10", ""])
    odd = [frame(1, BROADCAST, 7, 8), frame(BROADCAST, 2)[:20], frame(3, b"\x01\x80\xc2\0\0\2")]
    for number, other in ((0, 1), (1, 0)):
        switch.ends[number].send(*odd)
        received = []
        wait_for(lambda: received.extend(switch.ends[other].receive()) or len(received) == 3, "all")
        assert received == odd
    assert switch.outputs(2, frame(4)) == {3} and set(switch.table().values()) == {2}
    assert "wired to both" in switch.set(2, "xconnect=1", status=2)["error"]

    # The end that is left does not start to switch.
    switch.delete(0)
    assert switch.outputs(1, frame(5)) == set()
    assert "disabled = yes" in switch.ctl("config", "show", as_json=False)
    switch.add(0)
    assert switch.ctl("port", "list")["ports"][0]["xconnect"] == 1
    assert switch.set(0, "no-xconnect")["xconnect"] is None and 3 in switch.outputs(1, frame(5))
