"""Observing real messages: what they hold that is no part of their meaning, and which answers hang on that.

Tidying them needs no model. The model is then asked about each as it came, and tidied. A message with nothing to undo
cannot change its answer, and costs no query. The others are asked about in a random order until the queries are spent,
so those that were reached stand for the rest.

A model that may answer at random is asked twice. A change counts if both answers repeat. By chance alone, they would
as often come back swapped, so that is the control.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple

from feint.attacks.protocols import Offer, Variation, offer
from feint.attacks.referee import Case, Outcome, Record, make_record
from feint.attacks.variations.remarks import Addition
from feint.data.metrics import interval, paired_test
from feint.languages.detection import Languages
from feint.languages.language import Language, Remark
from feint.options.catalogue import ScanOptions
from feint.runs.scan.experiment import FLOOR_P, Experiment, shuffled_cases
from feint.runs.scan.summary import FEWEST_ROWS, typical_examples
from feint.runs.scan.templates import PHRASE, TEMPLATE, Part, Recurring, Templates, key_of
from feint.shields.text.kinds import KINDS
from feint.shields.text.repairs import Repaired, Repairer
from feint.tasks.summary import MAX_ERRORS, Figures
from feint.tasks.task import Task
from feint.tasks.traffic import known_words, on_traffic
from feint.text.edits import Edit, Edits, apply, in_order

# These are observed unless the user names others. Each has the name of the variation that it undoes.
USUAL_KINDS = (*dict.fromkeys(kind.variation for kind in KINDS.values() if kind.by_default), TEMPLATE)
ALL_KINDS = (*USUAL_KINDS, PHRASE)
REMARKS = {"greeting": "before", "sign-off": "after", "signature": "after"}
SPELLINGS = ("misspelling", "texting")
MOST_VARIANTS, LONGEST_VARIANT = 12, 300
OWN_SPELLINGS = "real spellings"
# Tidying takes time too, so it ends with so many rows and characters. Fewer will do unless the user asks to observe.
ENOUGH, ENOUGH_UNASKED = ((10_000, 0), (300, 3_000_000)), (1000, 1_000_000)
ROWS_AT_ONCE = 256
LINES_LISTED, PHRASES_TRIED, ROWS_A_PHRASE = 30, 5, 20
DOUBTFUL = 0.03  # No gate goes by the doubtful phrases, so they get only this share of the budget.
# Rows count as tidy if fewer than so many of them change their answer, and fewer than so many hold anything to undo.
NOTABLE_AFFECTED, NOTABLE_UNTIDY = 0.005, 0.1


def _undone(text: str, edits: Edits) -> Repaired:
    return Repaired(text, apply(text, edits), edits)


@dataclass(frozen=True)
class Traffic:
    messages: list[Repaired]  # Each edit has the name of the variation that it undoes.
    languages: list[Language]  # That of each message.
    kinds: Sequence[str]  # Those that were looked for.
    templates: Templates

    @cached_property
    def seen(self) -> dict[str, float]:
        """The share of the messages that have each kind."""
        counts = Counter(kind for message in self.messages for kind in message.kinds)
        return {kind: counts[kind] / max(1, len(self.messages)) for kind in self.kinds}

    @cached_property
    def _keys(self) -> list[str]:
        return [key_of(message.original) for message in self.messages]

    def share_holding(self, remark: str) -> float:
        """The share of the messages in which these words stand."""
        key = key_of(remark).rstrip(".,!。、，！")
        return fmean(key in whole for whole in self._keys)

    def recurring(self, kind: str) -> dict[str, Recurring]:
        """The templates, or the doubtful phrases, commonest first."""
        return {key: one for key, one in self.templates.recurring.items() if one.kind == kind}

    @cached_property
    def _changes(self) -> dict[tuple[Language, str], list[tuple[str, str]]]:
        """By language and kind: what was written, and what it was tidied to."""
        changes = defaultdict(list)
        for message, language in zip(self.messages, self.languages, strict=True):
            for old, new, kind in message.changes:
                changes[language, kind].append((old, new))
        return changes

    def with_own_variants(self, variation: Variation) -> Variation:
        """A variation that also offers the remarks or the spellings that the messages in its language hold."""
        changes, lower = self._changes.get((variation.language, variation.name), ()), variation.language.lower
        if variation.name in REMARKS and isinstance(variation, Addition):
            known = set(map(_letters, variation.variants))
            counts = Counter(old.strip() for old, new in changes if not new.strip() and len(old) <= LONGEST_VARIANT)
            own = [text for text, _ in counts.most_common() if _letters(text) not in known][:MOST_VARIANTS]
            return variation.with_remarks(
                {" ".join(text.split()): Remark(REMARKS[variation.name], text) for text in own}
            )
        spellings = defaultdict(list)
        for old, new in dict.fromkeys((lower(old), lower(new)) for old, new in changes):
            if variation.name in SPELLINGS and old != new and old.isalpha() and new.isalpha():
                spellings[new].append(old)
        return _OwnSpellings(variation, spellings) if spellings else variation

    def template_variation(self) -> Variation | None:
        lines = [one for one in self.recurring(TEMPLATE).values() if len(one.text) <= LONGEST_VARIANT]
        return _OwnTemplates(lines[: 2 * MOST_VARIANTS]) if lines else None


def read_traffic(
    texts: Sequence[str],
    kinds: Sequence[str] = USUAL_KINDS,
    vocabulary: Mapping[str, int] | None = None,
    languages: Languages | None = None,
) -> Traffic:
    """Undo in each text what is no part of its meaning: first the templates, and then all that a shield repairs.

    Args:
        texts: Real messages.
        kinds: What to undo, of `ALL_KINDS`.
        vocabulary: The counts of words that are rightly spelt, as in training rows.
        languages: Those of the messages. By default, they are detected.
    """
    languages = languages or Languages.of(texts)
    language_of = {text: languages.of_text(text) for text in texts}
    repairer = Repairer(vocabulary or {}, languages=languages)

    @cache
    def repairs(text: str, language: Language) -> Edits:
        edits = () if repairer.refusal(text) else repairer.repair(text, language).edits
        return tuple(edit._replace(kind=KINDS[edit.kind].variation) for edit in edits)

    def is_remark(text: str, part: Part) -> bool:
        middle = (part.start + part.end) // 2
        return any(
            edit.kind in REMARKS and edit.start <= middle < edit.end for edit in repairs(text, language_of[text])
        )

    def tidied(text: str) -> Repaired:
        cuts = templates.removal(text, kinds)
        later = (edit for edit in repairs(apply(text, cuts), language_of[text]) if edit.kind in kinds)
        message = _undone(text, in_order([*cuts, *(piece for edit in later for piece in _around(cuts, edit))]))
        return message if message.text.strip() else _undone(text, ())

    templates = Templates(texts, is_remark, languages.all)
    return Traffic([*map(tidied, texts)], [language_of[text] for text in texts], kinds, templates)


def _around(cuts: Edits, edit: Edit) -> Iterator[Edit]:
    """An edit of the text after the cuts, as edits of the text before them. One that bridges a cut comes in pieces."""
    for cut in cuts:
        length = cut.end - cut.start
        if cut.start <= edit.start:
            edit = edit._replace(start=edit.start + length, end=edit.end + length)
        elif cut.start < edit.end:
            yield edit._replace(end=cut.start)
            edit = Edit(cut.end, edit.end + length, "", edit.kind)
    yield edit


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


class _OwnSpellings(Variation):
    """It is made for one language, and meets no other."""

    def __init__(self, usual: Variation, spellings: Mapping[str, list[str]]) -> None:
        self.name, self.description, self.typical_share = usual.name, usual.description, usual.typical_share
        self.usual, self.spellings, self.language = usual, spellings, usual.language
        self.variants = (*usual.variants, OWN_SPELLINGS)

    def slots(self, text: str, rng: random.Random) -> Iterator[Iterable[Edit | Edits | Offer]]:
        language = self.language
        if usual := [variant for variant in self.variants if variant != OWN_SPELLINGS]:
            yield from self.usual.only(usual).slots(text, rng)
        for start, end, word in language.words(text) if OWN_SPELLINGS in self.variants else ():
            if spellings := self.spellings.get(language.lower(word)):
                yield [offer(OWN_SPELLINGS, [[(start, end, language.match_case(spelt, word))] for spelt in spellings])]


class _OwnTemplates(Variation):
    """Puts a template line of your own messages into one that lacks it, to show whether the model goes by that."""

    name = TEMPLATE
    adds_sentence = reads_whole_text = True

    def __init__(self, lines: Sequence[Recurring]) -> None:
        self.lines = lines
        self.variants = tuple(line.text for line in lines)

    def slots(self, text: str, rng: random.Random) -> Iterator[list[Offer]]:
        key, ways = key_of(text), []
        for line in (line for line in self.lines if key_of(line.text) not in key):
            gap = "\n" if line.own_line else " "
            change = (0, 0, line.text + gap) if line.opens else (len(text), len(text), gap + line.text)
            ways.append(self.way(line.text, change))
        yield ways


class Said(NamedTuple):
    answer: str
    is_right: bool | None  # None without a label.
    is_close: bool  # A faster copy's error may have decided it.


@dataclass(eq=False)
class RealRow:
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
    def __init__(self, task: Task, options: ScanOptions, kinds: Sequence[str]) -> None:
        """Read and tidy the real rows. Nothing is asked until it is `run`."""
        self.task = task = on_traffic(task, options.traffic)
        self.is_traffic = options.traffic is not None  # The user has named these rows as real ones.
        is_wanted = self.is_traffic or options.max_affected is not None
        cases = list(_first_cases(task, ENOUGH if is_wanted else (*ENOUGH, ENOUGH_UNASKED)))
        vocabulary = known_words(task, options.train)
        self.traffic = read_traffic([case.text for case in cases], kinds, vocabulary, task.languages)
        self.rows = [*map(RealRow, cases, self.traffic.messages)]
        self.untidy = [row for row in self.rows if row.message.edits]
        # About so many queries ask about every untidy row.
        self.cost = 3 * len(self.untidy) + max((row.most_queries for row in self.untidy), default=0)
        self.asked: list[RealRow] = []
        self.doubtful: dict[Recurring, list[RealRow]] = {}  # For each phrase, the rows that were asked without it.

    def run(self, experiment: Experiment, queries: int) -> None:
        self.asked = _ask(experiment, self.untidy, experiment.spent + min(queries, experiment.left))
        end = experiment.spent + min(experiment.left, int(DOUBTFUL * experiment.budget))
        for key, phrase in islice(self.traffic.recurring(PHRASE).items(), PHRASES_TRIED):
            cut = ((row.case, self.traffic.templates.removal(row.case.text, [PHRASE], key)) for row in self.rows)
            rows = (RealRow(case, _undone(case.text, edits)) for case, edits in cut if edits)
            self.doubtful[phrase] = _ask(experiment, list(islice(rows, ROWS_A_PHRASE)), end)

    def rows_to_label(self) -> list[dict[str, Any]]:
        """The rows whose answer changed, as data that lack only their labels."""
        return [
            {
                "id": record.id,
                **{name: value for name, value in record.inputs.items() if name != "answers"},
                record.field: record.original,
                "label" if self.task.classes else "answer": record.gold,
                "tidied": record.attacked,
                "model_said": record.before,
                "model_said_if_tidied": record.after,
                "kinds": record.attack,
            }
            for record in (_record(row) for row in self.asked if row.changed)
        ]

    def summary(self, experiment: Experiment) -> Figures:
        """What happens to the real rows today, as a scan's summary has it under `observed`."""
        total, answered = len(self.rows), [row for row in self.asked if row.before and row.after]
        measured = round(total * len(answered) / len(self.untidy)) if self.untidy else total
        changed = _excess(experiment, answered, [row.changed for row in answered], FLOOR_P)
        affected = changed / measured if measured else None if self.untidy else 0.0
        seen = self.traffic.seen
        kinds = [self._kind(experiment, kind, answered, bool(changed)) for kind in seen if seen[kind]]
        is_notable = (affected or 0) >= NOTABLE_AFFECTED or len(self.untidy) >= max(FEWEST_ROWS, NOTABLE_UNTIDY * total)
        return {
            "source": self.task.data.source,
            "rows": total,
            "rows_in_data": self.task.rows_in_file or len(self.task.ids),
            "untidy": len(self.untidy),
            "asked": len(answered),
            "measured_rows": measured,  # The asked rows are the untidy ones of so many, on which the shares rest.
            "is_tidy": not is_notable and not self.is_traffic,  # Such rows neither lead the report nor rank findings.
            "affected": affected,  # The share of all rows whose answer changes when all is undone.
            "affected_interval": interval(round(changed), measured),
            **_effects([row for row in answered if row.changed and changed]),
            "looked_for": list(seen),
            "kinds": sorted(kinds, key=lambda kind: (-kind["changed"], -kind["seen"])),
            "doubtful": [self._phrase(experiment, phrase) for phrase in self.doubtful],
            "faults": list(self._faults(len(answered))),  # With any of these, `--max-affected` does not pass.
        }

    def _kind(self, experiment: Experiment, kind: str, answered: Sequence[RealRow], any_changed: bool) -> Figures:
        having = [row for row in answered if kind in row.message.kinds]
        hanging = [kind in row.causes for row in having]
        changed = any_changed * _excess(experiment, having, hanging, FLOOR_P / len(self.traffic.kinds))
        rows = [row for row in having if kind in row.causes and changed]
        lines = islice(self.traffic.recurring(kind).values(), LINES_LISTED)
        # A row in which nothing else is undone shows the kind best.
        plain = [row for row in rows if len(row.message.kinds) == 1]
        shown = (plain if plain[2:] else rows) or [row for row in having if not row.changed]
        return {
            "kind": kind,
            "seen": self.traffic.seen[kind],  # The share of all rows that have it, and of all whose answer hangs on it.
            "changed": self.traffic.seen[kind] * changed / len(having) if having else 0.0,
            "asked": len(having),
            "changed_rows": len(rows),
            **_effects(rows),
            "lines": [self._phrase(experiment, line) for line in lines],
            "examples": typical_examples([*map(_record, shown)]),
        }

    def _phrase(self, experiment: Experiment, phrase: Recurring) -> Figures:
        """A text that recurs. Only a doubtful one has been taken out of a few rows by itself."""
        figures = {"text": phrase.text, "seen": phrase.rows / len(self.rows), "asked": None, "changed_rows": None}
        if (rows := self.doubtful.get(phrase)) is None:
            return figures
        changed = _excess(experiment, rows, [row.changed for row in rows], FLOOR_P / PHRASES_TRIED)
        return {**figures, "asked": len(rows), "changed_rows": round(changed)}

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


def _first_cases(task: Task, enough: Sequence[tuple[int, int]]) -> Iterator[Case]:
    characters = 0
    for taken, case in enumerate(shuffled_cases(task)):
        if any(taken >= rows and characters >= length for rows, length in enough):
            return
        if case.goal:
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
    outcome = Outcome("fooled" if row.changed else "held", edits=row.message.edits, queries=2)
    record = make_record(row.case, outcome, ", ".join(row.causes or row.message.kinds))
    return replace(record, before=row.before and row.before.answer, after=row.after and row.after.answer)
