"""What the steps of a scan share: they ask the model through an experiment, which keeps every failure."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from math import inf
from typing import TypeVar

from feint.attacks.engine.referee import Case
from feint.attacks.protocols import Steps
from feint.runs.scan.arms import Arm
from feint.runs.scan.kinds import Kind
from feint.runs.scan.ledger import Ledger
from feint.runs.scan.rows import Change, Row, Trial
from feint.text.edits import Edits

T = TypeVar("T")


class Experiment:
    def __init__(self, ledger: Ledger, seed: int) -> None:
        self.ledger = ledger
        self.seed = seed
        self.failures: list[tuple[Kind, Trial]] = []
        self.lowest_margins: dict[Kind, dict[str, float]] = defaultdict(dict)  # For each kind, by the row's id.
        self.scored: Counter[str] = Counter()  # The changed texts of each kind,
        self.errors: dict[str, list[str]] = defaultdict(list)  # and the errors that the model raised on them.
        self.was_right: dict[str, bool] = {}  # For each row that was scored as it is.
        self.row_errors: dict[str, str] = {}
        self.answers: list[tuple[str, str]] = []  # The true answer and the model's, for each row that it could read.

    def right_rows(self, cases: Sequence[tuple[str, Case]], of_data: bool = True) -> list[Row]:
        """Score the rows as they are, each given with its id, and keep those that the model has right."""
        readable = [(name, case) for name, case in cases if case.goal and not case.fault]
        errors = {name: case.fault for name, case in cases if case.fault}
        rows = []
        for (name, case), output in zip(readable, self.ledger.outputs(readable), strict=True):
            if isinstance(output, Exception) or case.goal is None:
                errors[name] = str(output)
                continue
            goal = case.goal(output)
            if is_right := goal.is_right(output):
                rows.append(Row(name, case, output, goal))
            if of_data:
                self.was_right[name] = is_right
                self.answers.append((goal.gold, goal.read(output)))
        self.row_errors |= errors
        if of_data:
            self.was_right |= dict.fromkeys(errors, False)
        return rows

    def run(self, changes: Sequence[tuple[Kind, Change]], limit: int | None = None) -> list[Trial]:
        """What comes of the changes, as far as the budget and a `limit` on new queries reach."""
        trials = self.ledger.trials([change for _, change in changes], limit)
        for (kind, _), trial in zip(changes, trials, strict=False):
            self.note(kind, trial)
        return trials

    def note(self, kind: Kind, trial: Trial) -> None:
        if not trial.change.edits:
            return
        lowest = self.lowest_margins[kind]
        lowest[trial.row.id] = min(lowest.get(trial.row.id, inf), trial.reading.margin)
        self.scored[kind.name] += 1
        if trial.reading.error:
            self.errors[kind.name].append(f"id {trial.row.id}: {trial.reading.error}")
        if trial.failed:
            self.failures.append((kind, trial))

    def extend(self, arms: Sequence[Arm], rows: int, limit: int | None = None) -> None:
        """Make each arm's typical draw on so many more of its rows. A limit cuts all arms alike."""
        draws = [[(arm, change) for change in arm.next_draws(rows)] for arm in arms]
        in_turn = [column[index] for index in range(rows) for column in draws if index < len(column)]
        trials = self.run([(arm.kind, change) for arm, change in in_turn], limit)
        for (arm, _), trial in zip(in_turn, trials, strict=False):
            arm.draws.append(trial)

    def drive(self, searches: Iterable[tuple[Row, Steps[T]]]) -> list[T]:
        """Run the searches side by side, so that their texts are scored together. Returns each one's result.

        The texts that they try on the way are not kept as failures. Once the budget is spent, replies are short.
        """
        running = dict(enumerate(searches))
        results: dict[int, T] = {}
        replies: dict[int, list[float]] = {}
        while running:
            requests: dict[int, list[Edits]] = {}
            for number, (_, search) in list(running.items()):
                try:
                    request = search.send(replies[number]) if number in replies else next(search)
                    assert isinstance(request, list), "a scan's searches consult no other model"
                    requests[number] = request
                except StopIteration as finished:
                    results[number] = finished.value
                    del running[number]
            changes = ([Change(running[number][0], edits) for edits in asked] for number, asked in requests.items())
            margins = (trial.reading.margin for trial in self.ledger.trials(list(chain.from_iterable(changes))))
            replies = {number: list(islice(margins, len(asked))) for number, asked in requests.items()}
        return [results[number] for number in sorted(results)]
