"""`feint.compare`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from feint.api.attack import attack
from feint.api.classifiers import Model
from feint.api.options import require_explicit, require_share
from feint.api.report import Report
from feint.api.running import require_current
from feint.data.examples import Data
from feint.errors import FeintError
from feint.reports import exports, pages
from feint.runs.comparison import compare_runs
from feint.runs.folder import RunFolder
from feint.runs.gate import judge_drop
from feint.storage import PathLike, require_unused, write_json

FILE = "comparison.json"


def compare(
    a: Model | Report,
    b: Model | Report,
    *,
    data: Data | None = None,
    out: PathLike | None = None,
    max_drop: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Clean and robust accuracy of two runs, or of two models each attacked afresh on `data`.

    `options` are those of `feint.attack`. Returns both summaries as `a` and `b`, and paired tests
    as `clean` and `robust`. With `out`, that folder gets `report.html` and any new runs. With
    `max_drop`, `gate` says whether robust accuracy fell from `a` to `b` by significantly more than that.
    """
    require_share(max_drop=max_drop)
    if max_drop is not None and options.get("backend", "auto") == "auto":
        options["backend"] = "torch"  # `auto` goes by timings, and a gate must not
    folder = None if out is None else Path(out)
    if folder and not any((folder / name).exists() for name in (FILE, "a", "b")):
        require_unused(folder)
    if isinstance(data, Iterator):
        data = list(data)  # both attacks must read it

    def run(side: Model | Report, name: str) -> Report:
        if isinstance(side, Report):
            return side
        if isinstance(side, str | os.PathLike) and RunFolder(Path(side)).exists:
            return Report(side)
        if data is None:
            raise FeintError(f"{side}: is no run folder; to compare models, name the examples with --data")
        if max_drop is not None:
            require_explicit(options.get("attack"))
            if folder:
                require_current(side, folder / name)
        return attack(side, data, out=folder and folder / name, **options)

    first, second = run(a, "a"), run(b, "b")
    comparison = compare_runs(RunFolder(first.folder), RunFolder(second.folder))
    comparison["gate"] = None if max_drop is None else judge_drop(comparison, max_drop)
    if folder:
        exports.write_comparison_summary(folder / "summary.md", comparison)
        write_json(folder / FILE, comparison)
        pages.write_comparison_page(folder / "report.html", comparison)
    return comparison
