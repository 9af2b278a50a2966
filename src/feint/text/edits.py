"""Edits: an attack is a list of replacements in the user's own string.

Nothing is joined again from tokens, so spacing, letter case and markup survive. A span is a pair of offsets
`(start, end)`, as in a slice. An edit's offsets always count in the original text, whatever other edits are made.
"""

import re
from collections.abc import Iterable
from itertools import accumulate, groupby
from operator import itemgetter
from typing import NamedTuple

_WORD_OR_CHARACTER = re.compile(r"\w+|\W")
LARGEST_TABLE = 10**8  # Aligning two texts may compare so many pairs of words.


class Edit(NamedTuple):
    """One change to a text: `replacement` takes the place of `text[start:end]`.

    Args:
        start: Where the replaced characters begin, counted in code points of the original.
        end: Where they end. An insertion has the same `start` and `end`.
        replacement: The new characters, or `""` for a deletion.
        kind: A word for this kind of change, by which reports group edits.
    """

    start: int
    end: int
    replacement: str
    kind: str = "edit"


Edits = tuple[Edit, ...]


def in_order(edits: Iterable[Edit]) -> Edits:
    """Sort by place. Insertions at one place keep the order they came in."""
    return tuple(sorted(edits, key=itemgetter(0, 1)))


def overlap(first: Iterable[Edit], second: Edits) -> bool:
    """Whether two groups of edits cannot both be made."""
    for start, end, _, _ in first:  # A search asks this for every query, and loops take half the time of `any`.
        for other in second:
            if start < other.end and other.start < end:
                return True
    return False


def apply(text: str, edits: Iterable[Edit]) -> str:
    """The text with the edits made, and every other character as it was."""
    pieces: list[str] = []
    cursor = 0
    for edit in in_order(edits):
        if not cursor <= edit.start <= edit.end <= len(text):
            raise ValueError(f"{edit} overlaps another edit or lies outside the text")
        pieces += [text[cursor : edit.start], edit.replacement]
        cursor = edit.end
    return "".join([*pieces, text[cursor:]])


def moved(start: int, end: int, edits: Iterable[Edit]) -> tuple[int, int] | None:
    """Where a span of the original lies after the edits; None if one of them cuts into it."""
    shift = 0
    for edit in edits:
        if edit.end <= start:
            shift += len(edit.replacement) - (edit.end - edit.start)
        elif edit.start < end:
            return None
    return start + shift, end + shift


def edits_between(text: str, rewrite: str, kind: str) -> Edits:
    """The smallest edits that lead from a text to its rewrite.

    Whole words are aligned first, so that no edit pairs up letters of unrelated words.
    """
    from rapidfuzz.distance import Indel, Levenshtein  # Most commands start sooner without it.

    old_pieces = _WORD_OR_CHARACTER.findall(text)
    new_pieces = _WORD_OR_CHARACTER.findall(rewrite)
    offsets = [0, *accumulate(map(len, old_pieces))]
    if len(old_pieces) * len(new_pieces) <= LARGEST_TABLE:
        alignment = Indel.opcodes(old_pieces, new_pieces)  # It keeps the most words, but compares each with each.
    else:
        # Told to expect few differences, this one takes little time and memory on a long text.
        alignment = Levenshtein.opcodes(old_pieces, new_pieces, score_hint=64)
    edits = []
    for unchanged, group in groupby(alignment, lambda step: step.tag == "equal"):
        if not unchanged:
            steps = list(group)
            start, end = offsets[steps[0].src_start], offsets[steps[-1].src_end]
            replacement = "".join(new_pieces[steps[0].dest_start : steps[-1].dest_end])
            edits.append(_trimmed(text, Edit(start, end, replacement, kind)))
    return tuple(edits)


def _trimmed(text: str, edit: Edit) -> Edit:
    """The edit without the characters at either end that it leaves as they are."""
    from rapidfuzz.distance import Postfix, Prefix

    old, new = text[edit.start : edit.end], edit.replacement
    same_before = Prefix.similarity(old, new)
    same_after = Postfix.similarity(old[same_before:], new[same_before:])
    return Edit(edit.start + same_before, edit.end - same_after, new[same_before : len(new) - same_after], edit.kind)
