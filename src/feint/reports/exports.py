"""A run for other programs: Markdown for a pull request, and CSV for a spreadsheet."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from feint.attacks.engine.records import Record
from feint.data.writing import write_csv
from feint.escaping import printable
from feint.reports import scan_wording
from feint.reports import wording as say
from feint.reports.pairs import smallest_failures
from feint.reports.views import view_of
from feint.runs.comparison import Comparison
from feint.runs.scan.summary import ScanSummary
from feint.storage import write_text
from feint.tasks.summary import GateResult, Summary

COLUMNS = ("id", "status", "gold", "before", "after", "original", "attacked", "queries", "stopped")
FAILURES_SHOWN, LONGEST_TEXT = 5, 300


def literal(value: object) -> str:
    """Users' text as a code span, in which Markdown makes no link, mention, tag or table cell of it."""
    text = printable(" ".join(str(value).split()))
    text = text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
    fence = "`" * (1 + max(map(len, re.findall(r"`+", text)), default=0))
    return f"{fence} {text.replace('|', '∣')} {fence}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = (headings, ["---"] * len(headings), *rows)
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _notices(gate: GateResult | None, warnings: Iterable[str]) -> list[str]:
    verdict = [f"**{say.gate(gate)}**", *(f"- {literal(reason)}" for reason in gate.failures)] if gate else []
    return [*verdict, *(f"> Warning: {literal(message)}" for message in warnings)]


def _by_table(groups: say.Table) -> str:
    (column, *headings), rows = groups
    if not rows:
        return ""
    return _table((literal(column), *headings), ((literal(value), *figures) for value, *figures in rows))


def write_attack_summary(path: Path, summary: Summary, records: Iterable[Record]) -> None:
    view = view_of(summary.task)
    figures = [*say.accuracies(summary), *view.compared_figures(summary)]
    for stage in summary.stages:
        figures.append(say.share_figure(f"after {stage.attack}", stage.robust_accuracy, stage.robust_accuracy_interval))
    _, classes = say.weakest(summary.per_class, lambda row: row.robust_accuracy)
    failures = [
        [literal(cell) for cell in (f"{record.before} → {record.after}", *view.failure(record))]
        for record in smallest_failures(records, FAILURES_SHOWN)
    ]
    parts = [
        f"### Feint: {summary.attack} attack on {literal(summary.model)}, {summary.examples} examples",
        *_notices(summary.gate, summary.warnings),
        _table(("", "Value (95% interval)"), ((row.name[0].upper() + row.name[1:], row) for row in figures)),
        _table(
            ("Class", "Examples", "Clean", "Robust"),
            (
                (literal(name), row.examples, say.percent(row.clean_accuracy), say.percent(row.robust_accuracy))
                for name, row in classes
            ),
        ),
        _by_table(say.groups(summary)),
        _table(("Output", "Input", "Attack"), failures) if failures else "",
    ]
    write_text(path, "\n\n".join(filter(None, parts)) + "\n")


def write_comparison_summary(path: Path, comparison: Comparison) -> None:
    a, b = comparison.a, comparison.b
    changes = say.change(comparison.clean), say.change(comparison.robust)
    rows = zip(("Clean", "Robust"), say.accuracies(a), say.accuracies(b), changes, strict=False)
    parts = [
        f"### Feint: {a.attack} attack, {a.examples} examples",
        *_notices(comparison.gate, comparison.all_warnings),
        _table(("Accuracy", f"A: {literal(a.model)}", f"B: {literal(b.model)}", "Change"), rows),
        _by_table(say.compared_groups(comparison)),
        say.verdict(comparison),
    ]
    write_text(path, "\n\n".join(filter(None, parts)) + "\n")


def write_scan_summary(path: Path, summary: ScanSummary) -> None:
    view = view_of(summary.task)
    headings, rows = scan_wording.findings_table(summary)
    findings = [(literal(title), *rates, cause and literal(cause)) for title, *rates, cause in rows]
    failures = [
        [literal(cell) for cell in (f"{record.before} → {record.after}", *view.failure(record))]
        for finding in summary.findings[:FAILURES_SHOWN]
        for record in finding.examples[:1]
    ]
    tables = [
        _table([say.capitalised(heading) for heading in headings], findings),
        "\n".join(f"- {line}" for line in scan_wording.legend(summary)),
        _table(("Output", "Input", "Change"), failures),
    ]
    parts = [
        f"### Feint: scan of {literal(summary.model)}, {scan_wording.scope(summary)}",
        literal(scan_wording.conclusion(summary)),
        *_notices(summary.gate, summary.warnings),
        *(tables if findings else ()),
        "\n".join(f"- {literal(line)}" for line in scan_wording.other_kinds(summary)),
        f"{summary.next_reason}: {literal(summary.next_command)}",
    ]
    write_text(path, "\n\n".join(filter(None, parts)) + "\n")


def write_results(path: Path, records: Iterable[Record], details: Sequence[str] = ()) -> None:
    """`details` names the entries of each record's details that get a column too."""

    def row(record: Record) -> dict[str, Any]:
        other_text = next(iter(record.inputs.values()), None)  # This is a question, or the other text of a pair.
        cells = {name: vars(record)[name] for name in COLUMNS} | {name: record.details.get(name) for name in details}
        return {**cells, "kinds": ", ".join(record.kinds), "other_text": other_text}

    write_csv(path, [*COLUMNS, "kinds", "other_text", *details], map(row, records))
