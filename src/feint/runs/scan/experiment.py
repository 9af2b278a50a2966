"""How a scan asks the model. An experiment keeps the budget and every failure, and pays for no text twice.

Every reply is stored in the run's folder. A scan's choices follow from the replies alone, so a scan resumes by starting
over: it makes the same choices, and finds their replies there.

Where the model has a faster copy, the choices go by that. The model itself scores the rows as they are, and whatever
is to be reported is put to it by `confirm`. That counts as no query, or the budget would depend on the copy.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from math import inf
from typing import Any, NamedTuple, TypeVar

from feint.attacks.engine.referee import Case, Outcome
from feint.attacks.engine.scheduler import score_all
from feint.attacks.protocols import Steps
from feint.data.metrics import interval
from feint.data.splits import in_turn
from feint.runs.folder import Replies, key_of
from feint.runs.scan.kinds import Change, Kind, Row
from feint.runs.scan.summary import Evidence
from feint.runs.workers import Workers
from feint.tasks.task import Task

T = TypeVar("T")
CHARACTERS_AT_ONCE = 16_000  # The replies to about so much text are stored together, and a kill loses no more.
CHARACTERS_AT_ONCE_IF_FAST = 500_000  # Such a model spends more on being called than on a hundred texts.
FLOOR_P = 0.01  # A model that only errs at random gets a finding in about this share of its scans.


@dataclass(eq=False, slots=True)
class Trial:
    """What the model made of a changed row. Its margin is negative if the model is now wrong."""

    change: Change
    margin: float
    is_confirmed: bool = True  # Otherwise it is only the word of a faster copy.
    answer: str | None = None
    details: dict[str, Any] | None = None  # What the task adds to the record of a failure.
    error: str | None = None

    def take(self, reply: dict[str, Any], is_confirmed: bool) -> None:
        self.margin, self.answer, self.details = reply.get("margin", inf), reply.get("answer"), reply.get("details")
        self.error, self.is_confirmed = reply.get("error"), is_confirmed

    @property
    def row(self) -> Row:
        return self.change.row

    @property
    def failed(self) -> bool:
        return self.margin < 0


@dataclass(eq=False)
class Arm:
    """What one rate is measured for, as in a trial: a kind, or some of its variants, on some rows."""

    kind: Kind
    variants: tuple[str, ...]
    rows: list[Row]  # Those that it suits. They stand in a random order, so the first so many are a fair sample.
    seed: int
    variant: str | None = None  # The name of its one variant, if it stands for that and not for the kind.
    whole: "Arm | None" = None  # The arm of the whole kind, if this is what remains when variants are taken out.
    draws: list[Trial] = field(default_factory=list)  # The typical draws on the first of its rows.
    cause: str | None = None
    evidence: Evidence | None = None
    _drawn: dict[Row, Change] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.rows = self.suited(self.rows)

    def suited(self, rows: Sequence[Row]) -> list[Row]:
        """Those of the rows whose language has any of its variants. No other counts in its rates."""
        languages = {row.case.language.code: row.case.language for row in rows}
        codes = {code for code, language in languages.items() if self.kind.attack(language, self.variants)}
        return [row for row in rows if row.case.language.code in codes]

    @property
    def failures(self) -> int:
        return len([trial for trial in self.draws if trial.margin < 0])

    @property
    def changed(self) -> list[Trial]:
        return [trial for trial in self.draws if trial.change.edits]

    @property
    def uncertainty(self) -> float:
        """The width of its rate's interval."""
        low, high = interval(self.failures, len(self.draws)) or (0.0, 1.0)
        return high - low

    def rng(self, *purpose: str) -> random.Random:
        return random.Random(ascii((self.seed, self.kind.name, self.variant, *purpose)))

    def draw(self, row: Row) -> Change:
        """Each row has a seed of its own, so two models meet the same draws.

        The whole kind's draw is kept wherever it fell on one of this arm's variants, as that costs no query.
        """
        change = self._drawn.get(row) or (self.whole.draw(row) if self.whole else None)
        if change is None or (self.whole and change.edits and change.variant not in self.variants):
            change = self.kind.draw(row, self.variants, self.rng(row.id, "redraw" if self.whole else "draw"))
        self._drawn[row] = change
        return change

    def next_draws(self, count: int) -> list[Change]:
        return [self.draw(row) for row in self.rows[len(self.draws) : len(self.draws) + count]]

    def of_variant(self, variant: str, rows: Sequence[Row]) -> "Arm":
        return Arm(self.kind, (variant,), list(rows), self.seed, variant)

    def without(self, variants: Sequence[str | None]) -> "Arm":
        rest = tuple(variant for variant in self.variants if variant not in variants)
        return Arm(self.kind, rest, list(self.rows), self.seed, rest[0] if len(rest) == 1 else None, whole=self)


class _Question(NamedTuple):
    """One text for the model. Without a row, the whole output is stored, and with one just what it means for that."""

    key: str
    model_input: Hashable
    row: Row | None = None

    @classmethod
    def about(cls, change: Change) -> "_Question":
        row = change.row
        model_input = row.case.model_input(change.text)
        return cls(key_of(row.id, model_input, change.again), model_input, row)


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
        self.seed = task.options.seed
        self.asked: set[str] = set()
        self._asked_exactly: set[str] = set()
        self._score = partial(_scored, task)
        characters = CHARACTERS_AT_ONCE_IF_FAST if getattr(task.model, "fast", False) else CHARACTERS_AT_ONCE
        self._characters_at_once = characters * (workers.count if workers else task.model.concurrency)
        self.doubt = task.fast_copy.doubt if task.fast_copy else 0.0  # Below this margin, a text may be a failure.
        self.possible_failures: list[tuple[Kind, Trial]] = []
        self.lowest_margins: dict[Kind, dict[str, float]] = defaultdict(dict)  # For each kind, by the row's id.
        # How many kinds have broken each row: of those that add a sentence, and of those that do not.
        self.breakers: dict[bool, dict[str, int]] = {True: defaultdict(int), False: defaultdict(int)}
        self.scored: Counter[str] = Counter()  # The changed texts of each kind,
        self.errors: dict[str, list[str]] = defaultdict(list)  # and the errors that the model raised on them.
        self.was_right: dict[str, bool] = {}  # For each row that was scored as it is.
        self.languages: dict[str, str] = {}  # The code of each of those that the model could read.
        self.row_errors: dict[str, str] = {}
        self.answers: list[tuple[str, str]] = []  # The true answer and the model's, for each row that it could read.
        # For a model that may answer at random: whether each row turned wrong when it was asked again, unchanged,
        self.controls: dict[str, bool] = {}
        self.is_noisy = False  # and whether any answer has not repeated.

    @property
    def spent(self) -> int:
        """Stored replies count too, or a resumed scan would make other choices."""
        return len(self.asked)

    @property
    def left(self) -> int:
        return self.budget - self.spent

    @property
    def failures(self) -> list[tuple[Kind, Trial]]:
        return [(kind, trial) for kind, trial in self.possible_failures if trial.failed]

    def outputs(self, texts: Sequence[tuple[Case, str]], again: bool = False, exact: bool = False) -> list[Any]:
        """The whole output for each case with that text in it, or None where the model failed."""
        inputs = [(case.model_input(text), case) for case, text in texts]
        replies = self._ask([_Question(key_of(item, *[case.id] * again), item) for item, case in inputs], exact)
        return [self.task.restored(reply["output"]) if "output" in reply else None for reply in replies]

    def right_rows(self, cases: Sequence[tuple[str, Case]], of_data: bool = True) -> list[Row]:
        """Score the rows as they are, each given with its id, and keep those that the model has right."""
        readable = [(name, case, case.goal) for name, case in cases if case.goal and not case.fault]
        errors = {name: case.fault for name, case in cases if case.fault}
        inputs = [case.model_input(case.text) for _, case, _ in readable]
        replies = self._ask([_Question(key_of(item), item) for item in inputs], exact=True)
        rows = []
        for (name, case, make_goal), reply in zip(readable, replies, strict=True):
            if "error" in reply:
                errors[name] = reply["error"]
                continue
            goal = make_goal(output := self.task.restored(reply["output"]))
            if is_right := goal.is_right(output):
                rows.append(Row(name, case, output, goal))
            if of_data:
                self.was_right[name], self.languages[name] = is_right, case.language.code
                self.answers.append((goal.gold, goal.read(output)))
        self.row_errors |= errors
        if of_data:
            self.was_right |= dict.fromkeys(errors, False)
        # The first rows show whether the model answers at random. If it does, every row needs its control.
        if self.is_noisy or not self.controls:
            for trial in self.trials([Change(row, (), again=True) for row in rows if row.case.may_vary]):
                self.controls[trial.row.id] = trial.failed
                self.is_noisy |= trial.failed
        return rows

    def repeating(self, trials: Sequence[Trial]) -> list[Trial]:
        """The trials, but for failures that the model does not make again, as far as the budget reaches."""
        doubted = [trial for trial in trials if trial.failed and trial.row.case.may_vary]
        again = self.trials([trial.change._replace(again=True) for trial in doubted])
        flukes = {trial for trial, repeat in zip(doubted, again, strict=False) if 0 <= repeat.margin < inf}
        self.is_noisy |= bool(flukes)
        return [trial for trial in trials if trial not in flukes]

    def trials(self, changes: Iterable[Change], limit: int | None = None) -> list[Trial]:
        """What comes of the changes, up to the first that the budget, or a `limit` on new queries, cannot pay for."""
        affordable = self.left if limit is None else min(limit, self.left)
        trials: list[Trial] = []
        questions: dict[Trial, _Question] = {}
        for change in changes:
            trial = Trial(change, change.row.margin)
            if change.edits or change.again:
                question = _Question.about(change)
                affordable -= question.key not in self.asked
                if affordable < 0:
                    break
                questions[trial] = question
            trials.append(trial)
        self._answer(questions, exact=False)
        return trials

    def confirm(self, trials: Iterable[Trial]) -> None:
        """Let the model itself judge those of the trials that its copy fails, or nearly fails."""
        doubted = (trial for trial in trials if not trial.is_confirmed and trial.margin < self.doubt)
        self._answer({trial: _Question.about(trial.change) for trial in doubted}, exact=True)

    def _answer(self, questions: dict[Trial, _Question], exact: bool) -> None:
        for (trial, question), reply in zip(questions.items(), self._ask([*questions.values()], exact), strict=True):
            trial.take(reply, not self.task.fast_copy or question.key in self._asked_exactly)

    def run(self, changes: Sequence[tuple[Kind, Change]], limit: int | None = None) -> list[Trial]:
        """As `trials`, and each is noted under its kind."""
        trials = self.trials([change for _, change in changes], limit)
        for (kind, _), trial in zip(changes, trials, strict=False):
            self.note(kind, trial)
        return trials

    def note(self, kind: Kind, trial: Trial) -> None:
        if not trial.change.edits:
            return
        lowest, name = self.lowest_margins[kind], trial.row.id
        if trial.margin < (earlier := lowest.get(name, inf)):
            lowest[name] = trial.margin
            self.breakers[kind.adds_sentence][name] += trial.margin < 0 <= earlier
        self.scored[kind.name] += 1
        if trial.error:
            self.errors[kind.name].append(f"id {name}: {trial.error}")
        if trial.margin < self.doubt:
            self.possible_failures.append((kind, trial))

    def extend(self, arms: Sequence[Arm], rows: int, limit: int | None = None) -> None:
        """Make each arm's typical draw on so many more of its rows. A limit cuts all arms alike."""
        draws = list(in_turn([(arm, change) for change in arm.next_draws(rows)] for arm in arms))
        trials = self.run([(arm.kind, change) for arm, change in draws], limit)
        for (arm, _), trial in zip(draws, trials, strict=False):
            arm.draws.append(trial)

    def drive(self, searches: Iterable[tuple[Row, Steps[T]]]) -> list[T]:
        """Run the searches side by side, so that their texts are scored together. Returns each one's result.

        The texts that they try on the way are not kept as failures. Once the budget is spent, replies are short.
        """
        started = list(searches)
        replies: dict[int, Any] = dict.fromkeys(range(len(started)))
        results: dict[int, T] = {}
        while replies:
            requests: dict[int, list[Change]] = {}
            for number, reply in replies.items():
                row, search = started[number]
                try:
                    request = search.send(reply)
                except StopIteration as finished:
                    results[number] = finished.value
                else:
                    assert isinstance(request, list)  # No search of a scan asks for a gradient or for another model.
                    requests[number] = [Change(row, edits) for edits in request]
            trials = iter(self.trials(chain.from_iterable(requests.values())))
            replies = {number: [one.margin for one in islice(trials, len(asked))] for number, asked in requests.items()}
        return [results[number] for number in range(len(started))]

    def _ask(self, questions: Sequence[_Question], exact: bool) -> list[dict[str, Any]]:
        """The stored reply to each question: the model's own if `exact` asks for that, now or earlier."""
        keys = [question.key for question in questions]
        unpaid = set(keys) - self.asked
        self.asked |= unpaid
        if self.task.fast_copy:
            self._asked_exactly.update(keys if exact else ())
            keys = [key if key in self._asked_exactly else f"copy {key}" for key in keys]
        known = self.replies.known
        new = {key: question for key, question in zip(keys, questions, strict=True) if key not in known}
        for batch in _batches(new, self._characters_at_once):
            outputs = self._outputs([new[key].model_input for key in batch], exact)
            self.replies.add({key: self._reply(new[key], outputs[new[key].model_input]) for key in batch})
            self.advance(len(paid := unpaid.intersection(new[key].key for key in batch)))
            unpaid -= paid
        self.advance(len(unpaid))
        return [known[key] for key in keys]

    def _outputs(self, inputs: Sequence[Hashable], exact: bool) -> dict[Hashable, Any]:
        if exact and self.task.fast_copy:
            return score_all(inputs, self.task.exact)
        outputs = dict(self.workers.map(self._score, inputs) if self.workers else self._score(inputs))
        if self.task.fast_copy:  # An error may be the copy's alone.
            outputs |= score_all((item for item in inputs if isinstance(outputs[item], Exception)), self.task.exact)
        return outputs

    def _reply(self, question: _Question, output: Any) -> dict[str, Any]:
        if isinstance(output, Exception):
            return {"error": f"{type(output).__name__}: {output}"}
        if (row := question.row) is None:
            return {"output": self.task.stored(output)}
        if (margin := float(row.goal.margin(output))) >= 0:
            return {"margin": margin}
        details = self.task.details(row.case, Outcome("fooled", row.goal, row.output, output))
        return {"margin": margin, "answer": row.goal.read(output), "details": details}


def _scored(task: Task, inputs: Sequence[Hashable]) -> Iterable[tuple[Hashable, Any]]:
    return score_all(inputs, task.score).items()


def _batches(questions: dict[str, _Question], characters: int) -> Iterable[list[str]]:
    """The questions' keys in batches, with inputs of like lengths together."""
    lengths = {key: len(str(question.model_input)) for key, question in questions.items()}
    batch: list[str] = []
    for key in sorted(lengths, key=lengths.__getitem__):
        batch.append(key)
        if len(batch) * lengths[key] >= characters:
            yield batch
            batch = []
    if batch:
        yield batch
