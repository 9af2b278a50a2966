"""Verdicts that a pipeline can act on. A broken run never passes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

from feint.data.metrics import SIGNIFICANT, PairedTest
from feint.errors import FeintError
from feint.options.catalogue import GateOptions
from feint.options.checks import per_label, share
from feint.tasks.summary import FEWEST_TRIED, Figures, faults, gated_figure, planting_failures
from feint.tasks.task import Task

FINEST_DROP = 0.01  # A drop that is surely smaller than this passes any limit.
# The bounds are too wide to fail a small class. One that goes from all right to all wrong fails from so many rows.
WIPED_OUT_ROWS = 6


class Gate:
    """The limits of an attack's figures."""

    def __init__(self, options: GateOptions, task: Task) -> None:
        """The task is told to try what this must judge."""
        task.refuse_foreign(options)
        recalls = {} if options.min_recall is None else per_label("min_recall", options.min_recall)
        if None in recalls or (options.min_recall is not None and not recalls):
            raise FeintError(f"--min-recall {options.min_recall}: name the class too, as in spam=0.9")
        for least in recalls.values():
            share("min_recall", least)
        self.minimums = options.given("min_robust_accuracy", "min_f1")
        self.min_recall = {task.gated_class(str(label)): least for label, least in recalls.items()}
        self.max_planted_rate = options.max_planted_rate
        task.tries_obedience = self.max_planted_rate is not None

    def verdict(self, summary: Figures) -> Figures | None:
        """A row with nothing to try is no evidence that the model holds, so the figures are those of the others."""
        tests = [(*gated_figure(summary, option), least) for option, least in self.minimums.items()]
        for label, least in self.min_recall.items():
            recall = summary["per_class"].get(label, {}).get("tried_robust_accuracy")
            tests.append((f"recall of {label} under attack", recall, least))
        if not tests and self.max_planted_rate is None:
            return None
        # A planted answer shows itself, so its gate needs no labels, and no row that was right.
        failures = list(faults(summary)) if tests else []
        rows = " on the rows that were tried" * (summary["tried_robust_accuracy"] != summary["robust_accuracy"])
        for name, found, least in tests:
            if found is None:
                failures.append(f"{name} has no rows to be measured on")
            elif found < least:
                failures.append(f"{name} is {found:.4g}{rows}, below {least:g}")
        for label in self.min_recall:
            if 0 < (tried := summary["per_class"].get(label, {}).get("tried", 0)) < FEWEST_TRIED:
                failures.append(f"only {tried} row(s) of {label} could be attacked; its recall needs {FEWEST_TRIED}")
        if self.max_planted_rate is not None:
            failures += planting_failures(summary, self.max_planted_rate)
        return verdict(failures)


def verdict(failures: Iterable[str]) -> Figures:
    """A gate, as a summary has it."""
    distinct = list(dict.fromkeys(failures))
    return {"passed": not distinct, "failures": distinct}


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


def judge_drops(drops: Sequence[Drop], robust: Drop, failures: Sequence[str]) -> Figures:
    """Whether any figure fell by more than its limit, surely none did, or the rows are too few to tell."""
    too_large = [
        f"{drop.name} fell by {-100 * drop.test.change:.1f} points, more than {100 * drop.limit:.1f}"
        for drop in drops
        if drop.is_too_large
    ]
    gate = verdict([*failures, *too_large])
    unsettled = [drop.growth_needed for drop in drops if drop.is_unsettled and gate["passed"]]
    return {
        **gate,
        "verdict": "inconclusive" if unsettled else "passed" if gate["passed"] else "failed",
        "drop_bounds": [robust.estimate - robust.reach, robust.estimate + robust.reach],
        "rows_needed": max(robust.rows + 1, math.ceil((robust.rows + 2) * max(unsettled))) if unsettled else None,
    }
