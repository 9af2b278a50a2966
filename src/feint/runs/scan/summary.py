"""What a scan found, as its `summary.json` stores it, and how that is counted from its records.

A row fails when the model had it right and an edit turns it wrong. Without labels, any changed answer is a failure.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import median_low
from typing import Any

import msgspec

from feint.attacks.engine.records import Record
from feint.data.metrics import interval, share
from feint.data.pairs import Marks
from feint.errors import FeintError
from feint.models.endpoint.settings import Usage
from feint.runs.folder import SUMMARY, RunFolder
from feint.runs.marking import MarkedRun, mark_run
from feint.storage import read_json, write_json
from feint.tasks.manifest import NotTried
from feint.tasks.summary import Floor, GateResult, Interval

UNCOUNTED = "uncounted.json"  # The summary before any failure is counted, with a finding for all that was measured.
EXAMPLES_SHOWN = 3
FEWEST_ROWS = 10  # No gate passes on fewer right rows than this, or on fewer observed ones.
LOUDEST_NOISE = 0.2  # Under more random answers than this, no observed share can be told.
NAMED = 3  # A gate that fails names so many findings.


@dataclass(frozen=True)
class Move:
    """So many of a finding's failures went from one class to another."""

    before: str
    after: str
    count: int


@dataclass(frozen=True)
class Origin:
    """How a cause is spread over the training rows, which is where the model learned it."""

    label: str
    class_share: float  # The share of that class's rows that hold the cause.
    other_share: float  # The share of all other rows that hold it.
    class_rows: int
    other_rows: int


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The control that confirmed a cause, on rows that did not suggest it."""

    added: bool  # The edit brings the cause into the text. Otherwise the cause is a word that the edit changes.
    rows: int
    failures: int  # So many of the rows fail with the whole edit,
    control_failures: int  # and so many with the cause left out of it.
    p_value: float
    origin: Origin | None = None  # It needs `--train`.


@dataclass(frozen=True, kw_only=True)
class GroupRate:
    """A finding's rates among the rows of one language, or with one value in the `--by` column."""

    rows: int
    failures: int = 0
    rate: float = 0.0
    rate_interval: Interval = None
    worst_rows: int = 0
    worst_failures: int = 0
    worst_rate: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One way in which the model breaks: a kind of variation, or one variant of it that behaves unlike the rest."""

    id: str  # Each of its records has this as `details["finding"]`.
    kind: str
    variant: str | None  # None stands for all of the kind's variants that have no finding of their own.
    title: str  # What is done to a text, in plain words. It may quote the user's own text.
    rate: float = 0.0  # The typical rate: `failures` of `rows` right answers were turned wrong by one seeded draw.
    rate_interval: Interval = None
    failures: int = 0
    rows: int
    changed: int  # The draw changed so many of the rows. It had nothing to change in the others.
    tried: int | None = None  # A planting found something to plant on so many of the rows. Any other kind tried all.
    floor_failures: int = 0  # So many failures are put down to a model that answers at random, and do not count.
    worst_rate: float = 0.0  # The share of right answers that any try turned wrong. A longer search may find more.
    worst_failures: int = 0
    worst_rows: int
    seen: float | None = None  # The share of the real rows that are written so, where Feint can tell.
    adds_sentence: bool
    may_change_label: bool
    moves: list[Move] = field(default_factory=list)  # The commonest come first. A reader has none.
    cause: str | None  # The words that matter, if a control has confirmed them.
    evidence: Evidence | None
    examples: list[Record] = field(default_factory=list)
    by: dict[str, GroupRate] = field(default_factory=dict)
    by_language: dict[str, GroupRate] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class TriedKind:
    """A kind that was tried, whether or not it broke anything."""

    kind: str
    description: str
    rows: int
    changed: int
    failures: int = 0
    floor_failures: int = 0
    rate: float | None = None  # A kind that changed no row has none.
    rate_interval: Interval = None


@dataclass(frozen=True, kw_only=True)
class GroupAccuracy:
    """The rows of one language, or with one value in the `--by` column."""

    examples: int
    clean_accuracy: float | None
    clean_accuracy_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Phrase:
    """Some text that recurs across the real rows. A doubtful one is taken out of a few of them."""

    text: str
    seen: float
    asked: int | None = None
    changed_rows: int | None = None


@dataclass(frozen=True, kw_only=True)
class ObservedKind:
    """One thing that real rows hold, and that is no part of their meaning."""

    kind: str
    seen: float  # The share of all rows that have it,
    changed: float  # and the share of all rows whose answer hangs on it.
    asked: int  # The model was asked about so many of the rows that have it, and so many of those changed.
    changed_rows: int
    mended: int | None  # Of the changed rows with labels, tidying made so many right, and so many wrong.
    broken: int | None
    lines: list[Phrase]  # Those of `template`.
    examples: list[Record]  # Rows whose answer changed, if any did. `attacked` is the tidied text.


@dataclass(frozen=True, kw_only=True)
class Observed:
    """What happens to the real rows today."""

    source: str
    rows: int  # So many were read, of the `rows_in_data`,
    rows_in_data: int
    untidy: int  # so many of them hold something to undo,
    asked: int  # and the model answered so many of those.
    measured_rows: int  # Those are the untidy ones of so many rows, on which the shares of changes rest.
    is_tidy: bool  # The rows show too little to lead the report, or to rank the findings.
    affected: float | None  # The share of all rows whose answer changes when all is undone.
    affected_interval: Interval
    mended: int | None
    broken: int | None
    looked_for: list[str]
    kinds: list[ObservedKind]  # Those that were seen. The one that changes most answers comes first.
    doubtful: list[Phrase]  # These may be the message itself, and so count only where `--kinds` names `phrase`.
    faults: list[str]  # With any of these, `--max-affected` does not pass.


@dataclass(frozen=True, kw_only=True)
class ScanSummary:
    task: str
    model: str
    data: str
    labelled: bool
    has_classes: bool = True  # A reader has none.
    trainable: bool = False  # `feint harden` can train this model.
    observed: Observed | None = None  # A scan by an earlier version has none.
    findings: list[Finding]  # The likeliest harm comes first or, where the rows are tidy, the highest typical rate.
    next_command: str = ""
    next_reason: str = ""  # What that command is for, as one sentence.
    examples: int  # The rows that were scored, of the `rows_in_data`.
    rows_in_data: int
    right: int  # The model had so many of them right, and only those are varied.
    broken: int = 0  # So many of those have a failure.
    errors: int
    clean_accuracy: float | None  # It is None without labels.
    clean_accuracy_interval: Interval
    kinds: list[TriedKind]
    skipped_kinds: dict[str, str]  # The kinds that were not tried, each with the reason.
    marked_invalid: int = 0  # So many failures are left out of every figure, since `--marks` names them.
    by_column: str | None
    by: dict[str, GroupAccuracy]
    languages: list[str] = field(default_factory=list)  # The codes of the data's, commonest first.
    by_language: dict[str, GroupAccuracy] = field(default_factory=dict)  # Empty unless the rows have several.
    not_tried: NotTried = field(default_factory=dict)
    queries: int
    budget: int
    warnings: list[str]
    faults: list[str] = field(default_factory=list)  # With any of these warnings, no gate passes.
    coverage: float | None = None  # The share of the right rows in whose language any of the kinds can work.
    floor: Floor | None = None  # A model has one if it answers at random.
    max_rate: float | None = None
    max_affected: float | None = None
    gated_kinds: list[str] | None = None
    seconds: float = 0.0
    usage: Usage | None = None  # What the last command sent to endpoints.
    gate: GateResult | None = None

    def is_gated(self, finding: Finding) -> bool:
        return not finding.may_change_label if self.gated_kinds is None else finding.kind in self.gated_kinds

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        owners: list[Any] = [*self.findings, *(self.observed.kinds if self.observed else ())]
        for stored_owner, owner in zip(_having_examples(stored), owners, strict=True):
            stored_owner["examples"] = [record.to_json() for record in owner.examples]
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ScanSummary":
        stored = deepcopy(stored)
        for owner in _having_examples(stored):
            owner["examples"] = [*map(Record.from_json, owner["examples"])]
        return msgspec.convert(stored, cls)


def _having_examples(stored: dict[str, Any]) -> list[dict[str, Any]]:
    return [*stored["findings"], *(stored.get("observed") or {}).get("kinds", ())]


def read_scan(folder: Path) -> ScanSummary:
    """The summary of the finished scan in a folder."""
    run = RunFolder(folder)
    if not run.is_scan:
        raise FeintError(f"{folder}: holds no scan; make one with `feint scan MODEL DATA --out {folder}`")
    if not (folder / SUMMARY).exists():
        raise FeintError(f"{folder}: the scan is unfinished; run its command again to resume it")
    try:
        return ScanSummary.from_json(read_json(folder / SUMMARY))
    except (KeyError, TypeError, msgspec.ValidationError) as error:
        raise FeintError(f"{folder / SUMMARY}: damaged ({error}); run the scan's command again") from error


def recount(run: RunFolder, marks: Marks) -> ScanSummary:
    """Store a finished scan under these marks, whatever others it was under. The caller holds the folder's lock."""
    summary = under_marks(run, marks)
    mark_run(run, marks)
    write_json(run.path / SUMMARY, summary.to_json())
    return summary


def under_marks(run: RunFolder, marks: Marks) -> ScanSummary:
    stored, uncounted = read_scan(run.path), ScanSummary.from_json(read_json(run.path / UNCOUNTED))
    summary = counted(uncounted, list(MarkedRun(run, marks).records()))
    return replace(summary, next_command=stored.next_command, next_reason=stored.next_reason)


def counted(summary: ScanSummary, records: Sequence[Record]) -> ScanSummary:
    """The summary with the figures of these records. Whatever has no failure is no finding."""
    failures = [record for record in records if record.status == "fooled"]
    by_finding = _grouped(failures, lambda record: record.details["finding"])
    findings = [
        _counted(one, by_finding[one.id], summary.has_classes) for one in summary.findings if one.id in by_finding
    ]
    findings.sort(key=lambda finding: (-finding.rate, -finding.worst_rate))
    if summary.observed and not summary.observed.is_tidy:
        findings.sort(key=_likely_harm, reverse=True)
    drawn = Counter(record.attack for record in failures if record.details["kind_draw"])
    kinds = [
        replace(
            kind,
            failures=drawn[kind.kind],
            rate=share(max(0, drawn[kind.kind] - kind.floor_failures), kind.rows),
            rate_interval=interval(max(0, drawn[kind.kind] - kind.floor_failures), kind.rows),
        )
        if kind.changed
        else kind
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


def _likely_harm(finding: Finding) -> tuple[float, bool]:
    """What cannot be counted in the rows stands between what occurs in them and what does not."""
    return finding.rate * (finding.seen or 0), finding.seen is None and finding.rate > 0


def _grouped(records: Iterable[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    members = defaultdict(list)
    for record in records:
        members[key(record)].append(record)
    return members


def _rates(rows: int, worst_rows: int, records: Sequence[Record], floor_failures: int = 0) -> GroupRate:
    """The worst case is at least as bad as the typical one, though the two may be measured on other rows."""
    failures = sum(record.details["typical"] for record in records)
    worst_failures = len({record.id for record in records if "further" not in record.details})
    excess = max(0, failures - floor_failures)
    rate = share(excess, rows) or 0.0
    return GroupRate(
        rows=rows,
        failures=failures,
        rate=rate,
        rate_interval=interval(excess, rows),
        worst_rows=worst_rows,
        worst_failures=worst_failures,
        worst_rate=max(rate, share(worst_failures - floor_failures, worst_rows) or 0.0),
    )


def _counted(finding: Finding, records: Sequence[Record], has_classes: bool) -> Finding:
    def by(groups: dict[str, GroupRate], key: Callable[[Record], str]) -> dict[str, GroupRate]:
        members = _grouped(records, key)
        return {name: _rates(group.rows, group.worst_rows, members[name]) for name, group in groups.items()}

    # What honest users meet says the most, so the failures of searches stand in only where there is none of that.
    typical = [record for record in records if record.details["typical"]] or records
    moves = Counter((str(record.before), str(record.after)) for record in typical if has_classes)
    return replace(
        finding,
        **vars(_rates(finding.rows, finding.worst_rows, records, finding.floor_failures)),
        moves=[Move(before, after, count) for (before, after), count in moves.most_common()],
        examples=typical_examples(records),
        by=by(finding.by, lambda record: record.details.get("group", "")),
        by_language=by(finding.by_language, lambda record: record.language),
    )


def typical_examples(records: Sequence[Record]) -> list[Record]:
    """Those of different rows, with the commonest new answer, and with texts of the usual length."""
    typical = [record for record in records if record.details.get("typical", True)] or records
    answers = Counter(record.after for record in typical)
    length = median_low([len(record.original) for record in typical] or [0])

    def rank(record: Record) -> tuple[bool, int, int]:
        return not record.details.get("typical", True), -answers[record.after], abs(len(record.original) - length)

    best_by_row: dict[str, Record] = {}
    for record in sorted(records, key=rank):
        best_by_row.setdefault(record.id, record)
    return list(best_by_row.values())[:EXAMPLES_SHOWN]


def _gate(summary: ScanSummary, findings: Sequence[Finding]) -> GateResult | None:
    if summary.max_rate is None and summary.max_affected is None:
        return None
    failures = [*summary.faults, *_too_many_affected(summary), *_too_high_rates(summary, findings)]
    return GateResult(not failures, failures)


def _too_many_affected(summary: ScanSummary) -> Iterator[str]:
    observed, limit = summary.observed, summary.max_affected
    if observed is None or limit is None:
        return
    yield from observed.faults
    if (observed.affected or 0) > limit:
        yield f"{observed.affected:.4g} of the rows get another answer when they are tidied, above {limit:g}"
    elif summary.floor and summary.floor.rate > min(limit, LOUDEST_NOISE):
        yield f"the model changes {summary.floor.rate:.4g} of its answers at random, which hides a share of {limit:g}"


def _too_high_rates(summary: ScanSummary, findings: Sequence[Finding]) -> list[str]:
    if summary.max_rate is None:
        return []
    gated = [one for one in findings if summary.is_gated(one)]
    # A row that the kind could not be tried on is no evidence that the model holds.
    rates = [
        (one, one.rate * one.rows / one.tried if one.tried and one.tried < one.rows else one.rate) for one in gated
    ]
    over = [(one, rate) for one, rate in rates if rate > summary.max_rate]
    too_high = [
        f"{one.title} has a typical rate of {rate:.4g}{' where it was tried' * (rate != one.rate)}, "
        f"above {summary.max_rate:g}"
        for one, rate in over[:NAMED]
    ]
    return too_high + [f"so have {len(over) - NAMED} more"] * (len(over) > NAMED)
