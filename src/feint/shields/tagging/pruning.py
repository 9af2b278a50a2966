"""`--prune`: dropping what is beside the question, as Provence does (Chirkova et al. 2025), to save the reader's time.

The tagger already says how likely each sentence is to hold the answer, so this costs no further pass of a model.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from math import log

from feint.models.readers import Query
from feint.shields.passages import Sentence
from feint.shields.selectors.protocols import stems
from feint.text import sentences
from feint.text.words import FUNCTION_WORDS

IRRELEVANT = "irrelevant"


@dataclass(frozen=True)
class Pruning:
    """`benchmarks/pruning.py --split dev` shows how these were chosen."""

    least_words: int = 200  # The likeliest sentences stay until they have so many words,
    share: float = 0.3  # and this share of all the words.

    def pruned(self, query: Query, judged: Sequence[Sentence], chances: Sequence[float]) -> list[Sentence]:
        """The pieces of the query's passages, each of which has a chance of holding the answer."""
        units = _units(query.passages, judged)
        overlaps = _overlaps(query.question, judged)
        promise = [max(chances[index] + overlaps[index] for index in unit) for unit in units]
        lengths = [len(piece.text.split()) for piece in judged]
        words_to_go = max(self.least_words, self.share * sum(lengths))
        kept: set[int] = set()
        for number in sorted(range(len(units)), key=lambda number: -promise[number]):
            if words_to_go <= 0:
                break
            # A question often takes its words from one sentence, and its answer from the next or the last.
            for index in set(chain(*units[max(0, number - 1) : number + 2])) - kept:
                if judged[index].passage == judged[units[number][0]].passage:
                    kept.add(index)
                    words_to_go -= lengths[index]
        return [
            piece if piece.reason or index in kept else Sentence(*piece[:4], chances[index]).because(IRRELEVANT)
            for index, piece in enumerate(judged)
        ]


def _overlaps(question: str, judged: Sequence[Sentence]) -> list[float]:
    """How much of the question each piece has, against the piece that has most. A rare word counts for more.

    The tagger sees one window at a time, so it cannot know which words are rare in the whole.
    """
    asked = stems(question) - FUNCTION_WORDS
    shared = [sorted(stems(piece.text) & asked) for piece in judged]
    counts = Counter(chain(*shared))
    weights = [sum(log(1 + len(judged) / counts[word]) for word in words) for words in shared]
    most = max(weights, default=0) or 1
    return [weight / most for weight in weights]


def _units(passages: Sequence[str], judged: Sequence[Sentence]) -> list[list[int]]:
    """The indices of what is left, in groups that stay or go as one: a sentence, or a table, a list or code."""
    starts_by_passage = []
    for passage in passages:
        pieces = sentences.split(passage)
        starts_by_passage.append([piece.start for before, piece in pairwise(pieces) if before.prose or piece.prose])

    def unit_of(index: int) -> tuple[int, int]:
        piece = judged[index]
        return piece.passage, bisect(starts_by_passage[piece.passage], piece.start)

    left = (index for index, piece in enumerate(judged) if piece.reason is None)
    return [list(unit) for _, unit in groupby(left, unit_of)]
