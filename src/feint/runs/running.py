"""Carrying out an attack in a run folder: starting or resuming it, and finishing it with a summary."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from feint.attacks.protocols import Attack
from feint.data.groups import Groups
from feint.data.marks import read_marks
from feint.errors import FeintError
from feint.options.checks import refuse
from feint.options.groups import GateOptions, Options
from feint.progress import note, progress, warn
from feint.runs.driver import Driver
from feint.runs.estimate import queries_if_robust
from feint.runs.evidence import records_count
from feint.runs.folder import RESULTS, SUMMARY, RunFolder, json_line
from feint.runs.gate import Gate
from feint.runs.marking import mark_run
from feint.runs.replies import storing_replies
from feint.runs.workers import spreading
from feint.seeds import digest
from feint.start_up import stopwatch
from feint.storage import locked, write_json
from feint.tasks.base import Setup
from feint.tasks.manifest import Job, Manifest, implies_any_language
from feint.tasks.summary import Summary

PACKAGES = ("feint", "torch", "transformers")
Publish = Callable[[RunFolder, Summary], None]  # This writes the pages and exports that people read.


def carry_out(
    setup: Setup,
    attack: Attack,
    options: Options,
    publish: Publish,
    caveat: str | None = None,
    groups: Groups | None = None,
) -> RunFolder:
    """Attack every row that the folder has no record of. A `caveat` becomes the run's first warning."""
    options.require_all_taken(f"--attack {attack.name}")
    marks = read_marks(options.marks)
    gate = Gate.of(options, setup)
    driver = _driver(setup, attack, options)
    manifest = _manifest(driver, caveat)
    run = folder_for(options, manifest.job)
    earlier = run.earlier_manifest(manifest.job)
    manifest = replace(manifest, backend=setup.start(earlier.backend if earlier else None))
    if setup.model.max_total_queries:
        note(f"{setup.model.name}: about {queries_if_robust(driver)} queries in all, and fewer the more it is fooled")
    with locked(run.path), spreading(options.workers, options.ray_address, setup.model.on_gpu) as spread:
        _start_or_resume(run, manifest, setup, options)
        if options.retry_errors:
            run.drop_errors()
        if done := run.count_records():
            note(f"{run.path}: {done} of {manifest.rows} examples are done already")
        elapsed = stopwatch()
        # An endpoint may have changed since a reply was stored, so a gate uses none.
        stores_replies = setup.model.max_total_queries is not None and not options.given(GateOptions)
        with (
            storing_replies(setup, run) if stores_replies else nullcontext() as replies,
            run.appending(RESULTS) as append,
            progress(f"attack {attack.name}", manifest.rows, done) as advance,
        ):
            for record in replace(driver, stored_replies=replies).records(run.records(), spread):
                append(json_line(record.to_json()))
                advance(1)
        seconds = elapsed()
        mark_run(run, marks)
        run.store_groups(groups)
        summary = run.summary()
        summary = replace(summary, seconds=summary.seconds + seconds, gate=gate.check(summary) if gate else None)
        publish(run, summary)
        write_json(run.path / SUMMARY, asdict(summary))
    return run


def _driver(setup: Setup, attack: Attack, options: Options) -> Driver:
    if attack.fixed_budget:
        refuse(options.given("max_queries"), f"--attack {attack.name}, whose budgets are fixed")
    driver = Driver(setup, attack, options.max_queries or attack.max_queries, options.seed)
    if setup.model.max_total_queries is None:
        return driver
    refuse(options.given("workers", "ray_address"), "an endpoint, which has its own concurrency")
    # Unfinished rows are paid for again, so no more are started at once than can finish under the endpoint's cap.
    affordable_rows = setup.model.max_total_queries // driver.max_queries
    return replace(driver, max_jobs=max(1, min(driver.max_jobs, affordable_rows - 1)))


def _manifest(driver: Driver, caveat: str | None) -> Manifest[Job]:
    manifest, attack = driver.setup.manifest(), driver.attack
    job = replace(
        manifest.job,
        attack=attack.name,
        attack_options=_stored_config(attack),
        max_queries=driver.max_queries,
        seed=driver.seed,
    )
    revisions = {"attack": attack.revision, "shield": driver.setup.model.revision}
    return replace(
        manifest,
        job=job,
        warnings=[*filter(None, [caveat]), *manifest.warnings],
        checksum=driver.setup.model.checksum,
        commit=driver.setup.model.commit,
        versions={name: version(name) for name in PACKAGES},
        revisions={name: revision for name, revision in revisions.items() if revision > 1} or None,
        any_language=(attack.any_language and not implies_any_language(job)) or None,
    )


def _stored_config(attack: Attack) -> dict[str, Any]:
    config = attack.config()
    try:
        json.dumps(config)
    except TypeError as error:
        raise FeintError(f"--attack {attack.name}: its config() must hold only JSON values: {error}") from error
    return config


def folder_for(options: Options, job: Job) -> RunFolder:
    """With `{id}` in its name, an unfinished run is resumed and a finished one is made anew beside the last.

    A fingerprint cannot see everything that a function depends on, so old figures are never passed off as new ones
    unless the user names their folder, or asks to retry the errors of the last one.
    """
    if options.out is None:
        return RunFolder(None)
    out, job_id = str(options.out), f"{job.attack}-{digest(job.to_json())[:8]}"
    names = (out.replace("{id}", job_id if number == 1 else f"{job_id}-{number}") for number in count(1))
    latest = None
    while (name := next(names)) != out and (Path(name) / SUMMARY).exists():
        latest = RunFolder(Path(name))
    run = RunFolder(Path(name))
    return latest if options.retry_errors and latest and latest.has_errors and not run.exists else run


def _start_or_resume(run: RunFolder, manifest: Manifest[Job], setup: Setup, options: Options) -> None:
    """Records of two revisions are never mixed: a finished run keeps its result, and an unfinished one starts again."""
    earlier = run.earlier_manifest(manifest.job)
    is_finished = earlier is not None and run.has_every_record and not (options.retry_errors and run.has_errors)
    if earlier is None or not records_count(run, setup, bool(options.given(GateOptions)), is_finished):
        run.start(manifest)
    elif earlier.revisions != manifest.revisions:
        reason = "another revision of the attack or shield, which made other choices"
        if is_finished:
            warn(f"{run.path}: this is the stored result of {reason}; name a new --out to measure again")
        else:
            warn(f"{run.path}: starting again, since it was begun by {reason}. Its old records stay in the folder")
            run.start(manifest)
    if manifest.other_rows_alike and not run.manifest.other_rows_alike:
        run.amend(other_rows_alike=True)
