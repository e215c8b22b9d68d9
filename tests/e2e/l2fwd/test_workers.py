# SPDX-License-Identifier: BSD-3-Clause
"""Which worker has which link."""

import re

import pytest

from lab import EAL, drops, wait_for
from switch import Switch, frame


def workers_of(process, *ports):
    found = process.ctl("port", "list")["ports"]
    return [found[port]["rx_queues"][0]["worker"] for port in ports]


@pytest.mark.threads
@pytest.mark.parametrize("mode", ["switch", "pair"])
def test_busy_links_are_spread_and_their_frames_keep_their_order(lab, mode):
    """In the switch, each also floods to a container that never reads."""
    keys = [f"vlan={vlan}" for vlan in (1, 1, 2, 2, 1, 2)] if mode == "switch" else [""] * 4
    process = lab.start("l2fwd", *EAL, "--", "--mode", mode, *(
        word for number, each in enumerate(keys) for word in ("-i", Switch.spec(number, each))))
    for number in range(4, len(keys)):
        lab.end(f"vecring:t/p{number}")
    assert workers_of(process, 0, 2) == [0, 0]
    testers = [lab.launch("pktgen", "-i", f"vecring:t/p{first}", "-i", f"vecring:t/p{first + 1}",
                          "--rate", "20kpps", "--measure", "--dst-mac", "02:00:00:00:00:77")
               for first in (0, 2)]
    wait_for(lambda: sorted(workers_of(process, 0, 2)) == [0, 1], "a link to move")
    shown = re.findall(r"vecring:t/p[02] +up(?: +\S+){4} +(\S+)",
                       process.ctl("top", 0.3, as_json=False))
    assert shown == [str(worker) for worker in workers_of(process, 0, 2)]
    for tester in testers:
        measure = tester.stop()["measure"]
        assert measure["received"] == measure["sent"] > 0 and measure["reordered"] == 0
    assert not any(drops(port) for port in process.stop()["ports"][:4])


@pytest.mark.threads
def test_a_link_does_not_move_ahead_of_a_slow_readers_frames(lab):
    """The reader takes a little at a time, until the switch has had several chances to move it."""
    switch = Switch(lab, [f"vlan={vlan},lines=262144" for vlan in (1, 1, 2, 2)],
                    before=[*EAL, "--"])
    for number in (0, 2):
        switch.ends.pop(number).close()
        switch.process.wait_for_link(number, "down")
    senders = [lab.launch("pktgen", "-i", f"vecring:t/p{number}", "--rate", "20kpps",
                          "--duration", 4) for number in (0, 2)]

    def read_slowly():
        for number in (1, 3):
            switch.ends[number].receive(most=1)
        return all(sender.popen.poll() is not None for sender in senders)

    wait_for(read_slowly, "the senders")
    assert switch.process.port()["rx_packets"] > 40000
    assert workers_of(switch.process, 0, 2) == [0, 0]
    switch.process.stop()


@pytest.mark.parametrize("options", [[], ["--busy-poll"]], ids=["sleeping", "polling"])
def test_every_one_of_many_idle_links_is_heard(lab, options):
    switch = Switch(lab, [f"vlan={number // 2 + 1},lines=64" for number in range(40)], *options)
    for number in [*range(40), *range(39, -1, -1)]:
        assert switch.outputs(number, frame(number + 1)) == {number ^ 1}
    for number in range(0, 40, 2):
        switch.delete(number)
    switch.process.stop()
