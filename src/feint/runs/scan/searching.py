"""Worst cases. Short searches go to the kinds that keep finding failures, and to the rows likeliest to give one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from feint.attacks.protocols import Request, Steps
from feint.attacks.search import intercepted
from feint.runs.scan.experiment import Arm, Experiment
from feint.runs.scan.kinds import Change, Kind, Row
from feint.text.edits import Edit

FEWEST_QUERIES, MOST_QUERIES = 10, 40  # These bound what one search may spend.
ARMS_AT_ONCE = 3
PATIENCE = 3  # An arm with failures is given up after so many turns in a row without one, and any other after one.
MEMORY = 0.6  # An arm's earlier turns count this much less with each new one.
SENTENCE_WEIGHT = 0.1  # The screening has shown most of what added sentences can do.


@dataclass(eq=False)
class Searcher:
    """How the searches of one arm are going."""

    arm: Arm
    untried: list[Row]
    gain: float  # Its recent failures. One counts for less where other kinds have broken the row already.
    cost: float  # Its recent queries.
    patience: int

    @property
    def promise(self) -> float:
        return (SENTENCE_WEIGHT if self.arm.kind.adds_sentence else 1.0) * self.gain / self.cost


def search(experiment: Experiment, arms: Sequence[Arm], rows: Sequence[Row]) -> None:
    """Spend what is left of the budget on the rows that each arm has not broken yet, until no arm finds more.

    A model that answers at random is not searched: any long search would end with one of its slips.
    """
    per_search = min(MOST_QUERIES, max(FEWEST_QUERIES, experiment.budget // (3 * len(rows))))
    rows_a_turn = max(5, len(rows) // 40)
    searchers = [_searcher(experiment, arm, arms, rows) for arm in arms]
    while (
        experiment.left >= per_search
        and not experiment.is_noisy
        and (live := [one for one in searchers if one.patience and one.untried])
    ):
        breakers = _breakers(experiment)
        turns = []
        for searcher in sorted(live, key=lambda searcher: -searcher.promise)[:ARMS_AT_ONCE]:
            kind = searcher.arm.kind
            _order(searcher.untried, experiment.lowest_margins[kind], breakers[kind.adds_sentence])
            turns += [(searcher, searcher.untried.pop()) for _ in range(min(rows_a_turn, len(searcher.untried)))]
        turns = turns[: experiment.left // per_search]
        fields = [searcher.arm.kind.edited_field(row) for searcher, row in turns]
        searches = (_limited(searcher.arm, row, per_search) for (searcher, _), row in zip(turns, fields, strict=True))
        results = experiment.drive(zip(fields, searches, strict=True))
        for searcher in dict.fromkeys(searcher for searcher, _ in turns):
            own = [result for (other, _), result in zip(turns, results, strict=True) if other is searcher]
            _take_in(experiment, searcher, own, breakers[searcher.arm.kind.adds_sentence])


def _searcher(experiment: Experiment, arm: Arm, arms: Sequence[Arm], rows: Sequence[Row]) -> Searcher:
    of_its_kind = (trial for kind, trial in experiment.possible_failures if kind is arm.kind and trial.failed)
    broken = {trial.row.id for trial in of_its_kind if arm_of(arm.kind, trial.change, arms) is arm}
    untried = [row for row in arm.suited(rows) if row.id not in broken]
    # A margin that a typical draw only shrinks is a sign too, and the only one for a kind that seldom succeeds.
    near_misses = sum(0 <= trial.margin < trial.row.margin / 2 for trial in arm.changed)
    gain = 0.25 + arm.failures + near_misses / 2
    scale = min(1.0, 50 / (len(arm.changed) + 1))
    return Searcher(arm, untried, scale * gain, scale * len(arm.changed) + 10, PATIENCE if broken else 1)


def arm_of(kind: Kind, change: Change, arms: Sequence[Arm]) -> Arm:
    """The arm that a change belongs to: that of its variant, or else the one for the rest of its kind."""
    own = [arm for arm in arms if arm.kind is kind]
    return next((arm for arm in own if change.variant in arm.variants), own[-1])


def _breakers(experiment: Experiment) -> dict[bool, Counter[str]]:
    """How many kinds have broken each row: those that add a sentence, and those that do not."""
    counts: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
    for kind, margins in experiment.lowest_margins.items():
        counts[kind.adds_sentence].update(name for name, margin in margins.items() if margin < 0)
    return counts


def _order(rows: list[Row], lowest_margins: dict[str, float], breakers: Counter[str]) -> None:
    """Put the most promising rows last: cheap ones with small margins, which few other kinds have broken."""

    def resistance(row: Row) -> float:
        lowest = max(0.0, min(row.margin, lowest_margins.get(row.id, inf)))
        return (row.margin + lowest) * (1 + breakers[row.id] / 4) * row.cost

    rows.sort(key=resistance, reverse=True)


def _limited(arm: Arm, row: Row, queries: int) -> Steps[Change]:
    """One search on so many queries. Returns the change that it ends with, which has no edits unless it fails."""
    target = row.target(arm.rng(row, "search"), queries)
    margins: dict[frozenset[Edit], float] = {}

    def answer(request: Request) -> Steps[list[Any]]:
        if not isinstance(request, list):
            return (yield request)
        reply = yield request[: target.budget]
        target.budget -= len(reply)
        margins.update(zip(map(frozenset, request), reply, strict=False))
        return reply

    attack = arm.kind.attack(target.language, arm.variants)
    edits = (yield from intercepted(attack.run(target), answer)) if attack else ()
    has_failed = margins.get(frozenset(edits or ()), inf) < 0
    return Change(row, edits if has_failed else (), arm.variant, target.details, queries - target.budget)


def _take_in(experiment: Experiment, searcher: Searcher, results: Sequence[Change], breakers: Counter[str]) -> None:
    failures = experiment.repeating([trial for trial in experiment.trials(results) if trial.failed])
    for trial in failures:
        experiment.note(searcher.arm.kind, trial)
    cost = sum(change.queries for change in results)
    if cost:  # A turn on rows with nothing to change says nothing about the arm.
        searcher.gain = MEMORY * searcher.gain + sum(1 / (1 + breakers[trial.row.id] / 2) for trial in failures)
        searcher.cost = MEMORY * searcher.cost + cost
        searcher.patience = PATIENCE if failures else searcher.patience - 1
