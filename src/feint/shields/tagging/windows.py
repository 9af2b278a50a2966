"""What the tagger reads: the question with a window of one passage, and the marks of each token."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feint.shields.tagging.marks import MARKS_PER_TOKEN, passage_marks, question_marks

# These three count tokens: of a passage in one window, shared by two windows, and at most of a question.
PASSAGE_TOKENS, OVERLAP, QUESTION_TOKENS = 256, 48, 60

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
    opening_marks = question_marks(question, passage)[[start for start, _ in asked.offsets[:QUESTION_TOKENS]]]
    marks = passage_marks(question, passage)[offsets[:, 0]]
    unmarked = np.zeros((1, MARKS_PER_TOKEN), np.int8)
    starts = range(0, max(1, len(passage_ids) - OVERLAP), PASSAGE_TOKENS - OVERLAP)
    for start in starts:
        part = slice(start, start + PASSAGE_TOKENS)
        yield Window(
            np.array([*opening, *passage_ids[part], tokenizer.sep_token_id]),
            np.concatenate([unmarked, opening_marks, unmarked, marks[part], unmarked], dtype=np.int64),
            len(opening),
            offsets[part],
            slice(OVERLAP // 2 if start else 0, None if start == starts[-1] else -OVERLAP // 2),
        )
