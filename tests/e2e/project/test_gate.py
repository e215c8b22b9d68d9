# SPDX-License-Identifier: BSD-3-Clause
"""The gate's judgement and reports, on figures that are given. Nothing here is timed."""

import json
import random
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from lab import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from gate import ratios_in  # noqa: E402
from regression.verdict import judge_one  # noqa: E402

STEADY, NOISY = [2.0, 2.01, 1.99, 2.0, 2.02], [2.0, 2.2, 1.8, 2.1, 1.9]


def results(ratios, **changes):
    return json.dumps({"format": 1, "date": "2026-01-01", "machine": {"cpu": "a CPU"}, "seconds": 3,
                       "ratios": {"link:64": ratios}, **changes})


@pytest.fixture
def gate(tmp_path):
    def run(baseline, now, *options, encoding="utf-8"):
        (tmp_path / "old.json").write_text(baseline, encoding)
        (tmp_path / "new.json").write_text(now)
        return subprocess.run(
            [sys.executable, ROOT / "bench" / "gate.py", "--baseline", "old.json", "--results",
             "new.json", "--output", "out", *options], cwd=tmp_path, capture_output=True, text=True)
    return run


@pytest.mark.parametrize("before, now, options, status", [
    (STEADY, [1.92, 1.93, 1.91], [], 0),
    (STEADY, [1.8, 1.81, 1.79], [], 3),
    (STEADY, [1.8, 1.81, 1.79], ["--tolerance", "15"], 0),
    (STEADY, [1.0, 2.0, 2.0], [], 0),
    (STEADY, [0.5, 1.7, 3.0], [], 3),
    (STEADY, [4.0, 4.0, 4.0], [], 0),
    (NOISY, [1.8, 1.81, 1.79], [], 0),
    (NOISY, [1.4, 1.5, 1.45], [], 3),
    ([1, 2, 4], [2, 2, 2], [], 1),
    ([2, 2], [2, 2, 2], [], 1),
], ids=["within the tolerance", "a tenth slower", "a wider tolerance", "one bad run", "erratic",
        "faster", "within the noise", "past the noise", "too noisy", "too few runs"])
def test_the_exit_status(gate, before, now, options, status):
    assert gate(results({"a": before}), results({"a": now}), *options).returncode == status


def test_noise_seldom_fails_and_a_slowdown_seldom_passes():
    def failures(share):
        return sum(judge_one([dice.gauss(1, 0.03) for _ in range(5)],
                             [dice.gauss(share, 0.03) for _ in range(3)], 0.05)[0] == "regressed"
                   for _ in range(2000))

    dice = random.Random(1)
    assert failures(1) < 2000 * 0.015 and failures(0.8) > 2000 * 0.99


def test_the_three_reports_agree_and_text_stays_text(gate, tmp_path):
    odd = '<script>"&\u00e9'
    before = {odd: STEADY, "near": STEADY, "far": STEADY}
    assert gate(results(before), results({odd: [1.0], "near": [2.0]}), encoding="utf-16"
                ).returncode == 3
    report = json.loads((tmp_path / "out" / "results.json").read_text())
    assert [(each["ratio"], each["outcome"]) for each in report["verdicts"]] == [
        (odd, "regressed"), ("near", "passed"), ("far", "skipped")]
    suite = ElementTree.parse(tmp_path / "out" / "junit.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert suite.find("testcase[failure]").get("name") == odd
    page = (tmp_path / "out" / "report.html").read_text()
    assert "<script" not in page and page.count("<svg") == 3 and page.count("<circle") == 17


def test_a_table_that_has_no_ratios_is_passed_over():
    assert ratios_in({"TCP": {"near": {"ratios": {"to TAP": 11.0}}},
                      "transmit_drops": {"vecnet-kni": 0}}) == {"TCP, near: to TAP": 11.0}


def test_a_placement_that_never_came_is_not_a_pass(gate):
    result = gate(results({"near": STEADY}), results({"far": STEADY}))
    assert result.returncode == 1 and "Could not judge link:64" in result.stdout


@pytest.mark.parametrize("baseline, message", [
    ("", "not a result of the gate"), ("[]", "not a result of the gate"),
    ("[" * 100000, "not a result of the gate"),
    (results({"a": [2, 0, 2]}), "not positive"), (results({"a": ["2"]}), "not positive"),
    (results({"a": STEADY}, format=2), "has format 2"),
    (results({"a": STEADY}, machine={"cpu": "another"}), "one for each kind of machine"),
    (results({"a": STEADY}).replace("link:64", "kni:tcp"), "cannot compare link:64"),
], ids=range(8))
def test_a_bad_baseline_is_refused(gate, tmp_path, baseline, message):
    assert gate(results({"a": STEADY}), results({"a": STEADY})).returncode == 0
    result = gate(baseline, results({"a": STEADY}))
    assert result.returncode == 2 and message in result.stderr
    assert not any((tmp_path / "out").iterdir())


@pytest.mark.alone
@pytest.mark.release_only
def test_a_real_benchmark_is_measured_and_the_baseline_kept(lab, root):
    def run(*options):
        process = lab.spawn(sys.executable, ROOT / "bench" / "gate.py", *options)
        return process.popen.wait(300), process.log

    status, log = run("pktgen:flows", "--save", "results.json", "--runs", 3, "--seconds", 1)
    assert status == 0 and "[3/3] pktgen:flows" in log
    saved = json.loads((lab.path / "results.json").read_text())
    assert {"cpu", "kernel", "dpdk", "compiler", "vecnet"} < set(saved["machine"])
    assert [len(runs) for runs in saved["ratios"]["pktgen:flows"].values()] == [3]
    status, log = run("--baseline", "results.json", "--output", ".")
    assert status == 2 and "would replace the baseline" in log
