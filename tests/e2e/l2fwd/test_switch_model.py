# SPDX-License-Identifier: BSD-3-Clause
"""The switch against a simple model, over random traffic and random changes of ports and keys."""

import random
from dataclasses import dataclass, field

import pytest

from frames import ip
from lab import EAL, wait_for
from switch import BROADCAST, Switch, frame, mac, text

VLANS, HOSTS, TABLE_SIZE = (10, 20, 30), 14, 24
LLDP, STP = (bytes.fromhex("0180c20000" + end) for end in ("0e", "00"))


@dataclass
class Port:
    untagged: int | None = 0
    tagged: set = field(default_factory=lambda: set(VLANS))
    uplink: bool = False
    checked: bool = False
    limit: int = TABLE_SIZE // 2
    isolated: bool = False
    disabled: bool = False
    bpdu_guard: bool = False
    ips: set | None = None
    most_bytes: int | None = None  # by allow=
    names: int | None = None       # by xconnect=, even if that port has been deleted


class Model:
    """Each choice changes a port, and returns the keys that do the same."""

    def __init__(self, hosts):
        self.hosts = hosts
        self.ports, self.learned, self.static = {}, {}, {}

    def choose_vlans(self, number, rng):
        port = self.ports[number]
        vlan, trunk = rng.choice([None, 0, *VLANS[:2]]), rng.sample(VLANS, rng.choice([0, 0, 1, 2]))
        port.untagged, port.tagged = (0, set(VLANS)) if vlan is None and not trunk else (
            vlan, set(trunk))
        keys = ["no-vlan" if vlan is None else f"vlan={vlan}"]
        keys += [f"trunk={each}" for each in trunk] or ["no-trunk"]
        return keys + self.choose_static(number, rng)

    def choose_static(self, number, rng):
        port = self.ports[number]
        key = (rng.choice(sorted(self.member_of(port))), mac(rng.randint(1, self.hosts)))
        self.forget(number, [self.static])
        port.checked = False
        if rng.random() < 0.5 or key in self.static:
            return ["no-static", "no-check-source"]
        port.checked = rng.random() < 0.3
        self.static[key] = number
        return [f"static={text(key[1])}@{key[0]}", "no-" * (not port.checked) + "check-source"]

    def choose_flags(self, number, rng):
        port = self.ports[number]
        port.uplink, port.bpdu_guard = rng.random() < 0.3, rng.random() < 0.3
        port.isolated = rng.random() < 0.3 and not self.is_wired(number)
        return ["no-" * (not on) + key for key, on in (
            ("uplink", port.uplink), ("isolated", port.isolated), ("bpdu-guard", port.bpdu_guard))]

    def choose_limits(self, number, rng):
        port = self.ports[number]
        port.limit = max(rng.choice([3, 12]), list(self.learned.values()).count(number))
        port.ips = rng.choice([None, None, {1}, {2, 3}])
        port.most_bytes = rng.choice([None, None, None, 200])
        return [f"max-macs={port.limit}", rng.choice(["no-rate", "rate=1Gpps", "rate=1Tbps"]),
                "ip=" + ",".join(f"10.0.0.{each}" for each in port.ips) if port.ips else "no-ip",
                f"allow=less {port.most_bytes}" if port.most_bytes else "no-allow"]

    def choose_service(self, number, rng):
        self.ports[number].disabled = rng.random() < 0.3
        return ["no-" * (not self.ports[number].disabled) + "disabled"]

    def choose_wire(self, number, rng):
        port, other = self.ports[number], rng.choice(list(self.ports))
        port.names = None
        if rng.random() < 0.5 or other == number or any(
                self.is_wired(each) or self.ports[each].isolated for each in (number, other)):
            if self.is_wired(number):
                self.ports[self.partner(number)].names = None
            return ["no-xconnect"]
        port.names = other
        return [f"xconnect={other}"]

    def partner(self, number):
        named = self.ports[number].names
        return named if named is not None else next(
            (each for each, port in self.ports.items() if port.names == number), None)

    def is_wired(self, number):
        return self.partner(number) is not None

    def is_switched(self, number):
        return not self.ports[number].disabled and not self.is_wired(number)

    def pinned(self):
        return {key: number for key, number in self.static.items() if not self.is_wired(number)}

    def settle(self):
        pinned = self.pinned()
        self.learned = {key: number for key, number in self.learned.items()
                        if key not in pinned and self.is_switched(number)
                        and not self.ports[number].checked
                        and key[0] in self.member_of(self.ports[number])}

    def add(self, number, rng):
        self.ports[number] = Port()
        keys = [key for choose in (self.choose_vlans, self.choose_flags, self.choose_limits)
                for key in choose(number, rng) if not key.startswith("no-")]
        self.settle()
        return ",".join(["lines=1024", *keys])

    def change(self, number, rng):
        keys = rng.choice([self.choose_vlans, self.choose_static, self.choose_flags,
                           self.choose_limits, self.choose_service, self.choose_wire])(number, rng)
        self.settle()
        return ",".join(keys)

    def delete(self, number):
        other = self.partner(number)
        if other in self.ports:
            self.ports[other].names = number
        del self.ports[number]
        self.forget(number, [self.learned, self.static])

    def forget(self, number, tables):
        for table in tables:
            for key in [key for key, port in table.items() if port == number]:
                del table[key]

    @staticmethod
    def member_of(port):
        return port.tagged | {port.untagged} - {None}

    def find(self, key):
        if key in self.static and not self.is_wired(self.static[key]):
            return self.static[key]
        return self.learned.get(key)

    def may_be_an_echo(self, number, source, tag):
        """Whether it is taken for one depends on the clock, so such a frame is not sent."""
        port = self.ports[number]
        known = self.find(((tag or 0) & 0xFFF or port.untagged, source))
        return port.uplink and known is not None and not self.ports[known].uplink

    def learn(self, number, key):
        if self.find(key) not in (None, self.learned.get(key)) or self.find(key) == number:
            return
        self.learned.pop(key, None)
        if (len(self.learned) < TABLE_SIZE
                and list(self.learned.values()).count(number) < self.ports[number].limit):
            self.learned[key] = number

    def admits(self, number, source, destination, claim, size):
        port = self.ports[number]
        return not (port.bpdu_guard and destination == STP
                    or port.ips and claim is not None and claim not in port.ips
                    or port.most_bytes and size > port.most_bytes
                    or port.checked and source not in [
                        key[1] for key, owner in self.static.items() if owner == number])

    def forward(self, number, source, destination, tag):
        """Returns the tag that each output's copy has, or None."""
        port, given = self.ports[number], (tag or 0) & 0xFFF
        vlan, other = given or port.untagged, self.partner(number)
        if other is not None:
            return {other: tag} if other in self.ports and not self.ports[other].disabled else {}
        if vlan is None or (given and given not in port.tagged) or source[0] & 1:
            return {}
        if port.checked and self.static.get((vlan, source)) != number:
            return {}
        self.learn(number, (vlan, source))
        known = self.find((vlan, destination))
        return {each: tag if vlan == 0 else None if vlan == out.untagged else (tag or 0) | vlan
                for each, out in self.ports.items()
                if each != number and vlan in self.member_of(out) and known in (None, each)
                and self.is_switched(each) and not (port.isolated and out.isolated)
                and not (port.uplink and out.uplink) and destination != LLDP}


def send_some(switch, model, rng):
    number, sent, expected = rng.choice(list(model.ports)), [], {}
    if model.ports[number].disabled:
        return
    for _ in range(rng.choice([1, 5, 100])):
        source = rng.choice([mac(rng.randint(1, model.hosts))] * 20 + [STP])
        destination = rng.choice([mac(rng.randint(1, model.hosts + 2))] * 9
                                 + [BROADCAST, LLDP, STP])
        tag = rng.choice([None, None, rng.choice([0, *VLANS]) | rng.choice([0, 0xB000])])
        if model.may_be_an_echo(number, source, tag):
            continue
        payload = rng.randbytes(rng.choice([46, 47, 300]))
        claim = rng.choice([None, 1, 2, 3])
        if claim:
            payload = ip(text(1), 253, payload, source=f"10.0.0.{claim}")[14:]

        def with_tag(tag):
            return frame(source, destination, *[tag] * (tag is not None), payload=payload,
                         kind=0x0800 if claim else 0x88B5)

        sent.append(with_tag(tag))
        if not model.admits(number, source, destination, claim, len(sent[-1])):
            continue
        for output, new_tag in model.forward(number, source, destination, tag).items():
            expected.setdefault(output, []).append(with_tag(new_tag))
    assert switch.send(number, *sent) == expected


@pytest.mark.slow
@pytest.mark.parametrize("seed, count", [(0, 5), (1, 5), (2, 5), (3, 5), (4, 300), (5, 300)])
def test_the_switch_does_what_the_model_does(lab, seed, count):
    rng, model = random.Random(seed), Model(hosts=HOSTS * (1 + count // 50))
    switch = Switch(lab, [model.add(number, rng) for number in range(count)], "--fdb-size",
                    TABLE_SIZE, before=[*EAL, "--"] * (seed % 2))
    for _ in range(300 if count < 10 else 140):
        action, number = rng.random(), rng.choice(list(model.ports))
        if action < 0.04 and len(model.ports) > count - 2:
            switch.delete(number)
            model.delete(number)
        elif action < 0.08 and len(model.ports) < count + 3:
            number = min(set(range(count + 3)) - set(model.ports))
            switch.add(number, model.add(number, rng))
        elif action < 0.11:
            switch.ctl("fdb", "flush", "port", number)
            model.forget(number, [model.learned])
        elif action < 0.16:
            assert switch.table() == {(vlan, text(host)): port for (vlan, host), port
                                      in {**model.learned, **model.pinned()}.items()}
        elif action < 0.36:
            switch.set(number, model.change(number, rng))
            switch.process.wait_for_link(number, "down" if model.ports[number].disabled else "up")
            wait_for(lambda: switch.ends[number].is_up() != model.ports[number].disabled, "its end")
        else:
            send_some(switch, model, rng)
    assert any(port["switch"]["forwarded"] for port in switch.process.stop()["ports"])
