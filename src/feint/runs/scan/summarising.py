"""A scan's summary before its failures are counted: what was scored, and what makes the figures doubtful."""

from collections import Counter
from collections.abc import Iterator

from feint.data.groups import Groups
from feint.data.labels import mapping_warning
from feint.data.metrics import interval, share
from feint.runs.scan.findings import uncounted_findings, uncounted_kinds
from feint.runs.scan.schedule import Schedule
from feint.runs.scan.summary import GroupAccuracy, ScanSummary
from feint.tasks.manifest import Job, Manifest
from feint.tasks.summary import LOW_COVERAGE, MAX_ERRORS

FEWEST_ROWS = 5  # A kind that the budget cuts off before so many rows has not been measured.


def uncounted_summary(
    schedule: Schedule, manifest: Manifest[Job], skipped_kinds: dict[str, str], max_rate: float | None
) -> ScanSummary:
    experiment = schedule.experiment
    subject = experiment.ledger.subject
    groups = subject.task.groups
    faults = list(_faults(schedule, manifest))
    return ScanSummary(
        **vars(_accuracy(list(experiment.was_right.values()), manifest.labelled)),
        task=manifest.job.task,
        model=manifest.model,
        data=manifest.data,
        labelled=manifest.labelled,
        has_classes=bool(subject.classes),
        findings=list(uncounted_findings(schedule, groups)),
        rows_in_data=manifest.rows,
        right=sum(experiment.was_right.values()),
        errors=len(experiment.row_errors),
        kinds=list(uncounted_kinds(schedule)),
        skipped_kinds=skipped_kinds,
        by_column=groups.column if groups else None,
        by=_group_accuracies(experiment.was_right, groups, manifest.labelled),
        queries=experiment.ledger.spent,
        budget=manifest.job.max_queries,
        max_rate=max_rate,
        faults=faults,
        warnings=list(dict.fromkeys([*manifest.warnings, *faults, *_warnings(schedule, manifest)])),
    )


def _accuracy(was_right: list[bool], labelled: bool) -> GroupAccuracy:
    right, total = (sum(was_right), len(was_right)) if labelled else (0, 0)
    return GroupAccuracy(
        examples=len(was_right), clean_accuracy=share(right, total), clean_accuracy_interval=interval(right, total)
    )


def _group_accuracies(was_right: dict[str, bool], groups: Groups | None, labelled: bool) -> dict[str, GroupAccuracy]:
    members = groups.split(was_right, str) if groups else {}
    return {group: _accuracy([was_right[name] for name in ids], labelled) for group, ids in members.items()}


def _faults(schedule: Schedule, manifest: Manifest[Job]) -> Iterator[str]:
    """Why the lack of a finding would show nothing. With any of these, no gate passes."""
    experiment, rows = schedule.experiment, schedule.rows
    if len(experiment.row_errors) > MAX_ERRORS * len(experiment.was_right):
        yield f"{len(experiment.row_errors)} of {len(experiment.was_right)} rows ended in an error"
    for kind, errors in experiment.errors.items():
        if len(errors) > MAX_ERRORS * experiment.scored[kind]:
            yield _errors_of(kind, errors, experiment.scored[kind])
    if not rows:
        yield "the model had no row right, so no row was varied"
    golds, answers = ({pair[side] for pair in experiment.answers} for side in (0, 1))
    if len(answers) == 1 < len(golds):
        yield f"the model said {answers.pop()!r} to every row"
    foreign = sum(not all(kind.suits(row) for kind in schedule.kinds) for row in rows)
    if foreign > LOW_COVERAGE * len(rows):
        yield f"low coverage: {foreign} of {len(rows)} rows do not look English, and most kinds need English"
    if any(len(arm.draws) < min(FEWEST_ROWS, len(arm.rows)) for arm in schedule.wholes) or (
        len(experiment.was_right) < min(FEWEST_ROWS, manifest.rows)
    ):
        yield f"a --budget of {manifest.job.max_queries} is too small to measure every kind"


def _errors_of(kind: str, errors: list[str], scored: int) -> str:
    return f"the model failed on {len(errors)} of {scored} texts of the kind {kind}; {errors[0]}"


def _warnings(schedule: Schedule, manifest: Manifest[Job]) -> Iterator[str]:
    experiment = schedule.experiment
    for name, error in list(experiment.row_errors.items())[:1]:
        yield f"{len(experiment.row_errors)} row(s) ended in an error, and were not varied; id {name}: {error}"
    for kind, errors in experiment.errors.items():
        yield _errors_of(kind, errors, experiment.scored[kind])
    classes = experiment.ledger.subject.classes
    if classes and manifest.labelled and (message := mapping_warning(Counter(experiment.answers), classes)):
        yield message
    if not manifest.labelled and len(set(experiment.answers)) == 1 < len(experiment.answers):
        yield f"the model said {experiment.answers[0][1]!r} to every row"
    if cut := sum(row.visible < len(row.text) for row in schedule.rows):
        yield f"{cut} text(s) are longer than the model's window, so it never reads what is added at their end"
    yield from schedule.pairs.warnings() if schedule.pairs else ()
