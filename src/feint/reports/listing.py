"""What a page's script needs to list the examples, and to recount the figures when a reviewer marks one invalid."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from feint.attacks.engine.records import Record
from feint.data.marks import InvalidPair, Marks
from feint.reports.pairs import Pair
from feint.seeds import digest


class Fraction(NamedTuple):
    """A figure as a sum over rows, so that the script can take a row's part out of it."""

    part: float
    whole: float


Fractions = Mapping[str, Fraction]  # By the name under which the page shows each figure.


@dataclass(frozen=True)
class Entry:
    pair: Pair
    anchor: str  # A link to this example names it so.
    failure: Record | None = None  # Only a failure can be marked invalid.
    effect: Fractions = field(default_factory=dict)  # What marking it adds to the figures.


@dataclass(frozen=True)
class WorstCase:
    """A fraction that counts rows, each of which is broken until all of its failures are marked."""

    name: str
    at_least: str  # The name of a fraction that this one is never shown to be below.
    rows: list[list[str]]  # The keys of each broken row's failures.


def mark_key(original: str, attacked: str | None) -> str:
    """Pairs with the same two texts share one mark."""
    return digest(original, attacked)


def total(rows: Iterable[Fractions]) -> Fractions:
    sums: dict[str, Fraction] = {}
    for row in rows:
        for name, (part, whole) in row.items():
            earlier = sums.get(name, Fraction(0, 0))
            sums[name] = Fraction(earlier.part + part, earlier.whole + whole)
    return sums


def difference(after: Fractions, before: Fractions) -> Fractions:
    return {
        name: Fraction(part - before[name].part, whole - before[name].whole)
        for name, (part, whole) in after.items()
        if (part, whole) != before[name]
    }


def listing(
    title: str, entries: Sequence[Entry], figures: Fractions, marks: Marks, worst_cases: Sequence[WorstCase] = ()
) -> dict[str, Any]:
    """The page's JSON. `figures` are counted under `marks`, which the page starts with and exports again."""
    pairs = [{**vars(entry.pair), "anchor": entry.anchor, **_markable(entry)} for entry in entries]
    stored = {mark_key(mark.original, mark.attacked): asdict(mark) for mark in marks.invalid}
    # The browser remembers new marks under this name, which no other page has.
    name = digest(title, [pair.get("key") for pair in pairs], sorted(stored))
    return {
        "pairs": pairs,
        "figures": figures,
        "worstCases": [*map(asdict, worst_cases)],
        "marks": stored,
        "name": name,
    }


def _markable(entry: Entry) -> dict[str, Any]:
    if (failure := entry.failure) is None:
        return {}
    mark = InvalidPair(id=failure.id, original=failure.original, attacked=str(failure.attacked))
    return {"key": mark_key(mark.original, mark.attacked), "mark": asdict(mark), "effect": entry.effect}
