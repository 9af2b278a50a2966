"""`feint.compare`."""

import inspect
from pathlib import Path
from typing import Annotated, Any

from feint.api.attack import attack
from feint.api.report import Report
from feint.data.marks import read_marks
from feint.options import catalogue as option
from feint.options.declaring import Option, documented
from feint.options.groups import Options
from feint.options.marks import MarksFile
from feint.reports.changes import changes_between
from feint.reports.notebook import ComparisonResult
from feint.reports.publishing import check_comparison_folder, publish_comparison, publish_run
from feint.runs.attacking import runs_to_compare
from feint.runs.comparison import compare_runs
from feint.runs.marking import MarkedRun
from feint.storage import PathLike

First = Annotated[Any, Option("A run's folder or report, or a model to attack on the data.", positional=True)]
Second = Annotated[Any, Option("Another of the same, such as the first model after hardening.", positional=True)]
Data = Annotated[Any, Option("The examples on which to attack the models.")]
Out = Annotated[PathLike, Option("A folder for the page and any new runs, in which the same call resumes.")]
AttackOptions = Annotated[Any, Option("The options of `attack`, for the models that are attacked.")]


@documented
def compare(
    a: First,
    b: Second,
    *,
    data: Data | None = None,
    out: Out | None = None,
    max_drop: option.MaxDrop | None = None,
    max_clean_drop: option.MaxCleanDrop | None = None,
    max_class_drop: option.MaxClassDrop | None = None,
    marks: MarksFile | None = None,
    **options: AttackOptions,
) -> ComparisonResult:
    """Compare the clean and robust accuracy of two runs, or of two models that are each attacked afresh.

    Returns:
        Both summaries as `a` and `b`, paired tests of the change as `clean` and `robust`, the figures `per_class`,
        the ids that B `fixed` and those that it `worsened`, `warnings`, and the verdict as `gate` if there is one.
        The mapping shows itself in a notebook, and its `to_frame()` has one row for each example.

    Example:
        >>> both = feint.compare("models/plain", "models/hard", data="test.csv", attack="typo")
        >>> both["robust"]["change"]
    """
    limits = {"max_drop": max_drop, "max_clean_drop": max_clean_drop, "max_class_drop": max_class_drop}
    checked = Options.of_keywords({**options, **limits}, {*inspect.signature(attack).parameters, *limits})
    sides = [side.folder if isinstance(side, Report) else side for side in (a, b)]
    invalid = read_marks(marks)
    folder = None if out is None else Path(out)
    if folder:
        check_comparison_folder(folder, [*sides, data, marks, *checked.inputs()])
    first, second = runs_to_compare(sides, data, checked, folder, publish_run, options.get("by"))
    if marks is not None:
        first, second = MarkedRun(first, invalid), MarkedRun(second, invalid)
    comparison = compare_runs(first, second, checked)
    changes = changes_between(first, second)
    if folder:
        publish_comparison(folder, comparison, changes, (first, second))
    return ComparisonResult.of(comparison, changes, folder)
