"""Line charts, laid out for the SVG in `templates/parts.html`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 520, 250, 46, 16, 12, 42

Points = Sequence[Sequence[float]]


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    lines: list[tuple[str, list[tuple[float, float]]]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def line_chart(title: str, x_title: str, series: Mapping[str, Points], shares: bool, log: bool = False) -> Chart:
    """x counts from 1. With `shares`, y runs from 0 to 100%; otherwise it fits the data."""
    last = max(2, *(x for points in series.values() for x, _ in points))
    values = [y for points in series.values() for _, y in points]
    low, high = (0.0, 1.0) if shares else (min(0.0, *values), max(1e-9, *values))

    def across(x: float) -> float:
        done = math.log(x) / math.log(last) if log else (x - 1) / (last - 1)
        return round(LEFT + done * (WIDTH - LEFT - RIGHT), 1)

    def up(y: float) -> float:
        return round(HEIGHT - BOTTOM - (y - low) / (high - low) * (HEIGHT - TOP - BOTTOM), 1)

    decades = [step * 10**power for power in range(7) for step in (1, 3)]
    marks = decades if log else range(1, int(last) + 1, math.ceil(last / 10))
    levels = [low + (high - low) * step / 4 for step in range(5)]
    return Chart(
        title,
        x_title,
        [(name, [(across(x), up(y)) for x, y in points]) for name, points in series.items()],
        [(across(x), f"{x:,}") for x in marks if x <= last],
        [(up(y), f"{y:.0%}" if shares else f"{y:.2f}") for y in levels],
    )


def budget_chart(curves: Mapping[str, Points]) -> Chart | None:
    """Accuracy against the query budget, as steps."""
    if not all(curves.values()):
        return None
    end = max(points[-1][0] for points in curves.values()) * 1.3
    series = {}
    for name, points in curves.items():
        ends = [x for x, _ in points[1:]] + [end]
        series[name] = [corner for (x, y), until in zip(points, ends, strict=True) for corner in ((x, y), (until, y))]
    return line_chart("Accuracy against query budget", "queries an example", series, shares=True, log=True)
