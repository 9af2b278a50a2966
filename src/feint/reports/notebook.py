"""Results as a notebook shows them: a short summary without scripts, and data frames."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from feint.attacks.engine.records import Record
from feint.errors import FeintError
from feint.reports import wording as say
from feint.reports.changes import FIXED, WORSE, Change, changed_pair, comparison_conclusion, comparison_tiles, to_json
from feint.reports.opening import Conclusion, Tile
from feint.reports.pairs import Pair, smallest_failures
from feint.reports.rendering import PAGE, render
from feint.reports.views import view_of
from feint.runs.comparison import Comparison
from feint.runs.folder import RunFolder

EXAMPLES_SHOWN = 3


def frame(rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None) -> Any:
    try:
        import pandas  # type: ignore[import-untyped,unused-ignore]
    except ModuleNotFoundError as error:
        raise FeintError("to_frame: needs pandas; install it with `pip install pandas`") from error
    return pandas.DataFrame(list(rows), columns=columns)


def records_frame(records: Iterable[Mapping[str, Any]]) -> Any:
    return frame(records, [field.name for field in fields(Record)])


def cell(
    conclusion: Conclusion,
    table: say.Table,
    pairs: Iterable[Pair],
    warnings: Sequence[str],
    folder: Path | None,
    legend: Iterable[str] = (),
) -> str:
    """`folder` holds the whole report, if there is one."""
    page = folder and folder / PAGE
    return render(
        "notebook.html", conclusion=conclusion, table=table, legend=legend, pairs=pairs, warnings=warnings, page=page
    )


def _figures(tiles: Iterable[Tile]) -> say.Table:
    rows = [(say.capitalised(tile.figure.name), tile.figure, tile.meaning) for tile in tiles]
    return say.Table(("", "Value (95% interval)", "Meaning"), rows)


def run_html(run: RunFolder) -> str:
    summary = run.summary()
    view = view_of(summary.task)
    pairs = map(view.pair, smallest_failures(run.records(), EXAMPLES_SHOWN))
    notices = [*say.gate_notice(summary.gate), *summary.warnings]
    return cell(view.conclusion(summary), _figures(view.tiles(summary)), pairs, notices, run.path)


class ComparisonResult(dict[str, Any]):
    """What `compare` returns: a mapping, which also shows itself in a notebook and turns into a data frame."""

    _html: str
    _rows: list[dict[str, Any]]

    @classmethod
    def of(cls, comparison: Comparison, changes: Sequence[Change], folder: Path | None) -> "ComparisonResult":
        """All is worked out at once, since a run without a folder of its own is soon gone."""
        view = view_of(comparison.a.task)
        changed = {name: [change for change in changes if change.outcome == name] for name in (WORSE, FIXED)}
        result = cls(to_json(comparison, changes))
        pairs = [changed_pair(change, view) for group in changed.values() for change in group[:EXAMPLES_SHOWN]]
        table = _figures(comparison_tiles(comparison, view))
        notices = [*say.gate_notice(comparison.gate), *comparison.all_warnings]
        result._html = cell(comparison_conclusion(comparison, changes), table, pairs, notices, folder)
        result._rows = [_row(change) for change in changes]
        return result

    def _repr_html_(self) -> str:
        return self._html

    def to_frame(self) -> Any:
        """One row for each example, with its `change` from A to B, and what each model made of it."""
        return frame(self._rows)


def _row(change: Change) -> dict[str, Any]:
    first = change.a
    row = {"id": first.id, "change": change.outcome, "gold": first.gold, "original": first.original}
    for side, record in change._asdict().items():
        row |= {f"{name}_{side}": vars(record)[name] for name in ("status", "before", "after", "attacked")}
    return {**row, "inputs": first.inputs}
