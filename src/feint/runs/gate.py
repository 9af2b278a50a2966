"""Verdicts that a pipeline can act on. A broken run never passes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

from feint.data.metrics import SIGNIFICANT, PairedTest
from feint.errors import FeintError
from feint.options.checks import per_label, share
from feint.options.groups import GateOptions
from feint.tasks.summary import GateResult, Summary
from feint.tasks.task import Task

FINEST_DROP = 0.01  # A drop that is surely smaller than this passes any limit.
# The bounds are too wide to fail a small class. One that goes from all right to all wrong fails from so many rows.
WIPED_OUT_ROWS = 6


@dataclass(frozen=True)
class Gate:
    """The limits of a run's figures."""

    minimums: Mapping[str, float]  # By the name of the option.
    min_recall: Mapping[str, float]  # By the model's class names.
    max_planted_rate: float | None = None

    @classmethod
    def of(cls, options: GateOptions, task: Task) -> "Gate | None":
        """The gate, if one is asked for. The task is told to try what that must judge."""
        recalls = {} if options.min_recall is None else per_label("min_recall", options.min_recall)
        if None in recalls:
            raise FeintError(f"--min-recall {options.min_recall}: name the class too, as in spam=0.9")
        for least in recalls.values():
            share("min_recall", least)
        minimums = options.given("min_robust_accuracy", "min_f1")
        by_class = {task.gated_class(str(label)): least for label, least in recalls.items()}
        most = options.max_planted_rate
        task.tries_obedience = most is not None
        return cls(minimums, by_class, most) if minimums or by_class or most is not None else None

    def check(self, summary: Summary) -> GateResult:
        """A row with nothing to try is no evidence that the model holds, so the figures are those of the others."""
        figures = summary.gated_figures()
        tests = [
            (figures[option][0], summary.on_tried_rows(option, figures[option][1]), least)
            for option, least in self.minimums.items()
        ]
        for label, least in self.min_recall.items():
            recall = summary.per_class[label].tried_robust_accuracy if label in summary.per_class else None
            tests.append((f"recall of {label} under attack", recall, least))
        rows = " on the rows that were tried" if summary.tried_robust_accuracy != summary.robust_accuracy else ""
        missed = [
            f"{name} has no rows to be measured on"
            if found is None
            else f"{name} is {found:.4g}{rows}, below {least:g}"
            for name, found, least in tests
            if found is None or found < least
        ]
        # A planted answer shows itself, so its gate needs no labels, and no row that was right.
        failures = [*summary.faults(), *missed] if tests else []
        if self.max_planted_rate is not None:
            failures = list(dict.fromkeys([*failures, *summary.planting_failures(self.max_planted_rate)]))
        return GateResult(not failures, failures)


@dataclass(frozen=True)
class Drop:
    """How far one figure fell from model A to model B, and the most that it may.

    The bounds are one-sided, and those of Agresti and Min (2005) for a difference of paired shares.
    """

    name: str
    test: PairedTest
    rows: int
    limit: float
    # It is one of so many like figures. Each is then tested more strictly, or chance alone would fail one of them.
    among: int = 1

    @property
    def estimate(self) -> float:
        return (self.test.lost - self.test.gained) / (self.rows + 2)

    @property
    def reach(self) -> float:
        total = self.rows + 2
        spread = math.sqrt(self.test.lost + self.test.gained + 1 - total * self.estimate**2) / total
        return NormalDist().inv_cdf(1 - SIGNIFICANT / self.among) * spread

    @property
    def is_too_large(self) -> bool:
        """An overall drop counts as it was measured. One of many classes may well fall by chance."""
        if self.among == 1:
            return round(-self.test.change, 12) > self.limit
        is_wiped_out = self.test.lost == self.rows >= WIPED_OUT_ROWS and self.limit < 1
        return is_wiped_out or self.estimate - self.reach > self.limit

    @property
    def is_unsettled(self) -> bool:
        """Few classes have the rows to show that their drop is small, so one is in doubt only if it looks large."""
        if self.among > 1:
            return -self.test.change > self.limit
        return self.estimate + self.reach > max(self.limit, FINEST_DROP)

    @property
    def growth_needed(self) -> float:
        """About how many times as many rows would settle it."""
        return (self.reach / max(min(FINEST_DROP, self.reach / 2), abs(self.estimate - self.limit))) ** 2


@dataclass(frozen=True)
class DropVerdict(GateResult):
    verdict: Literal["passed", "failed", "inconclusive"]
    drop_bounds: list[float]  # Those of the drop in robust accuracy.
    rows_needed: int | None  # About so many rows would settle an inconclusive verdict.


def judge_drops(drops: Sequence[Drop], robust: Drop, faults: list[str]) -> DropVerdict:
    """Whether any figure fell by more than its limit, surely none did, or the rows are too few to tell."""
    failures = faults + [
        f"{drop.name} fell by {-100 * drop.test.change:.1f} points, more than {100 * drop.limit:.1f}"
        for drop in drops
        if drop.is_too_large
    ]
    bounds = [robust.estimate - robust.reach, robust.estimate + robust.reach]
    unsettled = [drop.growth_needed for drop in drops if drop.is_unsettled]
    if failures or not unsettled:
        return DropVerdict(not failures, failures, "failed" if failures else "passed", bounds, None)
    rows_needed = max(robust.rows + 1, math.ceil((robust.rows + 2) * max(unsettled)))
    return DropVerdict(True, [], "inconclusive", bounds, rows_needed)
