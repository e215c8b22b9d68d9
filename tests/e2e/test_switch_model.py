# SPDX-License-Identifier: BSD-3-Clause
"""The switch against a simple model, over random traffic and random changes of ports."""

import random
from dataclasses import dataclass

import pytest

from lab import EAL
from switch import BROADCAST, Switch, frame, mac, text

VLANS, HOSTS, TABLE_SIZE = (10, 20, 30), 14, 24
LLDP, STP = (bytes.fromhex("0180c20000" + end) for end in ("0e", "00"))


@dataclass
class Port:
    untagged: int | None
    tagged: set
    uplink: bool
    checked: bool
    limit: int


class Model:
    def __init__(self, hosts):
        self.hosts = hosts
        self.ports, self.learned, self.static = {}, {}, {}

    def add(self, number, rng):
        vlan, trunk = rng.choice([None, 0, *VLANS[:2]]), rng.sample(VLANS, rng.choice([0, 0, 1, 2]))
        port = Port(vlan, set(trunk), rng.random() < 0.3, False, rng.choice([3, 12]))
        if vlan is None and not trunk:
            port.untagged, port.tagged = 0, set(VLANS)
        keys = [f"vlan={vlan}"] * (vlan is not None) + [f"trunk={each}" for each in trunk]
        keys += ["uplink"] * port.uplink + [f"max-macs={port.limit}", "lines=1024"]
        key = (rng.choice(sorted(self.member_of(port))), mac(rng.randint(1, self.hosts)))
        if rng.random() < 0.5 and key not in self.static:
            port.checked = rng.random() < 0.3
            keys += [f"static={text(key[1])}@{key[0]}"] + ["check-source"] * port.checked
            self.static[key] = number
            self.learned.pop(key, None)
        self.ports[number] = port
        return ",".join(keys)

    def forget(self, number, tables):
        for table in tables:
            for key in [key for key, port in table.items() if port == number]:
                del table[key]

    @staticmethod
    def member_of(port):
        return port.tagged | {port.untagged} - {None}

    def find(self, key):
        return self.static.get(key, self.learned.get(key))

    def may_be_an_echo(self, number, source, tag):
        """Whether it is taken for one depends on the clock, so such a frame is not sent."""
        port = self.ports[number]
        known = self.find(((tag or 0) & 0xFFF or port.untagged, source))
        return port.uplink and known is not None and not self.ports[known].uplink

    def learn(self, number, key):
        if key in self.static or self.learned.get(key) == number:
            return
        self.learned.pop(key, None)
        if (len(self.learned) < TABLE_SIZE
                and list(self.learned.values()).count(number) < self.ports[number].limit):
            self.learned[key] = number

    def forward(self, number, source, destination, tag):
        """Returns the tag that each output's copy has, or None."""
        port, given = self.ports[number], (tag or 0) & 0xFFF
        vlan = given or port.untagged
        if vlan is None or (given and given not in port.tagged) or source[0] & 1:
            return {}
        if port.checked and self.static.get((vlan, source)) != number:
            return {}
        self.learn(number, (vlan, source))
        known = self.find((vlan, destination))
        return {each: tag if vlan == 0 else None if vlan == out.untagged else (tag or 0) | vlan
                for each, out in self.ports.items()
                if each != number and vlan in self.member_of(out) and known in (None, each)
                and not (port.uplink and out.uplink) and destination != LLDP}


def send_some(switch, model, rng):
    number, sent, expected = rng.choice(list(model.ports)), [], {}
    for _ in range(rng.choice([1, 5, 100])):
        source = rng.choice([mac(rng.randint(1, model.hosts))] * 20 + [STP])
        destination = rng.choice([mac(rng.randint(1, model.hosts + 2))] * 9
                                 + [BROADCAST, LLDP, STP])
        tag = rng.choice([None, None, rng.choice([0, *VLANS]) | rng.choice([0, 0xB000])])
        if model.may_be_an_echo(number, source, tag):
            continue
        payload = rng.randbytes(rng.choice([46, 47, 300]))

        def with_tag(tag):
            return frame(source, destination, *[tag] * (tag is not None), payload=payload)

        sent.append(with_tag(tag))
        for output, new_tag in model.forward(number, source, destination, tag).items():
            expected.setdefault(output, []).append(with_tag(new_tag))
    assert switch.send(number, *sent) == expected


@pytest.mark.parametrize("seed, count", [(0, 5), (1, 5), (2, 5), (3, 5), (4, 300), (5, 300)])
def test_the_switch_does_what_the_model_does(lab, seed, count):
    rng, model = random.Random(seed), Model(hosts=HOSTS * (1 + count // 50))
    switch = Switch(lab, [model.add(number, rng) for number in range(count)], "--fdb-size",
                    TABLE_SIZE, before=[*EAL, "--"] * (seed % 2))
    for _ in range(250 if count < 10 else 120):
        action, number = rng.random(), rng.choice(list(model.ports))
        if action < 0.04 and len(model.ports) > count - 2:
            switch.delete(number)
            del model.ports[number]
            model.forget(number, [model.learned, model.static])
        elif action < 0.08 and len(model.ports) < count + 3:
            number = min(set(range(count + 3)) - set(model.ports))
            switch.add(number, model.add(number, rng))
        elif action < 0.11:
            switch.ctl("fdb", "flush", "port", number)
            model.forget(number, [model.learned])
        elif action < 0.16:
            assert switch.table() == {(vlan, text(host)): port for (vlan, host), port
                                      in {**model.learned, **model.static}.items()}
        else:
            send_some(switch, model, rng)
    assert any(port["switch"]["forwarded"] for port in switch.process.stop()["ports"])
