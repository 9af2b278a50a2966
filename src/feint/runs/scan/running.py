"""Carrying out a scan in a run folder."""

from collections.abc import Callable
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from feint.data.marks import read_marks
from feint.data.pairs import read_pairs
from feint.errors import FeintError
from feint.options.groups import Options
from feint.options.scanning import ScanOptions
from feint.progress import note, progress
from feint.runs.folder import SCAN, SUMMARY, RunFolder
from feint.runs.marking import mark_run
from feint.runs.running import PACKAGES, folder_for
from feint.runs.scan.advice import Advisor
from feint.runs.scan.classifiers import ClassifierSubject
from feint.runs.scan.counting import UNCOUNTED, counted
from feint.runs.scan.experiment import Experiment
from feint.runs.scan.findings import failure_records
from feint.runs.scan.ledger import SCORES, Ledger
from feint.runs.scan.pairs import PairsKind
from feint.runs.scan.readers import ReaderSubject
from feint.runs.scan.resuming import start_or_resume
from feint.runs.scan.schedule import REVISION, Schedule
from feint.runs.scan.subjects import Kinds, Subject
from feint.runs.scan.summarising import uncounted_summary
from feint.runs.scan.summary import ScanSummary
from feint.seeds import digest
from feint.start_up import stopwatch
from feint.storage import locked, write_json
from feint.tasks.grouping import read_grouped_task
from feint.tasks.manifest import Job, Manifest

SUBJECTS: dict[str, type[Subject]] = {"classification": ClassifierSubject, "reading": ReaderSubject}
EARLY_FINDINGS = 3
LEAST_QUERIES = 2  # One scores a row as it is, and one a change to it.


def run_scan(
    model: Any, data: Any, options: Options, scan: ScanOptions, publish: Callable[[RunFolder, ScanSummary], None]
) -> RunFolder:
    """Scan the model, or resume doing so. `publish` writes the pages and exports that people read."""
    marks = read_marks(options.marks)
    given_pairs = None if scan.pairs is None else read_pairs(scan.pairs)
    task = read_grouped_task(data, options, scan.by)
    subject = SUBJECTS[task.name](task, model)
    kinds = subject.kinds(scan.skip)
    options.require_all_taken("a scan")
    if not kinds.tried and not given_pairs:
        raise FeintError("--skip leaves no kind to try")
    if scan.train is not None:
        subject.read_training_rows(scan.train)
    pairs = PairsKind(given_pairs, subject) if given_pairs else None
    manifest = _manifest(subject, kinds, pairs, _budget(subject, pairs, scan.budget))
    run = folder_for(options, manifest.job)
    run.earlier_manifest(manifest.job)  # Another job's folder is refused before it gets a lock file.
    with locked(run.path):
        if not start_or_resume(run, manifest, subject, scan.max_rate is not None):
            return run
        is_finished = (run.path / SUMMARY).exists()
        subject.speed_up()
        elapsed = stopwatch()
        queries = manifest.job.max_queries - subject.loading_queries
        with run.appending(SCORES) as append, progress("scan", queries) as advance:
            ledger = Ledger(subject, run, queries, append, advance)
            schedule = Schedule(Experiment(ledger, options.seed), kinds.tried, pairs)

            def show_so_far() -> None:
                if not is_finished:
                    run.write_records(records := failure_records(schedule, task.groups))
                    _note_findings(counted(uncounted_summary(schedule, manifest, {}, None), records))

            schedule.run(show_so_far)
        uncounted = uncounted_summary(schedule, manifest, kinds.skipped, scan.max_rate)
        uncounted = replace(uncounted, seconds=run.stored_seconds + elapsed())
        (run.path / SUMMARY).unlink(missing_ok=True)
        run.write_records(failure_records(schedule, task.groups))
        mark_run(run, marks)
        summary = counted(uncounted, list(run.records()))
        advisor = Advisor(model, data, scan, options, run.path, subject.can_be_hardened)
        command, reason = advisor.advice(summary)
        summary = replace(summary, next_command=command, next_reason=reason)
        write_json(run.path / UNCOUNTED, uncounted.to_json())
        publish(run, summary)
        write_json(run.path / SUMMARY, summary.to_json())
    return run


def _budget(subject: Subject, pairs: PairsKind | None, wanted: int | None) -> int:
    """The user's pairs add to the default budget, and at most double it."""
    least = subject.loading_queries + LEAST_QUERIES
    if wanted is not None and wanted < least:
        raise FeintError(f"--budget {wanted}: is too small to load the model and try one change; that takes {least}")
    usual = subject.default_budget()
    with_pairs = usual + min(usual, pairs.cost + subject.loading_queries if pairs else 0)
    return int(wanted or 0) or max(least, min(with_pairs, subject.setup.model.max_total_queries or with_pairs))


def _manifest(subject: Subject, kinds: Kinds, pairs: PairsKind | None, budget: int) -> Manifest[Job]:
    manifest, model = subject.setup.manifest(), subject.setup.model
    settings: dict[str, Any] = {"kinds": [kind.name for kind in kinds.tried], **kinds.settings}
    if pairs:
        settings["pairs"] = digest(
            [(pair.test, pair.before, pair.afters, pair.labels) for pair in pairs.pairs.values()]
        )
    revisions = {"attack": REVISION + sum(kind.revision - 1 for kind in kinds.tried), "shield": model.revision}
    seed = subject.task.options.seed
    return replace(
        manifest,
        job=replace(manifest.job, attack=SCAN, attack_options=settings, max_queries=budget, seed=seed),
        checksum=model.checksum,
        commit=model.commit,
        versions={name: version(name) for name in PACKAGES},
        revisions={name: revision for name, revision in revisions.items() if revision > 1} or None,
    )


def _note_findings(summary: ScanSummary) -> None:
    findings = [finding for finding in summary.findings if finding.failures][:EARLY_FINDINGS]
    told = "; ".join(f"{one.title} breaks {one.failures} of {one.rows}" for one in findings)
    note(f"so far, after {summary.queries} of {summary.budget} queries: {told or 'no failure'}")
