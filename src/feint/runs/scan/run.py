"""A scan from start to end: its plan, the order of its steps with each one's share of the budget, and its folder."""

import gc
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice

from feint.attacks.referee import Case
from feint.data.outputs import write_rows
from feint.data.pairs import read_pairs
from feint.errors import FeintError
from feint.fingerprints import described, digest
from feint.options.catalogue import AttackOptions, RunOptions, ScanOptions
from feint.progress import note, progress, stopwatch, warnings_so_far
from feint.runs import workers
from feint.runs.folder import REPLIES, SCAN, SUMMARY, TO_LABEL, Replies, RunFolder
from feint.runs.resuming import opened, settle
from feint.runs.scan.causes import find_causes
from feint.runs.scan.experiment import Experiment, InvarianceTest, shuffled_cases
from feint.runs.scan.kinds import Pairs, choose_kinds, observed_kinds
from feint.runs.scan.search import search_worst_cases, split, suspects
from feint.runs.scan.summary import UNCOUNTED, counted, failure_records, uncounted_summary
from feint.runs.scan.traffic import Observation
from feint.storage import checksum
from feint.tasks.summary import Figures, Manifest
from feint.tasks.task import ENDPOINT_BUDGET, Task

LEAST_QUERIES = 2  # One scores a row as it is, and one a change to it.
QUERIES_A_ROW, QUERIES_A_ROW_IF_FEW, FEW_ROWS = 40, 16, 60
FIRST_ROWS = 24  # Every kind gets so many rows before anything is shown.
# These are shares of the budget. Observing and the user's pairs take theirs first, and the others are of the rest.
# What a step leaves goes to the later ones.
OBSERVING, PAIRS, FIRST_LOOK = 1 / 3, 0.5, 0.5
KIND_RATES, SCREENING, SUSPECTS, RATES, CAUSES = 0.13, 0.15, 0.04, 0.13, 0.07
SUSPECT_ROWS = 32  # A variant under suspicion gets at least so many fresh rows.
# Where no more kinds than this fail, searches will need little, and the screening gets twice its share.
QUIET_KINDS = 2
SURE = 0.03  # Further rows are scored only for a rate whose interval is wider than this.
FURTHER_ROWS_AT_ONCE = 64
EARLY_FINDINGS = 3
OBJECTS_A_COLLECTION = 100_000


class Scan:
    def __init__(self, task: Task, options: ScanOptions, attacking: AttackOptions) -> None:
        """Settle what is tried, and on what budget. This asks the model nothing."""
        task.refuse_foreign(attacking)
        self.task, self.options = task, options
        self.observation = Observation(task, options, observed_kinds(options))
        self.choice = choose_kinds(task, options, attacking, self.observation.traffic)
        self.pairs = None if options.pairs is None else Pairs(read_pairs(options.pairs), task)
        only_observes = options.kinds is not None and self.observation.traffic.kinds
        if not (self.choice.kinds or self.choice.not_tried or self.pairs or only_observes):
            raise FeintError("--skip leaves no kind to try")
        self.budget = self._budget(options.budget)

    def _budget(self, wanted: int | None) -> int:
        """Observing adds up to a half to the default budget, and the user's pairs at most double it."""
        loading, cap = self.task.loading_queries, self.task.model.max_total_queries
        least = loading + LEAST_QUERIES
        if wanted is not None and wanted < least:
            raise FeintError(
                f"--budget {wanted}: is too small to load the model and try one change; that takes {least}"
            )
        usual = self.task.scan_budget() if cap is None else min(cap, ENDPOINT_BUDGET)
        for_pairs = min(usual, self.pairs.cost + loading) if self.pairs else 0
        total = usual + min(usual // 2, self.observation.cost) + for_pairs
        return int(wanted or 0) or max(least, min(total, cap or total))

    @cached_property
    def manifest(self) -> Manifest:
        kinds, traffic = [*self.choice.kinds, *filter(None, [self.pairs])], self.observation.traffic
        settings = {
            "kinds": [kind.name for kind in kinds],
            "settings": {kind.name: digest(described(kind.settings)) for kind in kinds},
            "traffic": digest([message.original for message in traffic.messages], traffic.kinds),
        }
        return self.task.manifest(SCAN, settings, self.budget)

    def run(self, experiment: Experiment, folder: RunFolder) -> None:
        """The scan's steps, each with its share of the budget.

        An example becomes a `Case` (`Task.case`) and, once the model has answered it, a `Row`. Each change that a kind
        draws for it is a `Trial`. A failed one becomes a `Record`, and `summary.counted` groups those into findings.
        """
        observing = int(OBSERVING * experiment.budget)
        budget = experiment.budget - min(self.observation.cost, observing)
        pair_queries = min(self.pairs.cost, int(PAIRS * budget)) if self.pairs else 0
        budget -= pair_queries
        cases = (case for case in shuffled_cases(self.task) if case.goal or case.fault)
        wanted = max(1, budget // QUERIES_A_ROW, min(FEW_ROWS, budget // QUERIES_A_ROW_IF_FEW))
        rows = experiment.rows = experiment.score_sample(islice(cases, wanted))
        if experiment.row_errors and not any(experiment.sampled.values()):
            name, error = next(iter(experiment.row_errors.items()))
            raise FeintError(f"{self.manifest.data}: no row could be scored; id {name}: {error}")

        wholes = [InvarianceTest(kind, kind.variants, rows, self.task.options.seed) for kind in self.choice.kinds]
        experiment.tests = experiment.kind_tests = wholes
        experiment.extend(wholes, FIRST_ROWS, int(FIRST_LOOK * budget))
        self._check_and_show(experiment, folder)
        self.observation.run(experiment, observing)
        if self.pairs:
            self.pairs.score(experiment, min(pair_queries, experiment.left))
        if rows:
            _measure_rates(experiment, budget)
            self._check_and_show(experiment, folder)
        find_causes(experiment, int(CAUSES * budget))
        if rows:
            search_worst_cases(experiment)
        if self.pairs:
            self.pairs.score(experiment, experiment.left - int(CAUSES * budget))
        _measure_further(experiment, cases)
        _confirm_worst_cases(experiment)
        find_causes(experiment, experiment.left)

    def _check_and_show(self, experiment: Experiment, folder: RunFolder) -> None:
        _check(experiment)
        if not folder.is_finished:
            folder.write_records(records := failure_records(experiment))
            findings = counted(self.uncounted(experiment), records)["findings"]
            told = ["{title} breaks {failures} of {rows}".format(**one) for one in findings if one["failures"]]
            first = "; ".join(told[:EARLY_FINDINGS]) or "no failure"
            note(f"so far, after {experiment.spent} of {self.budget} queries: {first}")

    def uncounted(self, experiment: Experiment) -> Figures:
        summary = uncounted_summary(experiment, self.manifest, self.options)
        faults = [*summary["faults"], *self.choice.faults]
        of_pairs = self.pairs.warnings() if self.pairs else ()
        return {
            **summary,
            "observed": self.observation.summary(experiment),
            "skipped_kinds": self.choice.skipped,
            "not_tried": self.choice.not_tried,
            "faults": faults,
            "warnings": warnings_so_far(*self.manifest.warnings, *faults, *summary["warnings"], *of_pairs),
        }


def _measure_rates(experiment: Experiment, budget: int) -> None:
    """Measure each kind's rate, and then those of its variants that stand out."""
    wholes = experiment.kind_tests
    experiment.measure(wholes, int(KIND_RATES * budget))
    is_quiet = sum(bool(whole.failures) for whole in wholes) <= QUIET_KINDS
    affordable = max(1, int(SUSPECTS * budget) // SUSPECT_ROWS)
    variants = list(islice(suspects(experiment, int(SCREENING * (1 + is_quiet) * budget)), affordable))
    experiment.extend(variants, SUSPECT_ROWS)
    experiment.measure([*variants, *wholes], int(RATES * budget))
    experiment.tests = [test for whole in wholes for test in split(experiment, whole, variants)]


def _measure_further(experiment: Experiment, cases: Iterator[Case]) -> None:
    """Spend what is left on the tests that have failures: first on their own rows, and then on the data's others."""
    tests = [test for test in experiment.tests if test.failures]
    experiment.measure(tests, experiment.left)
    while unsure := [test for test in tests if test.uncertainty > SURE]:
        affordable = experiment.left // (1 + experiment.is_noisy + len(unsure))
        # Scoring a row costs a query too, which is not worth it for a handful.
        if affordable < FURTHER_ROWS_AT_ONCE or not (further := list(islice(cases, FURTHER_ROWS_AT_ONCE))):
            return
        rows = experiment.score_sample(further)
        for test in unsure:
            test.rows += test.suited(rows)
        experiment.extend(unsure, len(rows))


def _confirm_draws(experiment: Experiment) -> None:
    experiment.confirm(trial for test in experiment.kind_tests + experiment.all_tests for trial in test.draws)


def _check(experiment: Experiment) -> None:
    """Ask again about a failure or two of each test. Slips too rare for the controls are among those."""
    _confirm_draws(experiment)
    if not experiment.is_noisy:
        failures = (test.failures for test in experiment.tests)
        experiment.repeating([trial for trials in failures for trial in (*trials[:1], *trials[1:][-1:])])


def _confirm_worst_cases(experiment: Experiment) -> None:
    """One failure puts a row into a test's worst case, so only a copy's surest is confirmed, until one holds."""
    _confirm_draws(experiment)
    by_row = defaultdict(list)
    for test, trial in experiment.by_test(sorted(experiment.possible_failures, key=lambda trial: trial.margin)):
        by_row[test, trial.row.id].append(trial)
    waiting = list(by_row.values())
    while waiting := [
        doubted
        for trials in waiting
        if not any(one.is_confirmed and one.failed for one in trials)
        and (doubted := [one for one in trials if not one.is_confirmed])
    ]:
        experiment.confirm(trials[0] for trials in waiting)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A scan keeps most of the objects that it makes. Looking for garbage among them would be a fifth of its time."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_A_COLLECTION, *usual[1:])
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_collecting_seldom()
def run_scan(task: Task, options: ScanOptions, attacking: AttackOptions, running: RunOptions) -> RunFolder:
    """Scan a task's model, or resume doing so."""
    if isinstance(options.train, Iterator):  # These rows are read twice.
        options = replace(options, train=list(options.train))
    task.ready_for_scan(options.train)
    scan = Scan(task, options, attacking)
    manifest, is_gated = scan.manifest, bool(options.given("max_rate", "max_affected"))

    with workers.started(running, task.model) as spread, opened(task, manifest, running, is_gated) as run:
        elapsed, queries = stopwatch(), scan.budget - task.loading_queries
        with run.appending(REPLIES) as append, progress("scan", queries) as advance:
            experiment = Experiment(task, Replies(run, append), queries, spread, advance)
            scan.run(experiment, run)
        seconds = run.last_command()["seconds"] + elapsed()
        (run.path / SUMMARY).unlink(missing_ok=True)
        run.write_records(failure_records(experiment))
        settle(run, task, manifest, running)
        uncounted = {**scan.uncounted(experiment), "seconds": seconds}
        _export(run, scan.observation.rows_to_label())
        run.store(UNCOUNTED, uncounted)
        run.store(SUMMARY, counted(uncounted, list(run.records())))
    return run


def _export(run: RunFolder, rows: list[Figures]) -> None:
    """Write the rows to label. A file that the user has begun on stays."""
    path = run.path / TO_LABEL
    if path.exists() and checksum(path) != run.manifest.exported:
        note(f"{path}: has been edited, and stays as it is")
    elif rows:
        write_rows(path, rows)
        run.amend(exported=checksum(path))
    else:
        path.unlink(missing_ok=True)
