"""The page of a comparison."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from feint.data.marks import Marks
from feint.reports.changes import (
    FIXED,
    PARTLY_FIXED,
    WORSE,
    Change,
    changed_pair,
    comparison_conclusion,
    comparison_tiles,
)
from feint.reports.charts import budget_chart
from feint.reports.listing import Entry, listing
from feint.reports.pairs import MAX_PAIRS
from feint.reports.rendering import PAGE, link, write_page
from feint.reports.views import view_of
from feint.runs.comparison import Comparison

LISTED = (WORSE, FIXED, PARTLY_FIXED)


def write_comparison_page(
    folder: Path, comparison: Comparison, changes: Sequence[Change], runs: Mapping[str, Path]
) -> None:
    """`runs` has the folders of A and B, if they have pages to link to."""
    view = view_of(comparison.a.task)
    by_outcome = {outcome: [change for change in changes if change.outcome == outcome] for outcome in LISTED}
    shown = [change for group in by_outcome.values() for change in group[: MAX_PAIRS // 2]]
    entries = [Entry(changed_pair(change, view), change.a.id) for change in shown]
    write_page(
        folder / PAGE,
        "comparison.html",
        comparison=comparison,
        conclusion=comparison_conclusion(comparison, changes),
        tiles=comparison_tiles(comparison, view),
        counts={outcome: len(group) for outcome, group in by_outcome.items()},
        links={name: link(folder, run) for name, run in runs.items()},
        chart=budget_chart({"A": comparison.a.budget_curve, "B": comparison.b.budget_curve}),
        listing=listing(comparison.a.model, entries, {}, Marks()),
    )
