# SPDX-License-Identifier: BSD-3-Clause
"""No reader, client or stuck worker holds up the rest of a program."""

import contextlib
import ctypes
import json
import os
import pty
import select
import signal
import socket
import subprocess
import termios
import threading

import pytest

from lab import EAL, PATIENCE, need, wait_for
from switch import Switch, frame

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
UP = 'vecnet_up{program="a"} '


def start_switch(lab, *arguments, **options):
    switch = lab.launch("l2fwd", *arguments, "--mode", "switch", "--instance", "a", **options)
    wait_for((switch.directory / "vecnet" / "a.sock").exists, "the control socket")
    return switch


def connect(switch):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(PATIENCE)
    wait_for(lambda: client.connect_ex(str(switch.directory / "vecnet" / "a.sock")) == 0, "it")
    return client


def command(switch, name, *arguments):
    with connect(switch) as client:
        client.sendall(json.dumps({"command": name, "arguments": arguments}).encode())
        client.shutdown(socket.SHUT_WR)
        with client.makefile() as answer:
            return json.load(answer)


def test_a_frozen_terminal_stops_nothing(lab):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 100))
    switch = start_switch(lab, *(word for n in range(31) for word in ("-i", Switch.spec(n))),
                          "-T", 0.001, stderr=theirs)
    wait_for(lambda: not select.select([], [theirs], [], 0.2)[1], "the terminal to fill")
    for _ in range(3):
        lab.run("pktgen", "-i", "vecring:t/p0", "--count", 10)
    assert command(switch, "port add", Switch.spec(31))["port"] == 31
    assert switch.stop(signal.SIGTERM)["ports"][0]["rx_packets"] == 30
    os.close(ours)
    os.close(theirs)


def test_messages_that_an_unread_stderr_cannot_hold_are_counted(lab):
    switch = start_switch(lab, stderr=subprocess.PIPE, pipesize=4096)
    for number in range(600):
        assert command(switch, "port add", f"{number} " + "x" * 550)["status"] == 2
    text = b""
    while b"were dropped" not in text or not text.endswith(b"\n"):
        assert select.select([switch.popen.stderr], [], [], PATIENCE)[0]
        text += os.read(switch.popen.stderr.fileno(), 1 << 20)
    *lines, notice = text.decode().splitlines()
    kept = [int(line.split("'")[1].split()[0]) for line in lines if "xxx" in line]
    assert kept == list(range(len(kept))) and len(kept) + int(notice.split()[1]) == 600
    switch.stop()


def test_control_clients_hold_up_neither_one_another_nor_the_exit(lab):
    switch = start_switch(lab, "-i", Switch.spec(0))
    lab.end("vecring:t/p0").send(*(frame(host + 1) for host in range(10000)))
    wait_for(lambda: switch.port()["switch"]["learned"] == 10000, "the hosts")
    with contextlib.ExitStack() as clients:
        for _ in range(100):
            clients.enter_context(connect(switch)).send(b" ")
        deaf = clients.enter_context(connect(switch))
        deaf.sendall(b'{"command": "fdb show"}')
        deaf.shutdown(socket.SHUT_WR)
        assert deaf.recv(1) == b"{"
        assert UP + "1" in switch.ctl("metrics", as_json=False)
        assert len(switch.ctl("fdb", "show")["entries"]) == 10000
        switch.stop()


def test_looking_at_a_named_instance_logs_nothing(lab):
    switch = start_switch(lab).ready()
    for view in ("metrics", "links"):
        switch.ctl("--instance", "a", view, as_json=False)
    assert switch.log.endswith("ready\n")


@contextlib.contextmanager
def stopped_thread(thread):
    ptrace = ctypes.CDLL(None).ptrace
    need(ptrace(PTRACE_SEIZE, thread, None, None) == 0, "ptrace")
    ptrace(PTRACE_INTERRUPT, thread, None, None)
    os.waitpid(thread, 0)
    yield
    ptrace(PTRACE_DETACH, thread, None, None)


def test_a_stuck_worker_is_reported_and_changes_are_refused(lab):
    switch = Switch(lab, ["", ""], "--instance", "a")
    assert switch.outputs(0, frame(1)) == {1}
    with stopped_thread(switch.process.pid):
        for words in (["add", Switch.spec(2)], ["del", 1]):
            assert "worker 0 has not run" in switch.ctl("port", *words, status=1)["error"]
        assert UP + "0" in switch.ctl("metrics", as_json=False)
        assert "(stuck)" in switch.ctl("top", 0.1, as_json=False)
    assert UP + "1" in switch.ctl("metrics", as_json=False)
    switch.add(2)
    assert switch.outputs(0, frame(1)) == {1, 2}


@pytest.mark.threads
@pytest.mark.parametrize("eal", [[], [*EAL, "--"]], ids=["plain", "eal"])
def test_dpdks_telemetry_can_be_asked_while_ports_come_and_go(lab, eal):
    def ask():
        while not done.is_set():
            answers.extend(switch.ask(f"/ethdev/{query},1")
                           for query in ("xstats", "stats", "link_status", "info"))

    switch = start_switch(lab, *eal, "-i", Switch.spec(0)).ready()
    done, answers = threading.Event(), []
    thread = threading.Thread(target=ask)
    thread.start()
    try:
        for cycle in range(200):
            added = command(switch, "port add", [Switch.spec(1), "net_null0,no-rx=1"][cycle % 2])
            assert added["port"] == command(switch, "port del", "1")["port"] == 1
    finally:
        done.set()
        thread.join()
    assert any(answers) and not all(answers)
    switch.stop()
