"""What became of each loop, by Python line: as text, and as a page in a notebook."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ._compiler.program import Translation
    from ._compiler.source import Site, Source
    from ._native import Report

REMEDIES = {"float-order": "if it is a sum or a product, let it be reordered, with jit(fastmath=True)"}


class Remark(NamedTuple):
    """One loop. It is vectorized if it has `stages`, and else has a `reason` with a stable `code`."""

    filename: str
    line: int
    source: str
    stages: list[str]
    code: str | None
    reason: str | None
    notes: list[str]
    candidates: list[tuple[str, float, bool]]
    """Each way to run it that was priced: its name, its cycles for an element, and whether it was chosen."""
    plans: list[str]

    @property
    def verdict(self) -> str:
        return f"vectorized: {', then '.join(self.stages)}" if self.stages else f"stays scalar: {self.reason}"

    def __str__(self) -> str:
        return "\n    ".join([f"{self.filename}:{self.line}: {self.verdict}", self.source, *self.notes])


class Explanation:
    """The `remarks` on a function, in the order of its lines."""

    def __init__(self, source: Source, translation: Translation) -> None:
        self._name, self._program = source.name, translation.program
        remarks = [_remark(report, translation.sites) for report in self._program.remarks()]
        self.remarks = sorted(remarks, key=lambda remark: (remark.filename, remark.line))

    def assembly(self) -> str:
        """The machine code."""
        return self._program.disassemble()

    def __repr__(self) -> str:
        return "\n".join(map(str, self.remarks)) or f"{self._name}() has no loop"

    def _repr_html_(self) -> str:
        loops = "".join(map(_section, self.remarks)) or "<p>It has no loop.</p>"
        return (
            f"<div><h4><code>{escape(self._name)}()</code></h4>{loops}{_folded('Machine code', self.assembly())}</div>"
        )


def _remark(report: Report, sites: list[Site]) -> Remark:
    site = sites[report["tag"] or 0]
    notes = [f"inlined at line {site.caller.node.lineno} of {site.caller.source.name}()"] if site.caller else []
    if (blocker := report["blocker"]) and sites[blocker].node.lineno != site.node.lineno:
        notes.append(f"in the way: line {sites[blocker].node.lineno}, {_line(sites[blocker])}")
    if remedy := REMEDIES.get(report["code"] or ""):
        notes.append(f"to change that: {remedy}")
    if report["schedule"]:
        notes.append(f"schedule: {report['schedule']}")
    notes += [f"guard: {guard}" for guard in dict.fromkeys(report["guards"])]
    outcome = report["stages"], report["code"], report["reason"]
    return Remark(
        site.source.filename, site.node.lineno, _line(site), *outcome, notes, report["candidates"], report["plans"]
    )


def _line(site: Site) -> str:
    return site.source.lines[site.node.lineno - 1].strip()


def _section(remark: Remark) -> str:
    colour = "#2e9e5b" if remark.stages else "#d9822b"
    notes = "".join(f"<li>{escape(note)}</li>" for note in remark.notes)
    plans = "".join(_folded(f"Plan: {stage}", plan) for stage, plan in zip(remark.stages, remark.plans, strict=False))
    return (
        f'<div style="border-left:4px solid {colour};padding-left:1em;margin:1em 0">'
        f"<div>Line {remark.line}: <code>{escape(remark.source)}</code></div><div><b>{escape(remark.verdict)}</b></div>"
        f"<ul>{notes}</ul>{_chart(remark.candidates, colour)}{plans}</div>"
    )


def _chart(candidates: list[tuple[str, float, bool]], colour: str) -> str:
    if not candidates:
        return ""
    slowest = max(cycles for _, cycles, _ in candidates) or 1
    rows = "".join(
        f'<tr><td style="text-align:left">{escape(name)}</td><td><div style="height:0.8em;'
        f'width:{12 * cycles / slowest:.2f}em;background:{colour if is_chosen else "#999"}"></div></td></tr>'
        for name, cycles, is_chosen in candidates
    )
    return f"<details><summary>Candidates, in cycles an element</summary><table>{rows}</table></details>"


def _folded(title: str, text: str) -> str:
    return f"<details><summary>{escape(title)}</summary><pre>{escape(text)}</pre></details>"
