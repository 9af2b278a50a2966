"""A scan's findings in plain words."""

from collections.abc import Iterator

from feint.attacks.engine.records import Record
from feint.reports import wording as say
from feint.runs.scan.summary import Finding, ScanSummary

TOLD_IN_FULL, IN_THE_TABLE, MOVES_TOLD, EXAMPLES_TOLD, FINDINGS_BY_GROUP = 3, 12, 3, 2, 3
CONTEXT = 70  # An example shows so many characters on either side of its edits.


def _answers(summary: ScanSummary) -> str:
    return "right answers" if summary.labelled else "answers"


def scope(summary: ScanSummary) -> str:
    rows = f"{summary.examples:,} of {summary.rows_in_data:,}" if summary.examples < summary.rows_in_data else None
    accuracy = f"{say.percent(summary.clean_accuracy)} right as they are" if summary.labelled else "without labels"
    return (
        f"{rows or f'{summary.examples:,}'} rows, {accuracy}; {len(summary.kinds)} kinds, {summary.queries:,} queries"
    )


def conclusion(summary: ScanSummary) -> str:
    if not summary.findings:
        doubt = ", but see the warnings" * bool(summary.faults)
        return f"Nothing that was tried broke any of the {summary.right:,} {_answers(summary)}{doubt}."
    first = summary.findings[0]
    if not first.failures:
        return f"No typical change broke the model. A search broke {summary.broken:,} of its {_answers(summary)}."
    share = f"{say.percent(first.rate)} of the model's {_answers(summary)}"
    effect = f"turns {share} wrong" if summary.labelled else f"changes {share}"
    return f"The commonest failure: {first.title} {effect}."


def findings_table(summary: ScanSummary) -> say.Table:
    rows = [
        (
            f"{number}. {finding.title}",
            say.percent(finding.rate),
            say.span(finding.rate_interval),
            say.percent(finding.worst_rate),
            _named_cause(finding),
        )
        for number, finding in enumerate(summary.findings[:IN_THE_TABLE], 1)
    ]
    return say.Table(("finding", "typical", "95% interval", "worst case", "cause"), rows)


def _named_cause(finding: Finding) -> str:
    """A cause is either what the change brings in or what it takes away, and a bare word would not say which."""
    if finding.cause is None:
        return ""
    return f"changing {finding.cause}" if finding.evidence and not finding.evidence.added else finding.cause


def legend(summary: ScanSummary) -> Iterator[str]:
    if (more := len(summary.findings) - IN_THE_TABLE) > 0:
        yield f"The report has {more} more."
    effect = (
        "right answers that one such change turns wrong" if summary.labelled else "answers that one such change alters"
    )
    yield f"typical: the share of {effect}, as honest users would meet it."
    yield "worst case: the share that a short search broke. A longer one may break more."


def details(finding: Finding, summary: ScanSummary) -> Iterator[str]:
    yield f"{finding.failures:,} of {finding.rows:,} {_answers(summary)} failed{_moves(finding)}"
    for record in finding.examples[:EXAMPLES_TOLD]:
        before, after = _excerpts(record)
        yield f"  {before}  [{record.before or 'no answer'}]"
        yield f"→ {after}  [{record.after or 'no answer'}]{'' if record.details['typical'] else '  (another try)'}"
    yield from filter(None, (cause(finding), origin(finding)))
    if finding.may_change_label:
        yield f"This kind can change the true label. If it does for you, pass --skip {finding.kind}."


def _moves(finding: Finding) -> str:
    """With many classes, most failures often end in one of them, which no single move would show."""
    if not finding.failures or not finding.moves:
        return ""
    arrivals = {
        move.after: sum(one.count for one in finding.moves if one.after == move.after) for move in finding.moves
    }
    commonest = max(arrivals, key=arrivals.__getitem__)
    if len(finding.moves) > MOVES_TOLD and 2 * arrivals[commonest] > finding.failures:
        return f"; {arrivals[commonest]:,} of them became {commonest}"
    moves = (f"{move.before} → {move.after} ({move.count:,})" for move in finding.moves[:MOVES_TOLD])
    return ": " + ", ".join(moves) + ", ..." * (len(finding.moves) > MOVES_TOLD)


def _excerpts(record: Record) -> tuple[str, str]:
    """Both texts from a little before the first edit, and for no longer than a terminal shows well."""
    start = max(0, record.edits[0].start - CONTEXT)
    length = 2 * CONTEXT + min(3 * CONTEXT, len(record.edits[0].replacement))
    before, after = (
        "…" * (start > 0) + text[start : start + length].replace("\n", " ↵ ") + "…" * (len(text) > start + length)
        for text in (record.original, record.attacked or "")
    )
    return before, after


def cause(finding: Finding) -> str | None:
    if not (evidence := finding.evidence):
        return None
    subject = f'"{finding.cause}"' if evidence.added else f'changing "{finding.cause}"'
    return (
        f"Cause: {subject}. On {evidence.rows:,} other rows, {evidence.failures:,} fail with it and "
        f"{evidence.control_failures:,} without."
    )


def origin(finding: Finding) -> str | None:
    if not finding.evidence or not (found := finding.evidence.origin):
        return None
    if not found.class_share and not found.other_share:
        return f'"{finding.cause}" stands in no training row.'
    return (
        f'"{finding.cause}" stands in {say.percent(found.class_share)} of the training rows of {found.label}, '
        f"and in {say.percent(found.other_share)} of the others."
    )


def groups_table(summary: ScanSummary) -> say.Table:
    """The typical rates of the first findings, for each value of the `--by` column."""
    findings = summary.findings[:FINDINGS_BY_GROUP]

    def rate(finding: Finding, name: str) -> str:
        group = finding.by.get(name)
        return f"{say.percent(group.rate)} of {group.rows:,}" if group and group.rows else "n/a"

    rows = [
        (name, group.examples, say.percent(group.clean_accuracy), *(rate(finding, name) for finding in findings))
        for name, group in summary.by.items()
    ]
    numbers = (f"finding {number}" for number in range(1, len(findings) + 1))
    return say.Table((str(summary.by_column), "rows", "right", *numbers), rows)


def other_kinds(summary: ScanSummary) -> Iterator[str]:
    """What became of the kinds that have no finding."""
    found = {finding.kind for finding in summary.findings}
    if harmless := [kind.kind for kind in summary.kinds if kind.changed and kind.kind not in found]:
        yield f"no failure found: {', '.join(harmless)}"
    if idle := [kind.kind for kind in summary.kinds if kind.rows and not kind.changed and kind.kind not in found]:
        yield f"nothing to change in the rows tried: {', '.join(idle)}"
    if unreached := [kind.kind for kind in summary.kinds if not kind.rows and kind.kind not in found]:
        yield f"not reached within the budget: {', '.join(unreached)}"
    for reason in dict.fromkeys(summary.skipped_kinds.values()):
        yield f"skipped: {', '.join(kind for kind, why in summary.skipped_kinds.items() if why == reason)} ({reason})"
    if summary.marked_invalid:
        yield f"{summary.marked_invalid} failure(s) are marked invalid, and do not count"
