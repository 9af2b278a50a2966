"""Writing a stored run's page and exports again: for a copy, under other marks, or as this release shows them."""

import shlex
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from feint.data.marks import Marks
from feint.errors import FeintError
from feint.progress import note
from feint.reports.publishing import publish_run, publish_scan
from feint.runs.folder import MANIFEST, SUMMARY, RunFolder
from feint.runs.marking import mark_run
from feint.runs.scan.counting import recount
from feint.runs.scan.summary import read_scan
from feint.storage import LOCK, locked, require_unused, write_json


def copy_run(run: RunFolder, target: Path) -> RunFolder:
    """The copy gets a page of its own, since other runs lie beside it."""
    return run if target.resolve() == run.path.resolve() else republish(run, None, target)


def republish(run: RunFolder, marks: Marks | None, out: Path | None) -> RunFolder:
    """Without `marks`, the run keeps those that it has."""
    if not run.exists:
        raise FeintError(f"{run.path}: is no run folder: it has no {MANIFEST}")
    source = run.path
    if out and out.resolve() != run.path.resolve():
        require_unused(out)
        shutil.copytree(run.path, out, dirs_exist_ok=True, ignore=shutil.ignore_patterns(LOCK))
        run = RunFolder(out)
    with locked(run.path):
        if run.is_scan:
            _republish_scan(run, marks, source)
        else:
            _republish_attack(run, marks)
    return run


def _republish_scan(run: RunFolder, marks: Marks | None, source: Path) -> None:
    if marks is None:
        summary = read_scan(run.path)
    else:
        summary = recount(run, marks)
        # The folder that this is a copy of still counts what is now marked invalid.
        old, new = (f" --against {shlex.quote(str(folder))} " for folder in (source, run.path))
        summary = replace(summary, next_command=summary.next_command.replace(old, new))
        write_json(run.path / SUMMARY, summary.to_json())
    publish_scan(run, summary)


def _republish_attack(run: RunFolder, marks: Marks | None) -> None:
    summary = run.summary()
    if marks is not None:
        mark_run(run, marks)
        earlier, summary = summary, run.summary()
        if summary.gate and summary != earlier:
            note("the gate's verdict is dropped, as the figures have changed; repeat its command with --marks")
            summary = replace(summary, gate=None)
        if (run.path / SUMMARY).exists():  # That file marks a run as finished.
            write_json(run.path / SUMMARY, asdict(summary))
    publish_run(run, summary)
