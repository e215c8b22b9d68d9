# SPDX-License-Identifier: BSD-3-Clause
"""Verdicts as JUnit XML, and as one HTML page that needs no other file."""

import re
from html import escape
from xml.etree import ElementTree

from .results import Results
from .verdict import Verdict

STYLE = """
body { font: 16px/1.4 system-ui, sans-serif; max-width: 46em; margin: 2em auto; padding: 0 1em }
th, td { text-align: left; padding: .15em 1.5em .15em 0; vertical-align: top }
h3 { font-size: 1em; margin-bottom: 0 } h3 + p { margin: 0 }
.passed { color: #17693a } .regressed { color: #b3261e } .skipped { color: #666 }
svg { width: 100%; font-size: 13px } circle { fill: currentColor; opacity: .7 }
"""
LEFT, RIGHT, TICKS = 90, 660, 4


def printable(text: str) -> str:
    """XML has no way to write these."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]", "?", text)


def junit(results: Results, verdicts: list[Verdict]) -> str:
    outcomes = [each.outcome for each in verdicts]
    suite = ElementTree.Element("testsuite", name="vecnet performance", tests=str(len(verdicts)),
                                failures=str(outcomes.count("regressed")), errors="0",
                                skipped=str(outcomes.count("skipped")))
    properties = ElementTree.SubElement(suite, "properties")
    for name, value in results.machine.items():
        ElementTree.SubElement(properties, "property", name=name, value=value)
    for each in verdicts:
        case = ElementTree.SubElement(suite, "testcase", classname=each.benchmark, name=each.ratio)
        if each.outcome == "passed":
            ElementTree.SubElement(case, "system-out").text = each.detail
        else:
            ElementTree.SubElement(case, "failure" if each.outcome == "regressed" else "skipped",
                                   message=each.detail)
    ElementTree.indent(suite)
    return printable(ElementTree.tostring(suite, "unicode")) + "\n"


def plot(verdict: Verdict) -> str:
    """A dot for each run, with the range that fails shaded."""
    def x(value: float) -> str:
        return f"{LEFT + (value - low) / (high - low) * (RIGHT - LEFT):.1f}"

    values = [*verdict.before, *verdict.now, *([verdict.limit] if verdict.limit else [])]
    low, high = min(values) * 0.95, max(values) * 1.05
    parts = []
    if verdict.limit:
        parts.append(f'<path d="M{LEFT} 4H{x(verdict.limit)}V60H{LEFT}z" fill="#fbe3e1"/>')
    for tick in (low + (high - low) * step / TICKS for step in range(TICKS + 1)):
        parts.append(f'<path d="M{x(tick)} 4V64" stroke="#ccc"/>'
                     f'<text x="{x(tick)}" y="78" text-anchor="middle">{tick:.2f}</text>')
    for y, label, runs, kind in [(20, "baseline", verdict.before, "skipped"),
                                 (44, "now", verdict.now, verdict.outcome)]:
        parts.append(f'<text y="{y + 4}">{label}</text>')
        parts += [f'<circle class="{kind}" cx="{x(run)}" cy="{y}" r="5"><title>{run:.3f}</title>'
                  "</circle>" for run in runs]
    return f'<svg viewBox="0 0 690 84" role="img" aria-label="Each run">{"".join(parts)}</svg>'


def html(baseline: Results, results: Results, verdicts: list[Verdict], summary: str) -> str:
    before, now = ({"date": each.date, **each.machine} for each in (baseline, results))
    rows = [f"<tr><th>{escape(key)}<td>{escape(before.get(key, ''))}<td>{escape(now.get(key, ''))}"
            for key in {**now, **before}]
    sections = [f"<h3>{escape(each.benchmark)}: {escape(each.ratio)}</h3>"
                f'<p><b class="{each.outcome}">{each.outcome}</b>: {escape(each.detail)}</p>'
                + plot(each)
                for each in sorted(verdicts, key=lambda each: each.outcome != "regressed")]
    return printable("\n".join([
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width"><title>vecnet performance</title>',
        f"<style>{STYLE}</style><h1>{escape(summary)}</h1>",
        "<p>Each dot is one run's ratio to a peer. A median in the shaded range is a regression.",
        *sections, "<h2>Machine</h2><table><tr><th><th>Baseline<th>Now", *rows, "</table>\n"]))
