"""Before/after pairs, cut into highlighted pieces for a page."""

from collections.abc import Iterable
from dataclasses import dataclass
from heapq import nsmallest
from itertools import pairwise
from typing import NamedTuple

from feint.attacks.engine.records import Record
from feint.seeds import digest

MAX_PAIRS = 2000  # With more, a page would be slow to open and too large to send.
Piece = tuple[str, str]  # Some text, and the CSS classes of the highlights that cover it.


class Highlight(NamedTuple):
    start: int
    end: int
    style: str  # A CSS class.


class Line(NamedTuple):
    title: str
    pieces: list[Piece]
    label: str = ""  # It stands in bold under the title, as the class that a model gave to this text does.
    folded: bool = False  # The text is shown only when the user asks for it.


@dataclass(frozen=True)
class Pair:
    """One example, as `templates/pairs.js` shows it. Its `group` and `kinds` are what the page filters by."""

    id: str
    group: str | None
    kinds: list[str]
    note: str
    lines: list[Line]


def plain(title: str, text: str) -> Line:
    return Line(title, [(text, "")])


def pieces(text: str, highlights: Iterable[Highlight]) -> list[Piece]:
    """The text, cut at the ends of every highlight.

    This is done here because offsets count code points, and JavaScript's strings do not.
    """
    spans = [span for span in highlights if span.start < span.end]
    cuts = sorted({0, len(text), *(span.start for span in spans), *(span.end for span in spans)})
    return [
        (text[left:right], " ".join(span.style for span in spans if span.start <= left < span.end))
        for left, right in pairwise(cuts)
    ]


def edit_highlights(record: Record) -> tuple[list[Highlight], list[Highlight]]:
    """Where the edits lie in the original, and where in the attacked text."""
    old, new = [], []
    shift = 0
    for start, end, replacement, _ in record.edits:
        old.append(Highlight(start, end, "old"))
        new.append(Highlight(start + shift, start + shift + len(replacement), "new"))
        shift += len(replacement) - (end - start)
    return old, new


def shown_kinds(record: Record) -> list[str]:
    """An article that was made to fit a new word is no kind of edit to a reader."""
    return [kind for kind in record.kinds if kind != "article"]


def smallest_failures(records: Iterable[Record], count: int) -> list[Record]:
    """The successes with the fewest edits, and among equals a fixed draw."""
    fooled = (record for record in records if record.status == "fooled")
    return nsmallest(count, fooled, key=lambda record: (len(record.edits), digest(record.id)))
