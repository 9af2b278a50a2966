"""What is done with an attack: running it on a model or two, replaying it, and rewriting rows with it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from feint.attacks.recipes.replay import ReplayAttack
from feint.data.tables import column_key
from feint.errors import FeintError
from feint.models.sources import is_name
from feint.options.checks import refuse
from feint.options.groups import (
    AttackOptions,
    DataOptions,
    GateOptions,
    GoalOptions,
    MatchOptions,
    ModelOptions,
    Options,
    RunOptions,
    ShieldOptions,
)
from feint.progress import progress, warn
from feint.runs.folder import RunFolder
from feint.runs.running import Publish, carry_out
from feint.tasks.base import Row, Task
from feint.tasks.grouping import read_grouped_task

TRANSFER = "a transfer figure: these edits were made against {model}, and a fresh attack will find others"


def run_attack(task: Task, model: Any, publish: Publish = lambda run, summary: None) -> RunFolder:
    options = task.options
    if options.attack is None and options.given(GateOptions):
        raise FeintError("a gate needs an explicit --attack, so that a new default can never move it")
    attack = task.build_attack(task.default_attack if options.attack is None else options.attack)
    return carry_out(task.prepare(model, attack), attack, options, publish, groups=task.groups)


def runs_to_compare(
    sides: Sequence[Any], data: Any, options: Options, folder: Path | None, publish: Publish, by: str | None = None
) -> tuple[RunFolder, RunFolder]:
    """Each side's run: the one whose folder it names, or else a new attack on the model that it names."""
    stored = [RunFolder(Path(side)) if is_name(side) and RunFolder(Path(side)).exists else None for side in sides]
    if stored[0] and stored[1]:
        _refuse_attack_options(options, data, stored[0])
    for run, other_name in zip(stored, "ba", strict=True):
        if run and folder and not all(stored) and run.path.resolve() == (folder / other_name).resolve():
            raise FeintError(f"{run.path}: is where the other model's run would be written; choose another --out")
        if run and by is not None and (run.groups is None or run.groups.column != column_key(by)):
            raise FeintError(f"{run.path}: was not split by {by!r}; run its command again with --by")
    rows = list(data) if isinstance(data, Iterator) else data  # Both attacks must be able to read them.

    def attacked(model: Any, name: str) -> RunFolder:
        if rows is None:
            raise FeintError(f"{model}: is no run folder; to compare models, name the examples with --data")
        return run_attack(read_grouped_task(rows, replace(options, out=folder and folder / name), by), model, publish)

    return stored[0] or attacked(sides[0], "a"), stored[1] or attacked(sides[1], "b")


def _refuse_attack_options(options: Options, data: Any, run: RunFolder) -> None:
    """Nothing is attacked when two runs are compared. An option may still repeat what they were made with."""
    manifest = run.manifest
    job = manifest.job
    made_with = {"attack": job.attack, "seed": job.seed, "max_queries": job.max_queries, **job.attack_options}
    given = options.given(
        ModelOptions, DataOptions, AttackOptions, GoalOptions, ShieldOptions, RunOptions, MatchOptions
    )
    given |= {**options.given("min_robust_accuracy", "min_recall", "min_f1"), **options.others}
    unused = [name for name, value in given.items() if name not in made_with or str(value) != str(made_with[name])]
    if is_name(data) and Path(data).name != Path(manifest.data).name:
        unused.append("data")
    refuse(unused, "two finished runs, which are not attacked again")
    if data is not None:
        warn(f"--data is not read: both runs are finished, and are compared on the rows of {manifest.data}")


def run_replay(saved: RunFolder, model: Any, options: Options, publish: Publish) -> RunFolder:
    failures = [record for record in saved.records() if record.status == "fooled"]
    if saved.is_scan:
        # A replay has one record for each row, and edits a reader's passages.
        first_of_row = {record.id: record for record in reversed(failures) if "passages" not in record.inputs}
        failures = list(first_of_row.values())
    if not failures:
        raise FeintError(f"{saved.path}: holds no failure to replay")
    failures.sort(key=lambda record: (len(record.id), record.id))
    setup = saved.task.replaying(str(saved.path), failures, saved.manifest, model, options)
    return carry_out(setup, ReplayAttack(failures), options, publish, TRANSFER.format(model=saved.manifest.model))


def rewritten_rows(task: Task) -> list[Row]:
    """One seeded rewrite of each row. A row on which the attack fails stays as it was, and gets an `error`."""
    options = task.options
    attack = task.build_attack(task.default_augmentation if options.attack is None else options.attack)
    options.require_all_taken(f"--attack {attack.name}")
    rewritables = list(task.rewritables(attack))
    rows = []
    with progress("augment", len(rewritables)) as advance:
        for target, make_row, fault in rewritables:
            try:
                rows.append({**make_row(()), "error": fault} if fault else make_row(attack.rewrite(target)))
            except Exception as error:  # The attack may be the user's own code.
                rows.append({**make_row(()), "error": f"{type(error).__name__}: {error}"})
            advance(1)
    if failed := [row for row in rows if "error" in row]:
        message = f"the attack failed on {len(failed)} of {len(rows)} rows; id {failed[0]['id']}: {failed[0]['error']}"
        if len(failed) == len(rows):
            raise FeintError(message)
        warn(message)
    return rows
