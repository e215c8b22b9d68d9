# SPDX-License-Identifier: BSD-3-Clause
"""Devices under test for pktgen, and a reader for its reports."""

import sys
from html.parser import HTMLParser

from lab import LIBVECRING, SUPPORT

THROUGH = ["-i", "vecring:t/in", "-i", "vecring:t/out"]
LOOP = ["-i", "vecring:t/l,master", "-i", "vecring:t/l"]


def relay(lab, *faults):
    return lab.spawn(sys.executable, SUPPORT / "relay.py", LIBVECRING,
                     *faults).ready()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data
