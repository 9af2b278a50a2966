"""Finding the variants that behave unlike the rest of their kind, such as one signature among thirty.

All variants are tried on a few of the screening rows, and the more harmful ones on more (successive halving, Karnin et
al. 2013). The worst of hundreds looks worse than it is, so its rate is then measured on other rows alone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import fmean

import scipy

from feint.runs.scan.arms import Arm
from feint.runs.scan.experiment import Experiment
from feint.runs.scan.rows import Change, Row, Trial

# Each round has a share of the queries, and a share of the variants.
ROUNDS = ((0.5, 1.0), (0.3, 0.25), (0.2, 0.06))
SIGNS_OF_HARM = 16
SUSPECTS_OF_A_KIND = 3
TIMES_AS_HARMFUL = 1.5  # A variant stands out when it fails so many times as often as the others,
STANDS_OUT_P = 0.005  # and Fisher's test gives less than this. It is strict, since several variants are tested.
LIKELY_P = 0.2


@dataclass(eq=False)
class Entrant:
    """One variant in the screening."""

    whole: Arm
    variant: str
    untried: Iterator[Change]
    trials: list[Trial]

    def on_fresh_rows(self, rows: Sequence[Row]) -> Arm:
        """Its arm, on those of the rows that played no part in choosing it."""
        seen = {trial.row for trial in self.trials}
        return self.whole.of_variant(self.variant, [row for row in rows if row not in seen])

    @property
    def failures(self) -> int:
        return sum(trial.failed for trial in self.trials)

    @property
    def harm(self) -> float:
        """Its share of failures, in which a margin that only shrinks counts as part of one."""
        return sum(map(_harm, self.trials)) / (len(self.trials) + 1)


def _harm(trial: Trial) -> float:
    if trial.failed:
        return 1.0
    shrinkage = 1 - trial.reading.margin / trial.row.margin if trial.row.margin else 0.0
    return max(0.0, shrinkage) / 2


def suspects(experiment: Experiment, wholes: Sequence[Arm], rows: Sequence[Row], queries: int) -> list[Entrant]:
    """The variants that did the most harm on these rows, worst first, with at most a few of each kind."""
    ordered = _weakest_first(rows)
    entrants = [entrant for whole in wholes if whole.variants[1:] for entrant in _entrants(whole, ordered)]
    # Where the queries do not reach every variant, or no harm shows, those of the more harmful kinds go first.
    kind_harm = {whole: fmean([0.0, *map(_harm, whole.changed)]) for whole in wholes}
    end = experiment.ledger.spent + queries
    for query_share, entrant_share in ROUNDS:
        entrants.sort(key=lambda entrant: (-entrant.harm, -kind_harm[entrant.whole]))
        # A model that gives bare labels shows no harm until it fails, and then there is nothing to halve by.
        shows_harm = sum(entrant.harm > 0 for entrant in entrants) >= SIGNS_OF_HARM
        field_size = max(4, round(entrant_share * len(entrants))) if shows_harm else len(entrants)
        limit = min(int(query_share * queries), end - experiment.ledger.spent)
        _try_more(experiment, entrants[:field_size], limit)
    entrants.sort(key=lambda entrant: -entrant.harm)
    chosen: list[Entrant] = []
    by_kind: Counter[Arm] = Counter()
    for entrant in entrants:
        if entrant.failures and by_kind[entrant.whole] < SUSPECTS_OF_A_KIND:
            by_kind[entrant.whole] += 1
            chosen.append(entrant)
    return chosen


def _entrants(whole: Arm, rows: Sequence[Row]) -> Iterator[Entrant]:
    """Each variant starts with those of its kind's typical draws that fell on it."""
    for variant in whole.variants:
        drawn = [trial for trial in whole.draws if trial.change.variant == variant]
        seen = {trial.row for trial in drawn}
        arm = whole.of_variant(variant, [row for row in rows if row not in seen])
        yield Entrant(whole, variant, (change for change in map(arm.draw, arm.rows) if change.edits), drawn)


def _try_more(experiment: Experiment, entrants: Sequence[Entrant], queries: int) -> None:
    """Give the entrants a row each, in turn, until the queries are spent or the rows are."""
    changes = list(islice(_in_turn(entrants), queries))
    trials = experiment.run([(entrant.whole.kind, change) for entrant, change in changes])
    for (entrant, _), trial in zip(changes, trials, strict=False):
        entrant.trials.append(trial)


def _in_turn(entrants: Sequence[Entrant]) -> Iterator[tuple[Entrant, Change]]:
    for changes in zip_longest(*(entrant.untried for entrant in entrants)):
        yield from ((entrant, change) for entrant, change in zip(entrants, changes, strict=True) if change)


def _weakest_first(rows: Sequence[Row]) -> list[Row]:
    """A weak row shows harm soonest. The classes take turns, since what harms one often helps another."""
    by_class = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.margin):
        by_class[row.goal.gold].append(row)
    return [row for turn in zip_longest(*by_class.values()) for row in turn if row]


def _others(suspect: Arm, whole: Arm) -> list[bool]:
    return [trial.failed for trial in whole.changed if trial.change.variant != suspect.variant]


def may_stand_out(suspect: Arm, whole: Arm) -> bool:
    """Whether more rows are worth their queries. A rare failure need not show on the first few."""
    return not any(_others(suspect, whole)) or stands_out(suspect, whole, LIKELY_P)


def stands_out(suspect: Arm, whole: Arm, p_value: float = STANDS_OUT_P) -> bool:
    """Whether a variant fails far more often than its kind's others, on the texts that each of them changes."""
    own = [trial.failed for trial in suspect.changed]
    others = _others(suspect, whole)
    if not any(own) or not others or fmean(own) < TIMES_AS_HARMFUL * fmean(others):
        return False
    counts = [[sum(failed), len(failed) - sum(failed)] for failed in (own, others)]
    return bool(scipy.stats.fisher_exact(counts, alternative="greater").pvalue < p_value)
