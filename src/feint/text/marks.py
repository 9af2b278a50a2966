"""The punctuation marks of a text that can be left out without changing what it says."""

import re
from collections.abc import Iterator

from feint.text.words import Token, tokenize

_ASKS = re.compile(
    r"(?i)(?:wh(?:at|o|om|ose|en|ere|y|ich)|how|can|could|is|are|am|was|were|do|does|did|will|would|should|may|has|have)"
    r"(?:n?['’]\w+)?"
)


def marks(text: str, wanted: str) -> list[Token]:
    """The wanted marks that end a clause, each with the rest of its run. Those in numbers, links and smileys do not."""
    starts = {token.start for token in tokenize(text)}
    runs = re.finditer(r"(?:(?<=[\w)\"”’'])|(?<=[\w)\"”’'] ))[.,;:!?]+(?!\S)", text)
    return [Token(*run.span(), run[0]) for run in runs if run.start() in starts and not run[0].strip(wanted)]


def dropped_marks(text: str, wanted: str) -> Iterator[tuple[int, int, str]]:
    """The changes that take these marks out. Where only its mark makes a sentence a question, the mark stays."""
    clause_start = 0
    asks = False  # A clause of this sentence opens as a question does.
    for mark in marks(text, ".,;:!?"):
        asks = asks or any(map(_ASKS.fullmatch, text[clause_start : mark.start].split(maxsplit=1)[:1]))
        is_needed = "?" in mark.text and not asks
        if not is_needed and not mark.text.strip(wanted):
            yield mark.start - (text[mark.start - 1] == " "), mark.end, ""
        clause_start = mark.end
        asks = asks and not mark.text.strip(",;:")
