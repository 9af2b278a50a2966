"""`feint.compare`."""

import inspect
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from feint.api.attack import attack
from feint.api.reports import ComparisonResult, Report, ScanReport
from feint.api.scan import scan
from feint.data.outputs import require_not_input
from feint.data.pairs import Marks, read_marks
from feint.data.tables import column_key
from feint.errors import FeintError
from feint.models.loading import is_name
from feint.options import catalogue as option
from feint.options.catalogue import (
    AttackOptions,
    DataOptions,
    GateOptions,
    GoalOptions,
    ModelOptions,
    RunOptions,
    ScanOptions,
    ShieldOptions,
)
from feint.options.checks import refuse
from feint.options.declaring import Arguments, Group, Option, public, without
from feint.progress import warn
from feint.registry import ATTACKS
from feint.reports import COMPARISON, COMPARISON_FILES, publish_comparison, publish_scans
from feint.reports.comparison import Change, changes_between
from feint.reports.document import estimate_document
from feint.runs.attack import added_up
from feint.runs.comparison import compare_runs, compare_scans, with_findings
from feint.runs.folder import RunFolder
from feint.runs.scan.summary import read_scan
from feint.storage import PathLike, read_json, require_unused

# These take the groups of options that `compare` has, where the public functions take each option as a keyword.
_attack, _scan = inspect.unwrap(attack), inspect.unwrap(scan)
First = Annotated[Any, Option("A run's folder or report, or a model to attack on the data.", positional=True)]
Second = Annotated[Any, Option("Another of the same, such as the first model after hardening.", positional=True)]
Data = Annotated[Any, Option("The examples on which to attack the models.")]
Out = Annotated[PathLike, Option("A folder for the page and any new runs, in which the same call resumes.")]


@public
def compare(
    a: First,
    b: Second,
    *,
    data: Data | None = None,
    out: Out | None = None,
    marks: option.Marks | None = None,
    attack: option.Attack | None = None,
    limits: GateOptions,
    running: Annotated[RunOptions, without("out marks")],
    attacking: AttackOptions,
    goal: GoalOptions,
    defence: Annotated[ShieldOptions, without("trust")],
    rows: DataOptions,
    loading: ModelOptions,
    arguments: Arguments,
    **others: option.Others,
) -> ComparisonResult:
    """Compare the clean and robust accuracy of two runs, or of two models that are each attacked afresh.

    Two scans are compared finding by finding, and show what is new in their rows. They always have a gate, as two
    models have whose `attack` is a scan: it fails if a finding surely grew, by more than any `max_drop`.

    Returns:
        Both summaries as `a` and `b`, paired tests of the change as `clean` and `robust`, the figures `per_class`,
        the ids that B `fixed` and those that it `worsened`, `warnings`, and the verdict as `gate` if there is one.
        The mapping shows itself in a notebook, and its `to_frame()` has one row for each example. Of two scans, it
        has their `figures`, the names of those that `grew`, and the `new_kinds` and `new_lines` of B's rows.

    Example:
        >>> both = feint.compare("models/plain", "models/hard", data="test.csv", attack="typo")
        >>> both["robust"]["change"]
    """
    sides = {name: side.folder if isinstance(side, Report) else side for name, side in (("a", a), ("b", b))}
    invalid, folder = None if marks is None else read_marks(marks), None if out is None else Path(out)
    if folder:
        _check_folder(folder, [*sides.values(), *(value for name, value in arguments.items() if name != "out")])
    runs = {
        name: RunFolder(Path(side)) for name, side in sides.items() if is_name(side) and RunFolder(Path(side)).exists
    }
    for given in runs.values():
        if folder and any(given.path.resolve() == (folder / name).resolve() for name in sides.keys() - runs.keys()):
            raise FeintError(f"{given.path}: is where the other model's run would be written; choose another --out")
        if rows.by is not None and (given.groups is None or given.groups.column != column_key(rows.by)):
            raise FeintError(f"{given.path}: was not split by {rows.by!r}; run its command again with --by")
    models = {name: side for name, side in sides.items() if name not in runs}
    if not models:
        _refuse_attack_options(runs["a"], data, attack, limits, running, attacking, goal, defence, rows, loading)
    elif "b" in runs:  # These limits are judged while B is attacked.
        refuse(limits.given("min_robust_accuracy", "min_recall", "min_f1"), "a B that is a finished run")
    if not models and all(run.is_scan for run in runs.values()) and not running.dry_run:
        refuse(limits.given("max_clean_drop", "max_class_drop", "max_planted_rate") | rows.given("by"), "two scans")
        invalid = invalid or _marks_of_either(runs["a"].path, runs["b"].path)
        figures = compare_scans(read_scan(runs["a"].path, invalid), read_scan(runs["b"].path, invalid), limits.max_drop)
        return ComparisonResult.of(figures, publish_scans(folder, figures), figures["figures"])
    examples = list(data) if isinstance(data, Iterator) else data  # Both attacks must be able to read them.
    made: dict[str, Report] = {}  # A run without a folder of its own lasts only as long as its report.
    for name, model in models.items():
        if examples is None:
            raise FeintError(f"{model}: is no run folder; to compare models, name the examples with --data")
        call = {key: value for key, value in arguments.items() if key not in (*sides, "out")} | {"model": model}
        job = {"model": model, "data": examples, "defence": defence, "rows": rows, "loading": loading}
        own = replace(running, out=folder and folder / name, marks=marks)  # A minimum is judged in this run.
        made[name] = _attack(
            **job, attack=attack, running=own, attacking=attacking, goal=goal, limits=limits, arguments=call
        )
        # In an attack, one finding hides the next. So each model is also scanned, which rates each on all rows.
        if _is_scan(attack) and not runs:
            own, untargeted = replace(running, out=folder and folder / f"scan-{name}"), replace(goal, target=None)
            scanning = ScanOptions(kinds=attack, max_rate=1)
            made[f"scan-{name}"] = _scan(
                **job, scanning=scanning, running=own, attacking=AttackOptions(), goal=untargeted, arguments=None
            )
    if running.dry_run:
        estimates = [report.summary for report in made.values()]
        return ComparisonResult.of(total := added_up(estimates), estimate_document(total), estimates)
    paths = [runs[name].path if name in runs else made[name].folder for name in sides]
    invalid = invalid or _marks_of_either(*paths)
    first, second = (RunFolder(path, invalid) for path in paths)
    comparison, changes = compare_runs(first, second, limits), changes_between(first, second)
    if "scan-a" in made:
        old, new = (read_scan(made[f"scan-{name}"].folder, invalid) for name in sides)
        comparison = with_findings(comparison, compare_scans(old, new, limits.max_drop))
    figures, document = publish_comparison(folder, comparison, changes, (first, second))
    return ComparisonResult.of(figures, document, [*map(_row, changes)])


def _marks_of_either(first: Path, second: Path) -> Marks | None:
    """A pair that is marked in one run alone would pass for that model's gain. None if the two have the same marks."""
    old, new = RunFolder(first).marks, RunFolder(second).marks
    return None if old == new else old.merged(new)


def _is_scan(attack: Any) -> bool:
    is_path = is_name(attack) and attack not in ATTACKS.built_in and os.path.isdir(attack)  # noqa: PTH112
    return isinstance(attack, ScanReport) or (is_path and RunFolder(Path(attack)).is_scan)


def _refuse_attack_options(run: RunFolder, data: Any, attack: object, *groups: Group) -> None:
    """Nothing is attacked when two runs are compared. An option may still repeat what they were made with."""
    manifest = run.manifest
    job = manifest.job
    made_with = {"attack": job.attack, "seed": job.seed, "max_queries": job.max_queries, **job.attack_options}
    given = {name: value for group in groups for name, value in {**group.given(), **group.others}.items()}
    given |= {} if attack is None else {"attack": attack}
    unused = [name for name, value in given.items() if str(value) != str(made_with.get(name))]
    unused += ["data"] if is_name(data) and Path(data).name != Path(manifest.data).name else []
    own = ("by", "dry_run", "max_drop", "max_clean_drop", "max_class_drop", "max_planted_rate")
    refuse([name for name in unused if name not in own], "two finished runs, which are not attacked again")
    if data is not None:
        warn(f"--data is not read: both runs are finished, and are compared on the rows of {manifest.data}")


def _check_folder(folder: Path, arguments: list[object]) -> None:
    """Refuse a folder in which a comparison's files would take the place of any but an earlier comparison's."""
    for name in COMPARISON_FILES:
        require_not_input(folder / name, arguments)
    has_runs = any((folder / side).is_dir() for side in "ab")
    holds_only_runs = has_runs and not any((folder / name).exists() for name in COMPARISON_FILES)
    if not holds_only_runs and not _is_comparison(folder / COMPARISON):
        require_unused(folder)


def _is_comparison(path: Path) -> bool:
    """A file of the user's own may have that name too."""
    try:
        stored = read_json(path)
    except FeintError:
        return False
    return isinstance(stored, dict) and {"a", "b", "gate"} <= stored.keys()


def _row(change: Change) -> dict[str, Any]:
    first = change.a
    row = {"id": first.id, "change": change.outcome, "gold": first.gold, "original": first.original}
    for side, record in change._asdict().items():
        row |= {f"{name}_{side}": vars(record)[name] for name in ("status", "before", "after", "attacked")}
    return {**row, "inputs": first.inputs}
