"""Figures in words, the same in the terminal, on a page and in Markdown."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple, TypeVar

import msgspec

from feint.data.metrics import PairedTest
from feint.runs.comparison import Comparison
from feint.runs.gate import DropVerdict
from feint.tasks.summary import Accuracies, GateResult, Interval, Summary

T = TypeVar("T")
CLASSES_SHOWN = 10
COMPARED = ("clean_accuracy", "robust_accuracy")


class Figure(NamedTuple):
    name: str
    value: str
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


class Table(NamedTuple):
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def number(value: float | None, digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:,.{digits}f}"


def span(bounds: Interval, scale: float = 100) -> str:
    return "" if bounds is None else f"{scale * bounds[0]:.1f} to {scale * bounds[1]:.1f}"


def share_figure(name: str, value: float | None, bounds: Interval) -> Figure:
    return Figure(name, percent(value), span(bounds))


def score_figure(name: str, value: float | None, bounds: Interval) -> Figure:
    return Figure(name, number(value), span(bounds, scale=1))


def accuracies(figures: Accuracies) -> list[Figure]:
    return [
        share_figure("clean accuracy", figures.clean_accuracy, figures.clean_accuracy_interval),
        share_figure("robust accuracy", figures.robust_accuracy, figures.robust_accuracy_interval),
        share_figure("success rate", figures.success_rate, figures.success_rate_interval),
    ]


def weakest(classes: Mapping[str, T], strength: Callable[[T], float | None]) -> tuple[str, list[tuple[str, T]]]:
    """A heading, and the classes that a short table has room for."""
    heading = "class" if len(classes) <= CLASSES_SHOWN else f"weakest {CLASSES_SHOWN} classes"
    return heading, sorted(classes.items(), key=lambda item: strength(item[1]) or 0)[:CLASSES_SHOWN]


def change(test: PairedTest) -> str:
    p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    return f"{100 * test.change:+.1f} points, {p_value}"


def verdict(comparison: Comparison) -> str:
    """One sentence on a comparison, which calls a null result one."""

    def told(name: str, test: PairedTest) -> str:
        if not test.is_significant:
            return f"no significant difference in {name} accuracy"
        return f"{'higher' if test.change > 0 else 'lower'} {name} accuracy"

    return f"Against A, B has {told('robust', comparison.robust)}, and {told('clean', comparison.clean)}."


def outcome(result: GateResult) -> str:
    """Whether a gate passed, failed or was inconclusive, in one word."""
    return result.verdict if isinstance(result, DropVerdict) else "passed" if result.passed else "failed"


def gate(result: GateResult) -> str:
    if isinstance(result, DropVerdict) and result.rows_needed:
        return f"Gate inconclusive: too few rows to tell; it would take about {result.rows_needed:,}"
    return f"Gate {outcome(result)}"


def gate_notice(result: GateResult | None) -> list[str]:
    return ["; ".join([gate(result), *result.failures])] if result else []


def groups(summary: Summary) -> Table:
    """The figures of each value in the `--by` column, weakest first."""
    by_value = {value: msgspec.convert(figures, Accuracies) for value, figures in summary.by.items()}
    ranked = sorted(by_value.items(), key=lambda item: item[1].robust_accuracy or 0)
    rows = [(value, row.examples, *map(str, accuracies(row))) for value, row in ranked]
    return Table((str(summary.by_column), "Examples", "Clean", "Robust", "Success rate"), rows)


def compared_groups(comparison: Comparison) -> Table:
    """Both models' figures for each value in the `--by` column. It has no rows unless both runs have that column."""
    a, b = comparison.a, comparison.b
    rows = [
        (value, a.by[value]["examples"], *(percent(run.by[value][key]) for key in COMPARED for run in (a, b)))
        for value in a.by
        if value in b.by and a.by_column == b.by_column
    ]
    return Table((str(a.by_column), "Examples", "Clean A", "Clean B", "Robust A", "Robust B"), rows)


def mapping(pairs: Mapping[str, str]) -> str:
    """The labels that were matched to a class of another name."""
    return ", ".join(f"{label} → {name}" for label, name in pairs.items() if label != name)


def file_name(path: str) -> str:
    """A page is sent to other people, to whom the folders on this computer mean nothing."""
    return PurePath(path).name


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return f"{capitalised(text)}."
