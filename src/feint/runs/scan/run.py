"""A scan from start to end: its kinds, its budget and its folder."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from feint.data.outputs import write_rows
from feint.data.pairs import read_pairs
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.options.groups import AttackOptions, RunOptions, ScanOptions
from feint.progress import note, progress, stopwatch
from feint.runs import workers
from feint.runs.folder import REPLIES, SCAN, SUMMARY, TO_LABEL, Replies, RunFolder
from feint.runs.resuming import opened, settle
from feint.runs.scan.experiment import Experiment
from feint.runs.scan.findings import failure_records, uncounted_summary
from feint.runs.scan.kinds import Choice, Pairs, choose_kinds, observed_kinds, settings_of
from feint.runs.scan.observation import Observation
from feint.runs.scan.schedule import Schedule
from feint.runs.scan.summary import UNCOUNTED, ScanSummary, counted
from feint.storage import checksum, write_json
from feint.tasks.task import ENDPOINT_BUDGET, Task
from feint.tasks.traffic import known_words, on_traffic

EARLY_FINDINGS = 3
OBJECTS_A_COLLECTION = 100_000
LEAST_QUERIES = 2  # One scores a row as it is, and one a change to it.


class Plan(NamedTuple):
    """All that a scan settles before it asks the model anything."""

    choice: Choice
    pairs: Pairs | None
    observation: Observation
    budget: int


def plan_scan(task: Task, scan: ScanOptions, attacking: AttackOptions) -> Plan:
    task.refuse_foreign(attacking)
    real = on_traffic(task, scan.traffic)
    is_wanted = scan.traffic is not None or scan.max_affected is not None
    observation = Observation(real, observed_kinds(scan), known_words(real, scan.train), is_wanted)
    choice = choose_kinds(task, scan, attacking, observation.traffic)
    pairs = None if scan.pairs is None else Pairs(read_pairs(scan.pairs), task)
    if (
        not choice.kinds
        and not choice.not_tried
        and not pairs
        and not (scan.kinds is not None and observation.traffic.kinds)
    ):
        raise FeintError("--skip leaves no kind to try")
    return Plan(choice, pairs, observation, _budget(task, pairs, observation, scan.budget))


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A scan keeps most of the objects that it makes. Looking for garbage among them would be a fifth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_A_COLLECTION, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_seldom()
def run_scan(task: Task, scan: ScanOptions, attacking: AttackOptions, options: RunOptions) -> RunFolder:
    """Scan a task's model, or resume doing so."""
    if isinstance(scan.train, Iterator):  # These rows are read twice.
        scan = replace(scan, train=list(scan.train))
    task.ready_for_scan(scan.train)
    choice, pairs, observation, budget = plan_scan(task, scan, attacking)
    settings = settings_of([*choice.kinds, *filter(None, [pairs])])
    settings["traffic"] = digest([row.case.text for row in observation.rows], observation.traffic.kinds)
    manifest = task.manifest(SCAN, settings, budget)
    is_gated = bool(scan.given("max_rate", "max_affected"))

    with workers.started(options, task.model) as spread, opened(task, manifest, options, is_gated) as run:
        is_finished = (run.path / SUMMARY).exists()
        elapsed, queries = stopwatch(), budget - task.loading_queries
        with run.appending(REPLIES) as append, progress("scan", queries) as advance:
            experiment = Experiment(task, Replies(run, append), queries, spread, advance)
            schedule = Schedule(experiment, choice.kinds, pairs, observation)

            def show_so_far() -> None:
                if not is_finished:
                    run.write_records(records := failure_records(schedule, task.groups))
                    _note_findings(counted(uncounted_summary(schedule, manifest, choice, scan), records))

            schedule.run(show_so_far)
        seconds = run.stored_seconds + elapsed()
        (run.path / SUMMARY).unlink(missing_ok=True)
        run.write_records(failure_records(schedule, task.groups))
        settle(run, task, manifest, options)
        uncounted = replace(uncounted_summary(schedule, manifest, choice, scan), seconds=seconds, usage=task.usage)
        _export(run, observation)
        write_json(run.path / UNCOUNTED, uncounted.to_json())
        write_json(run.path / SUMMARY, counted(uncounted, list(run.records())).to_json())
    return run


def _budget(task: Task, pairs: Pairs | None, observation: Observation, wanted: int | None) -> int:
    """Observing adds up to a half to the default budget, and the user's pairs at most double it."""
    least = task.loading_queries + LEAST_QUERIES
    if wanted is not None and wanted < least:
        raise FeintError(f"--budget {wanted}: is too small to load the model and try one change; that takes {least}")
    cap = task.model.max_total_queries
    usual = task.scan_budget() if cap is None else min(cap, ENDPOINT_BUDGET)
    total = usual + min(usual // 2, observation.cost) + min(usual, pairs.cost + task.loading_queries if pairs else 0)
    return int(wanted or 0) or max(least, min(total, cap or total))


def _export(run: RunFolder, observation: Observation) -> None:
    """The rows whose answer changed, as a data file that lacks only labels. One that the user has begun on stays."""
    path = run.path / TO_LABEL
    rows = [
        {
            "id": record.id,
            **{name: value for name, value in record.inputs.items() if name != "answers"},
            record.field: record.original,
            "label" if observation.task.classes else "answer": record.gold,
            "tidied": record.attacked,
            "model_said": record.before,
            "model_said_if_tidied": record.after,
            "kinds": record.attack,
        }
        for record in observation.changed_rows()
    ]
    if path.exists() and checksum(path) != run.manifest.exported:
        note(f"{path}: has been edited, and stays as it is")
    elif rows:
        write_rows(path, rows)
        run.amend(exported=checksum(path))
    else:
        path.unlink(missing_ok=True)


def _note_findings(summary: ScanSummary) -> None:
    findings = [finding for finding in summary.findings if finding.failures][:EARLY_FINDINGS]
    told = "; ".join(f"{one.title} breaks {one.failures} of {one.rows}" for one in findings)
    note(f"so far, after {summary.queries} of {summary.budget} queries: {told or 'no failure'}")
