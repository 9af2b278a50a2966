"""The order of a scan's steps, and each one's share of the budget. What a step leaves goes to the later ones."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from feint.attacks.engine.referee import Case
from feint.data.metrics import paired_test
from feint.data.splits import in_turn
from feint.errors import FeintError
from feint.runs.scan.causes import find_cause
from feint.runs.scan.experiment import FLOOR_P, Arm, Experiment
from feint.runs.scan.kinds import Kind, Pairs, Row
from feint.runs.scan.observation import Observation
from feint.runs.scan.screening import may_stand_out, stands_out, suspects
from feint.runs.scan.searching import arm_of, search

QUERIES_A_ROW, QUERIES_A_ROW_IF_FEW, FEW_ROWS = 40, 16, 60
FIRST_ROWS = 24  # Every kind gets so many rows before anything is shown.
SCREENING_ROWS, MOST_SCREENING_ROWS = 0.25, 200
# These are shares of the budget. Observing and the user's pairs take theirs first, and the others are of the rest.
OBSERVING, PAIRS, FIRST_LOOK = 1 / 3, 0.5, 0.5
KIND_RATES, SCREENING, SUSPECTS, RATES, CAUSES = 0.13, 0.15, 0.04, 0.13, 0.07
SUSPECT_ROWS = 32  # A suspect gets so many fresh rows, and more only if it then looks likely to stand out.
# Where no more kinds than this fail, searches will need little, and the screening gets twice its share.
QUIET_KINDS = 2
ARMS_AT_ONCE, LEAST_ROWS_AT_ONCE = 4, 16
SURE = 0.03  # Further rows are scored only for a rate whose interval is wider than this.
FURTHER_ROWS_AT_ONCE = 64


class Schedule:
    def __init__(
        self, experiment: Experiment, kinds: Sequence[Kind], pairs: Pairs | None, observation: Observation
    ) -> None:
        self.experiment = experiment
        self.kinds = kinds
        self.pairs = pairs
        self.observation = observation
        self.rows: list[Row] = []  # Every kind is tried on these. Further rows only make rates surer.
        self.kind_arms: list[Arm] = []  # One for each kind.
        self.arms: list[Arm] = []  # One for each finding that there may be. A kind's remainder comes last.
        self.pair_arms: list[Arm] = []

    @property
    def all_arms(self) -> list[Arm]:
        return self.arms + self.pair_arms

    def run(self, show: Callable[[], None]) -> None:
        """`show` is called whenever there are new findings to show."""
        experiment, task = self.experiment, self.experiment.task
        observing = min(self.observation.cost, int(OBSERVING * experiment.budget))
        pair_queries = min(self.pairs.cost, int(PAIRS * (experiment.budget - observing))) if self.pairs else 0
        budget = experiment.budget - observing - pair_queries
        count = len(task.ids)
        order = random.Random(experiment.seed).sample(range(count), count)
        cases = ((task.ids[index], task.case(index)) for index in order)
        usable = ((name, case) for name, case in cases if case.goal or case.fault)
        wanted = max(1, budget // QUERIES_A_ROW, min(FEW_ROWS, budget // QUERIES_A_ROW_IF_FEW))
        self.rows = experiment.right_rows(list(islice(usable, wanted)))
        if experiment.row_errors and not experiment.answers:
            raise FeintError(f"the model failed on every example: {next(iter(experiment.row_errors.values()))}")

        self.arms = self.kind_arms = [Arm(kind, kind.variants, self.rows, experiment.seed) for kind in self.kinds]
        experiment.extend(self.kind_arms, FIRST_ROWS, int(FIRST_LOOK * budget))
        self._check()
        show()
        self.observation.run(experiment, int(OBSERVING * experiment.budget))
        if self.pairs:
            self.pair_arms = score_pairs(experiment, self.pairs, min(pair_queries, experiment.left))
        if self.rows:
            self._measure(budget)
            self._check()
            show()
        self._find_causes(int(CAUSES * budget))
        if self.rows:
            search(experiment, self.arms, self.rows)
        if self.pairs and len(self.pairs.scored) < len(self.pairs.pairs):
            self.pair_arms = score_pairs(experiment, self.pairs, experiment.left - int(CAUSES * budget))
        measure_further(experiment, self.arms, usable)
        self._confirm_worst_cases()
        self._find_causes(experiment.left)

    def _confirm_draws(self) -> None:
        self.experiment.confirm(trial for arm in self.kind_arms + self.all_arms for trial in arm.draws)

    def _confirm_worst_cases(self) -> None:
        """One failure puts a row into an arm's worst case, so only a copy's surest is confirmed, until one holds."""
        self._confirm_draws()
        by_row = defaultdict(list)
        for kind, trial in sorted(self.experiment.possible_failures, key=lambda pair: pair[1].margin):
            by_row[arm_of(kind, trial.change, self.all_arms), trial.row.id].append(trial)
        waiting = list(by_row.values())
        while waiting := [
            doubted
            for trials in waiting
            if not any(one.is_confirmed and one.failed for one in trials)
            and (doubted := [one for one in trials if not one.is_confirmed])
        ]:
            self.experiment.confirm(trials[0] for trials in waiting)

    def _check(self) -> None:
        """Ask again about a failure or two of each arm. Slips too rare for the controls are among those."""
        self._confirm_draws()
        if not self.experiment.is_noisy:
            failures = ([trial for trial in arm.draws if trial.failed] for arm in self.arms)
            self.experiment.repeating([trial for trials in failures for trial in (*trials[:1], *trials[1:][-1:])])

    def exceeds_floor(self, arm: Arm, p_value: float | None = None) -> bool:
        """Whether an arm surely fails more often than the same rows do when nothing is changed.

        Every arm is tested, so by default each is tested more strictly (Bonferroni's correction).
        """
        if not self.experiment.is_noisy:
            return True
        controls = [self.experiment.controls.get(trial.row.id, False) for trial in arm.changed]
        test = paired_test(controls, [trial.failed for trial in arm.changed]) if controls else None
        return bool(test and test.change > 0 and test.p_value / 2 < (p_value or FLOOR_P / len(self.all_arms)))

    def _measure(self, budget: int) -> None:
        experiment = self.experiment
        cut = min(MOST_SCREENING_ROWS, int(SCREENING_ROWS * len(self.rows)))
        measure(experiment, self.kind_arms, int(KIND_RATES * budget))
        is_quiet = sum(whole.failures > 0 for whole in self.kind_arms) <= QUIET_KINDS
        candidates = suspects(experiment, self.kind_arms, self.rows[:cut], int(SCREENING * (1 + is_quiet) * budget))
        affordable = max(1, int(SUSPECTS * budget) // SUSPECT_ROWS)
        whole_of = {one.on_fresh_rows(self.rows[cut:]): one.kind_arm for one in candidates[:affordable]}
        experiment.extend(list(whole_of), SUSPECT_ROWS)
        likely = [arm for arm, whole in whole_of.items() if may_stand_out(arm, whole)]
        measure(experiment, [*likely, *self.kind_arms], int(RATES * budget))
        self.arms = []
        for whole in self.kind_arms:
            apart = [arm for arm in likely if whole_of[arm] is whole and stands_out(arm, whole)]
            rest = whole.without([arm.variant for arm in apart]) if apart else whole
            if apart and rest.variants:
                experiment.extend([rest], len(whole.draws))
            self.arms += [*apart, rest] if rest.variants or not apart else apart

    def _find_causes(self, queries: int) -> None:
        """The commonest findings come first, and each may use what the earlier ones leave."""
        experiment = self.experiment
        end = min(experiment.budget, experiment.spent + queries)
        arms = [arm for arm in self.all_arms if arm.failures and arm.cause is None]
        arms = [*filter(self.exceeds_floor, arms)]
        for arm in sorted(arms, key=lambda arm: -arm.failures / len(arm.draws)):
            find_cause(experiment, arm, end - experiment.spent)


def measure(experiment: Experiment, arms: Sequence[Arm], queries: int) -> None:
    """Spend up to so many queries on the arms' typical draws. The next go to those whose rates are least sure."""
    end = min(experiment.budget, experiment.spent + queries)
    while (unfinished := [arm for arm in arms if len(arm.draws) < len(arm.rows)]) and experiment.spent < end:
        least_sure = sorted(unfinished, key=lambda arm: -arm.uncertainty)[:ARMS_AT_ONCE]
        rows = max(LEAST_ROWS_AT_ONCE, len(least_sure[0].draws) // 8)
        experiment.extend(least_sure, rows, end - experiment.spent)


def measure_further(experiment: Experiment, arms: Sequence[Arm], cases: Iterator[tuple[str, Case]]) -> None:
    """Spend what is left on the arms that have failures: first on their own rows, and then on the data's others."""
    arms = [arm for arm in arms if arm.failures]
    measure(experiment, arms, experiment.left)
    while unsure := [arm for arm in arms if arm.uncertainty > SURE]:
        affordable = experiment.left // (1 + experiment.is_noisy + len(unsure))
        # Scoring a row costs a query too, which is not worth it for a handful.
        if affordable < FURTHER_ROWS_AT_ONCE:
            return
        if not (further := list(islice(cases, FURTHER_ROWS_AT_ONCE))):
            return
        rows = experiment.right_rows(further)
        for arm in unsure:
            arm.rows += arm.suited(rows)
        experiment.extend(unsure, len(rows))


def score_pairs(experiment: Experiment, kind: Pairs, queries: int) -> list[Arm]:
    """Score as many more pairs as the queries pay for, from each test in turn. Returns an arm for each test."""
    by_test = defaultdict(list)
    for pair in random.Random(experiment.seed).sample(list(kind.pairs.values()), len(kind.pairs)):
        by_test[pair.test].append(pair)
    chosen = []
    for pair in in_turn(by_test.values()):
        if pair.id not in kind.scored and 1 + len(pair.afters) <= queries:
            queries -= 1 + len(pair.afters)
            chosen.append((pair.id, kind.cases[pair.id]))
    kind.scored.update(name for name, _ in chosen)
    rows = experiment.right_rows(chosen, of_data=False)
    experiment.confirm(experiment.run([(kind, change) for row in rows for change in kind.changes(row)]))
    kind.rows += rows
    arms = []
    for test in sorted(by_test, key=lambda test: (test is None, test)):
        own_rows = [row for row in kind.rows if kind.pairs[row.id].test == test]
        arms.append(Arm(kind, (test,) if test else (), own_rows, experiment.seed, test))
    experiment.extend(arms, len(kind.rows))
    return arms
