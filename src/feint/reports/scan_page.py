"""The page of a scan."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from feint.attacks.engine.records import Record
from feint.reports import scan_wording
from feint.reports import wording as say
from feint.reports.listing import Entry, Fraction, WorstCase, listing, mark_key
from feint.reports.opening import REVIEW, Conclusion, Step, count
from feint.reports.pairs import MAX_PAIRS, Pair
from feint.reports.rendering import PAGE, link, write_page
from feint.reports.twins import Twin
from feint.reports.views import view_of
from feint.runs.folder import RunFolder
from feint.runs.marking import applied_marks, unmarked
from feint.runs.scan.summary import Finding, ScanSummary
from feint.seeds import digest

EXAMPLES_SHOWN = 2


def write_scan_page(run: RunFolder, summary: ScanSummary, twins: Sequence[Twin[ScanSummary]]) -> None:
    # A finding whose failures are all marked is not in the summary. They stay listed, so that they can be unmarked.
    failures: dict[str, list[Record]] = defaultdict(list, {finding.id: [] for finding in summary.findings})
    for record in sorted(run.records(), key=lambda record: record.status == "fooled"):
        failures[record.details["finding"]].append(unmarked(record))
    listed = _listed(failures)
    figures = {}
    for finding in summary.findings:
        figures[f"typical {finding.id}"] = Fraction(finding.failures, finding.rows)
        figures[f"worst {finding.id}"] = Fraction(finding.worst_failures, finding.worst_rows)
    entries = [
        _entry(record, summary, is_counted=f"typical {record.details['finding']}" in figures) for record in listed
    ]
    worst_cases = [_worst_case(finding, failures[finding.id]) for finding in summary.findings]
    write_page(
        run.path / PAGE,
        "scan.html",
        scan=summary,
        told=scan_wording,
        conclusion=scan_conclusion(summary),
        examples={
            finding.id: [scan_pair(record, summary) for record in finding.examples[:EXAMPLES_SHOWN]]
            for finding in summary.findings
        },
        explanation=explanation,
        descriptions={kind.kind: kind.description for kind in summary.kinds},
        twins={link(run.path, twin.run.path): twin for twin in twins},
        all_failures=sum(map(len, failures.values())),
        listing=listing(summary.model, entries, figures, applied_marks(run), worst_cases),
    )


def scan_conclusion(summary: ScanSummary) -> Conclusion:
    headline = scan_wording.conclusion(summary).removesuffix(".")
    next_step = Step(f"{summary.next_reason}:", summary.next_command)
    if not summary.findings:
        details = [*map(say.sentence, summary.faults), "That speaks for these rows and these kinds of change only."]
        return Conclusion(headline, "unsure" if summary.faults else "good", details, [next_step])
    first = summary.findings[0]
    kinds = (kind for kind in summary.kinds if kind.kind == first.kind and not first.variant)
    meaning = [f"“{kind.kind}”: {kind.description}" for kind in kinds]
    details = [*meaning, *explanation(first, summary)]
    if others := len(summary.findings) - 1:
        details.append(f"The scan has {count(others, 'more finding')}.")
    return Conclusion(headline, "bad", details, [REVIEW, next_step])


def explanation(finding: Finding, summary: ScanSummary) -> Iterator[str]:
    """How many rows failed and where they went, and then the cause, if one was confirmed."""
    if finding.failures:
        yield next(scan_wording.details(finding, summary)).removesuffix(", ...") + "."
    else:
        yield "No typical change of this kind broke the model: only a search did."
    yield from filter(None, (scan_wording.cause(finding), scan_wording.origin(finding)))


def scan_pair(record: Record, summary: ScanSummary) -> Pair:
    details = record.details
    notes = [details["finding"], "typical" if details["typical"] else "worst case"]
    if details["variant"] and details["finding"] == record.attack:
        notes[0] += f": {details['variant']}"
    if "group" in details:
        notes.append(f"{summary.by_column}: {details['group']}")
    pair = view_of(summary.task).pair(record)
    return replace(pair, group=details["finding"], kinds=[record.attack], note=" · ".join(notes))


def _listed(failures: dict[str, list[Record]]) -> list[Record]:
    """Each finding gets a fair share of the page, and spends it on typical failures first."""
    ranked = [sorted(records, key=lambda record: not record.details["typical"]) for records in failures.values()]
    in_turn = (record for turn in zip_longest(*ranked) for record in turn if record)
    rank = {name: number for number, name in enumerate(failures)}
    return sorted(islice(in_turn, MAX_PAIRS), key=lambda record: rank[record.details["finding"]])


def _entry(record: Record, summary: ScanSummary, is_counted: bool) -> Entry:
    finding = record.details["finding"]
    effect = {f"typical {finding}": Fraction(-1, 0)} if is_counted and record.details["typical"] else {}
    # One row may have many failures, so its id alone does not name one.
    anchor = f"{record.id}.{digest(finding, record.attacked)[:6]}"
    return Entry(scan_pair(record, summary), anchor, record, effect)


def _worst_case(finding: Finding, failures: Sequence[Record]) -> WorstCase:
    keys_by_row = defaultdict(list)
    for record in failures:
        if "further" not in record.details:
            keys_by_row[record.id].append(mark_key(record.original, record.attacked))
    return WorstCase(f"worst {finding.id}", f"typical {finding.id}", list(keys_by_row.values()))
