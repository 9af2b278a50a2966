"""Shares with their intervals, and the paired test between two models."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev

import scipy

Z_95 = 1.959963984540054  # So many standard deviations on each side hold 95% of a normal distribution.
SIGNIFICANT = 0.05  # A p-value below this is taken for a real difference.


@dataclass(frozen=True)
class PairedTest:
    """How the same examples fared under a second model, against the first."""

    change: float  # The change in the share that is right.
    gained: int
    lost: int
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANT


def share(count: float, total: float) -> float | None:
    return count / total if total else None


def interval(count: int, total: int) -> list[float] | None:
    """Wilson's 95% interval for a share."""
    if not total:
        return None
    # SciPy has this too, but takes a second to import, which would be most of a small run.
    observed, denominator = count / total, 2 * (total + Z_95**2)
    centre = (2 * total * observed + Z_95**2) / denominator
    reach = Z_95 / denominator * sqrt(4 * total * observed * (1 - observed) + Z_95**2)
    return [centre - reach if count else 0.0, centre + reach if count < total else 1.0]


def mean_interval(scores: Sequence[float]) -> list[float] | None:
    """The normal 95% interval for the mean of scores that run from 0 to 100."""
    if len(scores) < 2:
        return None
    reach = 1.96 * stdev(scores) / len(scores) ** 0.5
    return [max(0.0, fmean(scores) - reach), min(100.0, fmean(scores) + reach)]


def paired_test(first: Sequence[bool], second: Sequence[bool]) -> PairedTest:
    """McNemar's exact test on the outcomes of the same examples under two models."""
    gained = sum(after and not before for before, after in zip(first, second, strict=True))
    lost = sum(before and not after for before, after in zip(first, second, strict=True))
    p_value = float(scipy.stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    return PairedTest((gained - lost) / len(first), gained, lost, p_value)
