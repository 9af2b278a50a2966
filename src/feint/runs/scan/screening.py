"""Finding the variants that behave unlike the rest of their kind, such as one signature among thirty.

All variants are tried on a few of the screening rows, and the more harmful ones on more (successive halving, Karnin et
al. 2013). The worst of hundreds looks worse than it is, so its rate is then measured on other rows alone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat
from statistics import fmean

import scipy

from feint.data.splits import in_turn
from feint.runs.scan.experiment import Arm, Experiment, Trial
from feint.runs.scan.kinds import Change, Row

# Each round has a share of the queries, and a share of the variants.
ROUNDS = ((0.5, 1.0), (0.3, 0.25), (0.2, 0.06))
SIGNS_OF_HARM = 16
SUSPECTS_OF_A_KIND = 3
TIMES_AS_HARMFUL = 1.5  # A variant stands out when it fails so many times as often as the others,
STANDS_OUT_P = 0.005  # and Fisher's test gives less than this. It is strict, since several variants are tested.
LIKELY_P = 0.2


@dataclass(eq=False)
class Candidate:
    """One variant in the screening."""

    kind_arm: Arm  # That of all its kind's variants together.
    variant: str
    untried: Iterator[Change]
    trials: list[Trial]

    def on_fresh_rows(self, rows: Sequence[Row]) -> Arm:
        """Its arm, on those of the rows that played no part in choosing it."""
        seen = {trial.row for trial in self.trials}
        return self.kind_arm.of_variant(self.variant, [row for row in rows if row not in seen])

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
    shrinkage = 1 - trial.margin / trial.row.margin if trial.row.margin else 0.0
    return max(0.0, shrinkage) / 2


def suspects(experiment: Experiment, kinds: Sequence[Arm], rows: Sequence[Row], queries: int) -> list[Candidate]:
    """The variants that did the most harm on these rows, worst first, with at most a few of each kind."""
    ordered = _weakest_first(rows)
    candidates = [candidate for kind in kinds if kind.variants[1:] for candidate in _candidates(kind, ordered)]
    # Where the queries do not reach every variant, or no harm shows, those of the more harmful kinds go first.
    kind_harm = {kind: fmean([0.0, *map(_harm, kind.changed)]) for kind in kinds}
    end = experiment.spent + queries
    for query_share, candidate_share in ROUNDS:
        candidates.sort(key=lambda candidate: (-candidate.harm, -kind_harm[candidate.kind_arm]))
        # A model that gives bare labels shows no harm until it fails, and then there is nothing to halve by.
        shows_harm = sum(candidate.harm > 0 for candidate in candidates) >= SIGNS_OF_HARM
        field_size = max(4, round(candidate_share * len(candidates))) if shows_harm else len(candidates)
        limit = min(int(query_share * queries), end - experiment.spent)
        _try_more(experiment, candidates[:field_size], limit)
    candidates.sort(key=lambda candidate: -candidate.harm)
    chosen: list[Candidate] = []
    by_kind: Counter[Arm] = Counter()
    for candidate in candidates:
        if candidate.failures and by_kind[candidate.kind_arm] < SUSPECTS_OF_A_KIND:
            by_kind[candidate.kind_arm] += 1
            chosen.append(candidate)
    return chosen


def _candidates(kind: Arm, rows: Sequence[Row]) -> Iterator[Candidate]:
    """Each variant starts with those of its kind's typical draws that fell on it."""
    rng = kind.rng("screening")

    def untried(variant: str) -> Iterator[Change]:
        seen = {trial.row for trial in drawn[variant]}
        changes = (kind.kind.draw(row, (variant,), rng) for row in rows if row not in seen)
        return (change for change in changes if change.edits)

    drawn = defaultdict(list)
    for trial in kind.draws:
        drawn[trial.change.variant].append(trial)
    return (Candidate(kind, variant, untried(variant), drawn[variant]) for variant in kind.variants)


def _try_more(experiment: Experiment, candidates: Sequence[Candidate], queries: int) -> None:
    """Give the candidates a row each, in turn, until the queries are spent or the rows are."""
    changes = list(islice(in_turn(zip(repeat(one), one.untried) for one in candidates), queries))
    trials = experiment.run([(candidate.kind_arm.kind, change) for candidate, change in changes])
    for (candidate, _), trial in zip(changes, trials, strict=False):
        candidate.trials.append(trial)


def _weakest_first(rows: Sequence[Row]) -> list[Row]:
    """A weak row shows harm soonest. The classes take turns, since what harms one often helps another."""
    by_class = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.margin):
        by_class[row.goal.gold].append(row)
    return list(in_turn(by_class.values()))


def _others(suspect: Arm, kind: Arm) -> list[bool]:
    """The other variants' outcomes in its own languages, since a model may be weaker in one of those."""
    languages = {row.case.language for row in suspect.rows}
    others = (trial for trial in kind.changed if trial.change.variant != suspect.variant)
    return [trial.failed for trial in others if trial.row.case.language in languages]


def may_stand_out(suspect: Arm, kind: Arm) -> bool:
    """Whether more rows are worth their queries. A rare failure need not show on the first few."""
    return not any(_others(suspect, kind)) or stands_out(suspect, kind, LIKELY_P)


def stands_out(suspect: Arm, kind: Arm, p_value: float = STANDS_OUT_P) -> bool:
    """Whether a variant fails far more often than its kind's others, on the texts that each of them changes."""
    own = [trial.failed for trial in suspect.changed]
    others = _others(suspect, kind)
    if not any(own) or not others or fmean(own) < TIMES_AS_HARMFUL * fmean(others):
        return False
    counts = [[sum(failed), len(failed) - sum(failed)] for failed in (own, others)]
    return bool(scipy.stats.fisher_exact(counts, alternative="greater").pvalue < p_value)
