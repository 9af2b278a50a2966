"""What the runs return, and `feint.report`, which opens a stored one.

What only a scan needs is imported where it is used, so that an attack starts sooner.
"""

import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Self

from feint.attacks.referee import Record
from feint.data.pairs import Marks, read_marks
from feint.errors import FeintError
from feint.options import catalogue as option
from feint.options.declaring import Option, public
from feint.progress import note
from feint.reports import publish, run_document
from feint.reports.document import Document, estimate_document
from feint.reports.renderers import notebook_html
from feint.reports.scan import finding_document, scan_document
from feint.runs.folder import MANIFEST, SUMMARY, RunFolder
from feint.storage import LOCK, PathLike, locked, require_unused

RECORD_COLUMNS = [field.name for field in fields(Record)]
FINDING_COLUMNS = "kind variant title rate rate_interval worst_rate cause failures rows moves examples".split()


def frame(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None) -> Any:
    try:
        import pandas  # type: ignore[import-untyped,unused-ignore]
    except ModuleNotFoundError as error:
        raise FeintError("to_frame: needs pandas; install it with `pip install pandas`") from error
    return pandas.DataFrame(list(rows), columns=columns)


def _opened(folder: PathLike) -> RunFolder:
    """A run's own folder object is kept, since a temporary folder lasts only as long as that does."""
    run = folder if isinstance(folder, RunFolder) else RunFolder(Path(folder))
    if not run.exists:
        raise FeintError(f"{run.path}: is no run folder: it has no {MANIFEST}")
    return run


class Report:
    """The outcome of an attack. Every key of its `summary` is also an attribute, as in `report.robust_accuracy`.

    Args:
        folder: The folder of a saved run.

    Example:
        >>> feint.Report("runs/before").robust_accuracy
    """

    def __init__(self, folder: PathLike) -> None:
        self._run = _opened(folder)
        self.folder = self._run.path
        self.summary: dict[str, Any] = self._run.summary()

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("summary", ()):
            return self.summary[name]
        raise AttributeError(name)

    def __repr__(self) -> str:
        shown = ("attack", "examples", "clean_accuracy", "robust_accuracy")
        return f"Report({', '.join(f'{key}={self.summary[key]!r}' for key in shown)})"

    def results(self) -> Iterator[dict[str, Any]]:
        """Go through what became of each example.

        Returns:
            The lines of `results.jsonl`, as mappings.
        """
        return (record.to_json() for record in self._run.records())

    def _repr_html_(self) -> str:
        return notebook_html(run_document({**self.summary, "out": self.folder}, self._run.records()))

    def to_frame(self) -> Any:
        """Put what became of each example into a data frame. This needs pandas.

        Returns:
            One row for each line of `results.jsonl`, with its keys as columns.
        """
        return frame(self.results(), RECORD_COLUMNS)

    def save(self, folder: PathLike) -> Path:
        """Copy the run, with its `report.html`, to another folder.

        Args:
            folder: A new or empty folder.

        Returns:
            That folder.
        """
        return report(self, out=folder).folder


class ScanReport(Report):
    """The outcome of a scan. Every key of its `summary` is also an attribute, as in `report.findings`."""

    def __init__(self, run: RunFolder) -> None:
        from feint.runs.scan.summary import read_scan

        self._run = run
        self.folder = run.path
        self.summary = read_scan(run.path)
        self.findings = Findings.of(self.summary)

    def __repr__(self) -> str:
        first = (f"{finding['title']!r}: {finding['rate']:.3f}" for finding in self.findings[:3])
        return f"ScanReport({len(self.findings)} findings, first={{{', '.join(first)}}})"

    def to_frame(self) -> Any:
        """Put the findings into a data frame. This needs pandas.

        Returns:
            One row for each finding.
        """
        return self.findings.to_frame()


class DryRun(ScanReport):
    """What `dry_run` returns. Its `summary` has the `queries` that a run would take, and an endpoint's tokens."""

    def __init__(self, summary: dict[str, Any]) -> None:
        self.summary = summary

    def __repr__(self) -> str:
        return f"DryRun({self.summary})"

    def _repr_html_(self) -> str:
        return notebook_html(estimate_document(self.summary))


class ComparisonResult(dict[str, Any]):
    """What `compare` returns: a mapping, which also shows itself in a notebook and turns into a data frame."""

    # Both are worked out at once, since a run without a folder of its own is soon gone.
    _html: str
    _rows: list[dict[str, Any]]

    @classmethod
    def of(cls, figures: Mapping[str, Any], document: Document, rows: list[dict[str, Any]]) -> Self:
        result = cls(figures)
        result._html, result._rows = notebook_html(document), rows
        return result

    def _repr_html_(self) -> str:
        return self._html

    def to_frame(self) -> Any:
        """One row for each example, with its `change` from A to B, and what each model made of it."""
        return frame(self._rows)


class Finding(dict[str, Any]):
    """One finding: a mapping, which also shows itself in a notebook and turns into a data frame."""

    _scan: Mapping[str, Any]

    def _repr_html_(self) -> str:
        return notebook_html(finding_document(self, self._scan))

    def to_frame(self) -> Any:
        """One row for each of its examples."""
        return frame(self["examples"], RECORD_COLUMNS)


class Findings(list[Finding]):
    """A scan's findings: a list, which also shows itself in a notebook and turns into a data frame."""

    _scan: Mapping[str, Any]

    @classmethod
    def of(cls, scan: Mapping[str, Any]) -> Self:
        """From a scan's summary."""
        findings = cls(map(Finding, scan["findings"]))
        findings._scan = scan
        for finding in findings:
            finding._scan = scan
        return findings

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return self.of({**self._scan, "findings": found}) if isinstance(index, slice) else found

    def _repr_html_(self) -> str:
        return notebook_html(scan_document({**self._scan, "observed": None}))

    def to_frame(self) -> Any:
        """One row for each finding."""
        return frame(self, list(dict.fromkeys([*FINDING_COLUMNS, *(key for finding in self for key in finding)])))


Run = Annotated[PathLike | Report, Option("The folder or report of an attack or a scan.", positional=True)]
Out = Annotated[PathLike, Option("A new folder for a copy of the run, which then stays as it is.")]


@public
def report(run: Run, *, marks: option.Marks | None = None, out: Out | None = None) -> Report:
    """Write a stored run's page and exports anew, with no model and no queries.

    With `marks`, the figures are counted again without the pairs that are marked invalid. Those marks take the place
    of any earlier ones, and no failure is lost: a file that marks nothing brings them all back.

    Returns:
        The run's report.

    Example:
        >>> feint.report("runs/before").robust_accuracy
    """
    source = stored = _opened(run._run if isinstance(run, Report) else run)
    invalid = None if marks is None else read_marks(marks)
    if out is not None and Path(out).resolve() != source.path.resolve():
        require_unused(Path(out))
        shutil.copytree(source.path, out, dirs_exist_ok=True, ignore=shutil.ignore_patterns(LOCK))
        stored = RunFolder(Path(out))
    with locked(stored.path):
        if invalid is not None and stored.is_scan:
            _mark_scan(stored, invalid, source.path)
        elif invalid is not None:
            _mark_attack(stored, invalid)
    opened = (ScanReport if stored.is_scan else Report)(stored)
    publish(stored, summary=opened.summary)
    return ScanReport(stored) if stored.is_scan else opened  # Publishing may rewrite a scan's `next_command`.


def _mark_scan(run: RunFolder, marks: Marks, source: Path) -> None:
    from feint.runs.scan.summary import read_scan

    summary = read_scan(run.path, marks)
    run.mark(marks)
    # The folder that this is a copy of still counts what is now marked invalid.
    old, new = (f" --against {shlex.quote(str(folder))} " for folder in (source, run.path))
    run.store(SUMMARY, {**summary, "next_command": summary["next_command"].replace(old, new)})


def _mark_attack(run: RunFolder, marks: Marks) -> None:
    earlier = run.summary()
    run.mark(marks)
    summary = run.summary()
    if summary["gate"] and summary != earlier:
        note("the gate's verdict is dropped, as the figures have changed; repeat its command with --marks")
        summary["gate"] = None
    if run.is_finished:
        run.store(SUMMARY, summary)
