# SPDX-License-Identifier: BSD-3-Clause
"""The machine's own pool of 2 MB pages."""

from pathlib import Path

from lab import ROOT

SCRIPT = ROOT / "scripts" / "setup-hugepages.sh"
SMALL = "hugepages-2048kB"
POOL = Path("/sys/devices/system/node/node0/hugepages") / SMALL


def pool(name):
    return int((POOL / f"{name}_hugepages").read_text())
