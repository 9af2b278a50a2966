"""Figures in words, the same in the terminal and on a page."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

SIGNIFICANT = 0.05


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def number(value: float | None, digits: int = 1) -> str:
    return "n/a" if value is None else f"{value:,.{digits}f}"


def span(bounds: Sequence[float] | None, scale: float = 100) -> str:
    return "" if bounds is None else f"{scale * bounds[0]:.1f} to {scale * bounds[1]:.1f}"


def change(test: Mapping[str, Any]) -> str:
    p_value = "p < 0.001" if test["p_value"] < 0.001 else f"p = {test['p_value']:.3f}"
    return f"{100 * test['change']:+.1f} points, {p_value}"


def verdict(comparison: Mapping[str, Any]) -> str:
    """One sentence on a comparison, which calls a null result one."""

    def told(name: str) -> str:
        test = comparison[name]
        if test["p_value"] >= SIGNIFICANT:
            return f"no significant difference in {name} accuracy"
        return f"{'higher' if test['change'] > 0 else 'lower'} {name} accuracy"

    return f"Against A, B has {told('robust')}, and {told('clean')}."


def gate(result: Mapping[str, Any]) -> str:
    if result.get("verdict") == "inconclusive":
        return f"Gate inconclusive: too few rows to tell; it would take about {result['rows_needed']:,}"
    return f"Gate {'passed' if result['passed'] else 'failed'}"


def mapping(pairs: Mapping[str, str]) -> str:
    """The labels that were matched to a class of another name."""
    return ", ".join(f"{label} → {name}" for label, name in pairs.items() if label != name)


def file_name(path: str) -> str:
    """A page is sent to other people, to whom the folders on this computer mean nothing."""
    return PurePath(path).name
