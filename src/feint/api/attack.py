"""`feint.attack` and `feint.replay`."""

from pathlib import Path
from typing import Annotated

from feint.api.reports import DryRun, Report
from feint.errors import FeintError
from feint.models.endpoint_settings import metered
from feint.options import catalogue as option
from feint.options.catalogue import (
    AttackOptions,
    DataOptions,
    GateOptions,
    GoalOptions,
    ModelOptions,
    RunOptions,
    ShieldOptions,
)
from feint.options.declaring import Arguments, Option, only, public, without
from feint.reports import publish
from feint.runs.attack import estimate_attack, replay_of, run_attack
from feint.runs.folder import MANIFEST, RunFolder
from feint.storage import PathLike
from feint.tasks.task import read_task

TRANSFER = "a transfer figure: these edits were made against {model}, and a fresh attack will find others"
Run = Annotated[PathLike | Report, Option("The folder or report of an earlier attack or scan.", positional=True)]


@public
def attack(
    model: option.Model,
    data: option.Data,
    *,
    attack: option.Attack | None = None,
    running: RunOptions,
    attacking: AttackOptions,
    goal: GoalOptions,
    defence: Annotated[ShieldOptions, without("trust")],
    limits: Annotated[GateOptions, only("min_robust_accuracy min_recall min_f1 max_planted_rate")],
    rows: DataOptions,
    loading: ModelOptions,
    arguments: Arguments,
    **others: option.Others,
) -> Report:
    """Search for small changes that fool a model.

    With `out`, results go to that folder as they come, and the same call resumes the run. Without it, `Report.save`
    keeps them. With a `min_` option, `report.gate` says whether the model passed.

    Returns:
        The report, whose attributes are the run's figures.

    Example:
        >>> report = feint.attack(pipeline, "reviews.csv", attack=lambda text: text.replace("you", "u"))
        >>> report.robust_accuracy
    """
    # A comparison meets both models with the same attack, so only a fixed threshold depends on the default.
    if attack is None and limits.given("min_robust_accuracy", "min_recall", "min_f1", "max_planted_rate"):
        raise FeintError("a gate needs an explicit --attack, so that a new default can never move it")
    task = read_task(data, rows, loading.pipeline)
    chosen = task.attack(task.default_attack if attack is None else attack, attacking, loading.device)
    if chosen.needs_only_label and goal.only_label is None:
        raise FeintError(f"--attack {chosen.name}: needs --only-label, since it pads with texts of other classes")
    with metered(running.dry_run) as meter:
        task = task.load(model, loading, defence, goal)
        task.meter = meter
        attacking.require_all_taken(f"--attack {chosen.name}")
        if running.dry_run:
            return DryRun(estimate_attack(task, chosen, running.max_queries or chosen.max_queries, limits))
        run = run_attack(task, chosen, running, attacking, limits)
    publish(run, arguments)
    return Report(run)


@public
def replay(
    run: Run,
    model: option.Model,
    *,
    running: Annotated[RunOptions, only("out retry_errors")],
    limits: Annotated[GateOptions, only("min_robust_accuracy")],
    goal: Annotated[GoalOptions, only("match judge")],
    defence: Annotated[ShieldOptions, without("trust")],
    loading: Annotated[ModelOptions, without("pipeline")],
    **others: option.Others,
) -> Report:
    """Try a run's saved failures on another model.

    This makes no new search, so it shows which known failures are mended, and not how robust the model is.

    Returns:
        The report, in which `held` counts the failures that are mended.

    Example:
        >>> feint.replay("runs/before", "models/hard").held
    """
    saved = RunFolder(run.folder if isinstance(run, Report) else Path(run))
    if not saved.exists:
        raise FeintError(f"{run}: is no run folder: it has no {MANIFEST}")
    task, saved_edits = replay_of(saved)
    with metered() as meter:
        task = task.load(model, loading, defence, goal)
        task.meter = meter
        defence.require_all_taken("a replay")
        caveats = [TRANSFER.format(model=saved.manifest.model)]
        if not saved.is_finished:
            caveats.append(f"{saved.path}: is unfinished, so these are only the failures that it has found so far")
        replayed = run_attack(task, saved_edits, running, AttackOptions(), limits, *caveats)
    publish(replayed)
    return Report(replayed)
