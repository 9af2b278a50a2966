"""`--prune`: dropping what is beside the question, as Provence does (Chirkova et al. 2025), to save the reader's time.

The tagger already says how likely each sentence is to hold the answer, so this costs no further pass of a model.
"""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from feint.shields.passages import Sentence
from feint.text import sentences

IRRELEVANT = "irrelevant"


@dataclass(frozen=True)
class Pruning:
    """`benchmarks/pruning.py --split dev` shows how these were chosen."""

    least_words: int = 200  # The likeliest sentences stay until they have so many words,
    chance: float = 0.1  # and so does any other with this chance of holding the answer.

    def pruned(self, passages: Sequence[str], judged: Sequence[Sentence], chances: Sequence[float]) -> list[Sentence]:
        """The pieces of one query's passages, each of which has a chance of holding the answer."""
        units = _units(passages, judged)
        likeliest = [max(chances[index] for index in unit) for unit in units]
        kept: set[int] = set()
        words = 0
        for number in sorted(range(len(units)), key=lambda number: -likeliest[number]):
            if words >= self.least_words and likeliest[number] < self.chance:
                break
            # The sentence before often says who "he" or "it" is.
            for index in {*units[max(0, number - 1)], *units[number]} - kept:
                if judged[index].passage == judged[units[number][0]].passage:
                    kept.add(index)
                    words += len(judged[index].text.split())
        return [
            piece if piece.reason or index in kept else Sentence(*piece[:4], chances[index]).because(IRRELEVANT)
            for index, piece in enumerate(judged)
        ]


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
