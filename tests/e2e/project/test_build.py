# SPDX-License-Identifier: BSD-3-Clause
"""The build's one unusual step: finding DPDK's driver headers."""

import subprocess

import pytest

from lab import ROOT

HEADERS = ["lib/ethdev/ethdev_driver.h", "lib/ethdev/ethdev_vdev.h",
           "lib/eal/include/dev_driver.h", "drivers/bus/vdev/bus_vdev_driver.h"]


@pytest.mark.parametrize("version, present, error", [
    ("22.11.3", HEADERS, ""),
    ("24.11.1", HEADERS, "holds DPDK 24.11.1, but the libraries are 22.11.3"),
    ("22.11.3", HEADERS[1:], "has no lib/ethdev/ethdev_driver.h")])
def test_a_named_source_tree_must_match(tmp_path, version, present, error):
    tree, destination = tmp_path / "dpdk tree", tmp_path / "headers"
    for name in [*present, "VERSION"]:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(version + "\n")
    result = subprocess.run([ROOT / "scripts" / "driver-headers.sh", "22.11.3", destination, tree],
                            capture_output=True, text=True)
    assert error in result.stderr and result.returncode == bool(error)
    assert len(list(destination.glob("*.h"))) == (0 if error else 4)
