"""A text as the speller sees it: runs of letters, digits and signs, each of which may be a word or part of one."""

from typing import NamedTuple

import regex

from feint.shields.texts.slips import SIGNS

_SIGNS = regex.escape(SIGNS)
_CHARACTER = rf"[\p{{L}}\p{{M}}\d{_SIGNS}]"
_PIECE = regex.compile(rf"(?<!\w['’])(?!\p{{M}})(?:{_CHARACTER}|(?<=\w)['’](?![sS]\b)(?=\w))+")
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|io|co|uk|de|fr|ly|tv|py|js|txt|csv|json|pdf|docx?|xlsx?|exe|html?|php|jpe?g|png"
)
# Links, addresses, paths, code and placeholders are never respelt for certain.
_VERBATIM = regex.compile(
    rf"""(?:https?://|www\.)\S+ | (?<!\S)\S*(?:\w\.(?:{_ENDINGS})\b|\w@[\w-]+\.\w\w|\w=\w|\w\(\)|\w::\w|\\\w)\S*
       | ```[^`]{{1,5000}}``` | `[^`\n]{{1,200}}` | (?<!\S)[~.]*/\S+ | \b[ru]/\w+ | \[[A-Z_]+\] | :\w{{2,40}}:
       | (?i:-[lr][rsc]b-) | \b(?=\w*[^\W_]{{3}}_|\w*_[^\W_]{{3}})\w+""",
    regex.VERBOSE,
)
LONGEST_CHUNK = 2000
QUANTITY = regex.compile(r"[$£€#]?\d+(?:st|nd|rd|th|am|pm|s|[kmgt]?b|[a-z]|ft|hrs?|mins?|yrs?|[kmc][gml]|mph|ish)?%?")
LATIN_WORD = regex.compile(r"\P{L}*\p{Latin}[\P{L}\p{Latin}]*")
PREFIXES = frozenset(
    """anti bi co counter de dis e ex hyper inter mid mis multi neo non over post pre pro re semi sub super un
    under""".split()
)


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    lead: int  # So many signs open it, and `trail` close it. They may be punctuation, or stand for letters.
    trail: int
    gap: str  # What stands between the piece before and this one.
    verbatim: bool

    @property
    def core(self) -> str:
        """The piece without the signs around it, as a dictionary has it."""
        return folded(self.text[self.lead : len(self.text) - self.trail])


def folded(text: str) -> str:
    return text.lower().replace("’", "'")


def spans(first: Piece, last: Piece) -> list[tuple[int, int]]:
    """Where a word may start and end, given that the signs around it may or may not be its letters."""
    if not first.lead and not last.trail:
        return [(first.start, last.end)]
    starts = {first.start, first.start + first.lead} if first.core else {first.start}
    signs = last.text[len(last.text) - last.trail :]
    letters = len(signs.partition("?")[0])
    ends = {last.end - last.trail + count for count in (0, min(1, letters), min(2, letters), len(signs.rstrip("!?")))}
    return [(start, end) for start in sorted(starts) for end in sorted(ends)]


def pieces_of(text: str) -> list[Piece]:
    # A very long run without a space is data, and searching it would take quadratic time.
    searched = regex.sub(rf"(?<!\S)\S{{{LONGEST_CHUNK},}}", lambda found: " " * len(found[0]), text)
    verbatim = bytearray(len(text))
    for found in _VERBATIM.finditer(searched):
        verbatim[found.start() : found.end()] = b"\1" * len(found[0])
    pieces, previous_end = [], 0
    for found in _PIECE.finditer(searched):
        start, end = found.span()
        rest = found[0].lstrip(SIGNS)
        lead, trail = len(found[0]) - len(rest), len(rest) - len(rest.rstrip(SIGNS))
        pieces.append(Piece(start, end, found[0], lead, trail, text[previous_end:start], any(verbatim[start:end])))
        previous_end = end
    return pieces
