"""The files that people read, written into a run's or a comparison's folder."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from feint.data.outputs import require_not_input
from feint.errors import FeintError
from feint.reports import exports
from feint.reports.attack_page import write_attack_page
from feint.reports.changes import Change, to_json
from feint.reports.comparison_page import write_comparison_page
from feint.reports.rendering import PAGE
from feint.reports.scan_page import write_scan_page
from feint.reports.twins import Figures, Twin, is_temporary, twins_of
from feint.runs.comparison import Comparison
from feint.runs.folder import RunFolder
from feint.runs.scan.summary import ScanSummary, read_scan
from feint.storage import locked, require_unused, write_json
from feint.tasks.summary import Summary

COMPARISON_FILES = ("comparison.json", "summary.md", PAGE)


def publish_run(run: RunFolder, summary: Summary) -> None:
    exports.write_attack_summary(run.path / "summary.md", summary, run.records())
    exports.write_results(run.path / "results.csv", run.records())
    _write_linked_pages(run, summary, RunFolder.summary, write_attack_page)


def publish_scan(run: RunFolder, summary: ScanSummary) -> None:
    exports.write_scan_summary(run.path / "summary.md", summary)
    exports.write_results(run.path / "results.csv", run.records(), ("finding", "typical", "group"))
    _write_linked_pages(run, summary, lambda twin: read_scan(twin.path), write_scan_page)


def _write_linked_pages(
    run: RunFolder,
    summary: Figures,
    read: Callable[[RunFolder], Figures],
    write: Callable[[RunFolder, Figures, Sequence[Twin[Figures]]], None],
) -> None:
    """Write the run's page, and those of its twins again, since they were written before this run existed."""
    twins = twins_of(run, read)
    write(run, summary, twins)
    for twin in twins:
        # A twin's page stays as it is if its folder is busy or read-only.
        with suppress(FeintError, OSError), locked(twin.run.path):
            others = [other for other in twins_of(twin.run, read) if not other.run.path.samefile(run.path)]
            write(twin.run, twin.summary, [Twin(run, summary), *others])


def check_comparison_folder(folder: Path, arguments: list[object]) -> None:
    """Refuse a folder in which a comparison's files would take the place of any but an earlier comparison's."""
    for name in COMPARISON_FILES:
        require_not_input(folder / name, arguments)
    holds_only_runs = any((folder / side).is_dir() for side in "ab") and not any(
        (folder / name).exists() for name in COMPARISON_FILES
    )
    if not holds_only_runs and not (folder / "comparison.json").exists():
        require_unused(folder)


def publish_comparison(
    folder: Path, comparison: Comparison, changes: Sequence[Change], runs: Sequence[RunFolder]
) -> None:
    # This file comes first, since it marks the folder as ours.
    write_json(folder / "comparison.json", to_json(comparison, changes))
    exports.write_comparison_summary(folder / "summary.md", comparison)
    linked = {name: run.path for name, run in zip("AB", runs, strict=True) if not is_temporary(run)}
    write_comparison_page(folder, comparison, changes, linked)
