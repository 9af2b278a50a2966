"""The one way to open a run's folder: whether it is this job's, for this model, and may be resumed.

A gate resumes nothing. No fingerprint sees all that a model's answers depend on, and another model may agree on every
stored text and yet fall to edits that this one withstood.
"""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from feint.attacks.referee import Case
from feint.attacks.scheduler import score_all
from feint.data.pairs import read_marks
from feint.data.splits import sample
from feint.errors import FeintError
from feint.fingerprints import digest
from feint.options.catalogue import RunOptions
from feint.progress import note, warn, warnings_so_far
from feint.runs.folder import GROUPS, SUMMARY, RunFolder, key_of
from feint.storage import locked, require_same, require_unused
from feint.tasks.summary import Job, Manifest
from feint.tasks.task import Task

SAMPLED_ROWS = 16  # So many stored rows are checked where queries cost money, or where a run is only being resumed.
OTHER_OUT = "Nothing was overwritten: choose another --out, or delete that folder"
# Another version of Feint may describe the same model and settings otherwise, but not these.
SAME_IN_ANY_VERSION = ("task", "texts", "attack", "seed")


@contextmanager
def opened(task: Task, manifest: Manifest, options: RunOptions, is_gated: bool) -> Iterator[RunFolder]:
    """Hold the folder for this job, with only what may still be used in it, and get the model ready to score."""
    read_marks(options.marks)  # A bad file is refused before any work.
    run = _folder_for(options, manifest.job)
    _require_same_job(run, manifest)  # Another job's folder is refused before it gets a lock file.
    with locked(run.path):
        _require_same_job(run, manifest)
        reason = _why_start_again(run, manifest, task, is_gated) if run.exists else ""
        resumes = run.exists and not reason
        earlier = run.manifest.backend if resumes else None
        backend = task.speed_up(earlier if earlier and options.backend == "auto" else options.backend)
        if earlier and backend != earlier:
            require_same(run.path, {"backend": earlier}, {"backend": backend})
        if reason:
            note(f"{run.path}: starting again, since {reason}. Its old records stay in the folder")
        if not resumes:
            run.start(manifest)
        if options.retry_errors:
            run.drop_errors()
        try:
            run.last_command()
        except FeintError:  # A damaged summary is made anew, and only its seconds are lost.
            (run.path / SUMMARY).unlink()
        run.amend(backend=backend, other_rows_alike=manifest.other_rows_alike or run.manifest.other_rows_alike)
        yield run


def settle(run: RunFolder, task: Task, manifest: Manifest, options: RunOptions) -> None:
    """Once all records are written, store what else the summary is made from."""
    run.mark(None if options.marks is None else read_marks(options.marks))
    run.store(GROUPS, task.groups and asdict(task.groups))
    run.amend(warnings=warnings_so_far(*manifest.warnings))


def _folder_for(options: RunOptions, job: Job) -> RunFolder:
    """With `{id}` in its name, an unfinished run is resumed and a finished one is made anew beside the last.

    A fingerprint cannot see everything that a function depends on, so old figures are never passed off as new ones
    unless the user names their folder, or asks to retry the errors of the last one.
    """
    if options.out is None:
        return RunFolder(None)
    out, job_id = str(options.out), f"{job.attack}-{digest(asdict(job))[:8]}"
    names = (out.replace("{id}", job_id if number == 1 else f"{job_id}-{number}") for number in count(1))
    latest = None
    while (run := RunFolder(Path(next(names)))).is_finished and "{id}" in out:
        latest = run
    return latest if options.retry_errors and latest and latest.has_errors and not run.exists else run


def _require_same_job(run: RunFolder, manifest: Manifest) -> None:
    if not run.exists:
        require_unused(run.path)
        return
    earlier = run.manifest
    is_same_code = earlier.code == manifest.code
    if is_same_code and earlier.checksum and manifest.checksum and earlier.checksum != manifest.checksum:
        raise FeintError(f"{run.path}: was made with another model: the file {manifest.model} has changed. {OTHER_OUT}")
    jobs = [json.loads(json.dumps(asdict(job))) for job in (earlier.job, manifest.job)]
    if not is_same_code:
        jobs = [{name: job[name] for name in SAME_IN_ANY_VERSION} for job in jobs]
    require_same(run.path, *jobs)


def _why_start_again(run: RunFolder, manifest: Manifest, task: Task, is_gated: bool) -> str:
    """Empty if the run may go on. A folder whose rows the model now answers otherwise is refused."""
    if run.manifest.code != manifest.code:
        return "it was begun by another version of Feint"
    if is_gated:
        return "a gate asks the model about every text itself"
    model, is_finished = task.model, run.is_finished
    # An interrupted command that is run again on the same file pays nothing for its finished rows.
    if model.weights_are_hidden and (is_finished or not model.may_change_unseen):
        checks_all = is_finished and model.max_total_queries is None and not run.is_scan
        _require_same_answers(run, task, None if checks_all else SAMPLED_ROWS)
    return ""


class _Answered(NamedTuple):
    """A row, an edit of it if there is one, and what the model said to each when it was asked."""

    case: Case
    texts: list[str]
    said: list[str]
    margin: float | None  # That of the row as it is.


def _require_same_answers(run: RunFolder, task: Task, limit: int | None) -> None:
    """A fingerprint covers only a few sample answers of a function or an endpoint, so it is asked about stored rows."""
    stored = list(_answered(run, task, limit))
    now = _ask_again(task, stored)
    changed = [then for then, again in zip(stored, now, strict=True) if not _agree(then, again)]
    if changed and all(map(_agree, now, _ask_again(task, stored))):
        raise FeintError(
            f"{run.path}: was made with another model: {task.model.name} now answers {len(changed)} of {len(stored)} "
            f"stored rows differently, such as id {changed[0].case.id}. {OTHER_OUT}"
        )
    if changed:
        warn(f"{task.model.name}: answers differently each time, so it cannot be checked against the stored rows")


def _answered(run: RunFolder, task: Task, limit: int | None) -> Iterator[_Answered]:
    """A sample of the rows that have a record, and of those that have only a stored reply."""
    index_of = {name: index for index, name in enumerate(task.ids)}
    answered = ("fooled", "held", "wrong")
    records = [one for one in run.records() if one.status in answered and one.id in index_of and one.attack != "pairs"]
    for record in (chosen := sample(records, limit, 0)):
        texts = [record.original] if record.attacked is None else [record.original, record.attacked]
        said = [str(record.before), str(record.after)][: len(texts)]
        yield _Answered(task.case(index_of[record.id], record.field), texts, said, record.details.get("margin"))
    if replies := run.replies():
        cases = (
            (case, replies.get(key_of(case.model_input(case.text)), {})) for case in map(task.case, index_of.values())
        )
        with_output = ((case, reply["output"]) for case, reply in cases if "output" in reply)
        for case, output in islice(with_output, max(0, SAMPLED_ROWS - len(chosen))):
            yield _read(case, [case.text], [task.restored(output)])


def _ask_again(task: Task, rows: Sequence[_Answered]) -> list[_Answered]:
    outputs = score_all((row.case.model_input(text) for row in rows for text in row.texts), task.score)
    return [_read(row.case, row.texts, [outputs[row.case.model_input(text)] for text in row.texts]) for row in rows]


def _read(case: Case, texts: list[str], outputs: Sequence[Any]) -> _Answered:
    if case.goal is None or any(isinstance(output, Exception) for output in outputs):
        return _Answered(case, texts, [], None)
    goal = case.goal(outputs[0])
    return _Answered(case, texts, [goal.read(output) for output in outputs], goal.margin(outputs[0]))


def _agree(first: _Answered, second: _Answered) -> bool:
    """Margins may differ a little, since floating-point sums depend on the batch."""
    if first.margin is None or second.margin is None:
        return first.said == second.said
    return first.said == second.said and math.isclose(first.margin, second.margin, rel_tol=1e-3, abs_tol=1e-3)
