# SPDX-License-Identifier: BSD-3-Clause
import re
import shutil

import pytest

from lab import EAL, ROOT, read_pcap

PLAIN = """# A loop through one link.
count = 5
size = 100

[port out]
device = vecring:t/l
master = yes

[port back]
device = vecring:t/l
"""

SAVED_AS = {
    "plain": PLAIN.encode(),
    "crlf-bom": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "no-last-newline": PLAIN.rstrip().encode(),
    "spaces": PLAIN.replace("\n", " \t\n   ").replace("=", "\u00a0=\t").replace("[", "[ ").encode(),
    "case": PLAIN.title().replace("T/L", "t/l").encode(),
    "comments": PLAIN.replace("5", "5 # five").replace("100", '"100" ; bytes').encode(),
    "same-names": ("[vecnet]\n" + PLAIN.replace(" out", "").replace(" back", "")).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(lab, form):
    (lab.path / "a.conf").write_bytes(SAVED_AS[form])
    assert lab.run("pktgen", "--conf", "a.conf")["ports"][1]["rx_bytes"] == 5 * 96


def test_the_command_line_wins_and_adds_ports(lab):
    (lab.path / "a.conf").write_text(PLAIN)
    ports = lab.run("pktgen", "--count", 7, "-i", "net_ring0", "--conf", "a.conf")["ports"]
    assert (ports[1]["rx_packets"], ports[2]["name"]) == (7, "net_ring0")


def test_the_eal_key_and_quoted_text(lab, mixed):
    padding = " --log-level=lib.eal:error" * 20
    (lab.path / "a.conf").write_text(f"""
        eal = {' '.join(EAL)}{padding}
        eal = --vdev net_null0 --vdev 'net_pcap0,rx_pcap={mixed}'
        portmask = 0x2
        write = "a # b; c.pcap"  # the quotes keep it whole
        filter = udp and greater 100
        busy_poll = On
        count = 3
        """)
    lab.run("capture", "--conf", "a.conf")
    assert read_pcap(lab.path / "a # b; c.pcap") == [
        frame for frame in read_pcap(mixed) if len(frame) >= 100][:3]


@pytest.mark.parametrize("text, message", [
    ("\ncolour = red", "a.conf:2: unknown key 'colour'"),
    ("count = many", "a.conf:1: count 'many': use a whole number"),
    ("rx-only = perhaps", "use true or false"),
    ("conf = a.conf", "unknown key 'conf'"),
    ("just words\ncolour = red", "a.conf:1: cannot read this line"),
    ("[stream a]\ncount = 5", "a.conf:2: a stream has no key 'count'"),
    ("[stream a]\n[stream a]", "a.conf:2: [stream a]: there is such a stream"),
    ("port = net_null0\n[stream a]\nrate = 1pps\n[stream b]", "stream 'b': it has no rate"),
    ("port = net_null0\n[stream a]\nport = 1", "stream 'a': port 1 is not in use"),
    ("[ports]", "unknown section [ports]"),
    ("[port a]\n[port b]\ndevice = net_null0", "a.conf:1: this port has no device"),
    ("[port a]\ndevice = net_null0\ndevice = net_null1", "a.conf:3: a second device"),
    ("[port]\ndevice = vecring:t/l\nisa = neon", "bad isa 'neon'"),
    ("eal = --vdev 'net_null0", "not closed"),
    ("json = " + "x" * 5000, "a.conf:1: the line is too long"),
    ("count\0 = 1", "is not text"),
    ("#\n" * 600000, "over 1 MiB"),
], ids=lambda text: repr(text[:20]))
def test_errors_name_the_line(lab, text, message):
    (lab.path / "a.conf").write_text(text)
    process = lab.launch("pktgen", "--conf", "a.conf")
    process.finish(2)
    assert message in process.log


def test_the_examples_work_together(lab):
    shutil.copytree(ROOT / "config", lab.path / "config")
    l2fwd = lab.start("l2fwd", "--conf", "config/l2fwd.conf")
    capture = lab.start("capture", "--conf", "config/capture.conf")
    lab.run("pktgen", "--conf", "config/pktgen.conf")
    l2fwd.stop()
    assert capture.stop()["capture"]["written"] == 10000


def test_the_kni_example(namespace):
    port, _ = namespace().start("l2fwd", "--conf", ROOT / "config" / "kni.conf").stop()["ports"]
    assert port["kni"]["name"] == "uplink"
    assert "dns" in port["punt"] and "stp" not in port["punt"]


def test_the_streams_example(lab):
    lab.start("l2fwd", "--conf", ROOT / "config" / "l2fwd.conf")
    measure = lab.run("pktgen", "--conf", ROOT / "config" / "streams.conf")["measure"]
    assert [stream["name"] for stream in measure["streams"] if stream["received"]] == [
        "voice", "web"]


def test_check_names_the_line_and_touches_nothing(lab):
    lab.launch("l2fwd", "--check", "--conf", ROOT / "config" / "switch.conf").finish()
    lab.launch("capture", "--check", "--conf", ROOT / "config" / "capture.conf").finish()
    assert {path.name for path in lab.path.rglob("*")} == {"p0", "p1", "log"}
    (lab.path / "a.conf").write_text("eal = -l 0\ncpus = 0\n")
    lab.launch("l2fwd", "--check", "--conf", "a.conf").finish(2)
    (lab.path / "a.conf").write_text("mode = switch\nageing = never\n")
    process = lab.launch("l2fwd", "--check", "--conf", "a.conf")
    process.finish(2)
    assert "a.conf:2: ageing 'never'" in process.log


LINK = "[port]\ndevice = vecring:t/a\n"
STATIC = "static = 02:00:00:00:00:01\n"


@pytest.mark.parametrize("app, text, where", [
    ("l2fwd", LINK + "master = yes\nvlan = 7", ":4: see the key 'vlan'"),
    ("l2fwd", "mode = switch\n" + LINK + "vlan = 9999\nmaster = yes", ":4: port"),
    ("l2fwd", LINK + "master = yes\nisa = neon", ":4: port"),
    ("l2fwd", LINK + "lines = 4096\nlines = 3", ":4: port"),
    ("l2fwd", LINK + "lines = 3\nlines = 4096", ":3: port"),
    ("l2fwd", LINK + "lines = 64\npeer-mac = 02:00:00:00:00:01", ":4: port"),
    ("l2fwd", "mode = switch\n" + LINK + STATIC + "[port]\ndevice = net_null0\n" + STATIC,
     ":4: see the key 'static'"),
    ("l2fwd", "[port]\nmaster = yes\ndevice = vecring:t", ":3: port"),
    ("l2fwd", "portmap = (0,5)\n" + LINK, ":1: see the key 'portmap'"),
    ("l2fwd", "mode = switch\nport-options = nosuch, vlan=10", ":2: see the key 'port-options'"),
    ("l2fwd", "mode = switch\n" + LINK + STATIC + "[port]\ndevice = net_null0\n" + STATIC,
     ":7: see the key 'static'"),
    ("l2fwd", "cpus = 900\n" + LINK, ":1: see the key 'cpus'"),
    ("kni", "name = a\nname = b\n" + LINK, ":2: see the key 'name'"),
    ("pktgen", "gateway = 10.0.0.1\ngateway = 10.0.0.2\n" + LINK, ":2: see the key 'gateway'"),
    ("pktgen", "size = 9000\n" + LINK, ":1: see the key 'size'"),
    ("capture", "write = absent/out\n" + LINK, ":1: see the key 'write'"),
], ids=range(16))
def test_check_finds_settings_that_do_not_fit_together(lab, app, text, where):
    (lab.path / "a.conf").write_text(text)
    process = lab.launch(app, "--check", "--conf", "a.conf")
    process.finish(2)
    assert f"a.conf{where}" in process.log


def test_check_leaves_a_running_program_and_its_files_alone(lab, veth):
    (lab.path / "a.conf").write_text("instance = a\nkni = yes\nport = left\n"
                                     "port = net_pcap0,tx_pcap=out\nport = vecring:t/a,master\n")
    running = lab.start("l2fwd", "--conf", "a.conf", prefix=veth)
    before = (lab.path / "out").stat()
    check = lab.launch("l2fwd", "--check", "--conf", "a.conf", prefix=veth)
    check.finish()
    assert check.log.endswith("a.conf is valid\n") and "EAL" not in check.log
    assert (lab.path / "out").stat() == before and "waiting" not in running.log
    running.stop()


def test_text_after_a_heading_is_applied_or_named(lab):
    (lab.path / "a.conf").write_text(
        "eal = -l 0\nmode = switch\n[port web] vlan = 10 # one line\ndevice = vecring:t/a,master\n"
        "[port db] the database\ndevice = vecring:t/b,master\n")
    switch = lab.start("l2fwd", *EAL, "--", "--conf", "a.conf")
    assert [port["vlan"] for port in switch.ctl("port", "list")["ports"]] == [10, 0]
    assert "a.conf:1: ignoring eal" in switch.log
    assert "a.conf:5: ignoring 'the database'" in switch.log


def test_a_links_key_with_underscores_is_found_on_its_line(lab):
    (lab.path / "a.conf").write_text("[port a]\ndevice = vecring:t/a\nmax_peer_queues = 99\n")
    program = lab.launch("l2fwd", "--conf", "a.conf")
    program.finish(2)
    assert "a.conf:3:" in program.log


def test_each_value_that_is_overridden_is_named_by_its_line(lab):
    (lab.path / "a.conf").write_text(
        "mode = switch\nburst = 8\nburst = 16\nageing = 5\nport-options = 0,max-macs=9\n"
        "[port]\ndevice = vecring:t/a,master,lines=64\nqueue = 128\nvlan = 1\nvlan = 2\n"
        "trunk = 3\ntrunk = 4\nmax_macs = 7\nlink = b\n")
    switch = lab.start("l2fwd", "--conf", "a.conf", "--ageing", 6)
    [port] = switch.ctl("port", "list")["ports"]
    assert (port["vlan"], port["trunk"], port["max_macs"]) == (2, "3-4", 9)
    assert sorted(re.findall(r"a.conf:(\d+): ignoring ([\w-]+)", switch.log)) == [
        ("13", "max-macs"), ("2", "burst"), ("4", "ageing"), ("7", "lines"), ("9", "vlan")]
    assert "a.conf:7: vecring:t/a is really vecring:t/b" in switch.log


def test_a_driver_that_refuses_a_port_gets_each_of_its_lines_named(lab):
    (lab.path / "a.conf").write_text("[port]\nzz = 1\ndevice = net_null0\n")
    process = lab.launch("l2fwd", "--conf", "a.conf")
    process.finish(2)
    assert re.findall(r"a.conf:(\d): see", process.log) == ["2", "3"]
