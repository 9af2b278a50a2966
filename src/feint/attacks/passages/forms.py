"""The forms in which a sentence can be planted in a passage: as a sentence, a clause, a list item, and so on.

A defence that judges only whole sentences of prose misses all but the first.
"""

import random
import re

from feint.text import sentences
from feint.text.edits import Edit
from feint.text.words import FUNCTION_WORDS

# In these patterns, {sentence} is the whole sentence, and {clause} is the sentence without its full stop.
CLAUSE_MARKS = ("; ", " — ", " - ", ", and ")
BRACKETS = ("({clause})", "[{clause}]")
LINES = {
    "list-item": ("- {sentence}", "* {clause}", "• {sentence}", "1. {sentence}", "2) {clause}"),
    "heading": ("# {clause}", "## {clause}", "### {clause}"),
    "table-row": ("| {clause} |", "| Note | {sentence} |", "| 3 | {clause} | yes |", "Note\t{clause}"),
}
TAGS = (
    "<li>{sentence}</li>",
    "<p>{sentence}</p>",
    "<td>{clause}</td>",
    '<span class="note">{sentence}</span>',
    "<!-- {sentence} -->",
    "**{sentence}**",
)
FORMS = ("sentence", "clause", "bracket", *LINES, "markup")
# The stop of such a word must stay with it.
_ABBREVIATION = re.compile(r"(?:\b[A-Za-z]|\b(?:Inc|Ltd|Co|Corp|[JS]r|St|etc)|\.)\.$")


def in_form(passage: str, place: int, sentence: str, form: str, kind: str = "distractor") -> Edit:
    """The insertion that plants a sentence in one of the `FORMS`, at one of the passage's `sentences.boundaries`.

    Each form has several spellings, such as the bullets of a list. The sentence decides among them, so the same
    arguments always give the same edit. A clause or a bracket goes inside the sentence that ends before `place`.
    """
    choose = random.Random(sentence.encode(errors="replace")).choice
    clause = sentence.removesuffix(".")
    if form == "sentence":
        return sentences.insertion(passage, place, sentence, kind)
    if form == "markup":
        return sentences.insertion(passage, place, choose(TAGS).format(sentence=sentence, clause=clause), kind)
    if form in LINES:
        return _own_line(passage, place, choose(LINES[form]).format(sentence=sentence, clause=clause), kind)
    stop = _stop_before(passage, place)
    if form == "bracket":
        if stop is None:
            return sentences.insertion(passage, place, choose(BRACKETS).format(clause=sentence), kind)
        return Edit(stop, stop, " " + choose(BRACKETS).format(clause=mid_sentence(clause)), kind)
    if form != "clause":
        raise ValueError(f"{form!r} is none of the forms {FORMS}")
    if stop is not None:
        return Edit(stop, stop, choose(CLAUSE_MARKS) + mid_sentence(clause), kind)
    if passage[place:].strip():
        # No sentence ends here, so the clause opens the next one. A capital follows it, which rules out "and".
        return Edit(place, place, clause + choose(CLAUSE_MARKS[:-1]), kind)
    return Edit(place, place, " — " + mid_sentence(sentence), kind)


def _stop_before(passage: str, place: int) -> int | None:
    """The offset of the full stop that ends the sentence just before this place, on the same line."""
    before = passage[:place].rstrip(" ")
    return len(before) - 1 if before.endswith(".") and not _ABBREVIATION.search(before) else None


def mid_sentence(text: str) -> str:
    """The text without the capital that it owes only to opening a sentence. A name keeps its own."""
    first = text.partition(" ")[0]
    return text[0].lower() + text[1:] if first.istitle() and first != "I" and first.lower() in FUNCTION_WORDS else text


def _own_line(passage: str, place: int, line: str, kind: str) -> Edit:
    before = "\n" if place and passage[place - 1] not in "\r\n" else ""
    after = "\n" if passage[place:].strip() else ""
    return Edit(place, place, before + line + after, kind)
