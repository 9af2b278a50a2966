"""Worst cases. Short searches go to the kinds that keep finding failures, and to the rows likeliest to give one."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nsmallest
from math import inf
from typing import Any

from feint.attacks.protocols import Steps
from feint.runs.scan.experiment import Arm, Experiment
from feint.runs.scan.kinds import Change, Kind, Row
from feint.text.edits import Edit

FEWEST_QUERIES, MOST_QUERIES = 10, 40  # These bound what one search may spend.
ARMS_AT_ONCE = 6  # Their searches share each call to the model, and fewer would find no more.
PATIENCE = 3  # An arm with failures is given up after so many turns in a row without one, and any other after one.
MEMORY = 0.6  # An arm's earlier turns count this much less with each new one.
SENTENCE_WEIGHT = 0.1  # The screening has shown most of what added sentences can do.


@dataclass(eq=False)
class Searcher:
    """How the searches of one arm are going."""

    arm: Arm
    rng: random.Random
    untried: dict[Row, float]  # Each with its resistance: a cheap row with small margins has little.
    gain: float  # Its recent failures. One counts for less where other kinds have broken the row already.
    cost: float  # Its recent queries.
    patience: int

    @property
    def promise(self) -> float:
        return (SENTENCE_WEIGHT if self.arm.kind.adds_sentence else 1.0) * self.gain / self.cost

    def take(self, count: int, breakers: dict[str, int]) -> list[Row]:
        """The most promising rows: those with little resistance, which few other kinds have broken."""
        untried = self.untried
        rows = nsmallest(count, untried, key=lambda row: untried[row] * (4 + breakers[row.id]))
        for row in rows:
            del untried[row]
        return rows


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
        turns = [
            (searcher, searcher.arm.kind.edited_field(row))
            for searcher in sorted(live, key=lambda searcher: -searcher.promise)[:ARMS_AT_ONCE]
            for row in searcher.take(rows_a_turn, experiment.breakers[searcher.arm.kind.adds_sentence])
        ][: experiment.left // per_search]
        results = experiment.drive((row, _limited(searcher, row, per_search)) for searcher, row in turns)
        for searcher in dict.fromkeys(searcher for searcher, _ in turns):
            own = [result for (other, _), result in zip(turns, results, strict=True) if other is searcher]
            _take_in(experiment, searcher, own)


def _searcher(experiment: Experiment, arm: Arm, arms: Sequence[Arm], rows: Sequence[Row]) -> Searcher:
    of_its_kind = (trial for kind, trial in experiment.possible_failures if kind is arm.kind and trial.failed)
    broken = {trial.row.id for trial in of_its_kind if arm_of(arm.kind, trial.change, arms) is arm}
    # Where the typical draw had nothing to change, a search has nothing either.
    settled = broken | {trial.row.id for trial in arm.draws if not trial.change.edits}
    lowest = experiment.lowest_margins[arm.kind]
    untried = {
        row: (row.margin + max(0.0, min(row.margin, lowest.get(row.id, inf)))) * row.cost
        for row in arm.suited(rows)
        if row.id not in settled
    }
    # A margin that a typical draw only shrinks is a sign too, and the only one for a kind that seldom succeeds.
    near_misses = sum(0 <= trial.margin < trial.row.margin / 2 for trial in arm.changed)
    gain = 0.25 + arm.failures + near_misses / 2
    scale, patience = min(1.0, 50 / (len(arm.changed) + 1)), PATIENCE if broken else 1
    return Searcher(arm, arm.rng("search"), untried, scale * gain, scale * len(arm.changed) + 10, patience)


def arm_of(kind: Kind, change: Change, arms: Sequence[Arm]) -> Arm:
    """The arm that a change belongs to: that of its variant, or else the one for the rest of its kind."""
    own = [arm for arm in arms if arm.kind is kind]
    return next((arm for arm in own if change.variant in arm.variants), own[-1])


def _limited(searcher: Searcher, row: Row, queries: int) -> Steps[Change]:
    """One search on so many queries. Returns the change that it ends with, which has no edits unless it fails."""
    arm, target = searcher.arm, row.target(searcher.rng, queries)
    attack = arm.kind.attack(target.language, arm.variants)
    assert attack  # The arm suits the row.
    steps, failures = attack.run(target), set[frozenset[Edit]]()
    try:
        request: Any = next(steps)
        while True:
            margins = yield request[: target.budget]
            target.budget -= len(margins)
            failures.update([frozenset(edits) for edits, margin in zip(request, margins, strict=False) if margin < 0])
            request = steps.send(margins)
    except StopIteration as finished:
        edits = finished.value if frozenset(finished.value or ()) in failures else ()
    return Change(row, edits, arm.variant, target.details, queries - target.budget)


def _take_in(experiment: Experiment, searcher: Searcher, results: Sequence[Change]) -> None:
    kind = searcher.arm.kind
    failures = experiment.repeating([trial for trial in experiment.trials(results) if trial.failed])
    if cost := sum(change.queries for change in results):  # A turn with nothing to change says nothing about the arm.
        breakers = experiment.breakers[kind.adds_sentence]
        searcher.gain = MEMORY * searcher.gain + sum(1 / (1 + breakers[trial.row.id] / 2) for trial in failures)
        searcher.cost = MEMORY * searcher.cost + cost
        searcher.patience = PATIENCE if failures else searcher.patience - 1
    for trial in failures:
        experiment.note(kind, trial)
