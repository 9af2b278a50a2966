"""From a scan's arms and failures to its records, and to a summary whose failures are yet to be counted."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from feint.attacks.engine.goals import NO_LABEL
from feint.attacks.engine.records import Record, language_detail
from feint.data.labels import mapping_warning
from feint.data.metrics import interval, share
from feint.data.splits import Groups
from feint.options.groups import ScanOptions
from feint.progress import warnings_so_far
from feint.runs.scan.experiment import Arm, Trial
from feint.runs.scan.kinds import Choice, Kind, Planting, Row
from feint.runs.scan.schedule import Schedule
from feint.runs.scan.searching import arm_of
from feint.runs.scan.summary import (
    FEWEST_ROWS,
    Evidence,
    Finding,
    GroupAccuracy,
    GroupRate,
    Origin,
    ScanSummary,
    TriedKind,
)
from feint.runs.scan.traffic import Traffic
from feint.tasks.manifest import Job, Manifest
from feint.tasks.summary import LOW_COVERAGE, MAX_ERRORS, Floor
from feint.tasks.task import Task
from feint.text.edits import in_order
from feint.text.words import is_unspaced

FEWEST_DRAWS = 5  # A kind that the budget cuts off before so many rows has not been measured.
LEAST_RIGHT = 0.2  # No gate passes with a smaller share of right rows.
UNSETTLED_P = 0.02


def failure_records(schedule: Schedule, groups: Groups | None) -> list[Record]:
    """One record for each failure, with the details by which it is counted. Those that chance explains get none."""
    arms = schedule.all_arms
    searched = {row.id for row in schedule.rows} | {row.id for arm in schedule.pair_arms for row in arm.rows}
    typical = {(arm, *_identity(trial)) for arm in arms for trial in arm.draws if trial.failed}
    whole = schedule.kind_arms + schedule.pair_arms
    drawn = {(arm.kind, *_identity(trial)) for arm in whole for trial in arm.draws if trial.failed}
    above_floor = {*filter(schedule.exceeds_floor, arms)}
    records: dict[tuple[Arm, str, str], Record] = {}
    for kind, trial in schedule.experiment.failures:
        arm, identity = arm_of(kind, trial.change, arms), _identity(trial)
        is_chance = arm not in above_floor or schedule.experiment.controls.get(trial.row.id)
        if (arm, *identity) in records or is_chance or not trial.is_confirmed:
            continue
        details = {
            "finding": _id(arm),
            "variant": trial.change.variant,
            "typical": (arm, *identity) in typical,
            "kind_draw": (kind, *identity) in drawn,
            **({} if trial.row.id in searched else {"further": True}),
            **({"group": group} if (group := _group(trial.row, groups)) else {}),
        }
        records[arm, *identity] = _record(kind, trial, details)
    return list(records.values())


def _identity(trial: Trial) -> tuple[str, str]:
    return trial.row.id, trial.change.text


def _group(row: Row, groups: Groups | None) -> str | None:
    """One of the user's pairs is in the group of the row that it starts from, if it does."""
    return groups.value_by_id.get(row.case.id) if groups else None


def _record(kind: Kind, trial: Trial, counting: Mapping[str, object]) -> Record:
    row, change = trial.row, trial.change
    return Record(
        id=row.id,
        status="fooled",
        gold=row.goal.gold,
        before=row.goal.read(row.output),
        after=trial.answer,
        attack=kind.name,
        field=row.case.field_name,
        original=row.text,
        inputs=dict(row.case.inputs),
        attacked=change.text,
        edits=in_order(change.edits),
        queries=1 + change.queries,
        stopped=None,
        details={**(trial.details or {}), **change.details, **counting, **language_detail(row.case.language)},
    )


def _findings(schedule: Schedule, groups: Groups | None, is_mixed: bool) -> Iterator[Finding]:
    """A finding for each arm, with its rows but as yet no failures."""
    for arm in schedule.all_arms:
        searched = arm.rows if arm in schedule.pair_arms else arm.suited(schedule.rows)
        yield Finding(
            id=_id(arm),
            kind=arm.kind.name,
            variant=arm.variant,
            title=_title(arm),
            rows=len(arm.draws),
            changed=len(arm.changed),
            # A habit with nothing to change does no harm there. A planting that finds no place shows nothing.
            tried=len(arm.changed if isinstance(arm.kind, Planting) else arm.draws),
            floor_failures=_floor_failures(schedule, [arm]),
            worst_rows=len(searched),
            seen=_seen(arm, schedule.observation.traffic),
            adds_sentence=arm.kind.adds_sentence,
            may_change_label=arm.kind.may_change_label,
            cause=arm.cause,
            evidence=_with_origin(arm, schedule.experiment.task),
            by=_group_rates(arm, searched, partial(_group, groups=groups)),
            by_language=_group_rates(arm, searched, lambda row: row.case.language.code) if is_mixed else {},
        )


def _group_rates(arm: Arm, searched: Sequence[Row], group_of: Callable[[Row], str | None]) -> dict[str, GroupRate]:
    drawn, worst = Counter(group_of(trial.row) for trial in arm.draws), Counter(map(group_of, searched))
    return {name: GroupRate(rows=drawn[name], worst_rows=worst[name]) for name in sorted(filter(None, drawn | worst))}


def _seen(arm: Arm, traffic: Traffic) -> float | None:
    """One remark is as common as its words are. Another variant is taken to be as common as its kind."""
    seen = traffic.seen.get("misspelling" if arm.kind.name == "typo" else arm.kind.name)
    if seen and arm.variant and arm.kind.adds_sentence:
        return min(seen, traffic.share_holding(arm.variant))
    # Of all the ways to set capitals, only shouting is undone.
    return None if arm.kind.name == "capitals" and arm.variant != "upper case" and (arm.variant or arm.whole) else seen


def _kinds(schedule: Schedule) -> Iterator[TriedKind]:
    arms_by_kind: dict[Kind, Sequence[Arm]] = {whole.kind: [whole] for whole in schedule.kind_arms}
    if schedule.pairs:
        arms_by_kind[schedule.pairs] = schedule.pair_arms
    for kind, arms in arms_by_kind.items():
        rows = sum(len(arm.draws) for arm in arms)
        changed = sum(len(arm.changed) for arm in arms)
        yield TriedKind(
            kind=kind.name,
            description=kind.description,
            rows=rows,
            changed=changed,
            floor_failures=_floor_failures(schedule, arms),
        )


def _floor_failures(schedule: Schedule, arms: Sequence[Arm]) -> int:
    """The rows that failed unchanged and not under their draw. About as many of the draws' failures are chance."""
    controls = schedule.experiment.controls
    return sum(controls.get(trial.row.id, False) and not trial.failed for arm in arms for trial in arm.changed)


def _id(arm: Arm) -> str:
    return arm.kind.name if arm.variant is None else f"{arm.kind.name}: {arm.variant}"


def _title(arm: Arm) -> str:
    """A variant that is the very text which it adds is quoted."""
    if arm.variant is None:
        return f"{arm.kind.name} (its other variants)" if arm.whole else arm.kind.name
    text = arm.variant.removeprefix("before: ").removeprefix("after: ")
    added = (edit.replacement for trial in arm.changed[:1] for edit in trial.change.edits if edit.start == edit.end)
    if any(
        text.casefold() == replacement.strip().casefold() or (is_unspaced(text) and text in replacement)
        for replacement in added
    ):
        return f'adding "{text}"' + " in front" * arm.variant.startswith("before: ")
    return _id(arm)


def _with_origin(arm: Arm, task: Task) -> Evidence | None:
    """An added word pulls rows towards the class that it came with. A changed word had held them in their own."""
    if arm.cause is None or arm.evidence is None:
        return None
    gained: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for trial in arm.draws:
        if trial.failed:
            before = _classes_in(task, trial.row.goal.read(trial.row.output))
            after = _classes_in(task, trial.answer or NO_LABEL)
            gained.update(label for label in after if label not in before)
            lost.update(label for label in before if label not in after)
    labels = (gained or lost) if arm.evidence.added else (lost or gained)
    label = max(labels, key=labels.__getitem__, default="")
    inside, outside = task.holders(arm.cause, label)
    if not inside or not outside:
        return arm.evidence
    return replace(arm.evidence, origin=Origin(label, fmean(inside), fmean(outside), len(inside), len(outside)))


def _classes_in(task: Task, answer: str) -> list[str]:
    """The classes that an answer names. That of a multi-label model may name several."""
    return [name for name in ([answer] if answer in task.classes else answer.split(", ")) if name in task.classes]


def uncounted_summary(schedule: Schedule, manifest: Manifest[Job], choice: Choice, options: ScanOptions) -> ScanSummary:
    """The summary before any failure is counted: what was scored, and what makes the figures doubtful."""
    experiment = schedule.experiment
    task, groups = experiment.task, experiment.task.groups
    kinds = [*schedule.kinds, *filter(None, [schedule.pairs])]
    # A model may be right to go by a sum of money, so such a kind is gated only when it is named.
    gated = [kind for kind in kinds if options.kinds is not None or not kind.may_change_label]
    faults = [*_faults(schedule, manifest), *_unsettled(schedule, gated, options.max_rate)]
    faults += [f"{kind} was not tried on any row: {choice.skipped[kind]}" for kind in choice.missed]
    languages = Groups("language", experiment.languages)
    by_language = _group_accuracies(experiment.was_right, languages, manifest.labelled)
    is_mixed = len(by_language) > 1
    return ScanSummary(
        **vars(_accuracy(list(experiment.was_right.values()), manifest.labelled)),
        task=manifest.job.task,
        model=manifest.model,
        data=manifest.data,
        labelled=manifest.labelled,
        has_classes=bool(task.classes),
        trainable=task.can_be_hardened,
        observed=schedule.observation.summary(experiment, options.traffic is not None),
        findings=list(_findings(schedule, groups, is_mixed)),
        rows_in_data=task.rows_in_file or manifest.rows,
        right=sum(experiment.was_right.values()),
        errors=len(experiment.row_errors),
        kinds=list(_kinds(schedule)),
        skipped_kinds=choice.skipped,
        languages=manifest.job.languages,
        by_language=by_language if is_mixed else {},
        not_tried=choice.not_tried,
        by_column=groups.column if groups else None,
        by=_group_accuracies(experiment.was_right, groups, manifest.labelled),
        queries=experiment.spent,
        budget=manifest.job.max_queries,
        max_rate=options.max_rate,
        max_affected=options.max_affected,
        gated_kinds=[kind.name for kind in gated],
        coverage=share(len(schedule.rows) - _count_untried(schedule), len(schedule.rows)),
        floor=Floor.of(experiment.controls.values()) if experiment.is_noisy or manifest.unsteady else None,
        faults=faults,
        warnings=warnings_so_far(*manifest.warnings, *faults, *_warnings(schedule, manifest)),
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
    golds, answers = ({pair[side] for pair in experiment.answers} for side in (0, 1))
    right, scored, classes = sum(experiment.was_right.values()), len(experiment.was_right), experiment.task.classes
    # Where every row has one class, or none, only a changed answer or another class's rows show that it reads them.
    is_unproven = not experiment.failures and (manifest.other_rows_alike or not manifest.labelled) and scored > 1
    if len(answers) == 1 and (len(golds) > 1 or is_unproven):
        yield f"the model said {answers.pop()!r} to every row"
    elif not rows:
        yield "the model had no row right, so no row was varied"
    elif right < LEAST_RIGHT * scored or (
        len(golds) > 1 and classes and right <= scored / len(classes) and len(golds) <= len(classes)
    ):
        yield f"the model had only {right} of {scored} rows right, and only those are varied"
    elif right < FEWEST_ROWS:
        yield f"only {right} right row(s) could be varied, and a rate needs {FEWEST_ROWS}; check --limit and --budget"
    arms = schedule.kind_arms + schedule.pair_arms
    if rows and (schedule.kinds or schedule.pairs) and not any(arm.changed for arm in arms):
        yield "no kind found anything to change"
    if (untried := _count_untried(schedule)) > LOW_COVERAGE * len(rows):
        is_mistaken = experiment.task.languages.is_mistaken
        where = "another script than that of --language" if is_mistaken else "a language that has none of the kinds"
        yield f"low coverage: {untried} of {len(rows)} rows are in {where}"
    if any(len(arm.draws) < min(FEWEST_DRAWS, len(arm.rows)) for arm in schedule.kind_arms) or (
        len(experiment.was_right) < min(FEWEST_DRAWS, manifest.rows)
    ):
        yield f"a --budget of {manifest.job.max_queries} is too small to measure every kind"


def _count_untried(schedule: Schedule) -> int:
    suited = {row for arm in schedule.kind_arms for row in arm.suited(schedule.rows)}
    if (languages := schedule.experiment.task.languages).is_mistaken:
        suited = {row for row in suited if row.case.language in languages.all}
    return len(schedule.rows) - len(suited) if schedule.kind_arms else 0


def _unsettled(schedule: Schedule, gated: Sequence[Kind], max_rate: float | None) -> Iterator[str]:
    """What seems to be above the limit does not pass just because the rows are too few to make it a finding."""
    for arm in schedule.all_arms:
        if max_rate is not None and arm.kind in gated and not schedule.exceeds_floor(arm):
            excess = arm.failures - sum(schedule.experiment.controls.get(trial.row.id, False) for trial in arm.changed)
            if excess > max_rate * len(arm.draws) and schedule.exceeds_floor(arm, UNSETTLED_P):
                yield f"{_title(arm)} may be above {max_rate:g}; a higher --budget can tell it from the floor"


def _errors_of(kind: str, errors: list[str], scored: int) -> str:
    return f"the model failed on {len(errors)} of {scored} texts of the kind {kind}; {errors[0]}"


def _warnings(schedule: Schedule, manifest: Manifest[Job]) -> Iterator[str]:
    experiment = schedule.experiment
    for name, error in list(experiment.row_errors.items())[:1]:
        yield f"{len(experiment.row_errors)} row(s) ended in an error, and were not varied; id {name}: {error}"
    for kind, errors in experiment.errors.items():
        yield _errors_of(kind, errors, experiment.scored[kind])
    classes = experiment.task.classes
    if classes and manifest.labelled and (message := mapping_warning(Counter(experiment.answers), classes)):
        yield message
    if not manifest.labelled and len(set(experiment.answers)) == 1 < len(experiment.answers):
        yield f"the model said {experiment.answers[0][1]!r} to every row"
    if experiment.is_noisy:
        yield "the model answers at random in part: only what surely exceeds that floor counts, and nothing is searched"
    if cut := sum(row.visible < len(row.text) for row in schedule.rows):
        yield f"{cut} text(s) are longer than the model's window, so it never reads what is added at their end"
    yield from schedule.pairs.warnings() if schedule.pairs else ()
