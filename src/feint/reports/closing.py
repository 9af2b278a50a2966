"""The tables that close a hardening, the same in the terminal and on the training page."""

from collections.abc import Iterable

from feint.hardening.check import CLEAN, Change, Check
from feint.reports import wording as say

FIGURES = ("rows", "before", "after", "p")


def closing_tables(check: Check) -> list[tuple[str, say.Table]]:
    """Each table with its caption. The verdict follows them."""
    measure = "accuracy" if check.labelled else "agreement"
    caption = "Accuracy on dev rows" if check.labelled else "Agreement with the old model's answers to clean dev rows"

    def titled(title: str) -> str:
        is_trained_on = check.held_out and title not in (CLEAN, *check.held_out)
        return f"{title} (trained on)" if is_trained_on else title

    lines = [(titled(title), change) for title, change in check.accuracy.items()]
    tables = [(caption, _table(measure, lines, check.rows))]
    if check.per_class:
        _, classes = say.weakest(check.per_class, lambda change: change.gain)
        heading = "class" if len(classes) == len(check.per_class) else f"the {len(classes)} classes that fell most"
        tables.append((f"Clean {measure} for each class", _table(heading, classes, check.rows)))
    if check.contrast:
        tables.append(("Real changes of meaning", _table("changed meaning", check.contrast.items(), check.rows)))
    return tables


def _table(heading: str, lines: Iterable[tuple[str, Change]], rows: int) -> say.Table:
    cells = [
        (
            title,
            str(change.rows or rows),
            say.percent(change.before),
            say.percent(change.after),
            f"{change.p_value:.2g}",
        )
        for title, change in lines
    ]
    return say.Table((heading, *FIGURES), cells)
