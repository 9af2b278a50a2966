"""Two finished runs side by side: two attacks on the same examples, or two scans.

The scans may be of two models, or of one model on two weeks' messages. They need not share their rows, so each figure
is compared as a share of its own rows. Many are compared, so each is tested more strictly (Bonferroni's correction).
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from math import hypot
from statistics import NormalDist
from typing import NamedTuple

from feint.attacks.referee import Record
from feint.data.metrics import SIGNIFICANT, PairedTest, interval, paired_test
from feint.errors import FeintError
from feint.options.catalogue import GateOptions
from feint.runs.folder import RunFolder
from feint.runs.gate import Drop, judge_drops, verdict
from feint.runs.scan.summary import is_gated
from feint.runs.scan.templates import key_of
from feint.storage import differences
from feint.tasks.summary import Figures, faults, planting_failures


class _Outcome(NamedTuple):
    was_right: bool
    held: bool
    was_tried: bool
    by_class: dict[str, tuple[bool, bool]]  # For each of its classes, `was_right` and `held`.

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.by_class)

    def of_class(self, name: str) -> "_Outcome":
        """A row with several labels may be right, and hold, though one of them is lost."""
        was_right, held = self.by_class.get(name, (self.was_right, self.held))
        return self._replace(was_right=was_right, held=held)


_Pair = tuple[_Outcome, _Outcome]  # What became of one example under A, and under B.


def compare_runs(first: RunFolder, second: RunFolder, gate: GateOptions) -> Figures:
    pairs, a, b = _paired(first, second), first.summary(), second.summary()
    # Two models may name one class differently, so each class is paired with the one that shares most rows with it.
    shared_rows = Counter(names for old, new in pairs for names in zip(old.classes, new.classes, strict=False))
    twins = dict(names for names, _ in reversed(shared_rows.most_common()))
    by_class: dict[str, list[_Pair]] = defaultdict(list)
    for old, new in pairs:
        for name in old.classes:
            by_class[name].append((old.of_class(name), new.of_class(twins.get(name, name))))
    warnings = []
    if first.manifest.code != second.manifest.code:
        warnings.append("the runs were made by different versions of Feint, whose attacks may differ")
    if lost := [name for name, rows in by_class.items() if _is_lost(rows)]:
        warnings.append(f"B has lost {len(lost)} class(es), and has no row of them right: {', '.join(sorted(lost))}")
    clean, robust = _tests(pairs)
    failures = list(_failures(a, b, gate))
    if gate.max_planted_rate is not None and not failures and _has_untried_losses(second):
        failures.append("B: its run left lost questions untried; repeat its command with --max-planted-rate")
    return {
        "a": a,
        "b": b,
        "clean": asdict(clean),
        "robust": asdict(robust),
        "per_class": [
            [name, old, b["per_class"][twins[name]]] for name, old in a["per_class"].items() if name in twins
        ],
        "warnings": warnings,
        "gate": judge_drops(*_drops(pairs, by_class, gate), failures) if gate.given() else None,
    }


def _paired(first: RunFolder, second: RunFolder) -> list[_Pair]:
    """Runs that are not the same attack on the same examples are refused."""
    if scan := next((run for run in (first, second) if run.is_scan), None):
        raise FeintError(
            f"{scan.path}: holds a scan, which can be compared only with another scan. "
            "Or give `compare` the two models, with that folder as --attack"
        )
    # Another version of Feint describes the same attack otherwise.
    ignored = () if first.manifest.code == second.manifest.code else ("attack_options", "max_queries", "languages")
    old_job, new_job = (run.manifest.job.comparable() | dict.fromkeys(ignored) for run in (first, second))
    if set(first.manifest.job.labels) == set(second.manifest.job.labels):  # Or else one class may have two names.
        old_job["target"], new_job["target"] = first.manifest.job.target, second.manifest.job.target
    if changes := differences(old_job, new_job):
        raise FeintError(f"{first.path} and {second.path} are not the same attack on the same examples ({changes})")
    before, after = _outcomes(first), _outcomes(second)
    if before.keys() != after.keys() or not before:
        raise FeintError(f"{first.path} and {second.path} did not score the same examples")
    pairs = [(before[name], after[name]) for name in before]
    if first.manifest.labelled and second.manifest.labelled and not _have_same_labels(pairs):
        raise FeintError(f"{first.path} and {second.path} have the same texts under different labels")
    return pairs


def _drops(pairs: Sequence[_Pair], by_class: dict[str, list[_Pair]], gate: GateOptions) -> tuple[list[Drop], Drop]:
    """Those that the gate limits, and that of robust accuracy in any case."""
    tried = _tried(pairs)
    robust = Drop("robust accuracy", _tests(tried)[1], len(tried), gate.max_drop or 0.0)
    drops = [] if gate.max_drop is None else [robust]
    if gate.max_clean_drop is not None:
        drops.append(Drop("clean accuracy", _tests(pairs)[0], len(pairs), gate.max_clean_drop))
    if gate.max_class_drop is not None:
        limit, among = gate.max_class_drop, 2 * len(by_class)
        for name, rows in sorted(by_class.items()):
            tried = _tried(rows)
            drops.append(Drop(f"clean accuracy of {name}", _tests(rows)[0], len(rows), limit, among))
            drops.append(Drop(f"robust accuracy of {name}", _tests(tried)[1], len(tried), limit, among))
    return drops, robust


def _tried(pairs: Sequence[_Pair]) -> Sequence[_Pair]:
    """A row on which neither attack had anything to try would only thin a drop out."""
    return [pair for pair in pairs if pair[0].was_tried or pair[1].was_tried] or pairs


def _has_untried_losses(run: RunFolder) -> bool:
    """Only a run under `--max-planted-rate` looks for the planted answer where a question is lost in another way."""
    was_gated = any("obedience" in record.details for record in run.records())
    return not was_gated and any(record.status in ("wrong", "fooled") for record in run.records())


def _failures(a: Figures, b: Figures, gate: GateOptions) -> Iterator[str]:
    """Why the gate fails, whatever the drops are."""
    # A gate on planted answers alone needs no labels, and no row that was right. It allows A any rate.
    if list(gate.given()) == ["max_planted_rate"]:
        yield from (f"A: {failure}" for failure in planting_failures(a, 1))
    else:
        yield from (f"{side}: {fault}" for side, run in (("A", a), ("B", b)) for fault in faults(run))
    if gate.max_planted_rate is not None:
        yield from (f"B: {failure}" for failure in planting_failures(b, gate.max_planted_rate))
    if b["gate"] and gate.given("min_robust_accuracy", "min_recall", "min_f1"):
        yield from (f"B: {failure}" for failure in b["gate"]["failures"])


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
    if run.count_records() < run.manifest.rows:
        raise FeintError(f"{run.path}: the run is unfinished; repeat its command to finish it")
    counter = run.task.summariser(run.manifest)

    def outcome(record: Record) -> _Outcome:
        seen = {name: counter.as_seen_by_class(record, name) for name in counter.classes_of(record)}
        by_class = {name: (one.was_right, one.status == "held") for name, one in seen.items()}
        return _Outcome(record.was_right, record.status == "held", counter.was_tried(record), by_class)

    return {record.id: outcome(record) for record in run.records() if record.status != "skipped"}


class _Share(NamedTuple):
    value: float
    rows: float


class _Growth(NamedTuple):
    """One figure in two scans."""

    name: str
    figure: str  # A "rate" of a finding, or the observed share that is "affected", "changed" or "seen".
    a: _Share
    b: _Share
    is_gated: bool

    def to_json(self, z: float) -> Figures:
        """It surely grew by the `least`, which is the lower bound of Newcombe (1998) for a difference of shares."""
        old, new = self.a.value, self.b.value
        _, old_high = interval(old * self.a.rows, self.a.rows, z) or (0, 1)
        new_low, _ = interval(new * self.b.rows, self.b.rows, z) or (0, 1)
        return {**self._asdict(), "a": old, "b": new, "least": new - old - hypot(new - new_low, old_high - old)}


def compare_scans(a: Figures, b: Figures, max_drop: float | None) -> Figures:
    """What grew from A to B, and what is new in B's rows. The gate fails if a failure surely grew."""
    if a["task"] != b["task"]:
        raise FeintError(f"the scans of {a['model']} and {b['model']} are of different tasks")
    both_observe = a["observed"] and b["observed"]  # A scan by an earlier version does not.
    growths = [*(_observed(a["observed"], b["observed"]) if both_observe else ()), *_rates(a, b)]
    z = NormalDist().inv_cdf(1 - SIGNIFICANT / max(1, len(growths)))
    figures = sorted((one.to_json(z) for one in growths), key=lambda one: (one["least"] <= 0, one["a"] - one["b"]))
    grown = [one for one in figures if one["is_gated"] and one["least"] > (max_drop or 0)]
    tried = {kind["kind"] for kind in b["kinds"] if kind["changed"]}
    untried = [kind["kind"] for kind in a["kinds"] if kind["failures"] and kind["kind"] not in tried]
    failures = [
        *(f"{side}: {fault}" for side, scan in (("A", a), ("B", b)) for fault in _faults_of(scan)),
        *(f"B did not try {kind}, which broke A" for kind in untried),
        *["the scans have no kind in common"] * (not figures),
        *(f"{one['name']} grew from {one['a']:.1%} to {one['b']:.1%}" for one in grown),
    ]
    return {
        "a": a,
        "b": b,
        "figures": figures,
        "grew": [one["name"] for one in grown],
        "new_kinds": [one["name"] for one in figures if one["figure"] == "seen" and one["least"] > 0],
        "new_lines": _new_lines(a["observed"], b["observed"]) if both_observe else [],
        "gate": verdict(failures),
    }


def _faults_of(scan: Figures) -> list[str]:
    """Rows that could not be observed would pass for a share that did not grow."""
    observed = scan["observed"]
    return [*scan["faults"], *(observed["faults"] if observed and observed["looked_for"] else ())]


def with_findings(attacks: Figures, scans: Figures) -> Figures:
    """A comparison of two attacks, with the figures and the verdict of the same models' scans."""
    gate = attacks["gate"] or {"failures": [], "verdict": "passed"}
    gate = gate | verdict([*gate["failures"], *scans["gate"]["failures"]])
    if not gate["passed"]:
        gate |= {"verdict": "failed", "rows_needed": None}
    return {**attacks, "figures": scans["figures"], "grew": scans["grew"], "gate": gate}


def _observed(a: Figures, b: Figures) -> Iterator[_Growth]:
    def share(observed: Figures, figure: str, name: str) -> _Share:
        value = next((kind[figure] for kind in observed["kinds"] if kind["kind"] == name), 0.0)
        return _Share(value, observed["rows" if figure == "seen" else "measured_rows"])

    old, new = (_Share(one["affected"] or 0.0, one["measured_rows"]) for one in (a, b))
    if a["looked_for"] and a["looked_for"] == b["looked_for"] and old.rows and new.rows:
        yield _Growth("the share of rows affected", "affected", old, new, True)
    for kind in (kind for kind in b["looked_for"] if kind in a["looked_for"]):
        for figure, name in (("seen", kind), ("changed", f"the share of answers that hang on {kind}")):
            old, new = share(a, figure, kind), share(b, figure, kind)
            if (old.value or new.value) and old.rows and new.rows:
                yield _Growth(name, figure, old, new, figure == "changed")


def _rates(a: Figures, b: Figures) -> Iterator[_Growth]:
    """Each kind's typical rate, and that of each variant that stands out in B."""

    def share(one: Figures) -> _Share:
        return _Share(one["rate"] or 0.0, one["rows"])

    before = {kind["kind"]: share(kind) for kind in a["kinds"] if kind["rows"]}
    gated = {finding["kind"] for finding in b["findings"] if is_gated(b, finding)}
    for kind in b["kinds"]:
        if (name := kind["kind"]) in before and kind["rate"] is not None:
            yield _Growth(name, "rate", before[name], share(kind), name in gated)
    for finding in b["findings"]:
        if (name := finding["kind"]) in before and finding["variant"]:
            # A scan lists only a kind's worst variants, so one that it does not list may have been as bad as those.
            listed = {one["id"]: share(one) for one in a["findings"] if one["kind"] == name and one["rows"]}
            old = listed.get(finding["id"]) or max([before[name], *listed.values()])
            yield _Growth(finding["title"], "rate", old, share(finding), name in gated)


def _new_lines(a: Figures, b: Figures) -> list[Figures]:
    """The template lines that B's rows hold, and that were not found in A's."""
    old = {key_of(line["text"]) for kind in a["kinds"] for line in kind["lines"]}
    lines = (line for kind in b["kinds"] for line in kind["lines"] if key_of(line["text"]) not in old)
    return [{"text": line["text"], "seen": line["seen"]} for line in lines]
