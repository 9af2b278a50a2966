"""Typical rates. The next queries always go to the arms whose rates are least sure."""

from collections.abc import Iterator, Sequence

from feint.attacks.engine.referee import Case
from feint.runs.scan.arms import Arm
from feint.runs.scan.experiment import Experiment

ARMS_AT_ONCE, LEAST_ROWS_AT_ONCE = 4, 16
SURE = 0.03  # Further rows are scored only for a rate whose interval is wider than this.
FURTHER_ROWS_AT_ONCE = 64


def measure(experiment: Experiment, arms: Sequence[Arm], queries: int) -> None:
    """Spend up to so many queries on the arms' typical draws."""
    ledger = experiment.ledger
    end = min(ledger.budget, ledger.spent + queries)
    while (unfinished := [arm for arm in arms if len(arm.draws) < len(arm.rows)]) and ledger.spent < end:
        least_sure = sorted(unfinished, key=lambda arm: -arm.uncertainty)[:ARMS_AT_ONCE]
        rows = max(LEAST_ROWS_AT_ONCE, len(least_sure[0].draws) // 8)
        experiment.extend(least_sure, rows, end - ledger.spent)


def measure_further(experiment: Experiment, arms: Sequence[Arm], cases: Iterator[tuple[str, Case]]) -> None:
    """Spend what is left on the arms that have failures: first on their own rows, and then on the data's others."""
    ledger = experiment.ledger
    arms = [arm for arm in arms if arm.failures]
    measure(experiment, arms, ledger.left)
    while unsure := [arm for arm in arms if arm.uncertainty > SURE]:
        affordable = ledger.left // (1 + len(unsure))
        # Scoring a row costs a query too, which is not worth it for a handful.
        if affordable < FURTHER_ROWS_AT_ONCE:
            return
        further = [case for _, case in zip(range(FURTHER_ROWS_AT_ONCE), cases, strict=False)]
        if not further:
            return
        rows = experiment.right_rows(further)
        for arm in unsure:
            arm.rows.extend(rows)
        experiment.extend(unsure, len(rows))
