"""Two finished runs on the same examples, side by side."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from feint.data.metrics import PairedTest, paired_test
from feint.errors import FeintError
from feint.options.groups import GateOptions
from feint.runs.folder import RunFolder
from feint.runs.gate import Drop, DropVerdict, judge_drops
from feint.storage import differences
from feint.tasks.summary import Accuracies, Summary


@dataclass(frozen=True)
class Comparison:
    a: Summary
    b: Summary
    clean: PairedTest
    robust: PairedTest
    per_class: list[tuple[str, Accuracies, Accuracies]]  # A's name for each class, and its figures in A and in B.
    warnings: list[str]
    gate: DropVerdict | None = None

    def to_json(self) -> dict[str, Any]:
        return {**asdict(self), "per_class": [[name, asdict(a), asdict(b)] for name, a, b in self.per_class]}


class _Outcome(NamedTuple):
    classes: tuple[str, ...]
    was_right: bool
    held: bool
    was_tried: bool


_Pair = tuple[_Outcome, _Outcome]  # What became of one example under A, and under B.


def compare_runs(first: RunFolder, second: RunFolder, gate: GateOptions) -> Comparison:
    if scan := next((run for run in (first, second) if run.is_scan), None):
        raise FeintError(
            f"{scan.path}: holds a scan, which can be compared only with another scan. "
            "Or give `compare` the two models, with that folder as --attack"
        )
    is_same_code = first.manifest.code == second.manifest.code
    jobs = [run.manifest.job.comparable() for run in (first, second)]
    if not is_same_code:  # Another version of Feint describes the same attack otherwise.
        jobs = [
            {name: value for name, value in job.items() if name not in ("attack_options", "max_queries", "languages")}
            for job in jobs
        ]
    if changes := differences(jobs[0], jobs[1]):
        raise FeintError(f"{first.path} and {second.path} are not the same attack on the same examples ({changes})")
    before, after = _outcomes(first), _outcomes(second)
    if before.keys() != after.keys() or not before:
        raise FeintError(f"{first.path} and {second.path} did not score the same examples")
    pairs = [(before[name], after[name]) for name in before]
    a, b = first.summary(), second.summary()
    # Two models may name one class differently, so each class is paired with the one that shares most rows with it.
    shared_rows = Counter(names for old, new in pairs for names in zip(old.classes, new.classes, strict=False))
    twins = dict(names for names, _ in reversed(shared_rows.most_common()))
    if first.manifest.labelled and second.manifest.labelled and not _have_same_labels(pairs):
        raise FeintError(f"{first.path} and {second.path} have the same texts under different labels")
    clean, robust = _tests(pairs)
    pairs_by_class: dict[str, list[_Pair]] = defaultdict(list)
    for pair in pairs:
        for name in pair[0].classes:
            pairs_by_class[name].append(pair)
    per_class = [(name, figures, b.per_class[twins[name]]) for name, figures in a.per_class.items() if name in twins]
    warnings = []
    if not is_same_code:
        warnings.append("the runs were made by different versions of Feint, whose attacks may differ")
    if lost := [name for name, rows in pairs_by_class.items() if _is_lost(rows)]:
        warnings.append(f"B has lost {len(lost)} class(es), and has no row of them right: {', '.join(sorted(lost))}")

    # A row on which neither attack had anything to try would only thin the drop out.
    tried = [pair for pair in pairs if pair[0].was_tried or pair[1].was_tried] or pairs
    robust_drop = Drop("robust accuracy", _tests(tried)[1], len(tried), gate.max_drop or 0.0)
    drops = [] if gate.max_drop is None else [robust_drop]
    if gate.max_clean_drop is not None:
        drops.append(Drop("clean accuracy", clean, len(pairs), gate.max_clean_drop))
    if gate.max_class_drop is not None:
        drops += [
            Drop(f"{kind} accuracy of {name}", test, len(rows), gate.max_class_drop, among=2 * len(pairs_by_class))
            for name, rows in sorted(pairs_by_class.items())
            for kind, test in zip(("clean", "robust"), _tests(rows), strict=True)
        ]
    faults = [*(f"A: {fault}" for fault in a.faults()), *(f"B: {fault}" for fault in b.faults())]
    if (most := gate.max_planted_rate) is not None:
        if len(gate.given()) == 1:  # That gate needs no labels, and no row that was right. It allows A any rate.
            faults = [f"A: {failure}" for failure in a.planting_failures(1)]
        faults = list(dict.fromkeys([*faults, *(f"B: {failure}" for failure in b.planting_failures(most))]))
    if b.gate and gate.given("min_robust_accuracy", "min_recall", "min_f1"):
        faults = list(dict.fromkeys([*faults, *(f"B: {failure}" for failure in b.gate.failures)]))
    verdict = judge_drops(drops, robust_drop, faults) if gate.given() else None
    return Comparison(a, b, clean, robust, per_class, warnings, verdict)


def _tests(pairs: Sequence[_Pair]) -> tuple[PairedTest, PairedTest]:
    """The change in clean accuracy, and that in robust accuracy."""
    clean = paired_test([old.was_right for old, _ in pairs], [new.was_right for _, new in pairs])
    return clean, paired_test([old.held for old, _ in pairs], [new.held for _, new in pairs])


def _have_same_labels(pairs: Sequence[_Pair]) -> bool:
    """Whether each class of one run is one class of the other, by whatever name."""
    twins = {(old.classes, new.classes) for old, new in pairs if len(old.classes) == len(new.classes) == 1}
    return len(twins) == len({old for old, _ in twins}) == len({new for _, new in twins})


def _is_lost(pairs: Sequence[_Pair]) -> bool:
    """Whether B has none of a class's rows right, where A had several or most."""
    right_before = sum(old.was_right for old, _ in pairs)
    return right_before >= min(3, len(pairs) / 2) and not any(new.was_right for _, new in pairs)


def _outcomes(run: RunFolder) -> dict[str, _Outcome]:
    if not run.has_every_record:
        raise FeintError(f"{run.path}: the run is unfinished; repeat its command to finish it")
    counter = run.task.summariser(run.manifest)
    return {
        record.id: _Outcome(
            tuple(counter.classes_of(record)), record.was_right, record.status == "held", counter.was_tried(record)
        )
        for record in run.records()
        if record.status != "skipped"
    }
