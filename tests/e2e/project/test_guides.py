# SPDX-License-Identifier: BSD-3-Clause
"""The troubleshooting guide and the recipe for a chain give what the manual says."""

import re
import subprocess

import pytest

from lab import BUILD, PATIENCE, ROOT, wait_for
from switch import Switch, frame, text

# For each fault: web's keys, db's keys, and the size of web's frames.
FAULTS = {"A wrong VLAN": ("", ",vlan=20", 64), "A wrong MTU": ("", "", 9004),
          "A spoofed source": (",ip=192.0.2.7", "", 64), "A policer": (",rate=10pps", "", 64),
          "A dead peer": ("", "", 64)}


def block(page, heading, kind):
    text = (ROOT / "docs" / page).read_text().split(f"## {heading}\n")[1]
    return re.search(rf"```{kind}\n(.*?)```", text, re.S)[1]


def without_time(output):
    return re.sub(r"^[\d:.]{15} ", "", output, flags=re.M)


@pytest.mark.parametrize("fault", FAULTS)
def test_the_guide_finds_the_cause(lab, fault):
    web, db, size = FAULTS[fault]
    switch = Switch(lab, [], "-i", Switch.spec(0, "label=web,vlan=10" + web),
                    "-i", Switch.spec(1, f"label=db,static={text(2)},vlan=10" + db))
    if fault != "A dead peer":
        switch.attach(1)
    lab.start("pktgen", "-i", "vecring:t/p0", "--src-mac", text(1), "--dst-mac", text(2),
              "--src-ip", "192.0.2.1", "--dst-ip", "192.0.2.2", "--src-port", 9, "--dst-port", 9,
              "--size", size, "--mtu", 9000, "--rate", "200pps")
    steps = re.findall(r"^\$ vecnet-ctl (.*)\n((?:[^$].*\n)*)",
                       block("troubleshooting.md", fault, "console"), re.M)
    for command, shown in steps:
        output = subprocess.run([BUILD / "apps" / "vecnet-ctl", *command.split()], check=True,
                                env=switch.process.environment, timeout=PATIENCE, text=True,
                                stdout=subprocess.PIPE).stdout
        assert without_time(output) == without_time(shown)
    assert steps
    if "port set" in steps[-1][0]:
        trace = switch.reader("trace", "web", "-c", 20)
        trace.finish()
        assert [line.endswith("sent to port 1 (db)") for line in trace.lines()] == [True] * 20


def test_a_chain_of_functions_runs_beside_switched_ports(nics):
    lab, outside, inside = nics.lab, nics.port(), nics.port()
    (lab.path / "a.conf").write_text(
        block("switch.md", "Chaining network functions", "ini")
        .replace("0000:03:00.0", outside.address).replace("0000:03:00.1", inside.address))
    switch = lab.start("l2fwd", *nics(outside, inside), "--conf", "a.conf")
    functions = [lab.start("l2fwd", "-i", f"vecring:{name}/out", "-i", f"vecring:{name}/in")
                 for name in ("firewall", "nat")]
    web, db = lab.end("vecring:web/eth0"), lab.end("vecring:db/eth0")
    for number in range(8):
        switch.wait_for_link(number)
    inward, outward = [frame(1, 2, 10), frame(1)], [frame(2, 1, 10)]
    outside.cable.send(inward)
    inside.cable.send(outward)
    web.send(frame(3))
    wait_for(lambda: (inside.cable.received(), outside.cable.received()) == (inward, outward),
             "the frames at each end")
    assert wait_for(db.receive, "web's frame") == [frame(3)] and not web.receive()
    for function in functions:
        assert [port["rx_packets"] for port in function.stop()["ports"]] == [2, 1]
