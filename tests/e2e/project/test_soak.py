# SPDX-License-Identifier: BSD-3-Clause
import json
import sys

import pytest

from lab import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.release_only
def test_a_short_soak_of_two_nodes(lab, root):
    soak = lab.spawn(sys.executable, ROOT / "bench" / "soak.py", "--nodes", "--duration", 15,
                     "--seed", 1, "--json", "soak.json")
    assert soak.popen.wait(300) == 0, soak.log
    report = json.loads((lab.path / "soak.json").read_text())
    assert report["delivered"] > 0 and report["rounds"][0]["part"] == "port set"


@pytest.mark.release_only
def test_a_short_soak(lab, root):
    soak = lab.spawn(sys.executable, ROOT / "bench" / "soak.py", "--duration", 20, "--seed", 1,
                     "--rate", "100kpps", "--json", "soak.json")
    assert soak.popen.wait(300) == 0, soak.log
    report = json.loads((lab.path / "soak.json").read_text())
    assert report["delivered"] > 0 and any(each["signal"] == "SIGKILL" for each in report["rounds"])
    assert all(0 <= each["unaccounted"] <= each["bound"] for each in report["rounds"])
