"""Observing: the model is asked about real messages as they came, and again with all undone that is no part of them.

A message with nothing to undo cannot change its answer, and costs no query. The others are asked about in a random
order until the queries are spent, so those that were reached stand for the rest.

A model that may answer at random is asked twice. A change counts if both answers repeat. By chance alone, they would
as often come back swapped, so that is the control.
"""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from feint.attacks.engine.records import Record, language_detail
from feint.attacks.engine.referee import Case
from feint.data.metrics import interval, paired_test
from feint.runs.scan.experiment import FLOOR_P, Experiment
from feint.runs.scan.summary import FEWEST_ROWS, Observed, ObservedKind, Phrase, typical_examples
from feint.runs.scan.templates import PHRASE
from feint.runs.scan.traffic import read_traffic, undone
from feint.shields.text.repairs import Repaired
from feint.tasks.summary import MAX_ERRORS
from feint.tasks.task import Task

# Tidying takes time too, so it ends with so many rows and characters. Fewer will do unless the user asks to observe.
ENOUGH, ENOUGH_UNASKED = ((10_000, 0), (300, 3_000_000)), (1000, 1_000_000)
ROWS_AT_ONCE = 256
LINES_LISTED, PHRASES_TRIED, ROWS_A_PHRASE = 30, 5, 20
DOUBTFUL = 0.03  # No gate goes by the doubtful phrases, so they get only this share of the budget.
# Rows count as tidy if fewer than so many of them change their answer, and fewer than so many hold anything to undo.
NOTABLE_AFFECTED, NOTABLE_UNTIDY = 0.005, 0.1


class Said(NamedTuple):
    answer: str
    is_right: bool | None  # None without a label.
    is_close: bool  # A faster copy's error may have decided it.


@dataclass(eq=False)
class RealRow:
    id: str
    case: Case
    message: Repaired
    before: Said | None = None  # The answers to the message as it came, and tidied. An error leaves None.
    after: Said | None = None
    changed: bool = False
    swapped: bool = False  # The control.
    causes: list[str] = field(default_factory=list)  # The kinds that its change hangs on.

    @property
    def most_queries(self) -> int:
        kinds = len(self.message.kinds)
        return 2 + 2 * self.case.may_vary + (2 * kinds if kinds > 2 else kinds if kinds > 1 else 0)


class Observation:
    def __init__(self, task: Task, kinds: Sequence[str], vocabulary: Mapping[str, int], is_wanted: bool) -> None:
        """`task` has the real rows. Nothing is asked until it is `run`. It `is_wanted` if the user asked."""
        self.task = task
        cases = list(_sampled_cases(task, ENOUGH if is_wanted else (*ENOUGH, ENOUGH_UNASKED)))
        self.traffic = read_traffic([case.text for case in cases], kinds, vocabulary, task.languages)
        self.rows = [RealRow(case.id, case, one) for case, one in zip(cases, self.traffic.messages, strict=True)]
        self.untidy = [row for row in self.rows if row.message.edits]
        self.asked: list[RealRow] = []
        self.doubtful: dict[str, list[RealRow]] = {}  # By each phrase's key, the rows that were asked without it.

    @property
    def cost(self) -> int:
        """About the queries that it takes to ask about every untidy row."""
        return 3 * len(self.untidy) + max((row.most_queries for row in self.untidy), default=0)

    def run(self, experiment: Experiment, queries: int) -> None:
        end = experiment.spent + min(queries, experiment.left)
        self.asked = _ask(experiment, self.untidy, end)
        end = experiment.spent + min(experiment.left, int(DOUBTFUL * experiment.budget))
        templates = self.traffic.templates
        for key in list(self.traffic.recurring(PHRASE))[:PHRASES_TRIED]:
            cut = ((row, templates.removal(row.case.text, [PHRASE], key)) for row in self.rows)
            rows = (RealRow(row.id, row.case, undone(row.case.text, edits)) for row, edits in cut if edits)
            self.doubtful[key] = _ask(experiment, list(islice(rows, ROWS_A_PHRASE)), end)

    def changed_rows(self) -> list[Record]:
        """The rows whose answer changed, which are worth a label."""
        return [_record(row) for row in self.asked if row.changed]

    def summary(self, experiment: Experiment, is_traffic: bool) -> Observed:
        """`is_traffic` says that the user has named these rows as real ones."""
        total, answered = len(self.rows), [row for row in self.asked if row.before and row.after]
        # The rows that were asked about are the untidy ones of so many.
        standing_for = round(total * len(answered) / len(self.untidy)) if self.untidy else total
        changed = _excess(experiment, answered, [row.changed for row in answered], FLOOR_P)
        affected = changed / standing_for if standing_for else None if self.untidy else 0.0
        seen = self.traffic.seen
        kinds = [self._kind(experiment, kind, answered, bool(changed)) for kind in seen if seen[kind]]
        is_notable = (affected or 0) >= NOTABLE_AFFECTED or len(self.untidy) >= max(FEWEST_ROWS, NOTABLE_UNTIDY * total)
        return Observed(
            source=self.task.data.source,
            rows=total,
            rows_in_data=self.task.rows_in_file or len(self.task.ids),
            untidy=len(self.untidy),
            asked=len(answered),
            measured_rows=standing_for,
            is_tidy=not is_notable and not is_traffic,
            affected=affected,
            affected_interval=interval(round(changed), standing_for),
            **_effects([row for row in answered if row.changed and changed]),
            looked_for=list(seen),
            kinds=sorted(kinds, key=lambda kind: (-kind.changed, -kind.seen)),
            doubtful=list(self._doubtful(experiment)),
            faults=list(self._faults(len(answered))),
        )

    def _kind(self, experiment: Experiment, kind: str, answered: Sequence[RealRow], any_changed: bool) -> ObservedKind:
        having = [row for row in answered if kind in row.message.kinds]
        hanging = [kind in row.causes for row in having]
        changed = any_changed * _excess(experiment, having, hanging, FLOOR_P / len(self.traffic.kinds))
        rows = [row for row in having if kind in row.causes and changed]
        seen, total = self.traffic.seen[kind], len(self.rows)
        lines = list(self.traffic.recurring(kind).values())[:LINES_LISTED]
        # A row in which nothing else is undone shows the kind best.
        plain = [row for row in rows if len(row.message.kinds) == 1]
        shown = [_record(row) for row in (plain if plain[2:] else rows) or having]
        return ObservedKind(
            kind=kind,
            seen=seen,
            changed=seen * changed / len(having) if having else 0.0,
            asked=len(having),
            changed_rows=len(rows),
            **_effects(rows),
            lines=[Phrase(text=line.text, seen=line.rows / total) for line in lines],
            examples=typical_examples([record for record in shown if (record.status == "fooled") == bool(rows)]),
        )

    def _doubtful(self, experiment: Experiment) -> Iterator[Phrase]:
        phrases = self.traffic.recurring(PHRASE)
        for key, rows in self.doubtful.items():
            changed = _excess(experiment, rows, [row.changed for row in rows], FLOOR_P / PHRASES_TRIED)
            seen = phrases[key].rows / len(self.rows)
            yield Phrase(text=phrases[key].text, seen=seen, asked=len(rows), changed_rows=round(changed))

    def _faults(self, answered: int) -> Iterator[str]:
        """Why a low share would show nothing."""
        if not self.traffic.kinds:
            yield "--kinds and --skip leave nothing to observe"
        if len(self.rows) < FEWEST_ROWS:
            yield f"only {len(self.rows)} row(s) were observed, and a share needs {FEWEST_ROWS}"
        if (errors := len(self.asked) - answered) > MAX_ERRORS * len(self.asked):
            yield f"{errors} of {len(self.asked)} untidy rows ended in an error"
        elif answered < min(FEWEST_ROWS, len(self.untidy)):
            yield f"the --budget reached only {answered} of {len(self.untidy)} untidy rows"


def _sampled_cases(task: Task, enough: Sequence[tuple[int, int]]) -> Iterator[Case]:
    """The rows in a seeded order. A scan's other steps take the same order, and so share replies with this one."""
    count, characters = len(task.ids), 0
    for taken, index in enumerate(random.Random(task.options.seed).sample(range(count), count)):
        if any(taken >= rows and characters >= length for rows, length in enough):
            return
        if (case := task.case(index)).goal:
            characters += len(case.text)
            yield case


def _ask(experiment: Experiment, rows: Sequence[RealRow], end: int) -> list[RealRow]:
    """Ask about the first so many rows, until the experiment has spent up to `end`. Returns those."""
    done = 0
    while True:
        left, batch = end - experiment.spent, []
        for row in rows[done : done + ROWS_AT_ONCE]:
            if (left := left - row.most_queries) < 0:
                break
            batch.append(row)
        if not batch:
            return list(rows[:done])
        _compare(experiment, batch)
        doubted = (
            row for row in batch if row.changed or any(said.is_close for said in (row.before, row.after) if said)
        )
        _compare(experiment, list(doubted), exact=True)
        _confirm(experiment, [row for row in batch if row.changed and row.case.may_vary])
        _find_causes(experiment, [row for row in batch if row.changed])
        done += len(batch)


def _answers(experiment: Experiment, asked: Sequence[tuple[RealRow, str]], **how: bool) -> list[Said | None]:
    outputs = experiment.outputs([(row.case, text) for row, text in asked], **how)

    def said(case: Case, output: Any) -> Said | None:
        if output is None or case.goal is None:
            return None
        goal = case.goal(output)
        is_right = None if case.gold is None else bool(goal.is_right(output))
        return Said(goal.read(output), is_right, abs(goal.margin(output)) < experiment.doubt)

    return [said(row.case, output) for (row, _), output in zip(asked, outputs, strict=True)]


def _both_answers(experiment: Experiment, rows: Sequence[RealRow], **how: bool) -> Iterator[Sequence[Said | None]]:
    said = _answers(experiment, [(row, text) for row in rows for text in (row.case.text, row.message.text)], **how)
    return zip(said[::2], said[1::2], strict=True)


def _compare(experiment: Experiment, rows: Sequence[RealRow], exact: bool = False) -> None:
    for row, (before, after) in zip(rows, _both_answers(experiment, rows, exact=exact), strict=True):
        row.before, row.after, row.changed = before, after, _differ(experiment, before, after)


def _differ(experiment: Experiment, first: Said | None, second: Said | None) -> bool:
    if first is None or second is None:
        return False
    return first.is_right != second.is_right or not experiment.task.is_same_answer(first.answer, second.answer)


def _confirm(experiment: Experiment, rows: Sequence[RealRow]) -> None:
    for row, (before, after) in zip(rows, _both_answers(experiment, rows, again=True), strict=True):
        if before and after:
            row.changed = not _differ(experiment, row.before, before) and not _differ(experiment, row.after, after)
            row.swapped = not _differ(experiment, row.before, after) and not _differ(experiment, row.after, before)
            experiment.is_noisy |= not row.changed


def _find_causes(experiment: Experiment, rows: Sequence[RealRow]) -> None:
    """A change hangs on each kind that is enough for it. Where none is, it hangs on each that it needs."""
    cases = [(row, kind) for row in rows for kind in row.message.kinds]
    alone = _answers(experiment, [(row, row.message.only([kind]).text) for row, kind in cases])
    for (row, kind), said in zip(cases, alone, strict=True):
        row.causes += [kind] * _differ(experiment, row.before, said)
    cases = [(row, kind) for row, kind in cases if not row.causes]
    others = _answers(experiment, [(row, row.message.only({*row.message.kinds} - {kind}).text) for row, kind in cases])
    for (row, kind), said in zip(cases, others, strict=True):
        row.causes += [kind] * _differ(experiment, row.after, said)


def _excess(experiment: Experiment, rows: Sequence[RealRow], changed: Sequence[bool], p_value: float) -> float:
    """How many of the rows change their answer, beyond what a model's own noise explains."""
    if not experiment.is_noisy or not rows:
        return sum(changed)
    test = paired_test([row.swapped for row in rows], changed)
    if test.change <= 0 or test.p_value / 2 >= p_value:
        return 0
    # A true change is lost when any of its four answers is a slip.
    steady = 1 - sum(experiment.controls.values()) / (len(experiment.controls) + 1)
    return min(sum(_differ(experiment, row.before, row.after) for row in rows), (test.gained - test.lost) / steady**4)


def _effects(changed: Sequence[RealRow]) -> dict[str, int | None]:
    """How many of the labelled rows the tidying makes right, and how many wrong."""
    moves = Counter((row.before.is_right, row.after.is_right) for row in changed if row.before and row.after)
    has_labels = any(before is not None for before, _ in moves)
    return {"mended": moves[False, True] if has_labels else None, "broken": moves[True, False] if has_labels else None}


def _record(row: RealRow) -> Record:
    """The `original` is the message as it came, and `attacked` is its tidied form."""
    return Record(
        id=row.id,
        status="fooled" if row.changed else "held",
        gold=row.case.gold,
        before=row.before and row.before.answer,
        after=row.after and row.after.answer,
        attack=", ".join(row.causes or row.message.kinds),
        field=row.case.field_name,
        original=row.case.text,
        inputs=dict(row.case.inputs),
        attacked=row.message.text,
        edits=row.message.edits,
        queries=2,
        stopped=None,
        details=language_detail(row.case.language),
    )
