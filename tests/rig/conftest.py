# SPDX-License-Identifier: BSD-3-Clause
"""These tests bind PCI devices, so they run only in the guest of scripts/pci-rig.sh."""

from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def guest():
    if not Path("/run/exchange/command").exists():
        pytest.skip("runs only in the guest of scripts/pci-rig.sh")
