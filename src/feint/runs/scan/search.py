"""Looking for the failures that a kind's typical draws miss: single variants that stand out, and worst cases.

All variants are tried on a few of the screening rows, and the more harmful ones on more (successive halving, Karnin et
al. 2013). The worst of hundreds looks worse than it is, so its rate is then measured on other rows alone.

Worst cases come from short searches. These go to the tests that keep finding failures, and to their weakest rows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from math import inf
from statistics import fmean
from typing import Any

import scipy

from feint.attacks.protocols import Steps
from feint.data.splits import in_turn
from feint.runs.scan.experiment import Experiment, InvarianceTest, Row, Trial
from feint.tasks.task import ADDED_CHARACTERS
from feint.text.edits import Edit

SCREENING_ROWS, MOST_SCREENING_ROWS = 0.25, 200
ROUNDS = ((0.5, 1.0), (0.3, 0.25), (0.2, 0.06))  # Each has a share of the queries, and a share of the variants.
SIGNS_OF_HARM = 16
SUSPECTS_OF_A_KIND = 3
TIMES_AS_HARMFUL = 1.5  # A variant stands out when it fails so many times as often as the others,
STANDS_OUT_P = 0.005  # and Fisher's test gives less than this. It is strict, since several variants are tested.

FEWEST_QUERIES, MOST_QUERIES = 10, 40  # These bound what one search may spend.
TESTS_AT_ONCE = 6  # Their searches share each call to the model, and fewer would find no more.
PATIENCE = 3  # A test with failures is given up after so many turns in a row without one, and any other after one.
MEMORY = 0.6  # A test's earlier turns count this much less with each new one.
SENTENCE_WEIGHT = 0.1  # The screening has shown most of what added sentences can do.


def _harm(trial: Trial) -> float:
    """A margin that only shrinks counts as part of a failure."""
    if trial.failed:
        return 1.0
    return max(0.0, 1 - trial.margin / trial.row.margin) / 2 if trial.row.margin else 0.0


@dataclass(eq=False)
class _Candidate:
    """One variant in the screening."""

    whole: InvarianceTest  # That of all its kind's variants together.
    variant: str
    trials: list[Trial]
    untried: Iterator[Trial]

    @property
    def harm(self) -> float:
        return sum(map(_harm, self.trials)) / (len(self.trials) + 1)


def suspects(experiment: Experiment, queries: int) -> Iterator[InvarianceTest]:
    """Tests of the variants that did the most harm, worst first, on rows that played no part in choosing them."""
    cut = min(MOST_SCREENING_ROWS, int(SCREENING_ROWS * len(experiment.rows)))
    rows = _weakest_first(experiment.rows[:cut])
    # Where the queries do not reach every variant, or no harm shows, those of the more harmful kinds go first.
    wholes = sorted(experiment.kind_tests, key=lambda whole: -fmean([0.0, *map(_harm, whole.changed)]))
    candidates = [candidate for whole in wholes if whole.variants[1:] for candidate in _candidates(whole, rows)]
    for query_share, candidate_share in ROUNDS:
        candidates.sort(key=lambda candidate: -candidate.harm)
        # A model that gives bare labels shows no harm until it fails, and then there is nothing to halve by.
        shows_harm = sum(candidate.harm > 0 for candidate in candidates) >= SIGNS_OF_HARM
        field = candidates[: max(4, round(candidate_share * len(candidates)))] if shows_harm else candidates
        turns = list(islice(in_turn(zip(repeat(one), one.untried) for one in field), int(query_share * queries)))
        trials = experiment.keep(experiment.ask(trial for _, trial in turns))
        for (candidate, _), trial in zip(turns, trials, strict=False):
            candidate.trials.append(trial)
    chosen: Counter[InvarianceTest] = Counter()
    for candidate in sorted(candidates, key=lambda candidate: -candidate.harm):
        whole, variant = candidate.whole, candidate.variant
        if any(trial.failed for trial in candidate.trials) and chosen[whole] < SUSPECTS_OF_A_KIND:
            chosen[whole] += 1
            seen = {trial.row for trial in candidate.trials}
            fresh = [row for row in experiment.rows[cut:] if row not in seen]
            yield InvarianceTest(whole.kind, (variant,), fresh, whole.seed, variant)


def _candidates(whole: InvarianceTest, rows: Sequence[Row]) -> Iterator[_Candidate]:
    """Each variant starts with those of its kind's typical draws that fell on it."""
    rng, drawn = whole.rng("screening"), defaultdict(list)
    for trial in whole.draws:
        drawn[trial.variant].append(trial)

    def untried(variant: str, seen: set[Row]) -> Iterator[Trial]:
        trials = (whole.kind.draw(row, (variant,), rng) for row in rows if row not in seen)
        return (trial for trial in trials if trial.edits)

    for variant in whole.variants:
        yield _Candidate(whole, variant, drawn[variant], untried(variant, {trial.row for trial in drawn[variant]}))


def _weakest_first(rows: Sequence[Row]) -> list[Row]:
    """A weak row shows harm soonest. The classes take turns, since what harms one often helps another."""
    by_class = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.margin):
        by_class[row.goal.gold].append(row)
    return list(in_turn(by_class.values()))


def split(experiment: Experiment, whole: InvarianceTest, suspects: Sequence[InvarianceTest]) -> list[InvarianceTest]:
    """A kind's tests: those of the suspects that stand out in it, and then one for any other variants."""
    apart = [test for test in suspects if test.kind is whole.kind and _stands_out(test, whole)]
    others = tuple(variant for variant in whole.variants if all(test.variant != variant for test in apart))
    if not apart or not others:
        return apart or [whole]
    rest = InvarianceTest(whole.kind, others, whole.rows, whole.seed, None if others[1:] else others[0], whole)
    experiment.extend([rest], len(whole.draws))
    return [*apart, rest]


def _stands_out(suspect: InvarianceTest, whole: InvarianceTest) -> bool:
    """Whether a variant fails far more often than its kind's others, on the texts that each of them changes."""
    languages = {row.case.language for row in suspect.rows}  # A model may be weaker in one language as a whole.
    alike = (trial for trial in whole.changed if trial.row.case.language in languages)
    others = [trial.failed for trial in alike if trial.variant != suspect.variant]
    own = [trial.failed for trial in suspect.changed]
    if not any(own) or not others or fmean(own) < TIMES_AS_HARMFUL * fmean(others):
        return False
    counts = [[sum(failed), len(failed) - sum(failed)] for failed in (own, others)]
    return bool(scipy.stats.fisher_exact(counts, alternative="greater").pvalue < STANDS_OUT_P)


class _Searcher:
    """How the searches of one test are going."""

    def __init__(self, test: InvarianceTest, rows: Sequence[Row], broken: set[str]) -> None:
        self.test, self.rng = test, test.rng("search")
        self.patience = PATIENCE if broken else 1
        # Its recent failures and queries. At first, those of its typical draws stand in.
        self.failures, self.queries = sum(map(_harm, test.changed)) + 0.25, len(test.changed) + 10.0
        # Where the typical draw had nothing to change, a search has nothing either.
        settled = broken | {trial.row.id for trial in test.draws if not trial.edits}
        drawn = {trial.row.id: trial.margin for trial in test.draws}

        def resistance(row: Row) -> float:
            cost = row.visible + ADDED_CHARACTERS if row.case.window else 1  # Only a transformer's goes by the length.
            return (row.margin + min(row.margin, drawn.get(row.id, inf))) * cost

        self.untried = sorted((row for row in test.suited(rows) if row.id not in settled), key=resistance)

    def take(self, count: int) -> list[Row]:
        rows, self.untried = self.untried[:count], self.untried[count:]
        return [*map(self.test.kind.edited_field, rows)]

    @property
    def promise(self) -> float:
        return (SENTENCE_WEIGHT if self.test.kind.adds_sentence else 1.0) * self.failures / self.queries

    def search(self, row: Row, queries: int) -> Steps[Trial]:
        """One search on so many queries. Returns the trial that it ends with, which has no edits unless it fails."""
        test, target = self.test, row.target(self.rng, queries)
        attack = test.kind.attack(target.language, test.variants)
        assert attack  # The test suits the row.
        steps, failures = attack.run(target), set[frozenset[Edit]]()
        try:
            request: Any = next(steps)
            while True:
                margins = yield request[: target.budget]
                target.budget -= len(margins)
                failures.update(frozenset(edits) for edits, margin in zip(request, margins, strict=False) if margin < 0)
                request = steps.send(margins)
        except StopIteration as finished:
            edits = finished.value if frozenset(finished.value or ()) in failures else ()
        return Trial(row, edits, test.kind.name, test.variant, target.details, queries - target.budget)


def search_worst_cases(experiment: Experiment) -> None:
    """Spend what is left of the budget on the rows that each test has not broken yet, until none finds more.

    A model that answers at random is not searched: any long search would end with one of its slips.
    """
    rows, broken = experiment.rows, defaultdict(set)
    for test, trial in experiment.by_test(trial for trial in experiment.possible_failures if trial.failed):
        broken[test].add(trial.row.id)
    per_search = min(MOST_QUERIES, max(FEWEST_QUERIES, experiment.budget // (3 * len(rows))))
    searchers = [_Searcher(test, rows, broken[test]) for test in experiment.tests]
    while searchers := [searcher for searcher in searchers if searcher.patience and searcher.untried]:
        if experiment.left < per_search or experiment.is_noisy:
            return
        chosen = sorted(searchers, key=lambda searcher: -searcher.promise)[:TESTS_AT_ONCE]
        turns = [(searcher, row) for searcher in chosen for row in searcher.take(max(5, len(rows) // 40))]
        turns = turns[: experiment.left // per_search]
        results = experiment.drive((row, searcher.search(row, per_search)) for searcher, row in turns)
        for searcher in chosen:
            own = [result for (other, _), result in zip(turns, results, strict=True) if other is searcher]
            failures = experiment.keep(experiment.repeating([trial for trial in experiment.ask(own) if trial.failed]))
            if queries := sum(trial.queries for trial in own):  # A turn with nothing to change says nothing.
                searcher.failures = MEMORY * searcher.failures + len(failures)
                searcher.queries = MEMORY * searcher.queries + queries
                searcher.patience = PATIENCE if failures else searcher.patience - 1
