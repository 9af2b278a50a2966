"""How a scan asks the model. An experiment keeps the rows, the tests, the budget and every failure.

It pays for no text twice, and stores every reply in the run's folder. A scan's choices follow from the replies alone,
so a scan resumes by starting over: it makes the same choices, and finds their replies there.

Where the model has a faster copy, the choices go by that. The model itself scores the rows as they are, and whatever
is to be reported is put to it by `confirm`. That counts as no query, or the budget would depend on the copy.
"""

import random
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, islice
from math import inf
from typing import Any, NamedTuple, TypeVar

from feint.attacks.goals import Goal
from feint.attacks.protocols import Attack, Steps, Target
from feint.attacks.referee import Case, Outcome
from feint.attacks.scheduler import score_all
from feint.data.metrics import interval, paired_test
from feint.data.splits import in_turn
from feint.languages.language import Language
from feint.runs.folder import Replies, key_of
from feint.runs.workers import Workers
from feint.tasks.task import Task
from feint.text.edits import Edits, apply
from feint.text.words import is_unspaced

T = TypeVar("T")
CHARACTERS_AT_ONCE = 16_000  # The replies to about so much text are stored together, and a kill loses no more.
CHARACTERS_AT_ONCE_IF_FAST = 500_000  # Such a model spends more on being called than on a hundred texts.
FLOOR_P = 0.01  # A model that only errs at random gets a finding in about this share of its scans.
TESTS_AT_ONCE, LEAST_ROWS_AT_ONCE = 4, 16


@dataclass(frozen=True, eq=False, repr=False)
class Row:
    """A row that the model has answered as it is, with the field that is edited."""

    id: str
    case: Case
    output: Any
    goal: Goal
    is_right: bool = True

    @property
    def answer(self) -> str:
        return self.goal.read(self.output)

    @property
    def visible(self) -> int:
        return len(self.case.text) if self.case.visible is None else self.case.visible

    @cached_property
    def margin(self) -> float:
        return self.goal.margin(self.output)

    def target(self, rng: random.Random, budget: int = 0) -> Target:
        case = self.case
        known = (self.goal.gold, self.margin, budget, case.inputs)
        return Target(case.text, self.visible, rng, *known, window=case.window, language=case.language)


@dataclass(eq=False, slots=True)
class Trial:
    """Some edits to a row and, once it has been asked, what the model made of them."""

    row: Row
    edits: Edits
    kind: str = ""
    variant: str | None = None  # A search does not say which variants its edits belong to.
    details: Mapping[str, Any] | None = None  # What an attack adds to the record of a failure.
    queries: int = 1  # So many texts were tried to find it.
    again: bool = False  # The model is asked even if it has seen this text, to show whether it says the same.
    margin: float = inf  # It is negative if the model is now wrong.
    reply: Mapping[str, Any] = field(default_factory=dict)  # A failure's has an `answer` and `details`.
    is_confirmed: bool = True  # Otherwise the reply is only the word of a faster copy.

    @property
    def text(self) -> str:
        return apply(self.row.case.text, self.edits)

    @property
    def failed(self) -> bool:
        return self.margin < 0


class Kind(ABC):
    """What a scan tries on a row, as one draw and as a search."""

    name: str
    description: str
    settings: object  # A scan resumes only while the description of this stays the same.
    variants: tuple[str, ...] = ()
    adds_sentence = False
    may_change_label = False
    # A habit with nothing to change in a row does no harm there, so that row counts as tried.
    is_habit = True

    @abstractmethod
    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Trial:
        """One typical change by one of these variants. It has no edits if there is nothing to change."""

    @abstractmethod
    def attack(self, language: Language, variants: tuple[str, ...]) -> Attack | None:
        """The attack with those of the variants that a language has. None if it has none of them."""

    def edited_field(self, row: Row) -> Row:
        """The row with the field that this kind edits."""
        return row

    def seen(self, test: "InvarianceTest") -> float | None:
        """The share of the real rows that are written as in one of its tests, where Feint can tell."""
        return None


@dataclass(eq=False)
class InvarianceTest:
    """What one rate is measured for: a kind, or some of its variants, on some rows."""

    kind: Kind
    variants: tuple[str, ...]
    rows: list[Row]  # Those that it suits. They stand in a random order, so the first so many are a fair sample.
    seed: int
    variant: str | None = None  # The name of its one variant, if it stands for that and not for the kind.
    whole: "InvarianceTest | None" = None  # That of the whole kind, if this remains when variants are taken out.
    draws: list[Trial] = field(default_factory=list)  # The typical draws on the first of its rows.
    cause: str | None = None  # The words that matter,
    evidence: dict[str, Any] | None = None  # and the control that has confirmed them.

    def __post_init__(self) -> None:
        self.rows = self.suited(self.rows)

    def suited(self, rows: Sequence[Row]) -> list[Row]:
        """Those of the rows whose language has any of its variants. No other counts in its rates."""
        languages = {row.case.language.code: row.case.language for row in rows}
        codes = {code for code, language in languages.items() if self.kind.attack(language, self.variants)}
        return [row for row in rows if row.case.language.code in codes]

    @property
    def id(self) -> str:
        return self.kind.name if self.variant is None else f"{self.kind.name}: {self.variant}"

    @property
    def title(self) -> str:
        """What is done to a text, in plain words. A variant that is the very text which it adds is quoted."""
        if self.variant is None:
            return self.id + " (its other variants)" * bool(self.whole)
        text = self.variant.removeprefix("before: ").removeprefix("after: ")
        for start, end, added, _ in (edit for trial in self.changed[:1] for edit in trial.edits):
            if start == end and (text.casefold() == added.strip().casefold() or (is_unspaced(text) and text in added)):
                return f'adding "{text}"' + " in front" * self.variant.startswith("before: ")
        return self.id

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.draws if trial.failed]

    @property
    def changed(self) -> list[Trial]:
        return [trial for trial in self.draws if trial.edits]

    @property
    def uncertainty(self) -> float:
        """The width of its rate's interval."""
        low, high = interval(len(self.failures), len(self.draws)) or (0.0, 1.0)
        return high - low

    def rng(self, *purpose: str) -> random.Random:
        return random.Random(ascii((self.seed, self.kind.name, self.variant, *purpose)))

    def draw(self, row: Row) -> Trial:
        """Each row has a seed of its own, so two models meet the same draws.

        The whole kind's draw is kept wherever it fell on one of this test's variants, as that costs no query.
        """
        if self.whole and (not (trial := self.whole.draw(row)).edits or trial.variant in self.variants):
            return trial
        return self.kind.draw(row, self.variants, self.rng(row.id, "redraw" if self.whole else "draw"))


class _Question(NamedTuple):
    """One text for the model. Without a row, the whole output is stored, and with one just what it means for that."""

    key: str
    model_input: Hashable
    row: Row | None = None

    @classmethod
    def about(cls, trial: Trial) -> "_Question":
        model_input = trial.row.case.model_input(trial.text)
        return cls(key_of(trial.row.id, model_input, trial.again), model_input, trial.row)


def shuffled_cases(task: Task) -> Iterator[Case]:
    """The rows in a seeded order. All of a scan's steps take the same one, and so share replies."""
    count = len(task.ids)
    return map(task.case, random.Random(task.options.seed).sample(range(count), count))


class Experiment:
    def __init__(
        self, task: Task, replies: Replies, budget: int, workers: Workers | None, advance: Callable[[int], None]
    ) -> None:
        """`advance` is told of every query."""
        self.task = task
        self.replies = replies
        self.budget = budget
        self.workers = workers
        self.advance = advance
        self.doubt = task.fast_copy.doubt if task.fast_copy else 0.0  # Below this margin, a text may be a failure.
        self._asked: set[str] = set()
        self._asked_exactly: set[str] = set()
        self._score = partial(_scored, task)

        self.sampled: dict[str, Row | None] = {}  # The data's rows that were scored. An error leaves None.
        self.rows: list[Row] = []  # Every kind is tried on these right ones. Further rows only make rates surer.
        self.kind_tests: list[InvarianceTest] = []  # One for each kind.
        self.tests: list[InvarianceTest] = []  # One for each finding that they may have. A kind's remainder comes last.
        self.pair_tests: list[InvarianceTest] = []  # One for each test of the user's pairs.
        self.possible_failures: list[Trial] = []
        self.scored: Counter[str] = Counter()  # The changed texts of each kind,
        self.errors: dict[str, list[str]] = defaultdict(list)  # and the errors that the model raised on them.
        self.row_errors: dict[str, str] = {}
        # For a model that may answer at random: whether each row turned wrong when it was asked again, unchanged,
        self.controls: dict[str, bool] = {}
        self.is_noisy = False  # and whether any answer has not repeated.

    @property
    def spent(self) -> int:
        """Stored replies count too, or a resumed scan would make other choices."""
        return len(self._asked)

    @property
    def left(self) -> int:
        return self.budget - self.spent

    @property
    def all_tests(self) -> list[InvarianceTest]:
        return self.tests + self.pair_tests

    def by_test(self, trials: Iterable[Trial]) -> Iterator[tuple[InvarianceTest, Trial]]:
        """Each trial with its test: that of its variant, or else the one for the rest of its kind."""
        rest = {test.kind.name: test for test in self.all_tests}
        own = {(test.kind.name, variant): test for test in self.all_tests for variant in test.variants}
        return ((own.get((trial.kind, trial.variant or ""), rest[trial.kind]), trial) for trial in trials)

    def chance_failures(self, test: InvarianceTest) -> list[bool]:
        """Whether each row that a test has changed also failed when nothing was."""
        return [self.controls.get(trial.row.id, False) for trial in test.changed]

    def exceeds_floor(self, test: InvarianceTest, p_value: float | None = None) -> bool:
        """Whether a test surely fails more often than the same rows do when nothing is changed.

        There are many tests, so by default each is judged more strictly (Bonferroni's correction).
        """
        if not self.is_noisy or not test.changed:
            return not self.is_noisy
        paired = paired_test(self.chance_failures(test), [trial.failed for trial in test.changed])
        return paired.change > 0 and paired.p_value / 2 < (p_value or FLOOR_P / len(self.all_tests))

    def outputs(self, texts: Sequence[tuple[Case, str]], again: bool = False, exact: bool = False) -> list[Any]:
        """The whole output for each case with that text in it, or None where the model failed."""
        inputs = [(case.model_input(text), case) for case, text in texts]
        replies = self._replies([_Question(key_of(item, *[case.id] * again), item) for item, case in inputs], exact)
        return [self.task.restored(reply["output"]) if "output" in reply else None for reply in replies]

    def score_rows(self, cases: Mapping[str, Case]) -> list[Row]:
        """Score the rows as they are, each given by its id. Returns those that did not end in an error."""
        self.row_errors |= {name: case.fault for name, case in cases.items() if case.fault}
        readable = [(name, case, case.goal) for name, case in cases.items() if case.goal and not case.fault]
        inputs = [case.model_input(case.text) for _, case, _ in readable]
        replies = self._replies([_Question(key_of(item), item) for item in inputs], exact=True)
        rows = []
        for (name, case, make_goal), reply in zip(readable, replies, strict=True):
            if "error" in reply:
                self.row_errors[name] = reply["error"]
            else:
                goal = make_goal(output := self.task.restored(reply["output"]))
                rows.append(Row(name, case, output, goal, bool(goal.is_right(output))))
        # The first rows show whether the model answers at random. If it does, every row needs its control.
        if self.is_noisy or not self.controls:
            for trial in self.ask(Trial(row, (), again=True) for row in rows if row.is_right and row.case.may_vary):
                self.controls[trial.row.id] = trial.failed
                self.is_noisy |= trial.failed
        return rows

    def score_sample(self, cases: Iterable[Case]) -> list[Row]:
        """Score more of the data's rows. Returns those that the model has right."""
        by_id = {case.id: case for case in cases}
        rows = self.score_rows(by_id)
        self.sampled |= dict.fromkeys(by_id) | {row.id: row for row in rows}
        return [row for row in rows if row.is_right]

    def ask(self, trials: Iterable[Trial], limit: int | None = None) -> list[Trial]:
        """The trials with their replies, up to the first that the budget, or a `limit` on new queries, cannot pay."""
        affordable = self.left if limit is None else min(limit, self.left)
        asked: list[Trial] = []
        questions: dict[Trial, _Question] = {}
        for trial in trials:
            if trial.edits or trial.again:
                question = _Question.about(trial)
                affordable -= question.key not in self._asked
                if affordable < 0:
                    break
                questions[trial] = question
            else:
                trial.margin = trial.row.margin
            asked.append(trial)
        self._answer(questions, exact=False)
        return asked

    def keep(self, trials: list[Trial]) -> list[Trial]:
        """Count trials that have been asked under their kinds, and hold on to those that may be failures."""
        for trial in (trial for trial in trials if trial.edits):
            self.scored[trial.kind] += 1
            if "error" in trial.reply:
                self.errors[trial.kind].append(f"id {trial.row.id}: {trial.reply['error']}")
            if trial.margin < self.doubt:
                self.possible_failures.append(trial)
        return trials

    def repeating(self, failures: Sequence[Trial]) -> list[Trial]:
        """The failures, but for those that the model does not make again, as far as the budget reaches."""
        doubted = [trial for trial in failures if trial.row.case.may_vary]
        again = self.ask(Trial(trial.row, trial.edits, again=True) for trial in doubted)
        flukes = {trial for trial, repeat in zip(doubted, again, strict=False) if 0 <= repeat.margin < inf}
        self.is_noisy |= bool(flukes)
        return [trial for trial in failures if trial not in flukes]

    def confirm(self, trials: Iterable[Trial]) -> None:
        """Let the model itself judge those of the trials that its copy fails, or nearly fails."""
        doubted = (trial for trial in trials if not trial.is_confirmed and trial.margin < self.doubt)
        self._answer({trial: _Question.about(trial) for trial in doubted}, exact=True)

    def extend(self, tests: Sequence[InvarianceTest], rows: int, limit: int | None = None) -> None:
        """Make each test's typical draw on so many more of its rows. A limit cuts all tests alike."""
        turns = list(in_turn([(test, row) for row in test.rows[len(test.draws) :][:rows]] for test in tests))
        trials = self.keep(self.ask((test.draw(row) for test, row in turns), limit))
        for (test, _), trial in zip(turns, trials, strict=False):
            test.draws.append(trial)

    def measure(self, tests: Sequence[InvarianceTest], queries: int) -> None:
        """Spend up to so many queries on typical draws. The next go to the tests whose rates are least sure."""
        end = min(self.budget, self.spent + queries)
        while (unfinished := [test for test in tests if len(test.draws) < len(test.rows)]) and self.spent < end:
            least_sure = sorted(unfinished, key=lambda test: -test.uncertainty)[:TESTS_AT_ONCE]
            self.extend(least_sure, max(LEAST_ROWS_AT_ONCE, len(least_sure[0].draws) // 8), end - self.spent)

    def drive(self, searches: Iterable[tuple[Row, Steps[T]]]) -> list[T]:
        """Run the searches side by side, so that their texts are scored together. Returns each one's result.

        The texts that they try on the way are not kept as failures. Once the budget is spent, replies are short.
        """
        started = list(searches)
        replies: dict[int, Any] = dict.fromkeys(range(len(started)))
        results: dict[int, T] = {}
        while replies:
            requests: dict[int, list[Trial]] = {}
            for number, reply in replies.items():
                row, search = started[number]
                try:
                    request = search.send(reply)
                except StopIteration as finished:
                    results[number] = finished.value
                else:
                    assert isinstance(request, list)  # No search of a scan asks for a gradient or for another model.
                    requests[number] = [Trial(row, edits) for edits in request]
            trials = iter(self.ask(chain.from_iterable(requests.values())))
            replies = {number: [one.margin for one in islice(trials, len(asked))] for number, asked in requests.items()}
        return [results[number] for number in range(len(started))]

    def _answer(self, questions: dict[Trial, _Question], exact: bool) -> None:
        replies = self._replies([*questions.values()], exact)
        for (trial, question), reply in zip(questions.items(), replies, strict=True):
            trial.reply, trial.margin = reply, reply.get("margin", inf)
            trial.is_confirmed = not self.task.fast_copy or question.key in self._asked_exactly

    def _replies(self, questions: Sequence[_Question], exact: bool) -> list[dict[str, Any]]:
        """The stored reply to each question: the model's own if `exact` asks for that, now or earlier."""
        keys = [question.key for question in questions]
        unpaid = set(keys) - self._asked
        self._asked |= unpaid
        if self.task.fast_copy:
            self._asked_exactly.update(keys if exact else ())
            keys = [key if key in self._asked_exactly else f"copy {key}" for key in keys]
        known = self.replies.known
        new = {key: question for key, question in zip(keys, questions, strict=True) if key not in known}
        for batch in self._batches(new):
            outputs = self._outputs([new[key].model_input for key in batch], exact)
            self.replies.add({key: self._reply(new[key].row, outputs[new[key].model_input]) for key in batch})
            self.advance(len(paid := unpaid.intersection(new[key].key for key in batch)))
            unpaid -= paid
        self.advance(len(unpaid))
        return [known[key] for key in keys]

    def _batches(self, questions: dict[str, _Question]) -> Iterator[list[str]]:
        """The questions' keys in batches, with inputs of like lengths together."""
        characters = CHARACTERS_AT_ONCE_IF_FAST if getattr(self.task.model, "fast", False) else CHARACTERS_AT_ONCE
        characters *= self.workers.count if self.workers else self.task.model.concurrency
        lengths = {key: len(str(question.model_input)) for key, question in questions.items()}
        batch: list[str] = []
        for key in sorted(lengths, key=lengths.__getitem__):
            batch.append(key)
            if len(batch) * lengths[key] >= characters:
                yield batch
                batch = []
        if batch:
            yield batch

    def _outputs(self, inputs: Sequence[Hashable], exact: bool) -> dict[Hashable, Any]:
        if exact and self.task.fast_copy:
            return score_all(inputs, self.task.exact)
        outputs = dict(self.workers.map(self._score, inputs) if self.workers else self._score(inputs))
        if self.task.fast_copy:  # An error may be the copy's alone.
            outputs |= score_all((item for item in inputs if isinstance(outputs[item], Exception)), self.task.exact)
        return outputs

    def _reply(self, row: Row | None, output: Any) -> dict[str, Any]:
        if isinstance(output, Exception):
            return {"error": f"{type(output).__name__}: {output}"}
        if row is None:
            return {"output": self.task.stored(output)}
        if (margin := float(row.goal.margin(output))) >= 0:
            return {"margin": margin}
        details = self.task.details(row.case, Outcome("fooled", row.goal, row.output, output))
        return {"margin": margin, "answer": row.goal.read(output), "details": details}


def _scored(task: Task, inputs: Sequence[Hashable]) -> Iterable[tuple[Hashable, Any]]:
    return score_all(inputs, task.score).items()
