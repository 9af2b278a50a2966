"""A text in pieces, which are runs of letters, digits and signs. A chunk is a run without spaces, and has a few."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

from feint.shields.text.alphabet import SIGNS
from feint.shields.text.dictionary import WordLists

_SIGNS = regex.escape(SIGNS)
_CHARACTER = rf"[\p{{L}}\p{{M}}\d{_SIGNS}]"
_PIECE = regex.compile(rf"(?<!\w['’])(?!\p{{M}})(?:{_CHARACTER}|(?<=\w)['’](?![sS]\b)(?=\w))+")
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|io|co|uk|de|fr|ly|tv|py|js|txt|csv|json|pdf|docx?|xlsx?|exe|html?|php|jpe?g|png"
)
# Links, addresses, paths, code, placeholders and what a wrong decoding has left are never respelt for certain.
# The first pattern marks its whole chunk.
ALL_VERBATIM = re.compile(
    rf"""\.(?<=\w\.)(?:{_ENDINGS})\b | @(?<=\w@)[\w-]+\.\w\w | =(?<=\w=)\w | \((?<=\w\()\) | :(?<=\w:):\w | \\\w
       | /(?<=\w\w/)[\w&-]{{2,40}}/\w | [\ufffd\x80-\x9f] | [ÂÃâ][^\x00-\x7fà-ž] | ^[~.]*/. | ^https?://.""",
    re.VERBOSE,
)
_VERBATIM = regex.compile(
    r"""(?:https?://|www\.)\S+ | \b[ru]/\w+ | \[[A-Z_]+\] | :\w{2,40}:
       | (?i:-[lr][rsc]b-) | \b(?=\w*[^\W_]{3}_|\w*_[^\W_]{3})\w+""",
    regex.VERBOSE,
)
CODE = re.compile(r"```[^`]{1,5000}```|`[^`\n]{1,200}`")
_MAY_BE_VERBATIM = re.compile(r"[:_\[]\S|\S_|www\.|[ru]/|[bB]-")
CHUNK = re.compile(r"\S+")
QUANTITY = regex.compile(r"[$£€#]?\d+(?:st|nd|rd|th|am|pm|s|[kmgt]?b|[a-z]|ft|hrs?|mins?|yrs?|[kmc][gml]|mph|ish)?%?")
LONGEST_CHUNK = 2000  # A longer run without a space is data, and searching it would take quadratic time.
LONGEST_ELISION = 2
CHUNKS_KEPT = 2000


class Piece(NamedTuple):
    start: int
    end: int
    text: str
    core: str  # The piece without the signs around it, as a dictionary has it.
    lead: int  # So many signs open it, and `trail` close it. They may be punctuation, or stand for letters.
    trail: int
    verbatim: bool
    gap: str  # What stands between the piece before and this one.
    is_plain: bool = False  # It stands in a chunk that needs no repair.


@lru_cache(CHUNKS_KEPT)
def pieces_in(chunk: str, lists: WordLists) -> list[Piece]:
    """The pieces of one chunk, with offsets in it."""
    if len(chunk) >= LONGEST_CHUNK:
        return []
    if (word := chunk.rstrip(".,:;)")).isalnum() and word.isascii():
        return [Piece(0, len(word), word, lists.folded(word), 0, 0, False, "")]
    verbatim = [found.span() for found in _VERBATIM.finditer(chunk)] if _MAY_BE_VERBATIM.search(chunk) else []
    is_all_verbatim = bool(ALL_VERBATIM.search(chunk))
    pieces, previous_end = [], 0
    for found in _PIECE.finditer(chunk):
        start, end = found.span()
        if not lists.language.is_english:  # In "l'homme", the word is "homme".
            elided, apostrophe, _ = lists.folded(found[0]).partition("'")
            if apostrophe and (len(elided) <= LONGEST_ELISION or elided in lists.table("elisions")):
                start += len(elided) + 1
        text = chunk[start:end]
        lead, core = len(text) - len(text.lstrip(SIGNS)), text.strip(SIGNS)
        is_verbatim = is_all_verbatim or any(first < end and start < last for first, last in verbatim)
        trail, gap, previous_end = len(text) - lead - len(core), chunk[previous_end:start], end
        pieces.append(Piece(start, end, text, lists.folded(core), lead, trail, is_verbatim, gap))
    return pieces


def pieces_of(text: str, lists: WordLists, chunks: Iterable[tuple[re.Match[str], bool]] | None = None) -> list[Piece]:
    """The pieces of a text, or those of some of its chunks, each given with whether it is plain."""
    in_code = {place for found in CODE.finditer(text) for place in range(*found.span())} if "`" in text else ()
    pieces, previous_end = [], 0
    for chunk, is_plain in ((chunk, False) for chunk in CHUNK.finditer(text)) if chunks is None else chunks:
        for start, end, written, core, lead, trail, is_verbatim, _, _ in pieces_in(chunk[0], lists):
            start, end = start + chunk.start(), end + chunk.start()
            gap, previous_end = text[previous_end:start], end
            pieces.append(Piece(start, end, written, core, lead, trail, is_verbatim or start in in_code, gap, is_plain))
    return pieces


def spans(first: Piece, last: Piece) -> list[tuple[int, int]]:
    """Where a word may start and end, given that the signs around it may or may not be its letters."""
    if not first.lead and not last.trail:
        return [(first.start, last.end)]
    starts = {first.start, first.start + first.lead} if first.core else {first.start}
    signs = last.text[len(last.text) - last.trail :]
    letters = len(signs.partition("?")[0])
    ends = {last.end - last.trail + count for count in (0, min(1, letters), min(2, letters), len(signs.rstrip("!?")))}
    return [(start, end) for start in sorted(starts) for end in sorted(ends)]
