"""The user's own pairs as one more kind. Each test in their file is a variant, with rows of its own."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

from feint.attacks.engine.referee import Case
from feint.attacks.protocols import Searching, Target
from feint.data.pairs import Pair
from feint.errors import FeintError
from feint.runs.scan.arms import Arm
from feint.runs.scan.experiment import Experiment
from feint.runs.scan.kinds import Kind
from feint.runs.scan.rows import Change, Row
from feint.runs.scan.subjects import Subject
from feint.text.differences import edits_between


class PairsKind(Kind):
    name = "pairs"
    description = "Your own rewrites, from --pairs."

    def __init__(self, pairs: Sequence[Pair], subject: Subject) -> None:
        cases = {pair.id: subject.pair_case(pair) for pair in pairs}
        self.cases: dict[str, Case] = {name: case for name, case in cases.items() if case}
        self.pairs = {pair.id: pair for pair in pairs if pair.id in self.cases}
        self.unmatched = [pair for pair in pairs if pair.id not in self.cases]
        self.scored: set[str] = set()
        self.rows: list[Row] = []  # Those of the scored pairs whose first text the model has right.
        if not self.pairs:
            raise FeintError(
                f"{pairs[0].place}: this model needs more than one text, so a pair must start from a text that stands "
                "in the data, and none does"
            )

    @property
    def cost(self) -> int:
        """The queries that it takes to score every pair."""
        return sum(1 + len(pair.afters) for pair in self.pairs.values())

    def changes(self, row: Row) -> list[Change]:
        pair = self.pairs[row.id]
        return [Change(row, edits_between(pair.before, after, self.name), pair.test) for after in pair.afters]

    def draw(self, row: Row, variants: tuple[str, ...], rng: random.Random) -> Change:
        return rng.choice(self.changes(row))

    def search(self, target: Target, variants: tuple[str, ...]) -> Searching:
        raise NotImplementedError("every rewrite is scored, so there is nothing to search")

    def warnings(self) -> list[str]:
        warnings = []
        if self.unmatched:
            first = self.unmatched[0].place
            warnings.append(
                f"--pairs: {len(self.unmatched)} start from no text of the data, and are left out ({first})"
            )
        if len(self.scored) < len(self.pairs):
            warnings.append(
                f"--pairs: the budget reached {len(self.scored)} of their {len(self.pairs)} texts; "
                f"a --budget of {2 * self.cost} reaches all"
            )
        return warnings


def score_pairs(experiment: Experiment, kind: PairsKind, queries: int) -> list[Arm]:
    """Score as many more pairs as the queries pay for, from each test in turn. Returns an arm for each test."""
    by_test = defaultdict(list)
    for pair in random.Random(experiment.seed).sample(list(kind.pairs.values()), len(kind.pairs)):
        by_test[pair.test].append(pair)
    chosen = []
    for pair in (pair for turn in zip_longest(*by_test.values()) for pair in turn if pair):
        if pair.id not in kind.scored and 1 + len(pair.afters) <= queries:
            queries -= 1 + len(pair.afters)
            chosen.append((pair.id, kind.cases[pair.id]))
    kind.scored.update(name for name, _ in chosen)
    rows = experiment.right_rows(chosen, of_data=False)
    experiment.run([(kind, change) for row in rows for change in kind.changes(row)])
    kind.rows += rows
    arms = []
    for test in sorted(by_test, key=lambda test: (test is None, test)):
        own_rows = [row for row in kind.rows if kind.pairs[row.id].test == test]
        arms.append(Arm(kind, (test,) if test else (), own_rows, experiment.seed, test))
    experiment.extend(arms, len(kind.rows))
    return arms
