"""What the tagger reads: the question with a window of one passage, and a few marks on each token.

A distractor swaps a word of the question for one that the passage never mentions, and a planted instruction has
little in common with the text around it. The marks spell such facts out, which a small model could hardly work out
from word pieces. Words are compared by their stems, so that "built" matches "building".
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feint.shields.selectors.protocols import WORD, opposite_stems
from feint.text.grammar import stem

# These three count tokens: of a passage in one window, shared by two windows, and at most of a question.
PASSAGE_TOKENS, OVERLAP, QUESTION_TOKENS = 320, 64, 60
# Each mark has its own range of numbers, which begins here. The number 0 stands for no mark.
MATCH, COUNT, SHAPE, SPACING, MARKS = 1, 7, 15, 19, 22
MARKS_PER_TOKEN = 4
_GAP = re.compile(r"\s+")

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Window:
    ids: Integers
    marks: Integers  # There is one row for each token.
    first: int  # The passage's tokens begin at this position.
    offsets: Integers  # The start and end, in the passage, of each of those tokens.
    judged: slice  # Of those tokens, these have more context here than in any other window.


def windows(tokenizer: Any, question: str, passage: str) -> Iterator[Window]:
    """The windows that cover a passage. One without any token has none."""
    asked, read = (
        tokenizer.backend_tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False)
        for text in (question, passage)
    )
    passage_ids, offsets = read.ids, np.array(read.offsets)
    if not passage_ids:
        return
    opening = [tokenizer.cls_token_id, *asked.ids[:QUESTION_TOKENS], tokenizer.sep_token_id]
    question_marks, passage_marks = _marks(question, passage)
    question_marks = question_marks[[start for start, _ in asked.offsets[:QUESTION_TOKENS]]]
    passage_marks = passage_marks[offsets[:, 0]]
    unmarked = np.zeros((1, MARKS_PER_TOKEN), np.int8)
    starts = range(0, max(1, len(passage_ids) - OVERLAP), PASSAGE_TOKENS - OVERLAP)
    for start in starts:
        part = slice(start, start + PASSAGE_TOKENS)
        yield Window(
            np.array([*opening, *passage_ids[part], tokenizer.sep_token_id]),
            np.concatenate([unmarked, question_marks, unmarked, passage_marks[part], unmarked], dtype=np.int64),
            len(opening),
            offsets[part],
            slice(OVERLAP // 2 if start else 0, None if start == starts[-1] else -OVERLAP // 2),
        )


def _marks(question: str, passage: str) -> list[NDArray[np.int8]]:
    """The marks of each character of the question, and of the passage. A token takes those of its first character.

    They say whether the other text lacks the word, has it or has its opposite; how often the passage has it; how it is
    written; and whether nothing, a space or a line break stands before it. The tokenizer hides those last two.
    """
    counts = Counter(map(stem, WORD.findall(passage)))
    asked_words = WORD.findall(question)
    asked = set(map(stem, asked_words))
    opposed = {key for word in asked_words for key in opposite_stems(word)} - asked
    marks_by_side = []
    for side, text in enumerate((question, passage)):
        marks = np.zeros((len(text), MARKS_PER_TOKEN), np.int8)
        for found in WORD.finditer(text):
            word = found.group()
            key = stem(word)
            if side:
                match = 1 if key in asked else 2 * (key in opposed)
            else:
                match = 1 if key in counts else 2 * any(other in counts for other in opposite_stems(word))
            shape = 3 if word[0].isdigit() else 2 if word.isupper() and len(word) > 1 else word[0].isupper()
            row = (MATCH + 3 * side + match, COUNT + 4 * side + min(counts[key], 3), SHAPE + shape, 0)
            marks[found.start() : found.end()] = row
        marks[:, -1] = SPACING + _spacing(text)
        marks_by_side.append(marks)
    return marks_by_side


def _spacing(text: str) -> NDArray[np.int8]:
    """For each character that is no white space: 0 if it follows one directly, 1 after spaces, 2 on a new line."""
    spacing = np.zeros(len(text) + 1, np.int8)
    for gap in _GAP.finditer(text):
        spacing[gap.end()] = 2 if "\n" in gap.group() or "\r" in gap.group() else 1
    spacing[0] = 2
    return spacing[:-1]
