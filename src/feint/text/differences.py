"""From a text and its rewrite to the smallest edits that lead from one to the other.

A user's own attack returns whole rewritten texts, while Feint's diffs, limits and reports all work on edits.
"""

import re
from itertools import accumulate, groupby

from rapidfuzz.distance import Indel, LCSseq, Levenshtein, Postfix, Prefix

from feint.text.edits import Edit, Edits
from feint.text.words import changed_words, count_words, tokenize

_WORD_OR_CHARACTER = re.compile(r"\w+|\W")
LARGEST_TABLE = 10**8


def edits_between(text: str, rewrite: str, kind: str) -> Edits:
    """Whole words are aligned first, so that no edit pairs up letters of unrelated words."""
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
    old, new = text[edit.start : edit.end], edit.replacement
    same_before = Prefix.similarity(old, new)
    same_after = Postfix.similarity(old[same_before:], new[same_before:])
    return Edit(edit.start + same_before, edit.end - same_after, new[same_before : len(new) - same_after], edit.kind)


def count_changed_words(text: str, edits: Edits) -> int:
    """The words that the edits replace, remove or add."""
    words = changed_words(text, edits)
    return sum(max(count_words(text[word.start : word.end]), count_words(word.replacement)) for word in words)


def share_of_words_lost(text: str, rewrite: str) -> float:
    """The share of a text's words that its rewrite replaced or removed. What it added does not count."""
    old_words, new_words = _words(text), _words(rewrite)
    return 1 - LCSseq.similarity(old_words, new_words) / len(old_words) if old_words else 0.0


def count_added_words(text: str, edits: Edits) -> int:
    """The words that take no word's place. Letters put into a word come without a space, and are not new words."""
    return sum(
        count_words(edit.replacement)
        for edit in edits
        if not count_words(text[edit.start : edit.end]) and any(map(str.isspace, edit.replacement))
    )


def _words(text: str) -> list[str]:
    return [token.text for token in tokenize(text) if any(map(str.isalnum, token.text))]
