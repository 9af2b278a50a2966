"""The order of a scan's steps, and each one's share of the budget. What a step leaves goes to the later ones."""

import random
from collections.abc import Callable, Sequence

from feint.errors import FeintError
from feint.runs.scan.arms import Arm
from feint.runs.scan.causes import find_cause
from feint.runs.scan.experiment import Experiment
from feint.runs.scan.kinds import Kind
from feint.runs.scan.measuring import measure, measure_further
from feint.runs.scan.pairs import PairsKind, score_pairs
from feint.runs.scan.rows import Row
from feint.runs.scan.screening import may_stand_out, stands_out, suspects
from feint.runs.scan.searching import search

REVISION = 1  # It rises whenever a scan's choices change.
QUERIES_A_ROW, QUERIES_A_ROW_IF_FEW, FEW_ROWS = 40, 16, 60
FIRST_ROWS = 24  # Every kind gets so many rows before anything is shown.
SCREENING_ROWS, MOST_SCREENING_ROWS = 0.25, 200
# These are shares of the budget. The user's pairs take theirs first, and the others are of what that leaves.
PAIRS, FIRST_LOOK = 0.5, 0.5
KIND_RATES, SCREENING, SUSPECTS, RATES, CAUSES = 0.13, 0.15, 0.04, 0.13, 0.07
SUSPECT_ROWS = 32  # A suspect gets so many fresh rows, and more only if it then looks likely to stand out.
QUIET_KINDS = (
    2  # Where no more kinds than this fail, searches will need little, and the screening gets twice its share.
)


class Schedule:
    def __init__(self, experiment: Experiment, kinds: Sequence[Kind], pairs: PairsKind | None) -> None:
        self.experiment = experiment
        self.kinds = kinds
        self.pairs = pairs
        self.rows: list[Row] = []  # Every kind is tried on these. Further rows only make rates surer.
        self.wholes: list[Arm] = []  # One for each kind.
        self.arms: list[Arm] = []  # One for each finding that there may be. A kind's remainder comes last.
        self.pair_arms: list[Arm] = []

    def run(self, show: Callable[[], None]) -> None:
        """`show` is called whenever there are new findings to show."""
        experiment, ledger = self.experiment, self.experiment.ledger
        subject = ledger.subject
        pair_queries = min(self.pairs.cost, int(PAIRS * ledger.budget)) if self.pairs else 0
        budget = ledger.budget - pair_queries
        count = len(subject.setup.ids)
        order = random.Random(experiment.seed).sample(range(count), count)
        cases = ((subject.setup.ids[index], subject.case(index)) for index in order)
        usable = ((name, case) for name, case in cases if case.goal or case.fault)
        wanted = max(1, budget // QUERIES_A_ROW, min(FEW_ROWS, budget // QUERIES_A_ROW_IF_FEW))
        self.rows = experiment.right_rows([case for _, case in zip(range(wanted), usable, strict=False)])
        if experiment.row_errors and not experiment.answers:
            raise FeintError(f"the model failed on every example: {next(iter(experiment.row_errors.values()))}")

        self.arms = self.wholes = [Arm(kind, kind.variants, [*self.rows], experiment.seed) for kind in self.kinds]
        experiment.extend(self.wholes, FIRST_ROWS, int(FIRST_LOOK * budget))
        show()
        if self.pairs:
            self.pair_arms = score_pairs(experiment, self.pairs, min(pair_queries, ledger.left))
        if self.rows:
            self._measure(budget)
            show()
        self._find_causes(int(CAUSES * budget))
        if self.rows:
            search(experiment, self.arms, self.rows)
        if self.pairs and len(self.pairs.scored) < len(self.pairs.pairs):
            self.pair_arms = score_pairs(experiment, self.pairs, ledger.left - int(CAUSES * budget))
        measure_further(experiment, self.arms, usable)
        self._find_causes(ledger.left)

    def _measure(self, budget: int) -> None:
        experiment = self.experiment
        cut = min(MOST_SCREENING_ROWS, int(SCREENING_ROWS * len(self.rows)))
        measure(experiment, self.wholes, int(KIND_RATES * budget))
        is_quiet = sum(whole.failures > 0 for whole in self.wholes) <= QUIET_KINDS
        entrants = suspects(experiment, self.wholes, self.rows[:cut], int(SCREENING * (1 + is_quiet) * budget))
        affordable = max(1, int(SUSPECTS * budget) // SUSPECT_ROWS)
        whole_of = {one.on_fresh_rows(self.rows[cut:]): one.whole for one in entrants[:affordable]}
        experiment.extend(list(whole_of), SUSPECT_ROWS)
        likely = [arm for arm, whole in whole_of.items() if may_stand_out(arm, whole)]
        measure(experiment, [*likely, *self.wholes], int(RATES * budget))
        self.arms = []
        for whole in self.wholes:
            apart = [arm for arm in likely if whole_of[arm] is whole and stands_out(arm, whole)]
            rest = whole.without([arm.variant for arm in apart]) if apart else whole
            if apart and rest.variants:
                experiment.extend([rest], len(whole.draws))
            self.arms += [*apart, rest] if rest.variants or not apart else apart

    def _find_causes(self, queries: int) -> None:
        """The commonest findings come first, and each may use what the earlier ones leave."""
        ledger = self.experiment.ledger
        end = min(ledger.budget, ledger.spent + queries)
        arms = [arm for arm in (*self.arms, *self.pair_arms) if arm.failures and arm.cause is None]
        for arm in sorted(arms, key=lambda arm: -arm.failures / len(arm.draws)):
            find_cause(self.experiment, arm, end - ledger.spent)
