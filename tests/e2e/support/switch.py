# SPDX-License-Identifier: BSD-3-Clause
"""A running switch, with this process at the far end of each of its links."""

import struct

from lab import BUILD, wait_for

BROADCAST = b"\xff" * 6
AT_INPUT = ("switch", "policed", "flood_limited", "filter_denied")


def mac(host):
    return struct.pack("!HI", 0x0200, host) if isinstance(host, int) else host


def text(host):
    return mac(host).hex(":")


def frame(source, destination=BROADCAST, *tags, payload=b"", size=60, kind=0x88B5):
    return (mac(destination) + mac(source)
            + b"".join(struct.pack("!HH", 0x8100, tag) for tag in tags)
            + struct.pack("!H", kind) + payload.ljust(size - 14, b"\x55"))


def decided(port):
    """How many of a port's frames the switch has sent on or dropped."""
    return (port["switch"]["forwarded"] + port["switch"]["flooded"]
            + sum(count for reason, count in port["drops"].items() if reason.startswith(AT_INPUT)))


def start_reader(lab, switch, *words, **popen):
    """A trace or a capture, once it runs. Its lines go to a file of their own."""
    path = lab.path / f"read{len(lab.processes)}"
    with path.open("w") as output:
        process = lab.spawn(BUILD / "apps" / "vecnet-ctl", *words, environment=switch.environment,
                            **{"stdout": output, **popen})
    process.lines = lambda: path.read_text().splitlines()
    return process.ready()


class Switch:
    def __init__(self, lab, ports, *options, before=(), prefix=()):
        """Each of "ports" is the keys of one link."""
        self.lab = lab
        self.process = lab.start("l2fwd", *before, "--mode", "switch", *options, *(
            word for number, keys in enumerate(ports) for word in ("-i", self.spec(number, keys))),
            prefix=prefix)
        self.ctl = self.process.ctl
        self.ends = {}
        for number in range(len(ports)):
            self.attach(number)

    @staticmethod
    def spec(number, keys=""):
        return f"vecring:t/p{number},master" + f",{keys}" * bool(keys)

    def attach(self, number):
        self.ends[number] = self.lab.end(f"vecring:t/p{number},lines=4096")
        self.process.wait_for_link(number)

    def add(self, number, keys=""):
        assert self.ctl("port", "add", self.spec(number, keys))["port"] == number
        self.attach(number)

    def set(self, number, keys, **options):
        return self.ctl("port", "set", number, keys, **options)

    def reader(self, *words, **popen):
        return start_reader(self.lab, self.process, *words, **popen)

    def delete(self, number):
        last = self.ctl("port", "del", number)
        self.ends.pop(number).close()
        return last

    def send(self, number, *frames):
        """Returns what came out, by port."""
        before = decided(self.process.port(number))
        self.ends[number].send(*frames)
        wait_for(lambda: decided(self.process.port(number)) == before + len(frames), "the frames")
        # A frame from a group address is dropped, and only after the burst before it has left.
        # A wire carries it, and no sooner.
        self.ends[number].send(frame(BROADCAST))
        wait_for(lambda: decided(self.process.port(number)) > before + len(frames), "the marker")
        received = {each: [one for one in end.receive() if one != frame(BROADCAST)]
                    for each, end in self.ends.items()}
        return {each: frames for each, frames in received.items() if frames}

    def outputs(self, number, *frames):
        return set(self.send(number, *frames))

    def table(self, *words):
        return {(entry["vlan"], entry["mac"]): entry["port"]
                for entry in self.ctl("fdb", "show", *words)["entries"]}
