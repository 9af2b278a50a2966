"""The units of prose that go or stay whole: sentences, also those of list items and cells, and clauses."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from feint.languages import sentences

Span = tuple[int, int]
Kind = Literal["prose", "item", "record"]  # A record is a cell or a value among others of its sort.
CLAUSE_WORDS = 4  # Fewer words than these do not stand alone.

CODE = r"(?P<ticks>`++)[^`\n]++(?:\n[^`\n]++)?(?P=ticks)"
_UNSPLIT = re.compile(
    rf"""{CODE} | !?\[(?:[^\[\]]|\[[^\[\]]*+\])*+\](?:\((?:[^()]|\([^()]*+\))*+\)|\[[a-z][\w -]*+\])
       | <[^<>\s][^<>\n]*+> | \\[^\w\s] | \b(?:https?://|www\.)[^\s|]*[\w/]
       | (?<![\w.@-])[\w-]++(?:[.@][a-z\d][\w-]++)++(?:/[^\s|]*[\w/])?""",
    re.VERBOSE,
)
_MARKER = re.compile(r"(?:>[ ]?)*(?P<bullet>(?:[-*+•–·]|\(?\d{1,3}[.)]|\(?[a-z]\))\s+(?:\[[ x]\] )?)?(?:#{1,6}\s+)?")
_CELL = re.compile(r"[^|\t]+")
_UNDERLINE = re.compile(r"\s*\n[ >]*(?=[|:]*[ :]*[-=]{2})[-=|: ]+(?:\r?\n|$)")
_BRACKET = re.compile(r"\((?:[^()]|\([^()]*+\))*+\)|\[(?:[^\[\]]|\[[^\[\]]*+\])*+\]|\{\{[^{}]*+\}\}")
# After the marks between clauses come a line break that wraps no sentence, and ends that the splitter passed over.
_CLAUSE_MARK = re.compile(
    r"""; [ ] | [ ]?—[ ]? | [ ][-–][ ] | ,[ ]and[ ] | \| | \r?\n(?![ >]*+[a-z]) | (?<=[.!?])\r?\n
      | (?:(?<=\w{3}[.!?])|(?<=[.!?]["”'’])|(?<=["”'’)][.!?])) (?<!etc\.) (?:[ ]|(?=[A-Z][a-z]))""",
    re.VERBOSE,
)


class Block(NamedTuple):
    """A sentence of prose, a list item, a heading or a row. Its bullet and bars go once all its units have gone."""

    span: Span
    units: list[Span]
    kind: Kind


def masked(text: str) -> str:
    """The text with letters in the place of its links, addresses, code and escapes, so that no cut falls in one."""
    return _UNSPLIT.sub(lambda found: ("x" if found[0][0].islower() else "X").ljust(len(found[0]), "x"), text)


def blocks(text: str) -> Iterator[Block]:
    plain = masked(text)
    pieces = _unwrapped(plain)
    widths = [0, *(0 if piece.prose else len(re.findall(r"\||\t+", piece.text)) for piece in pieces), 0]
    for index, piece in enumerate(pieces, 1):
        (start, end, _, is_prose), marker = piece, _marker(plain, piece)
        kind: Kind = "item" if marker["bullet"] and not is_prose else "prose"
        parts = [(marker.end(), end)]
        if widths[index]:
            parts = [cell.span() for cell in _CELL.finditer(plain, marker.end(), end)]
            kind = "record" if widths[index] in (widths[index - 1], widths[index + 1]) else kind
        units = [
            trimmed(text, first + left, first + right)
            for first, last in parts
            for left, right in pairwise([0, *([last - first] if is_prose else sentences.ends(plain[first:last]))])
        ]
        # A table needs its first row, even an empty one.
        span = (start, start) if widths[index] and _UNDERLINE.match(plain, end) else (start, end)
        yield Block(span, [unit for unit in units if re.search(r"[^-=|:*_~\s]", text[slice(*unit)])], kind)


def _unwrapped(text: str) -> list[sentences.Piece]:
    """The sentences and lines, where a line that only goes on with the one above is a part of that."""
    pieces: list[sentences.Piece] = []
    for piece in sentences.split(text):
        last = pieces[-1] if pieces else piece
        gap, above = text[last.end : piece.start], text[max(last.start, last.end - 200) : last.end]
        may_go_on = gap.count("\n") == 1 and not last.prose and not re.search(r"^#|[|\t]", above + piece.text)
        goes_on = gap.endswith("  ") or (piece.prose and piece.text[0].islower() and above[-1] not in ".!?:")
        if may_go_on and goes_on and _marker(text, piece).end() == piece.start:
            pieces[-1] = last._replace(end=piece.end)
        else:
            pieces.append(piece)
    return pieces


def _marker(text: str, piece: sentences.Piece) -> re.Match[str]:
    marker = _MARKER.match(text, piece.start, piece.end)
    assert marker  # It may be empty.
    return marker


def clauses(text: str, start: int, end: int) -> Iterator[tuple[Span, list[Span]]]:
    """Each clause of a sentence, without the marks between them, and with those of its brackets that stand alone."""
    plain = masked(text[start:end])
    marks = _CLAUSE_MARK.finditer(_BRACKET.sub(lambda found: "X" * len(found[0]), plain))
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(plain)]
    for first, last in zip(edges[::2], edges[1::2], strict=True):
        if plain[first:last].strip():
            brackets = [found.span() for found in _BRACKET.finditer(plain, first, last) if stands_alone(found[0])]
            yield trimmed(text, start + first, start + last), [(start + a, start + b) for a, b in brackets]


def stands_alone(clause: str) -> bool:
    return len(clause.split()) >= CLAUSE_WORDS


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the white space at its ends."""
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())
