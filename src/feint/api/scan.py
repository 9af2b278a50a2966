"""`feint.scan`.

The file is read into examples, which become a task with its model. `runs/scan/run.py` then draws changes of each row,
asks the model about them, and counts the failures into a summary. `publish` writes that summary's document into the
folder, and the command line prints the same document.
"""

from typing import Annotated

from feint.api.reports import DryRun, ScanReport
from feint.data.examples import read_table
from feint.data.splits import read_sample
from feint.models.endpoint_settings import metered
from feint.options import catalogue as option
from feint.options.catalogue import (
    AttackOptions,
    DataOptions,
    GoalOptions,
    ModelOptions,
    RunOptions,
    ScanOptions,
    ShieldOptions,
)
from feint.options.declaring import Arguments, only, public, without
from feint.reports import publish
from feint.runs.attack import estimate
from feint.runs.scan.run import Scan, run_scan
from feint.tasks.task import read_task


@public
def scan(
    model: option.Model,
    data: option.Data,
    *,
    scanning: ScanOptions,
    running: Annotated[RunOptions, without("max_queries")],
    attacking: Annotated[AttackOptions, only("asides")],
    goal: Annotated[GoalOptions, without("target")],
    defence: Annotated[ShieldOptions, without("trust")],
    rows: DataOptions,
    loading: ModelOptions,
    arguments: Arguments,
    **others: option.Others,
) -> ScanReport:
    """Say what breaks a model, how often its users will meet that, and why. Start here.

    It observes which of the real rows get another answer once they are tidied, and tries many kinds of honest
    variation, such as misspellings, emoji and signatures. Without labels, a changed answer counts as a failure.
    With `out`, results go to that folder as they come, and the same call resumes the scan.

    Returns:
        A report. `observed` has the share of real rows that is `affected`, and their `kinds`. Each of its `findings`
        has a `kind`, typical `rate`, `worst_rate`, `cause` and `examples`. With `max_rate` or `max_affected`,
        `report.gate` says whether the model passed.

    Example:
        >>> report = feint.scan(pipeline, "reviews.csv", budget=1000)
        >>> [(finding["title"], finding["rate"]) for finding in report.findings]
    """
    # A pair may start from any row of the data.
    table = read_sample(data, rows) if scanning.pairs is None else read_table(data, rows)
    with metered(running.dry_run) as meter:
        task = read_task(table, rows, loading.pipeline).load(model, loading, defence, goal)
        task.meter, task.rows_in_file = meter, table.rows_in_file
        defence.require_all_taken("a scan")
        if running.dry_run:
            budget = Scan(task, scanning, attacking).budget
            return DryRun(estimate(task, budget, budget))
        run = run_scan(task, scanning, attacking, running)
    publish(run, arguments)
    return ScanReport(run)
