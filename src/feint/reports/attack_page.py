"""The page of one attack."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from feint.attacks.engine.records import Record
from feint.reports.charts import budget_chart
from feint.reports.listing import Entry, Fraction, Fractions, difference, listing, total
from feint.reports.rendering import PAGE, link, write_page
from feint.reports.twins import Twin
from feint.reports.views import view_of
from feint.runs.folder import RunFolder
from feint.runs.marking import applied_marks, as_invalid, unmarked
from feint.tasks.summary import Summariser, Summary


def write_attack_page(run: RunFolder, summary: Summary, twins: Sequence[Twin[Summary]]) -> None:
    view = view_of(summary.task)
    summariser = run.task.summariser(run.manifest)

    def fractions(record: Record) -> Fractions:
        return {**dict(_accuracies(record, summariser)), **view.fractions(record)}

    groups = run.groups
    entries = []
    for record in view.listed(map(unmarked, run.records())):
        pair = view.pair(record)
        if groups and record.id in groups.value_by_id:
            pair = replace(pair, note=f"{pair.note} · {groups.column}: {groups.value_by_id[record.id]}")
        entry = Entry(pair, record.id)
        if record.status == "fooled":
            entry = replace(entry, failure=record, effect=difference(fractions(as_invalid(record)), fractions(record)))
        entries.append(entry)
    figures = total(fractions(record) for record in run.records() if record.status != "skipped")
    write_page(
        run.path / PAGE,
        f"{run.task.report}.html",
        run=summary,
        conclusion=view.conclusion(summary),
        tiles=view.tiles(summary),
        notes=list(view.heading_lines(summary)),
        chart=budget_chart({summary.attack: summary.budget_curve}),
        twins={link(run.path, twin.run.path): twin for twin in twins},
        listing=listing(summary.model, entries, figures, applied_marks(run)),
    )


def _accuracies(record: Record, summariser: Summariser) -> Iterator[tuple[str, Fraction]]:
    """The record's part in the robust accuracy and the success rate, of all rows and of each of its classes."""
    seen = {f" of {name}": summariser.as_seen_by_class(record, name) for name in summariser.classes_of(record)}
    for suffix, row in {"": record, **seen}.items():
        yield f"robust{suffix}", Fraction(int(row.status == "held"), 1)
        yield f"success{suffix}", Fraction(int(row.status == "fooled"), int(row.was_right))
