"""Counting a scan's failures into its figures. A stored scan can be counted again under a reviewer's marks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from feint.attacks.engine.records import Record
from feint.data.marks import Marks
from feint.data.metrics import interval, share
from feint.runs.folder import SUMMARY, RunFolder
from feint.runs.marking import mark_run
from feint.runs.scan.summary import Finding, GroupRate, Move, ScanSummary, read_scan
from feint.storage import read_json, write_json
from feint.tasks.summary import GateResult

UNCOUNTED = "uncounted.json"  # The summary before any failure is counted, with a finding for all that was measured.
EXAMPLES_SHOWN = 3
NAMED = 3  # A gate that fails names so many findings.


def recount(run: RunFolder, marks: Marks) -> ScanSummary:
    """Store a finished scan under these marks, whatever others it was under. The caller holds the folder's lock."""
    stored = read_scan(run.path)
    uncounted = ScanSummary.from_json(read_json(run.path / UNCOUNTED))
    mark_run(run, marks)
    summary = counted(uncounted, list(run.records()))
    summary = replace(summary, next_command=stored.next_command, next_reason=stored.next_reason)
    write_json(run.path / SUMMARY, summary.to_json())
    return summary


def counted(summary: ScanSummary, records: Sequence[Record]) -> ScanSummary:
    """The summary with the figures of these records. Whatever has no failure is no finding."""
    failures = [record for record in records if record.status == "fooled"]
    by_finding = _grouped(failures, "finding")
    findings = [
        _counted(one, by_finding[one.id], summary.has_classes) for one in summary.findings if one.id in by_finding
    ]
    findings.sort(key=lambda finding: (-finding.rate, -finding.worst_rate))
    drawn = Counter(record.attack for record in failures if record.details["kind_draw"])
    kinds = [
        replace(
            kind,
            failures=drawn[kind.kind],
            rate=share(drawn[kind.kind], kind.rows),
            rate_interval=interval(drawn[kind.kind], kind.rows),
        )
        for kind in summary.kinds
    ]
    return replace(
        summary,
        findings=findings,
        kinds=kinds,
        broken=len({record.id for record in failures if record.attack != "pairs"}),
        marked_invalid=len(records) - len(failures),
        gate=_gate(summary, findings),
    )


def _grouped(records: Iterable[Record], detail: str) -> dict[str, list[Record]]:
    members = defaultdict(list)
    for record in records:
        members[record.details.get(detail, "")].append(record)
    return members


def _rates(rows: int, worst_rows: int, records: Sequence[Record]) -> GroupRate:
    """The worst case is at least as bad as the typical one, though the two may be measured on other rows."""
    failures = sum(record.details["typical"] for record in records)
    worst_failures = len({record.id for record in records if "further" not in record.details})
    rate = share(failures, rows) or 0.0
    return GroupRate(
        rows=rows,
        failures=failures,
        rate=rate,
        rate_interval=interval(failures, rows),
        worst_rows=worst_rows,
        worst_failures=worst_failures,
        worst_rate=max(rate, share(worst_failures, worst_rows) or 0.0),
    )


def _counted(finding: Finding, records: Sequence[Record], has_classes: bool) -> Finding:
    by_group = _grouped(records, "group")
    # What honest users meet says the most, so the failures of searches stand in only where there is none of that.
    typical = [record for record in records if record.details["typical"]] or records
    moves = Counter((str(record.before), str(record.after)) for record in typical if has_classes)
    return replace(
        finding,
        **vars(_rates(finding.rows, finding.worst_rows, records)),
        moves=[Move(before, after, count) for (before, after), count in moves.most_common()],
        examples=_examples(records, Counter(record.after for record in typical)),
        by={name: _rates(group.rows, group.worst_rows, by_group[name]) for name, group in finding.by.items()},
    )


def _examples(records: Sequence[Record], wrong_answers: Counter[str | None]) -> list[Record]:
    """Typical failures of different rows, with the commonest wrong answer, small edits and short texts."""

    def rank(record: Record) -> tuple[bool, int, int, int]:
        return not record.details["typical"], -wrong_answers[record.after], len(record.edits), len(record.original)

    best_by_row: dict[str, Record] = {}
    for record in sorted(records, key=rank):
        best_by_row.setdefault(record.id, record)
    return list(best_by_row.values())[:EXAMPLES_SHOWN]


def _gate(summary: ScanSummary, findings: Sequence[Finding]) -> GateResult | None:
    if summary.max_rate is None:
        return None
    over = [finding for finding in findings if finding.rate > summary.max_rate]
    too_high = [f"{one.title} has a typical rate of {one.rate:.4g}, above {summary.max_rate:g}" for one in over[:NAMED]]
    too_high += [f"so have {len(over) - NAMED} more"] * (len(over) > NAMED)
    failures = [*too_high, *summary.faults]
    return GateResult(not failures, failures)
