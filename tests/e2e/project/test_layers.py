# SPDX-License-Identifier: BSD-3-Clause
"""The rules of docs/architecture.md, held against the sources and the compiled objects."""

import graphlib
import json
import re
import subprocess
from pathlib import Path

import pytest

from lab import BUILD, ROOT

# A part may use itself and the parts of earlier tiers.
LIBRARIES = [["util"], ["packet", "filter", "control"], ["vecring", "kni-bridge"], ["config"],
             ["stats"], ["sched"], ["port"], ["ports"], ["app"]]
PKTGEN = [["measure"], ["traffic", "verdict"], ["send"], ["replay", "neighbour"],
          ["receiver", "trial"], ["rfc2544", "min_rate"], ["options"], ["conductor"], ["main"]]
TIERS = {f"{home}/{part}": base + tier
         for home, base, tiers in [("lib", 0, LIBRARIES), ("apps/pktgen", 100, PKTGEN)]
         for tier, parts in enumerate(tiers) for part in parts}
TIERS |= {f"apps/{name}": 100 for name in ("capture", "ctl", "kni", "l2fwd")}
SOURCES = sorted(path for home in ("apps", "lib") for path in (ROOT / home).rglob("*.[ch]"))


def part_of(path):
    name = str(path.relative_to(ROOT).with_suffix(""))
    parts = [part for part in TIERS if f"{name}/".startswith(f"{part}/")]
    assert parts, f"{name} is in no layer: add it here and in docs/architecture.md"
    return parts[0]


def includes_of(path, text):
    program = ROOT.joinpath(*path.relative_to(ROOT).parts[:2])
    for name in re.findall(r'^#\s*include "(.*)"', text, re.M):
        found = [home / name for home in (path.parent, program, program / "api", ROOT / "lib")
                 if (home / name).exists()]
        assert found, f"{path} includes {name}, which is nowhere"
        yield found[0].resolve()


def wrong_includes(path, text):
    own = part_of(path)
    return [str(header.relative_to(ROOT)) for header in includes_of(path, text)
            if part_of(header) != own and TIERS[part_of(header)] >= TIERS[own]]


def test_no_include_runs_against_the_layers():
    assert {str(path): wrong for path in SOURCES
            if (wrong := wrong_includes(path, path.read_text()))} == {}


@pytest.mark.parametrize("source, header", [
    ("lib/port/table.c", "ports/types.h"), ("lib/sched/idle.c", "port/queue.h"),
    ("lib/util/log.c", "../packet/bytes.h"), ("apps/pktgen/send/sender.c", "trial.h")])
def test_such_an_include_is_found(source, header):
    assert wrong_includes(ROOT / source, f'#include "{header}"\n')


def test_the_lowest_layers_need_no_dpdk():
    assert [path for path in SOURCES if part_of(path) in ("lib/util", "lib/stats")
            and "<rte_" in path.read_text()] == []


def test_only_the_types_themselves_name_a_type():
    names = re.compile(r"\bvn_\w+_type\b(?<!vn_port_type)|port->type [!=]=")
    assert [path for path in SOURCES
            if part_of(path) != "lib/ports" and names.search(path.read_text())] == []
    assert [path for path in SOURCES if re.search(r"[!=]= &vn_\w+_type", path.read_text())] == []


@pytest.mark.slow
@pytest.mark.release_only
@pytest.mark.parametrize("homes", [
    ("lib/util", "lib/config", "lib/stats", "lib/sched", "lib/port", "lib/ports", "lib/app"),
    ("apps/pktgen",), ("apps/l2fwd",)])
def test_no_files_call_one_another_in_a_cycle(homes):
    defined, used = {}, {}
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(unit["directory"], unit["file"]).resolve()
        if not any(source.is_relative_to(ROOT / home) for home in homes):
            continue
        for line in subprocess.check_output(["nm", "-gP", BUILD / unit["output"]],
                                            text=True).splitlines():
            symbol, kind, *_ = line.split()
            if kind == "U":
                used.setdefault(source, set()).add(symbol)
            else:
                defined[symbol] = source
    graph = {source: {defined[symbol] for symbol in symbols if symbol in defined}
             for source, symbols in used.items()}
    assert any(graph.values())
    graphlib.TopologicalSorter(graph).prepare()
