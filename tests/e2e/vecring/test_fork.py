# SPDX-License-Identifier: BSD-3-Clause
"""Programs that fork with a link open."""

import subprocess
import sys

import pytest

from lab import LIBVECRING, PRELOAD, SUPPORT, wait_for
from mock_peer import Peer
from switch import frame

pytestmark = pytest.mark.release_only


def script(name):
    return sys.executable, SUPPORT / name


def is_echoed(end, sent):
    end.send(sent)
    return wait_for(end.receive, "the echo") == [sent]


def test_a_master_that_forks_heals_and_its_death_is_seen(lab):
    master = lab.spawn(*script("forking_master.py"), LIBVECRING, "vecring:t/l,master",
                       stdin=subprocess.PIPE).ready()
    for number in range(12):
        with Peer(lab.links / "t" / "l.sock") as peer:
            peer.connect().deliver(frame(number))
            assert peer.read_frames(1)[0][0] == frame(number)
    end = lab.end("vecring:t/l")
    assert is_echoed(end, frame(12))
    master.wait_for_log("child: the link was opened before fork()", 13)
    master.popen.kill()
    wait_for(lambda: not end.is_up(), "the master's death, with its children alive")


@pytest.mark.parametrize("own, other", [(",master", ""), ("", ",master")])
def test_a_libpcap_daemon_keeps_its_link(lab, own, other):
    daemon = lab.spawn(*script("pcap_daemon.py"), f"vecring:t/l{own}", "exit", environment=PRELOAD)
    end = lab.end(f"vecring:t/l{other}")
    assert is_echoed(end, frame(1))
    daemon.finish()
    end.close()
    assert is_echoed(lab.end(f"vecring:t/l{other}"), frame(2))
    wait_for(lambda: "child ends" in daemon.log, "the child's end")


def test_a_libpcap_child_is_told_if_its_parent_keeps_the_link(lab):
    program = lab.spawn(*script("pcap_daemon.py"), "vecring:t/l,master", "stay",
                        environment=PRELOAD)
    end = lab.end("vecring:t/l")
    assert is_echoed(end, frame(1))
    program.wait_for_log("child ends")
    assert "child failed: the process that opened vecring:t/l,master before fork()" in program.log
    assert is_echoed(end, frame(2))
    program.finish()


@pytest.mark.parametrize("owner", ["", ",owner=65534"])
@pytest.mark.parametrize("is_master", [False, True])
def test_a_daemon_that_gives_up_root_needs_owner_and_is_told_so(lab, root, is_master, owner):
    lab.path.chmod(0o755)
    own, other = (f",master{owner}", "")[::1 if is_master else -1]
    daemon = lab.spawn(*script("pcap_daemon.py"), f"vecring:t/l{own}", "drop-root",
                       environment=PRELOAD)
    end = lab.end(f"vecring:t/l{other}")
    assert is_echoed(end, frame(1))
    daemon.finish()
    if owner:
        end.close()
        assert is_echoed(lab.end(f"vecring:t/l{other}"), frame(2))
    wait_for(lambda: "child ends" in daemon.log, "the child's end")
    assert ("give its master owner=65534" in daemon.log) == (not owner)
