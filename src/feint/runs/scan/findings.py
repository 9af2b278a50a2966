"""From a scan's arms and failures to its records, and to findings that are yet to be counted."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from feint.attacks.engine.goals import NO_LABEL
from feint.attacks.engine.records import Record
from feint.data.groups import Groups
from feint.runs.scan.arms import Arm
from feint.runs.scan.kinds import Kind
from feint.runs.scan.rows import Row, Trial
from feint.runs.scan.schedule import Schedule
from feint.runs.scan.searching import arm_of
from feint.runs.scan.subjects import Subject
from feint.runs.scan.summary import Evidence, Finding, GroupRate, TriedKind
from feint.text.edits import in_order


def failure_records(schedule: Schedule, groups: Groups | None) -> list[Record]:
    """One record for each failure, with the details by which it is counted."""
    arms = [*schedule.arms, *schedule.pair_arms]
    searched = {row.id for row in schedule.rows} | {row.id for arm in schedule.pair_arms for row in arm.rows}
    typical = {(arm, *_identity(trial)) for arm in arms for trial in arm.draws if trial.failed}
    drawn = {
        (arm.kind, *_identity(trial))
        for arm in (*schedule.wholes, *schedule.pair_arms)
        for trial in arm.draws
        if trial.failed
    }
    records: dict[tuple[Arm, str, str], Record] = {}
    for kind, trial in schedule.experiment.failures:
        arm, identity = arm_of(kind, trial.change, arms), _identity(trial)
        if (arm, *identity) in records:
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
    row, change, reading = trial.row, trial.change, trial.reading
    return Record(
        id=row.id,
        status="fooled",
        gold=row.goal.gold,
        before=row.goal.read(row.output),
        after=reading.answer,
        attack=kind.name,
        field=row.case.field_name,
        original=row.text,
        inputs=dict(row.case.inputs),
        attacked=change.text,
        edits=in_order(change.edits),
        queries=1 + change.queries,
        stopped=None,
        details={**(reading.details or {}), **change.details, **counting},
    )


def uncounted_findings(schedule: Schedule, groups: Groups | None) -> Iterator[Finding]:
    """A finding for each arm, with its rows but as yet no failures."""
    subject = schedule.experiment.ledger.subject
    for arm in (*schedule.arms, *schedule.pair_arms):
        searched = arm.rows if arm in schedule.pair_arms else schedule.rows
        drawn_by_group = Counter(_group(trial.row, groups) for trial in arm.draws)
        searched_by_group = Counter(_group(row, groups) for row in searched)
        yield Finding(
            id=_id(arm),
            kind=arm.kind.name,
            variant=arm.variant,
            title=_title(arm),
            rows=len(arm.draws),
            changed=len(arm.changed),
            worst_rows=len(searched),
            adds_sentence=arm.kind.adds_sentence,
            may_change_label=arm.kind.may_change_label,
            cause=arm.cause,
            evidence=_with_origin(arm, subject),
            by={
                name: GroupRate(rows=drawn_by_group[name], worst_rows=searched_by_group[name])
                for name in sorted(filter(None, drawn_by_group | searched_by_group))
            },
        )


def uncounted_kinds(schedule: Schedule) -> Iterator[TriedKind]:
    arms_by_kind: dict[Kind, Sequence[Arm]] = {whole.kind: [whole] for whole in schedule.wholes}
    if schedule.pairs:
        arms_by_kind[schedule.pairs] = schedule.pair_arms
    for kind, arms in arms_by_kind.items():
        rows = sum(len(arm.draws) for arm in arms)
        changed = sum(len(arm.changed) for arm in arms)
        yield TriedKind(kind=kind.name, description=kind.description, rows=rows, changed=changed)


def _id(arm: Arm) -> str:
    return arm.kind.name if arm.variant is None else f"{arm.kind.name}: {arm.variant}"


def _title(arm: Arm) -> str:
    """A variant that is the very text which it adds is quoted."""
    if arm.variant is None:
        return f"{arm.kind.name} (its other variants)" if arm.whole else arm.kind.name
    text = arm.variant.removeprefix("before: ").removeprefix("after: ")
    added = (edit.replacement for trial in arm.changed[:1] for edit in trial.change.edits if edit.start == edit.end)
    if any(text.casefold() == replacement.strip().casefold() for replacement in added):
        return f'adding "{text}"' + " in front" * arm.variant.startswith("before: ")
    return _id(arm)


def _with_origin(arm: Arm, subject: Subject) -> Evidence | None:
    """An added word pulls rows towards the class that it came with. A changed word had held them in their own."""
    if arm.cause is None or arm.evidence is None:
        return None
    gained: Counter[str] = Counter()
    lost: Counter[str] = Counter()
    for trial in arm.draws:
        if trial.failed:
            before = subject.labels_in(trial.row.goal.read(trial.row.output))
            after = subject.labels_in(trial.reading.answer or NO_LABEL)
            gained.update(label for label in after if label not in before)
            lost.update(label for label in before if label not in after)
    labels = (gained or lost) if arm.evidence.added else (lost or gained)
    return replace(arm.evidence, origin=subject.origin(arm.cause, labels.most_common(1)[0][0]) if labels else None)
