"""What a scan found: its records, and the summary that is counted from them, stored, and read back.

A row fails when the model had it right and an edit turns it wrong. Without labels, any changed answer is a failure.
A reviewer may mark failures as invalid later, so the summary is made in two steps. The uncounted one says what was
measured, and `counted` adds all that follows from the records.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from statistics import median_low
from typing import TypedDict, TypeVar

import msgspec

from feint.attacks.referee import Outcome, Record, make_record
from feint.data.labels import mapping_warning
from feint.data.metrics import interval, share
from feint.data.pairs import Marks
from feint.errors import FeintError
from feint.options.catalogue import ScanOptions
from feint.runs.folder import SUMMARY, RunFolder
from feint.runs.gate import verdict
from feint.runs.scan.experiment import Experiment, InvarianceTest, Row, Trial
from feint.storage import read_json
from feint.tasks.summary import LOW_COVERAGE, MAX_ERRORS, Figures, Manifest, NotTried, TaskName, floor_of, rate
from feint.text.edits import in_order

T = TypeVar("T")
EXAMPLES_SHOWN = 3
FEWEST_ROWS = 10  # No gate passes on fewer right rows than this, or on fewer observed ones,
LEAST_RIGHT = 0.2  # nor with a smaller share of right rows.
FEWEST_DRAWS = 5  # A kind that the budget cuts off before so many rows has not been measured.
LOUDEST_NOISE = 0.2  # Under more random answers than this, no observed share can be told.
UNSETTLED_P = 0.02
NAMED = 3  # A gate that fails names so many findings.
NO_RATE = {"failures": 0, "rate": None, "rate_interval": None}  # That of a kind that changed no row.

UNCOUNTED = "uncounted.json"
# The summary of an earlier release lacks these keys, and is read with these values for them.
LATER_KEYS: Figures = {"trainable": False, "languages": [], "by_language": {}, "not_tried": {}}
LATER_KEYS |= dict.fromkeys(["observed", "coverage", "floor", "max_affected", "gated_kinds", "usage"])
LATER_KEYS_OF_A_FINDING: Figures = {"tried": None, "floor_failures": 0, "seen": None, "by_language": {}}
Interval = tuple[float, float] | None


def failure_records(experiment: Experiment) -> list[Record]:
    """One record for each failure, with the details by which it is counted. Those that chance explains get none."""
    tests, wholes = experiment.all_tests, experiment.kind_tests + experiment.pair_tests
    searched = {row.id for row in experiment.rows} | {row.id for test in experiment.pair_tests for row in test.rows}
    typical = {(test, trial.row.id, trial.text) for test in tests for trial in test.failures}
    drawn = {(trial.kind, trial.row.id, trial.text) for whole in wholes for trial in whole.failures}
    above_floor = {*filter(experiment.exceeds_floor, tests)}
    records: dict[tuple[InvarianceTest, str, str], Record] = {}
    for test, trial in experiment.by_test(one for one in experiment.possible_failures if one.failed):
        key = test, trial.row.id, trial.text
        if key in records or not trial.is_confirmed or test not in above_floor or experiment.controls.get(trial.row.id):
            continue
        counting = {
            "finding": test.id,
            "variant": trial.variant,
            "typical": key in typical,
            "kind_draw": (trial.kind, *key[1:]) in drawn,
            **({} if trial.row.id in searched else {"further": True}),
            **({"group": group} if (group := _group(experiment, trial.row.case.id)) else {}),
        }
        records[key] = _record(trial, counting)
    return list(records.values())


def _group(experiment: Experiment, row_id: str) -> str:
    """A row's value in the `--by` column. One of the user's pairs has that of the row that it starts from, if any."""
    return experiment.task.groups.value_by_id.get(row_id, "") if experiment.task.groups else ""


def _record(trial: Trial, counting: Figures) -> Record:
    row, details = trial.row, {**trial.reply["details"], **(trial.details or {}), **counting}
    outcome = Outcome("fooled", edits=in_order(trial.edits), queries=1 + trial.queries, details=details)
    record = make_record(row.case, outcome, trial.kind)
    return replace(record, id=row.id, gold=row.goal.gold, before=row.answer, after=trial.reply["answer"])


def uncounted_summary(experiment: Experiment, manifest: Manifest, options: ScanOptions) -> Figures:
    """What was scored and measured, with a finding for every test, and what makes the figures doubtful."""
    task, sampled = experiment.task, experiment.sampled
    by_kind = _grouped(experiment.kind_tests + experiment.pair_tests, lambda test: test.kind.name)
    # A model may be right to go by a sum of money, so such a kind is gated only when it is named.
    gated = [name for name, tests in by_kind.items() if options.kinds is not None or not tests[0].kind.may_change_label]
    by_group = _grouped(sampled, lambda name: _group(experiment, name))
    by_language = _grouped(sampled, lambda name: row.case.language.code if (row := sampled[name]) else "")
    by_language = by_language if len(by_language) > 1 else {}
    right = {name for name, row in sampled.items() if row and row.is_right}

    def accuracy(ids: Sequence[str]) -> Figures:
        scored = ids if manifest.labelled else ()
        return {"examples": len(ids), **rate("clean_accuracy", len(right.intersection(scored)), len(scored))}

    return {
        "task": manifest.job.task,
        "model": manifest.model,
        "data": manifest.data,
        "labelled": manifest.labelled,
        "has_classes": bool(task.classes),
        "trainable": task.can_be_hardened,
        "findings": [_finding(experiment, test, bool(by_language)) for test in experiment.all_tests],
        "next_command": "",  # The report's advice fills these in.
        "next_reason": "",
        **accuracy(list(sampled)),
        "rows_in_data": task.rows_in_file or manifest.rows,
        "right": len(right),
        "errors": len(experiment.row_errors),
        "kinds": [
            {"kind": name, "description": tests[0].kind.description, **_draws(experiment, tests)}
            for name, tests in by_kind.items()
        ],
        "by_column": task.groups.column if task.groups else None,
        "by": {group: accuracy(by_group[group]) for group in sorted(by_group)},
        "languages": manifest.job.languages,
        "by_language": {code: accuracy(by_language[code]) for code in sorted(by_language)},
        "queries": experiment.spent,
        "budget": manifest.job.max_queries,
        "warnings": list(_warnings(experiment, manifest)),
        "faults": [*_faults(experiment, manifest), *_unsettled(experiment, gated, options.max_rate)],
        "coverage": share(len(experiment.rows) - _count_untried(experiment), len(experiment.rows)),
        "floor": floor_of(experiment.controls.values()) if experiment.is_noisy or manifest.unsteady else None,
        "max_rate": options.max_rate,
        "max_affected": options.max_affected,
        "gated_kinds": gated,
        "usage": task.usage and asdict(task.usage),  # What the last command sent to endpoints.
    }


def _grouped(items: Iterable[T], key: Callable[[T], str]) -> dict[str, list[T]]:
    """The items by their keys. One whose key is empty is in no group."""
    members = defaultdict(list)
    for item in items:
        if name := key(item):
            members[name].append(item)
    return members


def _draws(experiment: Experiment, tests: Sequence[InvarianceTest]) -> Figures:
    changed = [trial for test in tests for trial in test.changed]
    return {
        "rows": sum(len(test.draws) for test in tests),
        "changed": len(changed),  # The draw had nothing to change in the others.
        "floor_failures": len(_floor_rows(experiment, changed)),
    }


def _floor_rows(experiment: Experiment, changed: Iterable[Trial]) -> list[Row]:
    """These rows failed unchanged and not under their draw. About as many of the draws' failures are chance."""
    return [trial.row for trial in changed if experiment.controls.get(trial.row.id) and not trial.failed]


def _finding(experiment: Experiment, test: InvarianceTest, has_languages: bool) -> Figures:
    """One way in which the model may break: a kind, or one variant of it that behaves unlike the rest."""
    searched = test.rows if test in experiment.pair_tests else test.suited(experiment.rows)

    def split(group_of: Callable[[Row], str]) -> Figures:
        drawn, worst = Counter(group_of(trial.row) for trial in test.draws), Counter(map(group_of, searched))
        floor = Counter(map(group_of, _floor_rows(experiment, test.changed)))
        names = filter(None, sorted(drawn | worst))
        return {name: {"rows": drawn[name], "worst_rows": worst[name], "floor_failures": floor[name]} for name in names}

    return {
        "id": test.id,
        "kind": test.kind.name,
        "variant": test.variant,  # None stands for all of the kind's variants that have no finding of their own.
        "title": test.title,
        **_draws(experiment, [test]),
        "tried": len(test.draws if test.kind.is_habit else test.changed),
        "worst_rows": len(searched),
        "seen": test.kind.seen(test),
        "adds_sentence": test.kind.adds_sentence,
        "may_change_label": test.kind.may_change_label,
        "cause": test.cause,
        "evidence": test.evidence,
        "by": split(lambda row: _group(experiment, row.case.id)),
        "by_language": split(lambda row: row.case.language.code) if has_languages else {},
    }


def _faults(experiment: Experiment, manifest: Manifest) -> Iterator[str]:
    """Why the lack of a finding would show nothing. With any of these, no gate passes."""
    rows, scored, classes = experiment.rows, len(experiment.sampled), experiment.task.classes
    if len(experiment.row_errors) > MAX_ERRORS * scored:
        yield f"{len(experiment.row_errors)} of {scored} rows ended in an error"
    yield from _errors_of_kinds(experiment, MAX_ERRORS)
    answered = [row for row in experiment.sampled.values() if row]
    golds, answers = {row.goal.gold for row in answered}, {row.answer for row in answered}
    right = sum(row.is_right for row in answered)
    # Where every row has one class, or none, only a changed answer or another class's rows show that it reads them.
    has_failed = any(trial.failed for trial in experiment.possible_failures)
    is_unproven = not has_failed and (manifest.other_rows_alike or not manifest.labelled) and scored > 1
    if len(answers) == 1 and (len(golds) > 1 or is_unproven):
        yield f"the model said {answers.pop()!r} to every row"
    elif is_unproven and manifest.job.watched and right == len(answered):  # Its other labels may well vary.
        yield f"the model said {' or '.join(manifest.job.watched)!r} to every row"
    elif not rows:
        yield "the model had no row right, so no row was varied"
    elif right < LEAST_RIGHT * scored or (1 < len(golds) <= len(classes) and right <= scored / len(classes)):
        yield f"the model had only {right} of {scored} rows right, and only those are varied"
    elif right < FEWEST_ROWS:
        yield f"only {right} right row(s) could be varied, and a rate needs {FEWEST_ROWS}; check --limit and --budget"
    wholes = experiment.kind_tests + experiment.pair_tests
    if rows and wholes and not any(test.changed for test in wholes):
        yield "no kind found anything to change"
    elif experiment.pair_tests and not any(test.changed for test in experiment.pair_tests):
        yield "none of the --pairs was tried; a pair needs an original that the model has right, and enough --budget"
    if (untried := _count_untried(experiment)) > LOW_COVERAGE * len(rows):
        is_mistaken = experiment.task.languages.is_mistaken
        where = "another script than that of --language" if is_mistaken else "a language that has none of the kinds"
        yield f"low coverage: {untried} of {len(rows)} rows are in {where}"
    is_cut_short = any(len(test.draws) < min(FEWEST_DRAWS, len(test.rows)) for test in experiment.kind_tests)
    if is_cut_short or scored < min(FEWEST_DRAWS, manifest.rows):
        yield f"a --budget of {manifest.job.max_queries} is too small to measure every kind"


def _errors_of_kinds(experiment: Experiment, tolerated: float) -> Iterator[str]:
    for kind, errors in experiment.errors.items():
        if len(errors) > tolerated * (scored := experiment.scored[kind]):
            yield f"the model failed on {len(errors)} of {scored} texts of the kind {kind}; {errors[0]}"


def _count_untried(experiment: Experiment) -> int:
    suited = {row for test in experiment.kind_tests for row in test.suited(experiment.rows)}
    if (languages := experiment.task.languages).is_mistaken:
        suited = {row for row in suited if row.case.language in languages.all}
    return len(experiment.rows) - len(suited) if experiment.kind_tests else 0


def _unsettled(experiment: Experiment, gated: Sequence[str], max_rate: float | None) -> Iterator[str]:
    """What seems to be above the limit does not pass just because the rows are too few to make it a finding."""
    for test in experiment.all_tests:
        if max_rate is not None and test.kind.name in gated and not experiment.exceeds_floor(test):
            excess = len(test.failures) - sum(experiment.chance_failures(test))
            if excess > max_rate * len(test.draws) and experiment.exceeds_floor(test, UNSETTLED_P):
                yield f"{test.title} may be above {max_rate:g}; a higher --budget can tell it from the floor"


def _warnings(experiment: Experiment, manifest: Manifest) -> Iterator[str]:
    for name, error in list(experiment.row_errors.items())[:1]:
        yield f"{len(experiment.row_errors)} row(s) ended in an error, and were not varied; id {name}: {error}"
    yield from _errors_of_kinds(experiment, 0)
    answers = Counter((row.goal.gold, row.answer) for row in experiment.sampled.values() if row)
    if manifest.labelled and (classes := experiment.task.classes) and (message := mapping_warning(answers, classes)):
        yield message
    if not manifest.labelled and len(answers) == 1 < answers.total():
        yield f"the model said {next(iter(answers))[1]!r} to every row"
    if experiment.is_noisy:
        yield "the model answers at random in part: only what surely exceeds that floor counts, and nothing is searched"
    if cut := sum(row.visible < len(row.case.text) for row in experiment.rows):
        yield f"{cut} text(s) are longer than the model's window, so it never reads what is added at their end"


def counted(summary: Figures, records: Sequence[Record]) -> Figures:
    """The summary with the figures of these records. Whatever has no failure is no finding."""
    failures = [record for record in records if record.status == "fooled"]
    by_finding = _grouped(failures, lambda record: record.details["finding"])
    findings = [_counted(one, by_finding[one["id"]], summary) for one in summary["findings"] if one["id"] in by_finding]
    findings.sort(key=lambda finding: (-finding["rate"], -finding["worst_rate"]))
    if summary["observed"] and not summary["observed"]["is_tidy"]:
        findings.sort(key=_likely_harm, reverse=True)
    drawn = Counter(record.attack for record in failures if record.details["kind_draw"])
    kinds = [kind | (_rate(kind, drawn[kind["kind"]]) if kind["changed"] else NO_RATE) for kind in summary["kinds"]]
    summary = {
        **summary,
        "findings": findings,
        "kinds": kinds,
        "broken": len({record.id for record in failures if record.attack != "pairs"}),
        "marked_invalid": len(records) - len(failures),
    }
    missed = [*summary["faults"], *_too_many_affected(summary), *_too_high_rates(summary)]
    has_gate = summary["max_rate"] is not None or summary["max_affected"] is not None
    return {**summary, "gate": verdict(missed) if has_gate else None}


def _likely_harm(finding: Figures) -> tuple[float, bool]:
    """What cannot be counted in the rows stands between what occurs in them and what does not."""
    return finding["rate"] * (finding["seen"] or 0), finding["seen"] is None and finding["rate"] > 0


def _rate(measured: Figures, failures: int) -> Figures:
    """The typical rate: the share of right answers that one seeded draw turns wrong."""
    excess, rows = max(0, failures - measured.get("floor_failures", 0)), measured["rows"]
    return {"failures": failures, "rate": share(excess, rows) or 0.0, "rate_interval": interval(excess, rows)}


def _rates(measured: Figures, records: Sequence[Record]) -> Figures:
    """The worst case is at least as bad as the typical one, though the two may be measured on other rows."""
    typical = _rate(measured, sum(record.details["typical"] for record in records))
    broken = len({record.id for record in records if "further" not in record.details})
    worst = share(broken - measured.get("floor_failures", 0), measured["worst_rows"]) or 0.0
    return {**measured, **typical, "worst_failures": broken, "worst_rate": max(typical["rate"], worst)}


def _counted(finding: Figures, records: Sequence[Record], summary: Figures) -> Figures:
    def split(groups: Figures, key: Callable[[Record], str]) -> Figures:
        members = _grouped(records, key)
        return {name: _rates(group, members[name]) for name, group in groups.items()}

    # What honest users meet says the most, so the failures of searches stand in only where there is none of that.
    typical = [record for record in records if record.details["typical"]] or records
    moves = Counter((str(record.before), str(record.after)) for record in typical if summary["has_classes"])
    return {
        **_rates(finding, records),
        "moves": [{"before": before, "after": after, "count": count} for (before, after), count in moves.most_common()],
        "examples": typical_examples(records),
        "by": split(finding["by"], lambda record: record.details.get("group", "")),
        "by_language": split(finding["by_language"], lambda record: record.language),
    }


def typical_examples(records: Sequence[Record]) -> list[Figures]:
    """Those of different rows, with the commonest new answer, and with texts of the usual length."""
    typical = [record for record in records if record.details.get("typical", True)] or records
    answers = Counter(record.after for record in typical)
    length = median_low([len(record.original) for record in typical] or [0])

    def rank(record: Record) -> tuple[bool, int, int]:
        return not record.details.get("typical", True), -answers[record.after], abs(len(record.original) - length)

    best_by_row: dict[str, Record] = {}
    for record in sorted(records, key=rank):
        best_by_row.setdefault(record.id, record)
    return [record.to_json() for record in list(best_by_row.values())[:EXAMPLES_SHOWN]]


def is_gated(summary: Figures, finding: Figures) -> bool:
    gated = summary["gated_kinds"]
    return not finding["may_change_label"] if gated is None else finding["kind"] in gated


def _too_many_affected(summary: Figures) -> Iterator[str]:
    observed, limit, floor = summary["observed"], summary["max_affected"], summary["floor"]
    if limit is None:
        return
    yield from observed["faults"]
    if (observed["affected"] or 0) > limit:
        yield f"{observed['affected']:.4g} of the rows get another answer when they are tidied, above {limit:g}"
    elif floor and floor["rate"] > min(limit, LOUDEST_NOISE):
        yield f"the model changes {floor['rate']:.4g} of its answers at random, which hides a share of {limit:g}"


def _too_high_rates(summary: Figures) -> list[str]:
    if (limit := summary["max_rate"]) is None:
        return []
    if summary["gated_kinds"] == []:
        return ["no kind that --max-rate judges was tried; check --kinds and --skip"]
    over = []
    for finding in summary["findings"]:
        found, where = finding["rate"], ""
        # A row that the kind could not be tried on is no evidence that the model holds.
        if found and 0 < (finding["tried"] or 0) < finding["rows"]:
            found, where = found * finding["rows"] / finding["tried"], " where it was tried"
        if found > limit and is_gated(summary, finding):
            over.append(f"{finding['title']} has a typical rate of {found:.4g}{where}, above {limit:g}")
    return over[:NAMED] + [f"so have {len(over) - NAMED} more"] * (len(over) > NAMED)


# A stored summary is checked against these types, which have the keys that reports and comparisons use.
class _Rate(TypedDict):
    rows: int
    failures: int
    rate: float | None
    rate_interval: Interval


class _Kind(_Rate):
    kind: str
    description: str
    changed: int


class _Move(TypedDict):
    before: str
    after: str
    count: int


class _Origin(TypedDict):
    label: str
    class_share: float
    other_share: float


class _Evidence(TypedDict):
    added: bool
    rows: int
    failures: int
    control_failures: int
    origin: _Origin | None


class _Finding(TypedDict):
    id: str
    kind: str
    variant: str | None
    title: str
    rows: int
    tried: int | None
    failures: int
    floor_failures: int
    rate: float
    rate_interval: Interval
    worst_rows: int
    worst_failures: int
    worst_rate: float
    seen: float | None
    may_change_label: bool
    moves: list[_Move]
    cause: str | None
    evidence: _Evidence | None
    examples: list[Figures]
    by: dict[str, _Rate]
    by_language: dict[str, _Rate]


class _Phrase(TypedDict):
    text: str
    seen: float
    asked: int | None
    changed_rows: int | None


class _Effects(TypedDict):
    asked: int
    mended: int | None
    broken: int | None


class _ObservedKind(_Effects):
    kind: str
    seen: float
    changed: float
    changed_rows: int
    lines: list[_Phrase]
    examples: list[Figures]


class _Observed(_Effects):
    source: str
    rows: int
    rows_in_data: int
    untidy: int
    measured_rows: int
    is_tidy: bool
    affected: float | None
    affected_interval: Interval
    looked_for: list[str]
    kinds: list[_ObservedKind]
    doubtful: list[_Phrase]
    faults: list[str]


class _Floor(TypedDict):
    rows: int
    failures: int
    rate: float
    interval: Interval


class _Accuracy(TypedDict):
    examples: int
    clean_accuracy: float | None


class _Summary(_Accuracy):
    task: TaskName
    model: str
    data: str
    labelled: bool
    observed: _Observed | None
    findings: list[_Finding]
    next_command: str
    next_reason: str
    rows_in_data: int
    right: int
    broken: int
    kinds: list[_Kind]
    gated_kinds: list[str] | None
    skipped_kinds: dict[str, str]
    marked_invalid: int
    by_column: str | None
    by: dict[str, _Accuracy]
    languages: list[str]
    by_language: dict[str, _Accuracy]
    not_tried: NotTried
    queries: int
    warnings: list[str]
    faults: list[str]
    coverage: float | None
    floor: _Floor | None


def read_scan(folder: Path, marks: Marks | None = None) -> Figures:
    """The summary of the finished scan in a folder: as it is stored, or under other marks."""
    run = RunFolder(folder, marks)
    if not run.is_scan:
        raise FeintError(f"{folder}: holds no scan; make one with `feint scan MODEL DATA --out {folder}`")
    if not run.is_finished:
        raise FeintError(f"{folder}: the scan is unfinished; run its command again to resume it")
    with _naming_damage(folder / SUMMARY):
        summary = _checked(_with_later_keys(read_json(folder / SUMMARY))) | run.last_command()
    if marks is None:
        return summary
    kept = {key: summary[key] for key in ("next_command", "next_reason", "seconds", "usage")}
    with _naming_damage(folder / UNCOUNTED):
        return _checked(counted(_with_later_keys(read_json(folder / UNCOUNTED)), list(run.records())) | kept)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except FeintError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FeintError(f"{path}: damaged ({cause}); run the scan's command again") from error


def _with_later_keys(stored: Figures) -> Figures:
    findings = [LATER_KEYS_OF_A_FINDING | finding for finding in stored["findings"]]
    kinds = [{"floor_failures": 0} | kind for kind in stored["kinds"]]
    return LATER_KEYS | stored | {"findings": findings, "kinds": kinds}


def _checked(summary: Figures) -> Figures:
    msgspec.convert(summary, _Summary)
    observed = summary["observed"] or {"affected": None, "kinds": []}
    if observed["affected"] and not (observed["kinds"] and observed["affected_interval"]):
        raise ValueError("the affected share has no kinds, or no interval")
    for part in (*summary["findings"], *observed["kinds"]):
        for example in part["examples"]:
            Record.from_json(example)
    return summary
