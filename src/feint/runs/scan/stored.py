"""Reading a finished scan's summary back. The types here are those of the keys that reports and comparisons use."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

import msgspec

from feint.attacks.referee import Record
from feint.data.pairs import Marks
from feint.errors import FeintError
from feint.runs.folder import SUMMARY, RunFolder
from feint.runs.scan.summary import counted
from feint.storage import read_json
from feint.tasks.manifest import NotTried, TaskName
from feint.tasks.summary import Figures

UNCOUNTED = "uncounted.json"
# These get such values in the summary of an earlier version.
LATER_KEYS: Figures = {"trainable": False, "languages": [], "by_language": {}, "not_tried": {}}
LATER_KEYS |= dict.fromkeys(["observed", "coverage", "floor", "max_affected", "gated_kinds", "usage"])
LATER_KEYS_OF_A_FINDING: Figures = {"tried": None, "floor_failures": 0, "seen": None, "by_language": {}}
Interval = tuple[float, float] | None


class _Rate(TypedDict):
    rows: int
    failures: int
    rate: float | None
    rate_interval: Interval


class _Kind(_Rate):
    kind: str
    description: str
    changed: int


class _Move(TypedDict):
    before: str
    after: str
    count: int


class _Origin(TypedDict):
    label: str
    class_share: float
    other_share: float


class _Evidence(TypedDict):
    added: bool
    rows: int
    failures: int
    control_failures: int
    origin: _Origin | None


class _Finding(TypedDict):
    id: str
    kind: str
    variant: str | None
    title: str
    rows: int
    tried: int | None
    failures: int
    floor_failures: int
    rate: float
    rate_interval: Interval
    worst_rows: int
    worst_failures: int
    worst_rate: float
    seen: float | None
    may_change_label: bool
    moves: list[_Move]
    cause: str | None
    evidence: _Evidence | None
    examples: list[Figures]
    by: dict[str, _Rate]
    by_language: dict[str, _Rate]


class _Phrase(TypedDict):
    text: str
    seen: float
    asked: int | None
    changed_rows: int | None


class _Effects(TypedDict):
    asked: int
    mended: int | None
    broken: int | None


class _ObservedKind(_Effects):
    kind: str
    seen: float
    changed: float
    changed_rows: int
    lines: list[_Phrase]
    examples: list[Figures]


class _Observed(_Effects):
    source: str
    rows: int
    rows_in_data: int
    untidy: int
    measured_rows: int
    is_tidy: bool
    affected: float | None
    affected_interval: Interval
    looked_for: list[str]
    kinds: list[_ObservedKind]
    doubtful: list[_Phrase]
    faults: list[str]


class _Floor(TypedDict):
    rows: int
    failures: int
    rate: float
    interval: Interval


class _Accuracy(TypedDict):
    examples: int
    clean_accuracy: float | None


class _Summary(_Accuracy):
    task: TaskName
    model: str
    data: str
    labelled: bool
    observed: _Observed | None
    findings: list[_Finding]
    next_command: str
    next_reason: str
    rows_in_data: int
    right: int
    broken: int
    kinds: list[_Kind]
    gated_kinds: list[str] | None
    skipped_kinds: dict[str, str]
    marked_invalid: int
    by_column: str | None
    by: dict[str, _Accuracy]
    languages: list[str]
    by_language: dict[str, _Accuracy]
    not_tried: NotTried
    queries: int
    warnings: list[str]
    faults: list[str]
    coverage: float | None
    floor: _Floor | None


def read_scan(folder: Path, marks: Marks | None = None) -> Figures:
    """The summary of the finished scan in a folder: as it is stored, or under other marks."""
    run = RunFolder(folder, marks)
    if not run.is_scan:
        raise FeintError(f"{folder}: holds no scan; make one with `feint scan MODEL DATA --out {folder}`")
    if not run.is_finished:
        raise FeintError(f"{folder}: the scan is unfinished; run its command again to resume it")
    with _naming_damage(folder / SUMMARY):
        summary = _checked(_with_later_keys(read_json(folder / SUMMARY))) | run.last_command()
    if marks is None:
        return summary
    kept = {key: summary[key] for key in ("next_command", "next_reason", "seconds", "usage")}
    with _naming_damage(folder / UNCOUNTED):
        return _checked(counted(_with_later_keys(read_json(folder / UNCOUNTED)), list(run.records())) | kept)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except FeintError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FeintError(f"{path}: damaged ({cause}); run the scan's command again") from error


def _with_later_keys(stored: Figures) -> Figures:
    findings = [LATER_KEYS_OF_A_FINDING | finding for finding in stored["findings"]]
    kinds = [{"floor_failures": 0} | kind for kind in stored["kinds"]]
    return LATER_KEYS | stored | {"findings": findings, "kinds": kinds}


def _checked(summary: Figures) -> Figures:
    msgspec.convert(summary, _Summary)
    observed = summary["observed"] or {"affected": None, "kinds": []}
    if observed["affected"] and not (observed["kinds"] and observed["affected_interval"]):
        raise ValueError("the affected share has no kinds, or no interval")
    for part in (*summary["findings"], *observed["kinds"]):
        for example in part["examples"]:
            Record.from_json(example)
    return summary
