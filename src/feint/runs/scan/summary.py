"""What a scan found, as its `summary.json` stores it and `--json` prints it.

A row fails when the model had it right and an edit turns it wrong. Without labels, any changed answer is a failure.
"""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from feint.attacks.engine.records import Record
from feint.errors import FeintError
from feint.runs.folder import SUMMARY, RunFolder
from feint.storage import read_json
from feint.tasks.summary import GateResult, Interval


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
    """A finding's rates among the rows that have one value in the `--by` column."""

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
    worst_rate: float = 0.0  # The share of right answers that any try turned wrong. A longer search may find more.
    worst_failures: int = 0
    worst_rows: int
    adds_sentence: bool
    may_change_label: bool
    moves: list[Move] = field(default_factory=list)  # The commonest come first. A reader has none.
    cause: str | None  # The words that matter, if a control has confirmed them.
    evidence: Evidence | None
    examples: list[Record] = field(default_factory=list)
    by: dict[str, GroupRate] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class TriedKind:
    """A kind that was tried, whether or not it broke anything."""

    kind: str
    description: str
    rows: int
    changed: int
    failures: int = 0
    rate: float | None = None
    rate_interval: Interval = None


@dataclass(frozen=True, kw_only=True)
class GroupAccuracy:
    """The rows that have one value in the `--by` column."""

    examples: int
    clean_accuracy: float | None
    clean_accuracy_interval: Interval


@dataclass(frozen=True, kw_only=True)
class ScanSummary:
    task: str
    model: str
    data: str
    labelled: bool
    has_classes: bool = True  # A reader has none.
    findings: list[Finding]  # The highest typical rate comes first.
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
    queries: int
    budget: int
    warnings: list[str]
    faults: list[str] = field(default_factory=list)  # With any of these warnings, no gate passes.
    max_rate: float | None = None
    seconds: float = 0.0
    gate: GateResult | None = None

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        for stored_finding, finding in zip(stored["findings"], self.findings, strict=True):
            stored_finding["examples"] = [record.to_json() for record in finding.examples]
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "ScanSummary":
        findings = [
            {**finding, "examples": [*map(Record.from_json, finding["examples"])]} for finding in stored["findings"]
        ]
        return msgspec.convert({**stored, "findings": findings}, cls)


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
