#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Fail CI when vecnet has become slower, by its ratios to the peers that run beside it."""

import argparse
import datetime
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import rig
from regression import reports, verdict
from regression.results import BadInput, Results, as_json, load

SIZES = ["64", "128", "256", "512", "1024", "1514"]
# Those that give a ratio.
BENCHMARKS = [f"{program}:{test}" for program, tests in {
    "containers": ["64", "1514", "imix", "hosts", "trunk", "pair", "testpmd", "idle"],
    "link": [*SIZES, "9000", "pktgen", "fresh", "imix", "duplex", "latency"],
    "l2fwd": ["pair", *SIZES, "mirror"],
    "pktgen": ["txonly", "flows", "replay"],
    "capture": ["null", "disk", "disk-1514", "sustained", "sustained-1514",
                "link", "link-1514", "tcpdump"],
    "kni": ["tcp", "punt"],
}.items() for test in tests]
DEFAULT = ["link:64", "l2fwd:64", "pktgen:txonly", "capture:null"]
DEFAULT_SECONDS = 3


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False, epilog=(
        f"Benchmarks: {', '.join(BENCHMARKS)}. "
        "Exit status: 0 passed, 1 could not measure or judge, 2 bad usage or input, 3 regressed."))
    parser.add_argument("benchmarks", nargs="*", metavar="BENCHMARK",
                        help=f"default: the baseline's, or with --save {' '.join(DEFAULT)}")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--save", type=Path, metavar="FILE", help="measure a baseline")
    action.add_argument("--baseline", type=Path, metavar="FILE", help="compare with this one")
    parser.add_argument("--output", type=Path, default=rig.ROOT / "build" / "gate", metavar="DIR",
                        help="for results.json, junit.xml and report.html (default: build/gate)")
    parser.add_argument("--runs", type=int, metavar="N",
                        help="of each benchmark (default: 3, or 5 with --save)")
    parser.add_argument("--seconds", type=float, help="of samples for each contender in each run "
                        f"(default: the baseline's, or {DEFAULT_SECONDS})")
    parser.add_argument("--tolerance", type=float, default=5, metavar="PERCENT",
                        help="a fall that passes however small the noise (default: %(default)s)")
    parser.add_argument("--cpus", metavar="TX,RX", help="default: the last two allowed")
    parser.add_argument("--results", type=Path, metavar="FILE",
                        help="judge these, in place of measuring")
    options = parser.parse_args()

    least = verdict.MIN_BASELINE_RUNS if options.save else 1
    if options.runs is None:
        options.runs = 5 if options.save else 3
    for wrong, message in [
        *((name not in BENCHMARKS, f"unknown benchmark '{name}': --help lists them")
          for name in options.benchmarks),
        (not least <= options.runs <= 100, f"--runs: use {least} to 100"),
        (not (options.seconds is None or 1 <= options.seconds <= 600), "--seconds: use 1 to 600"),
        (not 0 <= options.tolerance <= 50, "--tolerance: use 0 to 50"),
        (options.results and (options.save or options.benchmarks),
         "--results are judged whole: give it only a --baseline"),
    ]:
        if wrong:
            parser.error(message)
    return options


def ratios_in(tables: dict[str, dict[str, Any]]) -> dict[str, float]:
    """A benchmark may also report tables of plain figures, such as its drops."""
    return {f"{title}, {where}: {label}": value for title, table in tables.items()
            for where, column in table.items() if isinstance(column, dict)
            for label, value in column["ratios"].items()}


def run_once(benchmark: str, seconds: float, cpus: str | None) -> dict[str, float]:
    program, test = benchmark.split(":")
    with tempfile.NamedTemporaryFile() as file, subprocess.Popen(
            [sys.executable, rig.ROOT / "bench" / f"{program}.py", test, f"--seconds={seconds}",
             f"--json={file.name}", *([f"--cpus={cpus}"] if cpus else [])], text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True) as process:
        try:
            log = process.communicate()[0]
        finally:
            # Once, and gently: it has hugepages to give back.
            if process.returncode is None:
                process.terminate()
                process.communicate()
        if process.returncode:
            raise (BadInput if process.returncode == 2 else rig.BenchError)(f"{benchmark}:\n{log}")
        return ratios_in(json.load(file)["tests"][test])


def measure(benchmarks: list[str], seconds: float, options: argparse.Namespace) -> Results:
    """Benchmarks take turns, so that each one's runs are spread over the machine's moods."""
    ratios: dict[str, dict[str, list[float]]] = {name: {} for name in benchmarks}
    turns = [*ratios] * options.runs
    for number, benchmark in enumerate(turns, 1):
        rig.progress(f"[{number}/{len(turns)}] {benchmark}")
        for name, value in run_once(benchmark, seconds, options.cpus).items():
            rig.progress(f"    {name}: {value:.2f}")
            ratios[benchmark].setdefault(name, []).append(value)
    now = datetime.datetime.now(datetime.timezone.utc)
    return Results(now.isoformat(timespec="seconds"), rig.machine(), seconds, ratios)


def check_writable(path: Path) -> None:
    """Before the measuring, which is long."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}; name another place") from None
    if path.exists() and not path.is_file():
        raise BadInput(f"{path} is not a file: name another place")


def save(options: argparse.Namespace) -> int:
    check_writable(options.save)
    results = measure(options.benchmarks or DEFAULT, options.seconds or DEFAULT_SECONDS, options)
    for benchmark, ratios in results.ratios.items():
        if max(map(len, ratios.values()), default=0) < verdict.MIN_BASELINE_RUNS:
            raise rig.BenchError(f"{benchmark} got too few samples: raise --seconds")
    with tempfile.TemporaryDirectory(dir=options.save.parent) as beside:
        Path(beside, "new").write_text(as_json(results))
        os.replace(Path(beside, "new"), options.save)
    print(f"Saved the baseline in {options.save}")
    return 0


def results_to_judge(baseline: Results, options: argparse.Namespace) -> Results:
    saved = load(options.results) if options.results else None
    benchmarks = list(saved.ratios) if saved else options.benchmarks or list(baseline.ratios)
    cpu = saved.machine.get("cpu") if saved else rig.cpu_model()
    if cpu != baseline.machine.get("cpu"):
        raise BadInput(f"{options.baseline} is from a {baseline.machine.get('cpu')}, and ratios "
                       f"differ on a {cpu}: --save one for each kind of machine")
    for name in benchmarks:
        if name not in baseline.ratios or not (saved or name in BENCHMARKS):
            raise BadInput(f"cannot compare {name} with {options.baseline}: --save a new baseline")
    return saved or measure(benchmarks, options.seconds or baseline.seconds, options)


def compare(options: argparse.Namespace) -> int:
    paths = [options.output / name for name in ("results.json", "junit.xml", "report.html")]
    for path in paths:
        check_writable(path)
        if path.resolve() == options.baseline.resolve():
            raise BadInput(f"the results would replace the baseline {path}: give it a copy")
    # An earlier pass must not be taken for this run's.
    for path in paths:
        if not options.results or path.resolve() != options.results.resolve():
            path.unlink(missing_ok=True)
    baseline = load(options.baseline)
    results = results_to_judge(baseline, options)
    if baseline.machine.get("dpdk") != results.machine.get("dpdk"):
        print("The baseline has another DPDK, and so other peers: --save a new one soon")
    verdicts = verdict.judge(baseline, results, options.tolerance / 100)

    regressed = {each.benchmark for each in verdicts if each.outcome == "regressed"}
    unjudged = set(results.ratios) - {each.benchmark for each in verdicts if each.limit}
    status, summary = ((3, f"Regressed: {', '.join(sorted(regressed))}") if regressed else
                       (1, f"Could not judge {', '.join(sorted(unjudged))}") if unjudged else
                       (0, "No regression"))
    for path, text in zip(paths, [
            as_json(results, status=status, verdicts=list(map(vars, verdicts))),
            reports.junit(results, verdicts), reports.html(baseline, results, verdicts, summary)]):
        path.write_text(text, encoding="utf-8")
    for each in verdicts:
        print(f"{each.outcome:<10} {each.benchmark}: {each.ratio}: {each.detail}")
    print(f"{summary}. The reports are in {options.output}")
    return status


def main() -> int:
    options = parse_options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        return save(options) if options.save else compare(options)
    except (BadInput, rig.BenchError, OSError) as error:
        print(f"gate.py: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except KeyboardInterrupt:
        return 1


if __name__ == "__main__":
    sys.exit(main())
