# SPDX-License-Identifier: BSD-3-Clause
"""vecnet-ctl's views of all running programs."""

import os
import pty
import re
import select
import signal
import subprocess
import termios

import pytest

from lab import BUILD, CPUS, LIBVECRING, ROOT, need, wait_for
from link import Link

PROMTOOL = ROOT / "build" / "tools" / "usr" / "bin" / "promtool"


@pytest.fixture
def start(lab):
    """Starts programs that all have their sockets in one place."""
    lab.environment["VECNET_CONTROL_DIR"] = str(lab.path / "control")
    return lambda app, name, *words, **options: lab.start(app, "--instance", name, *words,
                                                          **options)


def test_links_show_their_ends_peers_and_fill(lab, start):
    reader = start("pktgen", "reader", "-i", "vecring:t/l,master", "--rx-only")
    lab.ends.append(Link(LIBVECRING, f"vecring:t/x,master,dir={lab.links}"))
    assert [(end["link"], end["state"]) for end in reader.ctl("links")["links"]] == [
        ("t/l", "waiting"), ("t/x", "unknown")]

    sender = start("pktgen", "sender", "-i", "vecring:t/l", "--queues", 2, "--rate", "100kpps")
    sender.wait_for_link()
    master, client, _ = reader.ctl("links")["links"]
    assert (master["peer"], master["peer_pid"], master["peer_queues"]) == ("sender", sender.pid, 2)
    assert (client["peer"], client["master"], client["queues"]) == ("reader", False, 2)

    reader.pause()
    wait_for(lambda: sender.ctl("links", "--instance", "sender")["links"][0]["tx_fill"] > 0.99,
             "the ring to fill")
    assert sender.ctl("links", "--instance", "sender", as_json=False).splitlines()[1].split() == [
        "t/l", "client", "sender", "up", f"vecnet-pktgen[{reader.pid}]", "2", "0%", "100%"]


def test_top_tells_work_from_polling_and_names_drops(start):
    idle = start("l2fwd", "idle", "-i", "vecring:t/l,master", "--busy-poll", "--cpus", CPUS[0])
    busy = start("l2fwd", "busy", "-i", "net_null0", "-i", "vecring:t/m,master", "--push-back", 0)
    wait_for(lambda: busy.port()["rx_packets"], "frames")
    line = f"idle: vecnet-l2fwd[{idle.pid}], busy 0% on CPU {CPUS[0]}\n"
    # Being preempted in one busy round can look like work.
    view = wait_for(lambda: line in (text := idle.ctl("top", 0.3, as_json=False)) and text, line, 5)
    assert re.search(r"busy: vecnet-l2fwd\S+ busy (100|9\d)%", view)
    assert re.search(r"vecring:t/m +down .* tx_link_down [\d.]+[kMG] \([\d.]+[kM]/s\)", view)
    assert "\033" not in view and set(idle.ctl("top")["programs"]) == {"busy", "idle"}
    assert "as in: top 2 10" in idle.ctl("top", "soon", status=2)["error"]


def test_top_redraws_a_terminal_and_leaves_it_as_found(lab, start):
    ours, theirs = pty.openpty()
    modes, screen = termios.tcgetattr(theirs), b""
    top = lab.spawn(BUILD / "apps" / "vecnet-ctl", "top", 0.1, stdout=theirs)
    start("l2fwd", "late", "-i", "net_ring0")
    while screen.count(b"\033[Jlate: ") < 2:
        assert select.select([ours], [], [], 30)[0]
        screen += os.read(ours, 4096)
    top.stop(status=-signal.SIGINT)
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


def test_top_fits_the_terminal_scrolls_and_quits(lab, start):
    def shown(wanted):
        def views():
            if select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 4096))
            return re.findall(rb"\[J([^\033]*%s[^\033]*quits)" % wanted, screen)

        screen = bytearray()
        return wait_for(views, wanted)[-1].decode().splitlines()

    start("l2fwd", "big", "--mode", "switch", *(
        word for n in range(30) for word in ("-i", f"vecring:{'d' * 40}/port{n},master")))
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (12, 80))
    modes = termios.tcgetattr(theirs)
    top = lab.spawn(BUILD / "apps" / "vecnet-ctl", "top", 0.1, stdin=theirs, stdout=theirs)
    lines = shown(b"Lines 1 to 11")
    assert len(lines) == 12 and max(map(len, lines)) == 80 and lines[0].startswith("big: ")
    os.write(ours, b"   \033[A\033[C")
    assert "dropped" not in lines[1] and "/port29 " in shown(b"Lines 22 to 32")[-2]
    os.write(ours, b"q")
    top.finish()
    assert termios.tcgetattr(theirs) == modes
    os.close(ours)
    os.close(theirs)


def test_control_characters_in_a_name_reach_no_terminal(lab):
    ours, theirs = pty.openpty()
    program = lab.launch("l2fwd", "-i", "net_null\033]0;a\x9b", "-T", 0.05, stderr=theirs)
    screen = b""
    while screen.count(b"rx pps") < 2:
        assert select.select([ours], [], [], 30)[0]
        screen += os.read(ours, 4096)
    assert b"net_null?]0;a??" in screen
    views = "".join(program.ctl(*words, as_json=False)
                    for words in (["metrics"], ["top", 0.1], ["port", "list"]))
    assert b"\033]" not in screen and not {"\033", "\x9b"} & set(views)
    program.stop()
    os.close(ours)
    os.close(theirs)


def test_promtool_accepts_the_metrics(lab, start, veth):
    need(PROMTOOL.exists(), "promtool, which scripts/test.sh unpacks")
    subprocess.run([*veth, "ip", "link", "add", 'a"\\é', "up", "type", "veth"], check=True)
    switch = start("l2fwd", "switch", "--mode", "switch", "-i", "vecring:t/l,master", "-i", 'a"\\é',
                   prefix=veth)
    start("capture", "tap", "-i", "net_null0", "-w", "/dev/null", "udp port 1").pause()
    start("capture", "live", "-i", "vecring:t/m,master", "-w", "/dev/null")
    lab.run("pktgen", "-i", "vecring:t/l", "--count", 7)
    wait_for(lambda: switch.port()["switch"]["flooded"] == 7, "the frames")
    text = switch.ctl("metrics", as_json=False)
    subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True, check=True)
    for line in ['vecnet_up{program="tap"} 0',
                 'vecnet_port_rx_packets_total{program="switch",port="0",name="vecring:t/l"} 7',
                 'vecnet_switch_macs{program="switch",port="1",name="a\\"\\\\é"} 0',
                 'vecnet_capture_frames_total{program="live",outcome="written"} 0']:
        assert line in text.splitlines()


def test_a_mistyped_instance_is_an_error(lab):
    running = lab.start("l2fwd", "-i", "net_ring0", "--instance", "real")
    for command in ("top", "links", "metrics"):
        assert "no instance 'typo'" in running.ctl("--instance", "typo", command, status=1,
                                                   as_json=False)
    assert list(running.ctl("--instance", "real", "top")["programs"]) == ["real"]
